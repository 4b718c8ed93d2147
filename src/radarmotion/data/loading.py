"""From a data set to the examples that methods learn from."""

from dataclasses import replace

from radarmotion._runtime.progress import track
from radarmotion.core.errors import DataError, RadarMotionError
from radarmotion.core.examples import Clip, Example
from radarmotion.core.timeline import Event
from radarmotion.data.cache import FeatureCache
from radarmotion.data.dataset import Dataset, Entry
from radarmotion.preprocess.preprocessing import Preprocessing

MAX_FAILURES_SHOWN = 5


def fit_preprocessing(dataset: Dataset, grid: Preprocessing) -> Preprocessing:
    failures = []
    for entry in track(dataset, "Opening takes"):
        try:
            entry.outline.require(grid.inputs)
        except RadarMotionError as failure:
            failures.append(failure)
    _raise_together(failures)
    return grid.fit(entry.outline for entry in dataset)


def load_examples(dataset: Dataset, preprocessing: Preprocessing) -> list[Example]:
    """One example for each take, in order. Bad takes are reported once the rest are cached."""
    examples, failures = [], []
    cache = FeatureCache()
    for entry in track(dataset, "Loading takes"):
        try:
            clip = cache.clip(entry.open(), preprocessing)
            events = _events_within(entry, clip)
        except RadarMotionError as failure:
            failures.append(failure)
        else:
            examples.append(Example(clip, entry.label, events, entry.order, entry.columns))
    _raise_together(failures)
    return examples


def require_events_within(entry: Entry, steps: int, step_s: float | None) -> None:
    """Refuse labels that cannot belong to a take of this length."""
    if not entry.events:
        return
    if step_s is None:
        raise DataError(
            f"The labels of {entry.path} are in seconds, but it has no time scale. "
            "Give time_step_s or duration_s in an axes.json beside it."
        )
    last = max(entry.events)
    if last.start_s >= steps * step_s:
        raise DataError(
            f"{entry.path} lasts {steps * step_s:g} s, but its label {last.label!r} starts at "
            f"{last.start_s:g} s. Check that the label file is this take's, and in seconds."
        )


def _events_within(entry: Entry, clip: Clip) -> tuple[Event, ...] | None:
    require_events_within(entry, len(clip), clip.step_s)
    duration_s = clip.duration_s
    return entry.events and tuple(replace(e, end_s=min(e.end_s, duration_s)) for e in entry.events)


def _raise_together(failures: list[RadarMotionError]) -> None:
    messages = list(dict.fromkeys(map(str, failures)))
    if len(messages) > 1:
        shown = "\n".join(messages[:MAX_FAILURES_SHOWN])
        raise DataError(f"{len(failures)} takes cannot be used. Among them:\n{shown}")
    if failures:
        raise failures[0]
