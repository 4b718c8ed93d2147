"""The results of an evaluation: one table of predictions, and one of the figures made from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from radarmotion.core.examples import Example
from radarmotion.core.notebook import html_table
from radarmotion.dsp.scene import Scene
from radarmotion.evaluate.cells import CLIPS, SEQUENCES, Cell
from radarmotion.evaluate.curves import clip_calibration, stream_curves
from radarmotion.evaluate.figures import clip_figures, sequence_figures
from radarmotion.evaluate.outcomes import Outcome, Row
from radarmotion.evaluate.plan import Plan
from radarmotion.evaluate.predictions import event_rows, query_table
from radarmotion.evaluate.report.notes import notes_on
from radarmotion.evaluate.report.tables import TextTable, comparison_table, skip_lines, text_tables
from radarmotion.evaluate.request import Protocol
from radarmotion.evaluate.summaries import (
    by_aspect,
    by_setting,
    confusions,
    differences,
    means,
    records,
)


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `evaluate_methods` or `score_model` found. In a notebook it shows itself as a table."""

    plan: Plan
    described: Sequence[Row]
    """The settings of each method."""
    outcomes: Mapping[tuple[str, Cell], Outcome]
    load_takes: Callable[[str], Sequence[Example]]
    """The takes of the plan, as the method of that name saw them."""
    saved_examples: Sequence[Example] = ()
    """Those of the model, if a saved one was scored."""

    def __repr__(self) -> str:
        methods = ", ".join(row["method"] for row in self.described)
        held_out = " and ".join(self.plan.request.hold_out) or "nothing"
        return f"<Evaluation: {methods}; {held_out} held out; {len(self.main)} results>"

    def _repr_html_(self) -> str:
        scores, notes = self.tables()[0], ([line] for line in self.remarks())
        return html_table(scores.title, scores.header, scores.rows) + html_table("", (), notes)

    @property
    def results(self) -> pd.DataFrame:
        """A row for each task, method, protocol, held-out group and number of shots."""
        tables = {task: table for task, table in self.by_task.items() if len(table)}
        joined = pd.concat(tables, names=["task", None]).reset_index("task")
        return joined.drop(columns="units").reset_index(drop=True)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row for each clip that was classified, and for each true and found event."""
        tables = [
            self.clip_predictions,
            pd.DataFrame(
                row for key, outcome in self.outcomes.items() for row in event_rows(*key, outcome)
            ),
        ]
        return pd.concat([table for table in tables if len(table)], ignore_index=True)

    @cached_property
    def clip_predictions(self) -> pd.DataFrame:
        tables = [
            query_table(self.plan, *key, own) for key, own in self.outcomes.items() if own.predicted
        ]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    @cached_property
    def by_task(self) -> dict[str, pd.DataFrame]:
        """The results of each task, with only its own columns."""
        rows: dict[str, list[Row]] = {SEQUENCES: [], CLIPS: []}
        request, first = self.plan.request, 0
        untrained = {row["method"]: row["untrained"] for row in self.described}
        for (method, cell), outcome in self.outcomes.items():
            if cell.is_sequence:
                figures = sequence_figures(outcome.takes) | {"spliced": bool(request.splice)}
            else:
                own = self.clip_predictions[first : first + len(outcome.predicted)]
                first += len(own)
                figures = clip_figures(
                    own, bool(request.unenrolled) or cell.protocol is Protocol.SAVED
                )
            terms = {
                "episodes": len(cell.episodes),
                "parameters": outcome.trained.parameters,
                "training_s": round(outcome.trained.seconds, 1),
                "training_steps": outcome.trained.steps,
                "reached_plateau": outcome.trained.reached_plateau,
                "untrained": untrained[method],
            }
            rows[cell.task].append({"method": method, **cell.names, **figures, **terms})
        counts = dict.fromkeys(["parameters", "training_steps"], "Int64")
        return {t: pd.DataFrame(own).astype(counts if own else {}) for t, own in rows.items()}

    @cached_property
    def curves(self) -> list[Row]:
        """For each method, protocol and number of shots: events found against false events."""
        return list(stream_curves(self.outcomes))

    def clip_calibration(self) -> list[Row]:
        return [
            setting | clip_calibration(own) for setting, own in by_setting(self.clip_predictions)
        ]

    @property
    def main(self) -> pd.DataFrame:
        """The results that were asked for: of sequences if there are any, or else of clips."""
        return self.by_task[SEQUENCES] if self.plan.scores_sequences else self._clips(False)

    def _clips(self, across_sessions: bool) -> pd.DataFrame:
        clips = self.by_task[CLIPS]
        if clips.empty:
            return clips
        return clips[(clips.protocol == Protocol.SESSIONS) == across_sessions]

    def to_json(self) -> dict[str, Any]:
        """What `radarmotion evaluate --json` prints."""
        singles = self._clips(False) if self.plan.scores_sequences else pd.DataFrame()
        return {
            **_section(self.main),
            "across_sessions": _section(self._clips(True)),
            "single_actions": _section(singles),
            "confusions": confusions(self.clip_predictions),
            "curves": self.curves,
            "clip_calibration": self.clip_calibration(),
            "by_aspect": by_aspect(self.clip_predictions),
            "methods": self.methods(),
            "skipped": [asdict(skip) for skip in self.plan.skipped],
            "notes": self.notes(),
            "settings": self.settings(),
        }

    def tables(self) -> list[TextTable]:
        """The means first, then each held-out group, then the rest."""
        return text_tables(
            self._titled(), self.curves, by_aspect(self.clip_predictions), self.methods()
        )

    def comparisons(self) -> list[TextTable]:
        """For each task, a row for each method and a column for each setting."""
        return [comparison_table(title, own) for title, own in self._titled().items() if len(own)]

    def _titled(self) -> dict[str, pd.DataFrame]:
        sequences = "Spliced sequences" if self.plan.request.splice else "Sequences"
        return {sequences: self.by_task[SEQUENCES], "Single motions": self.by_task[CLIPS]}

    def methods(self) -> list[Row]:
        costs = {"parameters": "max", "training_s": "mean", "training_steps": "mean"}
        spent = self.results.groupby("method").agg(costs)
        return records(pd.DataFrame(self.described).join(spent, on="method"))

    def settings(self) -> Row:
        values = vars(self.plan.request) | {"methods": [row["method"] for row in self.described]}
        return {name: str(v) if isinstance(v, Path | Scene) else v for name, v in values.items()}

    def remarks(self) -> list[str]:
        """The notes, then what was skipped."""
        return [*self.notes(), *(f"Skipped: {line}" for line in skip_lines(self.plan.skipped))]

    def notes(self) -> list[str]:
        """What a reader must know before quoting a figure."""
        return list(notes_on(self.plan, self.methods(), self.outcomes))


def _section(results: pd.DataFrame) -> Row:
    return {
        "results": records(results),
        "means": means(results),
        "differences": differences(results),
    }
