"""Comparing methods on the same leak-free episodes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from radarmotion._runtime import cluster, progress
from radarmotion._runtime.disk_cache import caching
from radarmotion._runtime.files import PathLike
from radarmotion._runtime.launch import process_count
from radarmotion.capture.shipped import or_shipped
from radarmotion.core.errors import RadarMotionError
from radarmotion.core.examples import Example
from radarmotion.data.dataset import Dataset, Entry
from radarmotion.evaluate.candidates import Candidate, choose_methods, make_candidates
from radarmotion.evaluate.evaluation import Evaluation
from radarmotion.evaluate.jobs import Job
from radarmotion.evaluate.outcomes import Outcome
from radarmotion.evaluate.plan import make_plan
from radarmotion.evaluate.request import Protocol, Request
from radarmotion.model.device import on_device
from radarmotion.model.registry import method_class, require_trainable

MapJobs = Callable[[Callable[[Job], list[Outcome]], Iterable[Job]], Iterable[list[Outcome]]]


def evaluate_methods(
    data: Dataset | PathLike,
    *,
    scheduler: str | None = None,
    map_jobs: MapJobs | None = None,
    **options: Any,
) -> Evaluation:
    """Train and test each method on each held-out group, all on the same leak-free episodes.

    >>> evaluation = evaluate_methods("study/", methods=["default", "dn4"], hold_out=["person"])
    >>> evaluation.results.groupby("method").accuracy.mean()

    Args:
        data: An index or a folder. For `--where`, `--pattern` and `--config`, a `Dataset`.
        scheduler: The address of a Dask scheduler, whose workers then run the jobs.
        map_jobs: In place of the built-in `map`, to run the jobs in some other way. Each method
            and held-out group is one job.
        **options: Those of `radarmotion evaluate`. `methods`, `hold_out`, `protocols`, `shots`,
            `enroll_only`, `idle` and `inputs` take lists, `piece_s` is `--piece-seconds`, `scene`
            is a `Scene` with `--zone` and `--empty-room`, and the rest keep their names.
    """
    if process_count() > 1:
        raise RadarMotionError(
            "`evaluate` does not run under torchrun or accelerate launch. Start it once, and "
            "spread its folds with `scheduler=`."
        )
    dataset, request = Dataset.of(data), Request(**options)
    classes = [*map(method_class, choose_methods(request))]
    for cls in classes:
        if request.trains and cls.name not in request.enroll_only:
            require_trainable(cls, "Evaluating with training, that is without `steps=0`,")
    if not request.protocols and not all(cls.defines("enroll") for cls in classes):
        request = replace(request, protocols=[Protocol.SUPERVISED])
    with caching(request.cache is not False):
        plan = make_plan(dataset, request)
    if scheduler or map_jobs:  # Another process may have another working directory.
        plan = replace(plan, dataset=Dataset(map(_absolute, plan.dataset), plan.dataset.name))
    with on_device("cpu" if scheduler else request.device):  # Only workers need the device.
        candidates = make_candidates(plan)
    shares = defaultdict(list)
    for candidate in candidates:
        plan.skipped.extend(candidate.skips())
        for cell in candidate.cells():
            shares[candidate, cell.fold.training].append(cell)

    def jobs() -> Iterator[Job]:
        for candidate in candidates:
            copy = replace(candidate)  # It holds the maps, which go once its jobs are done.
            yield from (Job(copy, cells) for (own, _), cells in shares.items() if own is candidate)

    run = map_jobs or partial(cluster.map_jobs, scheduler=scheduler)
    finished = progress.track(run(Job.run, jobs()), "Evaluating", len(shares))
    outcomes = {
        (candidate.name, cell): outcome
        for ((candidate, _), cells), own in zip(shares.items(), finished, strict=True)
        for cell, outcome in zip(cells, own, strict=True)
    }
    described = [candidate.description for candidate in candidates]
    return Evaluation(plan, described, outcomes, partial(_takes_for, candidates))


def _takes_for(candidates: Iterable[Candidate], method: str) -> list[Example]:
    [candidate] = (candidate for candidate in candidates if candidate.name == method)
    with caching(candidate.plan.request.cache is not False):
        return replace(candidate).takes


def _absolute(entry: Entry) -> Entry:
    is_path = isinstance(entry.config, str | Path)
    config = or_shipped(Path(entry.config)).absolute() if is_path else entry.config
    return replace(entry, path=entry.path.absolute(), config=config)
