"""The files that an evaluation can be written to."""

import logging
from dataclasses import dataclass
from pathlib import Path

from radarmotion._runtime.files import PathLike, check_file_output
from radarmotion.core.errors import RadarMotionError
from radarmotion.evaluate.evaluation import Evaluation
from radarmotion.evaluate.report import exports
from radarmotion.evaluate.report.latex import write_latex
from radarmotion.evaluate.report.page import write_report
from radarmotion.evaluate.tables import tables

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outputs:
    """Make this before the evaluation: it refuses a path that could not be written afterwards."""

    report: PathLike | None = None
    csv: PathLike | None = None
    latex: PathLike | None = None
    splits: PathLike | None = None
    predictions: PathLike | None = None
    force: bool = False

    def __post_init__(self) -> None:
        for path in self._paths:
            check_file_output(path, self.force)
        if self.report:
            check_file_output(self.report, self.force, (".html", ".htm"))
        if len({path.resolve() for path in self._paths}) < len(self._paths):
            raise RadarMotionError("Two outputs have the same path. Give each its own name.")

    @property
    def _paths(self) -> list[Path]:
        named = self.report, self.csv, self.latex, self.splits, self.predictions
        return [Path(path) for path in named if path]

    def write(self, evaluation: Evaluation) -> None:
        if self.report:
            write_report(self.report, evaluation, self.force)
        if self.csv:
            exports.write_results(self.csv, evaluation, self.force)
        if self.latex:
            write_latex(self.latex, tables(evaluation), evaluation.notes(), self.force)
        if self.splits:
            exports.write_splits(self.splits, evaluation.plan, self.force)
        if self.predictions:
            exports.write_predictions(self.predictions, evaluation, self.force)
        for path in self._paths:
            logger.info("Wrote %s.", path)


def save_evaluation(
    evaluation: Evaluation, *, force: bool = False, **paths: PathLike | None
) -> None:
    """Write any of `report` (HTML), `csv`, `latex`, `splits` and `predictions`.

    >>> save_evaluation(evaluation, report="report.html", csv="results.csv")
    """
    Outputs(**paths, force=force).write(evaluation)
