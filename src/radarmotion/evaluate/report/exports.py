"""The results, splits and predictions of an evaluation as CSV."""

from collections.abc import Iterable, Iterator

from radarmotion._runtime.files import PathLike
from radarmotion._runtime.tables import write_table
from radarmotion.core.timeline import Event
from radarmotion.evaluate.evaluation import Evaluation
from radarmotion.evaluate.plan import Plan

_CELL = ("protocol", "held_out", "shots", "task", "episode")


def write_results(path: PathLike, evaluation: Evaluation, force: bool = False) -> None:
    """A row for each method, protocol, held-out group, shots and task. Scores are from 0 to 1."""
    rows = [{"task": result.cell.task, **result.row} for result in evaluation.results]
    header = list(dict.fromkeys(key for row in rows for key in row))
    write_table(path, header, ([row.get(key) for key in header] for row in rows), force)


def write_splits(path: PathLike, plan: Plan, force: bool = False) -> None:
    """The role of each take. Where sequences are spliced, the queries are their material."""
    header = [*_CELL, "role", "path", "label", "piece", "event"]
    write_table(path, header, _split_rows(plan), force)


def _split_rows(plan: Plan) -> Iterator[list[object]]:
    for cell in plan.cells:
        names = [cell.protocol, cell.fold.name, cell.shots, cell.task]
        for take in (plan.takes[index] for index in cell.fold.training):
            yield [*names, None, "training", take.path, take.label, None, None]
        for episode, draw in enumerate(cell.draws):
            for role, indices in (("support", draw.support), ("query", draw.query)):
                for item in (plan.items[index] for index in indices):
                    piece = item.piece if plan.request.pieces > 1 else None
                    event = item.event if item.event >= 0 else None
                    path = plan.takes[item.take].path
                    yield [*names, episode, role, path, item.label, piece, event]


def write_predictions(path: PathLike, evaluation: Evaluation, force: bool = False) -> None:
    """A row for each query; for a sequence, one for each true and each found event."""
    header = ["method", *_CELL, "path", "piece", "label", "predicted", "enrolled", "open_set_score"]
    if evaluation.sequences:
        header += ["start_s", "end_s", "score"]
    rows = ([*row, *[None] * (len(header) - len(row))] for row in _prediction_rows(evaluation))
    write_table(path, header, rows, force)


def _prediction_rows(evaluation: Evaluation) -> Iterator[list[object]]:
    plan = evaluation.plan
    for result in evaluation.results:
        cell = result.cell
        names = [result.method, cell.protocol, cell.fold.name, cell.shots, cell.task]
        for take in result.outcome.takes:
            for rest in _event_rows(take.truth, take.found, take.known == "times"):
                yield [*names, take.episode, take.name, None, *rest]
        if cell.is_sequence:
            continue
        queries = result.queries
        for n, item in enumerate(plan.items[index] for index in queries.item):
            piece = item.piece if plan.request.pieces > 1 else None
            open_set_score = (
                None if queries.open_set_score is None else round(queries.open_set_score[n], 4)
            )
            predicted = queries.labels[queries.predicted[n]]
            answer = [item.label, predicted, queries.is_enrolled[n], open_set_score]
            yield [*names, queries.episode[n], plan.takes[item.take].path, piece, *answer]


def _event_rows(
    truth: Iterable[Event], found: Iterable[Event], is_timed: bool
) -> Iterator[list[object]]:
    for event in truth:
        times = [round(event.start_s, 3), round(event.end_s, 3)] if is_timed else []
        yield [event.label, None, None, None, *times]
    for event in found:
        figures = [round(value, 3) for value in (event.start_s, event.end_s, event.score)]
        yield [None, event.label, None, None, *figures]
