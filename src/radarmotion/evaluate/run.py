"""Comparing methods on the same leak-free episodes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from radarmotion._runtime import cluster, progress
from radarmotion._runtime.files import PathLike
from radarmotion._runtime.launch import process_count
from radarmotion.core.errors import DataError, ModelError, RadarMotionError
from radarmotion.data.dataset import Dataset
from radarmotion.evaluate.cells import Cell
from radarmotion.evaluate.contenders import Contender, choose_methods, class_of, make_contenders
from radarmotion.evaluate.control import NoMotionControl
from radarmotion.evaluate.evaluation import Evaluation
from radarmotion.evaluate.jobs import Job
from radarmotion.evaluate.material import Material
from radarmotion.evaluate.outcomes import Outcome
from radarmotion.evaluate.plan import Plan, Skip, make_plan
from radarmotion.evaluate.request import Protocol, Request
from radarmotion.evaluate.rows import Result
from radarmotion.model.device import on_device
from radarmotion.model.method import Method

MapJobs = Callable[[Callable[[Job], list[Outcome]], Iterable[Job]], Iterable[list[Outcome]]]
"""As the built-in `map`: results in the order of the jobs, wherever they are run."""


def evaluate_methods(
    data: Dataset | PathLike,
    *,
    scheduler: str | None = None,
    map_jobs: MapJobs | None = None,
    **options: Any,
) -> Evaluation:
    """Train and test each method on each held-out group, all on the same leak-free episodes.

    `options` are those of `radarmotion evaluate`: `methods`, `hold_out`, `protocols`, `shots`,
    `idle` and `inputs` take lists, `piece_s` is `--piece-seconds`, and the rest keep their names.
    For `--where`, `--pattern` and `--config`, pass `data` from `Dataset.open`.
    Each method and group is one job. They run here, on a Dask `scheduler`, or through `map_jobs`.

    >>> evaluation = evaluate_methods("study/", methods=["default", "dn4"], hold_out=["person"])
    >>> evaluation.to_json()["means"]
    """
    if process_count() > 1:
        raise RadarMotionError(
            "`evaluate` does not run under torchrun or accelerate launch. Start it once, and "
            "spread its folds with --scheduler."
        )
    map_jobs = map_jobs or partial(cluster.map_jobs, scheduler=scheduler)
    dataset = data if isinstance(data, Dataset) else Dataset.open(data)
    dataset.require_sound()
    request = Request(**options)
    classes = [class_of(method) for method in choose_methods(request)]
    if not request.protocols and not all(cls.defines("enroll") for cls in classes):
        request = replace(request, protocols=[Protocol.SUPERVISED])
    plan = make_plan(dataset, request)
    # Only the workers of a scheduler need to have the device.
    with on_device("cpu" if scheduler else request.device):
        contenders = make_contenders(plan.dataset, request)
    skipped = [*plan.skipped, *(skip for c in contenders for skip in _check(c, plan))]
    shares = [_share_training(_cells_for(contender, plan)) for contender in contenders]

    def jobs() -> Iterator[Job]:
        # Made on demand, so that only one method's maps are in memory at a time.
        for contender, groups in zip(contenders, shares, strict=True):
            material = Material(plan, contender)
            yield from (Job(material, cells) for cells in groups)

    order = [(c.name, cells) for c, own in zip(contenders, shares, strict=True) for cells in own]
    finished = progress.track(map_jobs(Job.run, jobs()), "Evaluating", len(order))
    results = [
        Result(plan, name, cell, outcome)
        for (name, cells), outcomes in zip(order, finished, strict=True)
        for cell, outcome in zip(cells, outcomes, strict=True)
    ]
    return Evaluation(plan, contenders, results, skipped)


def trained_method(evaluation: Evaluation, result: Result) -> tuple[Method, Material]:
    """The trained method behind a result, and the takes on its grid, for tests of your own."""
    contender = next(c for c in evaluation.contenders if c.name == result.method)
    material = Material(evaluation.plan, contender)
    with on_device(evaluation.plan.request.device):
        return Job(material, [result.cell]).train()[0], material


def _cells_for(contender: Contender, plan: Plan) -> list[Cell]:
    cells = [cell for cell in plan.cells if contender.can_enroll or not cell.shots]
    return [c for c in cells if not (c.is_sequence and contender.cls is NoMotionControl)]


def _share_training(cells: Sequence[Cell]) -> list[list[Cell]]:
    groups = defaultdict(list)
    for cell in cells:
        groups[cell.fold.training].append(cell)
    return list(groups.values())


def _check(contender: Contender, plan: Plan) -> Iterator[Skip]:
    name, preprocessing = contender.name, contender.preprocessing
    needs_seconds = plan.scores_sequences or plan.request.piece_s is not None
    if needs_seconds and preprocessing.time_step_s is None:
        raise DataError(
            "Sequences and --piece-seconds need seconds, but these takes have no time scale. "
            "Put `time_step_s` or `duration_s` in an axes.json beside them."
        )
    unmarked = [take.path for take in plan.takes if take.label is None and not take.timed]
    if unmarked and not contender.cls.learns_sequences:
        raise DataError(
            f"{name} learns from single motions, but {unmarked[0]} gives only the order of its "
            "actions. Give start_s and end_s, or use a method such as transformer-ctc."
        )
    if contender.can_enroll:
        return
    if Protocol.SUPERVISED not in plan.request.protocols:
        raise ModelError(
            f"{name} cannot enrol examples, so {' and '.join(plan.request.protocols)} cannot "
            "test it. Use --protocol supervised."
        )
    for protocol in plan.request.protocols:
        if protocol != Protocol.SUPERVISED:
            yield Skip("it cannot enrol examples", protocol=protocol, method=name)
