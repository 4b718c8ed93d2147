"""The files that an evaluation can be written to."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import pandas as pd

from radarmotion._runtime import file_kinds
from radarmotion._runtime.files import PathLike, atomic_folder, check_folder, check_output
from radarmotion._runtime.tables import write_table
from radarmotion.core.errors import RadarMotionError
from radarmotion.evaluate.evaluation import Evaluation
from radarmotion.evaluate.plan import Plan
from radarmotion.evaluate.report.latex import write_latex
from radarmotion.evaluate.report.page import write_report
from radarmotion.evaluate.samples import WHOLE
from radarmotion.evaluate.summaries import confusions

logger = logging.getLogger(__name__)

_SPLITS_HEADER = "protocol held_out shots task episode role path label piece event".split()  # noqa: SIM905


@dataclass(frozen=True)
class ReportFiles:
    """Make this before the evaluation: it refuses a path that could not be written afterwards."""

    report: PathLike | None = None
    csv: PathLike | None = None
    latex: PathLike | None = None
    splits: PathLike | None = None
    predictions: PathLike | None = None
    figures: PathLike | None = None
    force: bool = False

    def __post_init__(self) -> None:
        if self.report:
            check_output(self.report, self.force, file_kinds.PAGE, file_kinds.PAGE.suffixes)
        if self.latex:
            check_output(self.latex, self.force, file_kinds.LATEX)
        for table in filter(None, (self.csv, self.splits, self.predictions)):
            check_output(table, self.force, file_kinds.RESULTS)
        if self.figures:
            check_folder(self.figures, self.force)
        if len({path.resolve() for path in self._paths}) < len(self._paths):
            raise RadarMotionError("Two outputs have the same path. Give each its own name.")

    @property
    def _paths(self) -> list[Path]:
        named = self.report, self.csv, self.latex, self.splits, self.predictions, self.figures
        return [Path(path) for path in named if path]

    def write(self, evaluation: Evaluation) -> None:
        if self.report:
            write_report(self.report, evaluation, self.force)
        if self.csv:
            _write_csv(self.csv, evaluation.results, self.force)
        if self.latex:
            write_latex(
                self.latex,
                evaluation.comparisons() + evaluation.tables(),
                evaluation.notes(),
                self.force,
            )
        if self.splits:
            write_table(self.splits, _SPLITS_HEADER, _splits(evaluation.plan), self.force)
        if self.predictions:
            _write_csv(self.predictions, evaluation.predictions.round(4), self.force)
        if self.figures:
            _write_figures(self.figures, evaluation, self.force)
        for path in self._paths:
            logger.info("Wrote %s.", path)


def save_evaluation(
    evaluation: Evaluation, *, force: bool = False, **paths: PathLike | None
) -> None:
    """Write an evaluation to files.

    >>> save_evaluation(evaluation, report="report.html", csv="results.csv")

    Args:
        evaluation: From `evaluate_methods` or `score_model`.
        force: Whether to overwrite files that are there.
        **paths: Any of `report` (HTML), `csv`, `latex`, `splits`, `predictions` and
            `figures` (a folder of PDF and SVG files).
    """
    ReportFiles(**paths, force=force).write(evaluation)


def _write_figures(path: PathLike, evaluation: Evaluation, force: bool) -> None:
    from radarmotion.evaluate.report.charts import confusion_figures, curve_figures
    from radarmotion.plot.figures import save_picture

    matrices = confusion_figures(confusions(evaluation.clip_predictions))
    with atomic_folder(path, force) as folder:
        for stem, figure in chain(curve_figures(evaluation), matrices):
            for suffix in ("pdf", "svg"):
                save_picture(figure, folder / f"{stem}.{suffix}")
        fresh = {file.name for file in folder.iterdir()}
    if old := sorted({file.name for file in Path(path).iterdir()} - fresh):
        logger.warning(
            "%s also holds %d files not of this run, such as %s.", path, len(old), old[0]
        )


def _write_csv(path: PathLike, table: pd.DataFrame, force: bool) -> None:
    cells = table.convert_dtypes().astype(object).where(table.notna(), None)
    write_table(path, table.columns, cells.itertuples(index=False), force)


def _splits(plan: Plan) -> Iterator[list[object]]:
    """The role of each take. Where sequences are spliced, the queries are their material."""
    samples = [
        [
            s.path,
            s.label,
            s.piece if plan.request.pieces > 1 else None,
            None if s.event == WHOLE else s.event,
        ]
        for s in plan.samples.itertuples()
    ]
    for cell in plan.cells:
        names = [*cell.names.values(), cell.task]
        for take in (plan.takes[row] for row in cell.fold.training):
            yield [*names, None, "training", take.path, take.label, None, None]
        for number, episode in enumerate(cell.episodes):
            for role, indices in vars(episode).items():
                yield from ([*names, number, role, *samples[index]] for index in indices)
