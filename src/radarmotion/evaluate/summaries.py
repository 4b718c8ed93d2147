"""Results summed up across held-out groups and methods."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from radarmotion.evaluate import statistics
from radarmotion.evaluate.folds import natural_order
from radarmotion.evaluate.rows import Result, Row, confusion

AVERAGED = (
    *("accuracy", "macro_f1", "auroc", "auroc_pooled", "known_rejected", "unenrolled_rejected"),
    *("frame_accuracy", "f1_10", "f1_25", "f1_50", "edit", "boundary_error_s"),
    *("false_events_per_hour", "illegal_precision", "illegal_recall", "training_s"),
)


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
                **{
                    key: mean_of_known(row[key] for row in rows)
                    for key in AVERAGED
                    if key in rows[0]
                },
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
        found += [
            *rows,
            rows[0] | {"held_out": None, "difference": mean_of_known(each), "ci95": interval},
        ]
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
        texts = [plan.takes[item.take].columns.get("aspect_deg", "") for item in plan.items]
        aspects, places = np.unique(texts, return_inverse=True)
        all_queries = [result.queries for result in group]
        seen = np.concatenate([places[q.item[q.is_enrolled]] for q in all_queries])
        is_right = np.concatenate([(q.truth == q.predicted)[q.is_enrolled] for q in all_queries])
        for aspect in sorted(set(aspects[np.unique(seen)].tolist()) - {""}, key=natural_order):
            own = is_right[seen == aspects.searchsorted(aspect)]
            figures = {"accuracy": float(own.mean()), "queries": len(own)}
            rows.append({**setting, "aspect_deg": aspect, **figures})
    return rows


def mean_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None
