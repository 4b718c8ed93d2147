"""Writing simulated takes, their labels and their index into a folder."""

import logging
import math
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from radarmotion._runtime import file_kinds
from radarmotion._runtime.cluster import map_jobs, require_shared
from radarmotion._runtime.files import PathLike, atomic_folder, protecting, require_replaceable
from radarmotion._runtime.parallel import thread_count
from radarmotion._runtime.progress import track
from radarmotion.capture.take import write_take
from radarmotion.core.maps import Kind, Map
from radarmotion.data.dataset import write_index
from radarmotion.data.entries import INDEX_NAME
from radarmotion.dsp.stream import stream_maps
from radarmotion.events.labels import write_labels
from radarmotion.simulate.plans import Design, Failure, PlannedTake
from radarmotion.simulate.settings import SimulationError, require_within
from radarmotion.simulate.sources import plan_study
from radarmotion.simulate.takes import SimulatedTake
from radarmotion.sources.readers import open_source
from radarmotion.sources.saving import write_map

logger = logging.getLogger(__name__)

_ZONE_MARGIN_M = 0.3
_MIN_ZONE_M = 2.0


@dataclass(frozen=True)
class SimulatedStudy:
    """What was written, and what had to be left out."""

    index: Path
    rows: list[dict[str, object]]
    duration_s: float
    failed: list[Failure]

    def __repr__(self) -> str:
        left_out = f", {len(self.failed)} left out" if self.failed else ""
        return f"<Study {self.index}: {len(self.rows)} takes, {self.duration_s:.0f} s{left_out}>"


_Written = tuple[dict[str, object], float]
"""A take's row of the index, and its seconds."""


def simulate_study(
    sources: Iterable[PathLike] | str | Path,
    out: PathLike,
    design: Design | None = None,
    *,
    features: Sequence[Kind] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
) -> SimulatedStudy:
    """Write the takes of `sources` as raw DCA1000 files or, with `features`, only as maps.

    A source is a motion, a script such as `walk:3+squat`, a preset, a BVH file or an index of them.
    `workers` threads make the takes, or else the workers of the Dask `scheduler`. A BVH file that
    cannot be read, or a take that kills its workers, is left out and named in `failed`.
    """
    out, kinds = Path(out), [Kind(kind) for kind in features]
    if Kind.POINTS in kinds and len(kinds) > 1:
        raise SimulationError("A table of points is a whole take. Give `features=points` alone.")
    require_within("workers", 1 if workers is None else workers, 1, 1024)
    listed = [sources] if isinstance(sources, str | Path) else list(sources)
    planned, failed = plan_study(listed, design or Design())
    for failure in failed:
        logger.warning("%s It is left out.", failure.error)
    indexes = [*listed, *(Path(source, INDEX_NAME) for source in listed)]
    with protecting(indexes), atomic_folder(out, force) as folder:
        require_replaceable(out / INDEX_NAME, force, file_kinds.INDEX)
        if not kinds:
            _require_disk_space(folder, sum(take.raw_bytes for take in planned))
        written, lost = _write_all(planned, folder, kinds, workers or thread_count(), scheduler)
        rows, seconds = zip(*written, strict=True)
        write_index(folder / INDEX_NAME, rows)
    # Maps left by a take that this one replaced would be read as part of it.
    for take in planned if kinds else ():
        for kind in set(Kind) - set(kinds):
            (out / f"{take.stem}.{kind}.nc").unlink(missing_ok=True)
    return SimulatedStudy(out / INDEX_NAME, list(rows), sum(seconds), failed + lost)


def _write_all(
    planned: list[PlannedTake], folder: Path, kinds: list[Kind], threads: int, scheduler: str | None
) -> tuple[list[_Written], list[Failure]]:
    written, lost = [], []
    write: Callable[[PlannedTake], _Written | str] = partial(_write, folder=folder, kinds=kinds)
    results = map_jobs(write, planned, scheduler=scheduler, threads=threads, if_lost=str)
    with closing(results):
        for take, result in zip(planned, track(results, "Simulating", len(planned)), strict=True):
            if isinstance(result, str):
                logger.warning("%s is left out. %s", take.stem, result)
                lost.append(Failure(take.stem, result))
            else:
                written.append(result)
    if not written:
        raise SimulationError(lost[0].error)
    for left_by_a_dead_worker in folder.glob(".partial-*"):
        shutil.rmtree(left_by_a_dead_worker)
    for half_written in (path for take in lost for path in folder.glob(f"{take.source}.*")):
        half_written.unlink()
    return written, lost


def _require_disk_space(folder: Path, needed: float) -> None:
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise SimulationError(
            f"The raw takes need about {needed / 1e9:,.1f} GB, but {free / 1e9:,.1f} GB is free. "
            "Write only maps with `features=micro-doppler`, or fewer `people=` or `takes=`."
        )


def _write(plan: PlannedTake, folder: Path, kinds: list[Kind]) -> _Written:
    require_shared(folder)
    take, columns = plan.simulate(), {**plan.columns, "simulated": "true"}
    if Kind.POINTS in kinds:
        from radarmotion.sources.point_tables import write_points

        path = f"{plan.stem}.points.csv"
        write_points(folder / path, open_source(take))
    elif kinds:
        path = f"{plan.stem}.{kinds[0]}.nc"
        _write_maps(take, folder, plan.stem, kinds)
    else:
        path = f"{plan.stem}.bin"
        details = {name: value for name, value in columns.items() if value}
        write_take(folder / path, take, details, force=True)
    events = f"{plan.stem}.csv" if plan.is_labelled else ""
    if events:
        write_labels(folder / events, take.events, force=True, scores=False)
    return {"path": path, "events": events, **columns}, take.duration_s


def _write_maps(take: SimulatedTake, folder: Path, stem: str, kinds: list[Kind]) -> None:
    """One pass: the largest kind streams to its file, while the small ones wait in memory."""
    largest = max(kinds, key=lambda kind: len(kind.dims))
    waiting: dict[Kind, list[Map]] = {kind: [] for kind in kinds if kind != largest}

    def blocks() -> Iterator[Map]:
        for maps in stream_maps(take, kinds):
            for kind, kept in waiting.items():
                kept.append(maps[kind])
            yield _cropped(maps[largest], take.zone_m)

    write_map(folder / f"{stem}.{largest}.nc", blocks(), force=True)
    for kind, kept in waiting.items():
        write_map(folder / f"{stem}.{kind}.nc", kept, force=True)


def _cropped(block: Map, zone_m: tuple[float, float] | None) -> Map:
    """A range-Doppler block with only the ranges around the performer."""
    axes = block.axes
    if axes.kind != Kind.RANGE_DOPPLER or zone_m is None or axes.range_step_m is None:
        return block
    margin_m = max(_ZONE_MARGIN_M, (_MIN_ZONE_M - zone_m[1] + zone_m[0]) / 2)
    first = max(0, math.floor((zone_m[0] - margin_m) / axes.range_step_m))
    last = math.ceil((zone_m[1] + margin_m) / axes.range_step_m)
    power_db = block.power_db[..., first : last + 1]
    axes = replace(axes, range_bins=power_db.shape[-1], first_range_m=first * axes.range_step_m)
    return replace(block, power_db=power_db, axes=axes)
