"""From a data set to the examples that methods learn from."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from radarmotion._runtime.progress import track
from radarmotion.core.errors import DataError, RadarMotionError
from radarmotion.core.examples import Example, require_time_scale
from radarmotion.core.timeline import Event
from radarmotion.data.cache import FeatureCache
from radarmotion.data.dataset import Dataset, Entry
from radarmotion.dsp.scene import Scene
from radarmotion.preprocess.performer import performer
from radarmotion.preprocess.preprocessing import Preprocessing
from radarmotion.sources.readers import is_raw, open_source

MAX_FAILURES_SHOWN = 5
TRACKS_SEEN = "tracks seen"
"""The column of an example that shows only one of the people in its take."""

T = TypeVar("T")


def fit_preprocessing(dataset: Dataset, grid: Preprocessing) -> Preprocessing:
    _for_each(dataset, "Opening takes", lambda entry: entry.source.require(grid.inputs))
    return grid.fit(entry.source for entry in dataset)


def require_scene_applies(dataset: Dataset, scene: Scene) -> None:
    """Refuse a zone or an empty room that was asked for, if it cannot apply to every take."""
    for entry in dataset:
        if not is_raw(entry.path, entry.config):
            open_source(entry.path, entry.config, scene)


def load_examples(dataset: Dataset, preprocessing: Preprocessing) -> list[Example]:
    """One example for each take, in order. Bad takes are reported once the rest are cached."""
    cache = FeatureCache()

    def load(entry: Entry) -> Example:
        tracks, stated = cache.tracks(entry.source, preprocessing), entry.columns.get("track", "")
        events = events_within(entry, len(tracks[0].clip), tracks[0].clip.step_s)
        track = int(stated) if stated.isdecimal() and len(stated) < 9 else None
        seen, own = performer(str(entry.path), tracks, events or (), track)
        clip, events = seen.clip, events and own
        columns = (
            {**entry.columns, TRACKS_SEEN: str(len(tracks))}
            if tracks.keys() - {0}
            else entry.columns
        )
        return Example(clip, entry.label, events, entry.order, columns)

    return _for_each(dataset, "Loading takes", load)


def events_within(entry: Entry, steps: int, step_s: float | None) -> tuple[Event, ...] | None:
    """The take's events, cut to its length. Labels that cannot belong to it are refused."""
    if not entry.events:
        return entry.events
    duration_s = steps * require_time_scale(step_s, f"The labels of {entry.path} need")
    if (last := max(entry.events)).start_s >= duration_s:
        raise DataError(
            f"{entry.path} lasts {duration_s:g} s, but its label {last.label!r} starts at "
            f"{last.start_s:g} s. Check that the label file is this take's, and in seconds."
        )
    return tuple(replace(event, end_s=min(event.end_s, duration_s)) for event in entry.events)


def _for_each(dataset: Dataset, title: str, work: Callable[[Entry], T]) -> list[T]:
    """Work through every take, and only then raise one error for all that failed."""
    results, failures = [], []
    for entry in track(dataset, title):
        try:
            results.append(work(entry))
        except RadarMotionError as failure:
            failures.append(failure)
    if len(messages := list(dict.fromkeys(map(str, failures)))) > 1:
        shown = "\n".join(messages[:MAX_FAILURES_SHOWN])
        raise DataError(f"{len(failures)} takes cannot be used. Among them:\n{shown}")
    if failures:
        raise failures[0]
    return results
