"""The tables of results and predictions, summed up across held-out groups and methods."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from radarmotion.evaluate.figures import mean_interval
from radarmotion.evaluate.folds import natural_order
from radarmotion.evaluate.outcomes import Row
from radarmotion.evaluate.request import BEFORE_ADAPTING

SETTING = ["method", "protocol", "shots"]
AVERAGED = (
    *("accuracy", "macro_f1", "auroc", "auroc_pooled", "known_rejected", "unenrolled_rejected"),
    *("frame_accuracy", "f1_10", "f1_25", "f1_50", "edit", "boundary_error_s"),
    *("false_events_per_hour", "illegal_precision", "illegal_recall", "training_s"),
    *("found_share", "background_events_per_hour", "ece", "ece_closed_set"),
)


def records(table: pd.DataFrame) -> list[Row]:
    """The rows as JSON values, less the columns that only the summaries need."""
    table = table.drop(columns="units", errors="ignore")
    rows: list[Row] = table.astype(object).where(table.notna(), None).to_dict("records")
    return rows


def by_setting(table: pd.DataFrame) -> Iterator[tuple[Row, pd.DataFrame]]:
    for (method, protocol, shots), own in table.groupby(SETTING, sort=False) if len(table) else ():
        yield {"method": method, "protocol": protocol, "shots": int(shots)}, own


def means(results: pd.DataFrame) -> list[Row]:
    """Each held-out group counts the same."""
    rows = []
    for setting, own in by_setting(results):
        first = own.iloc[0]
        scores = own[first.score].dropna()
        interval = _across_groups(scores, own.get(f"{first.score}_ci95", own.get("ci95")))
        rows.append(
            {
                **setting,
                "groups": len(own),
                **own.filter(AVERAGED).astype(float).mean(),
                "score": first.score,
                "ci95": np.minimum(interval, 1.0),
                "spread": scores.std(),
                "lowest": scores.min(),
                "highest": scores.max(),
                **first[["parameters", "untrained"]],
            }
        )
    return records(pd.DataFrame(rows))


def differences(results: pd.DataFrame) -> list[Row]:
    """Each method less the first, and each adapted one less itself before, on the same episodes.

    A `held_out` of None is their mean.
    """
    if not len(results):
        return []
    is_later = results.duplicated(["protocol", "shots", "held_out"])
    rows = [*_paired(results[is_later], results[~is_later], ["protocol"], ["protocol"], "method")]
    adapted = results.assign(before=results.protocol.map(BEFORE_ADAPTING.get))
    rows += _paired(adapted, results, ["method", "before"], ["method", "protocol"], "protocol")
    counts = dict.fromkeys(["groups", "groups_better"] if rows else [], "Int64")
    return records(pd.DataFrame(rows).astype(counts))


def _paired(
    ours: pd.DataFrame, theirs: pd.DataFrame, our_keys: list[str], their_keys: list[str], by: str
) -> Iterator[Row]:
    """`ours` less those of `theirs` whose keys match. The column `by` tells the two apart."""
    cell = ["shots", "held_out"]
    keys = {"left_on": our_keys + cell, "right_on": their_keys + cell}
    for setting, own in by_setting(ours.merge(theirs, **keys, suffixes=("", "_other"))):
        paired = own.units - own.units_other
        table = own.assign(
            against=own[f"{by}_other"],
            difference=paired.map(np.mean),
            ci95=paired.map(mean_interval),
        )[[*setting, "against", "held_out", "score", "difference", "ci95"]]
        each, interval = records(table), _across_groups(table.difference, table.ci95)
        mean = {"held_out": None, "difference": table.difference.mean(), "ci95": interval}
        yield from (*each, each[0] | mean | _paired_test(table.difference))


def _paired_test(differences: pd.Series) -> Row:
    """Student's two-sided test, with each held-out group as one sample."""
    can_test = len(differences) > 2 and differences.std() > 1e-9
    return {
        "groups": len(differences),
        "groups_better": int((differences > 1e-9).sum()),
        "p_value": stats.ttest_1samp(differences, 0).pvalue if can_test else None,
    }


def _across_groups(scores: pd.Series, intervals: pd.Series) -> float:
    """The interval of a mean across groups. Two say too little of others, so theirs are joined."""
    if len(scores) > 2:
        return mean_interval(scores) or 0.0
    return float(np.linalg.norm(intervals[scores.index].astype(float)) / len(scores))


def confusions(predictions: pd.DataFrame) -> list[Row]:
    """Counts over all groups and episodes: a row for each true class."""
    rows = []
    for setting, own in by_setting(predictions):
        counts = own[own.enrolled].value_counts(["label", "predicted"]).unstack(fill_value=0)
        classes = sorted({*counts.index, *counts.columns})
        counts = counts.reindex(index=classes, columns=classes, fill_value=0)
        rows.append({**setting, "classes": classes, "counts": counts.to_numpy().tolist()})
    return rows


def by_aspect(predictions: pd.DataFrame) -> list[Row]:
    rows = []
    for setting, own in by_setting(predictions):
        own = own[own.enrolled & (own.aspect_deg != "")]
        groups = (own.label == own.predicted).groupby(own.aspect_deg)
        for aspect, is_right in sorted(groups, key=lambda group: natural_order(group[0])):
            figures = {"accuracy": float(is_right.mean()), "queries": len(is_right)}
            rows.append({**setting, "aspect_deg": aspect, **figures})
    return rows
