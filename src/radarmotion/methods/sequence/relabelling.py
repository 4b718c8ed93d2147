"""Giving every take of a data set a label file with times."""

import logging
import os
from collections.abc import Collection
from pathlib import Path

from radarmotion._runtime.files import PathLike, atomic_output
from radarmotion._runtime.progress import track
from radarmotion.core.errors import DataError, RadarMotionError
from radarmotion.core.timeline import Event
from radarmotion.data.dataset import Dataset, Entry, write_index
from radarmotion.data.entries import INDEX_NAME
from radarmotion.events.labels import write_labels
from radarmotion.methods.sequence.alignment import align
from radarmotion.model.method import Method
from radarmotion.preprocess.preprocessing import Preprocessing

logger = logging.getLogger(__name__)

DOUBTFUL_SCORE = 0.3


def write_aligned(
    method: Method,
    preprocessing: Preprocessing,
    dataset: Dataset,
    folder: PathLike,
    *,
    idle: Collection[str] = (),
    again: bool = False,
    force: bool = False,
) -> list[dict[str, str]]:
    """Write label files and an index that points at the takes where they lie. Returns its rows.

    Times that a take already has are kept, unless `again`.
    """
    rows = []
    with atomic_output(folder, force) as scratch:
        (scratch / "labels").mkdir(parents=True)
        for number, entry in enumerate(track(dataset, "Aligning"), 1):
            events, times = entry.events, "given"
            if events is None or (again and events):
                events, times = _aligned(method, preprocessing, entry, idle), "aligned"
            name = f"labels/{number:05d}-{entry.path.stem}.csv"
            write_labels(scratch / name, events)
            row = {**entry.columns, "path": _seen_from(folder, entry.path), "events": name}
            if isinstance(entry.config, str | Path):
                row["config"] = _seen_from(folder, entry.config)
            rows.append(row | {"times": times})
        write_index(scratch / INDEX_NAME, rows)
    return rows


def _aligned(
    method: Method, preprocessing: Preprocessing, entry: Entry, idle: Collection[str]
) -> tuple[Event, ...]:
    if not entry.labels:
        raise DataError(f"{entry.path} has no labels to align. Give the order of its actions.")
    clip = preprocessing.clip(entry.open())
    try:
        events = align(method, clip, entry.motions(idle))
    except RadarMotionError as failure:
        raise type(failure)(f"{entry.path}: {failure}") from None
    if doubtful := [event.label for event in events if event.score < DOUBTFUL_SCORE]:
        logger.warning("%s hardly shows %s. Check its labels.", entry.path, ", ".join(doubtful))
    return events


def _seen_from(folder: PathLike, path: PathLike) -> str:
    try:
        return Path(os.path.relpath(Path(path).resolve(), Path(folder).resolve())).as_posix()
    except ValueError:  # On Windows, no relative path leads to another drive.
        return Path(path).resolve().as_posix()
