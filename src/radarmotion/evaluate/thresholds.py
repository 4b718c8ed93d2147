"""Setting a model's thresholds for a rate of false events."""

import math
from typing import Any

from radarmotion._runtime.progress import track
from radarmotion.core.errors import DataError
from radarmotion.core.timeline import Event
from radarmotion.data.dataset import Dataset, Entry
from radarmotion.data.streams import Streams, open_streams
from radarmotion.events.curve import Detections, OperatingPoint
from radarmotion.model.example_checks import require_good_names
from radarmotion.model.support import content_hash
from radarmotion.recognizer import Recognizer


def set_thresholds(
    model: Recognizer,
    data: Streams,
    false_per_hour: float,
    *,
    config: Any = None,
    causal: bool = False,
) -> OperatingPoint:
    """Give a model the lowest threshold that keeps false events to a rate. `save` keeps it.

    >>> set_thresholds(recognizer, "evening.bin", false_per_hour=2).threshold

    Args:
        model: Its `thresholds` are replaced, with one value for all its classes.
        data: Takes, folders, indexes or a `Dataset`, new to the model and together at least as
            long as one false event may take. In a take with no labels, every event is false.
        false_per_hour: The false events an hour that takes like these may give.
        config: The radar's config, for raw recordings that have none beside them.
        causal: As for `Recognizer.recognize`.

    Returns:
        The threshold, and what it gives on these takes.
    """
    if not 0 < false_per_hour < math.inf:
        raise DataError(f"Expected `false_per_hour=` above 0, but found {false_per_hour:g}.")
    if not (takes := open_streams(data, config)):
        raise DataError("Expected at least one take, but found none.")
    require_good_names({label for take in takes for label in take.labels}, model.classes)
    everything = dict.fromkeys(model.thresholds_in_force(), 0.0)

    def matched(take: Entry) -> Detections:
        found = model.recognize(take.path, config=take.config, causal=causal, thresholds=everything)
        _require_new(model, take, found.duration_s)
        is_timed = take.events is not None
        truth = take.events or [Event(0, 0, label) for label in take.motions()]
        watched_s = found.duration_s - sum(gap.end_s - gap.start_s for gap in found.gaps)
        return Detections.match(
            [e for e in truth if e.label in everything], found, watched_s, is_timed
        )

    detections = Detections.join([*map(matched, track(takes, "Recognising takes"))])
    point = detections.for_rate(false_per_hour, model.method.min_event_score)
    model.thresholds = dict.fromkeys(everything, point.threshold)
    return point


def _require_new(model: Recognizer, take: Entry, duration_s: float) -> None:
    """Only a take as long as an example is loaded, since others may have any length."""
    alike = {content_hash(e) for e in model.examples if abs(e.clip.duration_s - duration_s) < 1}
    if alike and content_hash(model.load_examples(Dataset([take]))[0]) in alike:
        raise DataError(
            f"Expected takes that are new to the model, but it has learnt from {take.path}, so "
            "that would show too few false events. Leave it out, or record another."
        )
