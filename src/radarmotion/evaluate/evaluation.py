"""The results of an evaluation, and their summaries across held-out groups and methods."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from radarmotion.evaluate import statistics
from radarmotion.evaluate.contenders import Contender
from radarmotion.evaluate.folds import natural_order
from radarmotion.evaluate.plan import Plan, Skip
from radarmotion.evaluate.request import Protocol
from radarmotion.evaluate.rows import Result, Row, confusion

AVERAGED = (
    *("accuracy", "macro_f1", "auroc", "auroc_pooled", "known_rejected", "unenrolled_rejected"),
    *("frame_accuracy", "f1_10", "f1_25", "f1_50", "edit", "boundary_error_s"),
    *("false_events_per_hour", "illegal_precision", "illegal_recall", "training_s"),
)


@dataclass(frozen=True)
class Evaluation:
    plan: Plan
    contenders: Sequence[Contender]
    results: Sequence[Result]
    skipped: Sequence[Skip]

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
                    "training_s": _mean(row["training_s"] for row in rows),
                    "training_steps": _mean(row["training_steps"] for row in rows),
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


def by_setting(results: Iterable[Result]) -> list[tuple[Row, list[Result]]]:
    """The results of each method, protocol and number of shots, with those three as a row."""
    groups = defaultdict(list)
    for result in results:
        groups[result.method, str(result.cell.protocol), result.cell.shots].append(result)
    names = ("method", "protocol", "shots")
    return [(dict(zip(names, key, strict=True)), group) for key, group in groups.items()]


def means(results: Iterable[Result]) -> list[Row]:
    """Each held-out group counts the same."""
    summary = []
    for setting, group in by_setting(results):
        rows, name = [result.row for result in group], group[0].score_name
        scores = [row[name] for row in rows if row[name] is not None]
        intervals = [row.get("ci95", row.get(f"{name}_ci95")) for row in rows]
        interval = statistics.group_interval(scores, intervals)
        summary.append(
            {
                **setting,
                "groups": len(rows),
                **{key: _mean(row[key] for row in rows) for key in AVERAGED if key in rows[0]},
                "score": name,
                "ci95": interval and min(interval, 1.0),
                "spread": float(np.std(scores, ddof=1)) if len(scores) > 1 else None,
                "lowest": min(scores),
                "highest": max(scores),
                "parameters": rows[0]["parameters"],
            }
        )
    return summary


def differences(results: Sequence[Result]) -> list[Row]:
    """Each method less the first, on the same episodes. A `held_out` of None is their mean."""
    first: dict[int, Result] = {}
    for result in results:
        first.setdefault(id(result.cell), result)
    found = []
    for setting, group in by_setting(r for r in results if r is not first[id(r.cell)]):
        rows = []
        for result in group:
            other = first[id(result.cell)]
            paired = result.units - other.units
            rows.append(
                {
                    **setting,
                    "against": other.method,
                    "held_out": result.cell.fold.name,
                    "score": result.score_name,
                    "difference": float(paired.mean()),
                    "ci95": statistics.mean_interval(paired),
                }
            )
        each = [row["difference"] for row in rows]
        interval = statistics.group_interval(each, [row["ci95"] for row in rows])
        found += [*rows, rows[0] | {"held_out": None, "difference": _mean(each), "ci95": interval}]
    return found


def confusions(results: Iterable[Result]) -> list[Row]:
    """Counts over all groups and episodes: a row for each true class."""
    pooled = ((setting, *confusion(group)) for setting, group in by_setting(results))
    return [
        {**setting, "classes": classes, "counts": counts.tolist()}
        for setting, classes, counts in pooled
    ]


def by_aspect(results: Iterable[Result]) -> list[Row]:
    rows = []
    for setting, group in by_setting(results):
        plan = group[0].plan
        aspects = np.array([plan.takes[i.take].columns.get("aspect_deg", "") for i in plan.items])
        all_queries = [result.queries for result in group]
        seen = np.concatenate([aspects[q.item[q.is_enrolled]] for q in all_queries])
        is_right = np.concatenate([(q.truth == q.predicted)[q.is_enrolled] for q in all_queries])
        for aspect in sorted(set(np.unique(seen).tolist()) - {""}, key=natural_order):
            own = is_right[seen == aspect]
            figures = {"accuracy": float(own.mean()), "queries": len(own)}
            rows.append({**setting, "aspect_deg": aspect, **figures})
    return rows


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None
