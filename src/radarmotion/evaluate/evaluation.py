"""The results of an evaluation."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from radarmotion.core.notebook import html_table
from radarmotion.evaluate.contenders import Contender
from radarmotion.evaluate.folds import TAKES
from radarmotion.evaluate.plan import Plan, Skip
from radarmotion.evaluate.request import Protocol
from radarmotion.evaluate.rows import Result, Row
from radarmotion.evaluate.summaries import by_aspect, confusions, differences, mean_of_known, means
from radarmotion.evaluate.tables import skip_lines, tables


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `evaluate_methods` found. In a notebook it shows itself as a table."""

    plan: Plan
    contenders: Sequence[Contender]
    results: Sequence[Result]
    skipped: Sequence[Skip]

    def __repr__(self) -> str:
        methods = ", ".join(contender.name for contender in self.contenders)
        held_out = " and ".join(self.plan.request.hold_out)
        return f"<Evaluation: {methods}; {held_out} held out; {len(self.main)} results>"

    def _repr_html_(self) -> str:
        scores, notes = tables(self)[0], ([line] for line in self.remarks())
        return html_table(scores.title, scores.header, scores.rows) + html_table("", (), notes)

    @property
    def main(self) -> list[Result]:
        """What was asked for: sequences if there are any, or else single motions."""
        asked = (r for r in self.results if r.cell.protocol is not Protocol.SESSIONS)
        return [r for r in asked if r.cell.is_sequence == self.plan.scores_sequences]

    @property
    def clips(self) -> list[Result]:
        return [result for result in self.results if not result.cell.is_sequence]

    @property
    def sequences(self) -> list[Result]:
        return [result for result in self.results if result.cell.is_sequence]

    def to_json(self) -> dict[str, Any]:
        """What `radarmotion evaluate --json` prints."""
        sessions = [r for r in self.clips if r.cell.protocol is Protocol.SESSIONS]
        singles = [r for r in self.clips if r not in sessions and self.plan.scores_sequences]
        return {
            "results": [result.row for result in self.main],
            "means": means(self.main),
            "differences": differences(self.main),
            "across_sessions": _section(sessions),
            "single_actions": _section(singles),
            "confusions": confusions(self.clips),
            "by_aspect": by_aspect(self.clips),
            "methods": self.methods(),
            "skipped": [asdict(skip) for skip in self.skipped],
            "notes": self.notes(),
            "settings": self.settings(),
        }

    def methods(self) -> list[Row]:
        described = []
        for contender in self.contenders:
            rows = [result.row for result in self.results if result.method == contender.name]
            described.append(
                {
                    "method": contender.name,
                    "preset": contender.preset,
                    "inputs": [str(kind) for kind in contender.inputs],
                    "base": contender.base and str(contender.base),
                    "parameters": max((row["parameters"] for row in rows), default=0),
                    "training_s": mean_of_known(row["training_s"] for row in rows),
                    "training_steps": mean_of_known(row["training_steps"] for row in rows),
                }
            )
        return described

    def settings(self) -> Row:
        request = self.plan.request
        values = {field.name: getattr(request, field.name) for field in fields(request)}
        values["methods"] = [contender.name for contender in self.contenders]
        return {
            name: str(value) if isinstance(value, Path) else value for name, value in values.items()
        }

    def remarks(self) -> list[str]:
        """The notes, then what was skipped."""
        return [*self.notes(), *(f"Skipped: {line}" for line in skip_lines(self.skipped))]

    def notes(self) -> list[str]:
        """What a reader must know before quoting a figure."""
        request = self.plan.request
        limits = [f"{request.steps:,} steps"] if request.steps else []
        limits += [f"{request.minutes:g} min"] if request.minutes else []
        limit = " or ".join(limits) or "each method's usual number of steps"
        times = ", ".join(f"{m['method']} {m['training_s'] or 0:.0f} s" for m in self.methods())
        notes = [f"Training for each held-out group: {limit}. Mean time taken: {times}."]
        if not request.trains:
            notes = ["Training: none (0 s). Examples are only enrolled."]
        if any(result.outcome.trained.was_resumed for result in self.results):
            notes.append("Where training resumed after a stop, its time counts from there.")
        if any(take.columns.get("simulated", "").lower() == "true" for take in self.plan.takes):
            notes.append("These figures come from simulated takes.")
        if tuple(request.hold_out) == (TAKES,):
            notes.append(
                "Only takes are held out, so these figures say nothing of new people. To test on "
                "those, give the index a `person` column, or read it from file names (--pattern)."
            )
        if Protocol.PAPER in request.protocols:
            notes.append(
                "Under `paper`, support, queries and training can share a take or a recording, "
                "which flatters every method."
            )
        if request.splice:
            seams = ", with a seam inside each motion too" if request.inner_seams else ""
            notes.append(f"The test sequences are spliced from held-out single motions{seams}.")
        if any(take.known == "label" for r in self.sequences for take in r.outcome.takes):
            notes.append("Takes without times are scored by edit score, equal neighbours merged.")
        if request.unenrolled:
            notes.append("Accuracy is over the enrolled classes, with `unknown` off.")
        return notes


def _section(results: Sequence[Result]) -> Row:
    rows = [result.row for result in results]
    return {"results": rows, "means": means(results), "differences": differences(results)}
