"""Forced alignment: the times of actions whose order is known, and label files of them."""

import logging
import os
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from radarmotion._runtime import file_kinds
from radarmotion._runtime.files import PathLike, atomic_folder, require_replaceable
from radarmotion._runtime.progress import track
from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.core.annotations import is_unknown
from radarmotion.core.errors import DataError, ModelError, RadarMotionError, suggest
from radarmotion.core.examples import Clip, require_time_scale
from radarmotion.core.maps import Floats
from radarmotion.core.timeline import Event
from radarmotion.data.dataset import Dataset, Entry, write_index
from radarmotion.data.entries import INDEX_NAME
from radarmotion.events.decoder import MIN_EVENT_S
from radarmotion.events.labels import write_labels
from radarmotion.events.viterbi import Graph, Viterbi
from radarmotion.model.method import Method
from radarmotion.preprocess.preprocessing import Preprocessing

logger = logging.getLogger(__name__)

MAX_ACTIONS = 1000
MIN_LOG_PROBABILITY = -12.0
DOUBTFUL_SCORE = 0.3


@one_blas_thread()
def align(method: Method, clip: Clip, order: Sequence[str]) -> tuple[Event, ...]:
    """One event for each action of `order`, where the method's evidence fits it best."""
    step_s = require_time_scale(clip.step_s)
    stream = method.watch(step_s)
    if stream is None:
        raise ModelError(
            f"{method.name} names whole clips, so it cannot align. Use a model of the method "
            "transformer-ctc, bilstm-ctc or default."
        )
    evidence = np.concatenate([stream.push(clip), stream.flush()])
    # Between the middles of slots, probabilities place a boundary more finely than slots do.
    middles_s = (np.arange(len(evidence)) + 0.5) * stream.step_s
    times_s = (np.arange(len(clip)) + 0.5) * step_s
    fine = np.stack([np.interp(times_s, middles_s, column) for column in evidence.T], axis=1)
    return align_evidence(fine.astype(np.float32), method.classes, step_s, order)


def align_evidence(
    evidence: Floats, classes: Sequence[str], step_s: float, order: Sequence[str]
) -> tuple[Event, ...]:
    """The same from (step, classes + idle + unknown) log-probabilities."""
    order = [label for label in order if not is_unknown(label)]
    for label in order:
        if label not in classes:
            raise ModelError(f"The model has no class {label!r}. {suggest(label, classes)}")
    steps = max(1, round(MIN_EVENT_S / step_s))
    most = min((len(evidence) + 1) // (steps + 1), MAX_ACTIONS)
    if len(order) > most:
        raise DataError(
            f"Expected at most {most} actions in a take of {len(evidence) * step_s:g} s, but "
            f"found {len(order)}. Check that the list is this take's, or cut the take."
        )
    evidence = np.fmax(evidence, MIN_LOG_PROBABILITY)
    gains = np.column_stack([evidence[:, :-2], np.logaddexp(evidence[:, -2], evidence[:, -1])])
    shares = np.exp(gains - np.logaddexp.reduce(gains, axis=1, keepdims=True))
    search = Viterbi(_chain([classes.index(label) for label in order], steps, len(classes)))
    return tuple(
        Event(
            round(s.start * step_s, 6), round(s.stop * step_s, 6), classes[s.column], s.mean_share
        )
        for s in search.push(gains, shares) + search.flush()
        if s.column < len(classes)
    )


def _chain(columns: Sequence[int], min_steps: int, idle: int) -> Graph:
    """The actions in turn. Idle time may lie around each, and must between equal neighbours."""
    graph = Graph()
    graph.start = last = graph.add()
    pause = graph.add(idle)
    graph.link([pause, last], pause)
    for column in columns:
        before = [pause] if graph.columns[last] == column else [pause, last]
        for _ in range(min_steps):
            last = graph.add(column)
            graph.link(before, last)
            before = [last]
        graph.link([last], last)
        pause = graph.add(idle)
        graph.link([pause, last], pause)
    graph.finish = graph.add()
    graph.link([pause, last], graph.finish)
    return graph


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
    with atomic_folder(folder, force) as scratch:
        require_replaceable(Path(folder, INDEX_NAME), force, file_kinds.INDEX)
        (scratch / "labels").mkdir()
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
