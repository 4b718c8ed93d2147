"""The figures of one method in one cell. An interval is half of a 95% confidence interval.

Beside them stand `score`, the name of the figure that methods are compared by, and `units`: a value
for each episode or take, whose mean is that figure. Units pair up across methods.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from radarmotion.evaluate.curves import clip_calibration, detections, event_calibration
from radarmotion.evaluate.outcomes import Row, TakeAnswer
from radarmotion.events.metrics import Tally
from radarmotion.model.classifying import MIN_OPEN_SET_SCORE


def clip_figures(predictions: pd.DataFrame, with_unknown: bool) -> Row:
    """Accuracy counts the queries of enrolled classes."""
    known = predictions[predictions.enrolled]
    is_right, takes = known.label == known.predicted, known.performance.nunique()
    has_episodes = known.episode.nunique() > 1
    if has_episodes:
        units = is_right.groupby(known.episode).mean().to_numpy()
    else:
        units = ratio_units(known.performance, is_right, np.ones(len(known)))
    accuracy = float(np.clip(units.mean(), 0, 1))
    share = stats.binomtest(round(accuracy * takes), takes)
    over_takes = max(abs(end - share.statistic) for end in share.proportion_ci(method="wilson"))
    true = known.label.value_counts()
    claimed = known.predicted.value_counts().reindex(true.index, fill_value=0)
    return {
        "accuracy": accuracy,
        "ci95": min(1.0, mean_interval(units) or 0.0) if has_episodes else over_takes,
        "ci95_takes": over_takes,
        "macro_f1": (2 * is_right.groupby(known.label).sum() / (true + claimed)).mean(),
        "ece": clip_calibration(predictions)["ece"],
        "ece_closed_set": clip_calibration(known, "closed_set_score")["ece"],
        "ways": known.label[known.episode == 0].nunique(),
        "takes": takes,
        **(_open_set_figures(predictions) if with_unknown else {}),
        "score": "accuracy",
        "units": units,
    }


def _open_set_figures(predictions: pd.DataFrame) -> Row:
    scores, enrolled = predictions.open_set_score, predictions.enrolled
    rejected = (scores < MIN_OPEN_SET_SCORE).where(scores.notna()).astype(float)
    return {
        "auroc": np.mean([_auroc(episode) for _, episode in predictions.groupby("episode")]),
        "auroc_pooled": _auroc(predictions),
        "known_rejected": rejected[enrolled].mean(),
        "unenrolled_rejected": rejected[~enrolled].mean(),
    }


def _auroc(predictions: pd.DataFrame) -> float:
    """The chance that an enrolled query scores above an unenrolled one."""
    scores, enrolled = predictions.open_set_score.to_numpy(), predictions.enrolled.to_numpy()
    if not (pairs := enrolled.sum() * (~enrolled).sum()):
        return np.nan
    wins = stats.mannwhitneyu(scores[enrolled], scores[~enrolled], method="asymptotic").statistic
    return float(wins / pairs)


def sequence_figures(takes: Sequence[TakeAnswer]) -> Row:
    """Takes without times count only for the edit score, the share found and false events."""
    tallies = [(take.name, take.tally()) for take in takes]
    timed = [pair for pair, take in zip(tallies, takes, strict=True) if take.known == "times"]
    if timed:
        figures = sum((tally for _, tally in timed), Tally()).to_json()
        counts = [(name, 2 * t.hits(0.5), t.true_events + t.found_events) for name, t in timed]
    else:
        figures = dict.fromkeys(Tally().to_json())
        counts = [(name, t.max_edits - t.edits, t.max_edits) for name, t in tallies]
    score, units = "f1_50" if timed else "edit", ratio_units(*zip(*counts, strict=True))
    reported, quiet = detections(takes), [take for take in takes if not take.truth]
    _, found_share, false_per_hour = reported.at(0.0)
    in_quiet = (
        detections(quiet).at(0.0).false_events_per_hour if 0 < len(quiet) < len(takes) else None
    )
    return {
        **figures,
        "found_share": found_share,
        "false_events_per_hour": false_per_hour,
        "background_events_per_hour": in_quiet,
        "ece": event_calibration(reported)["ece"],
        "edit": sum((tally for _, tally in tallies), Tally()).edit,
        f"{score}_ci95": mean_interval(units),
        **({} if takes[0].is_legal is None else _verdict_figures(takes)),
        "takes": len(takes),
        "score": score,
        "units": units,
    }


def _verdict_figures(takes: Sequence[TakeAnswer]) -> Row:
    illegal = sum(not take.is_legal for take in takes)
    flagged = sum(bool(take.violations) for take in takes)
    both = sum(bool(take.violations) and not take.is_legal for take in takes)
    return {
        "illegal_takes": illegal,
        "illegal_precision": both / flagged if flagged else None,
        "illegal_recall": both / illegal if illegal else None,
    }


def mean_interval(values: ArrayLike) -> float | None:
    """Student's interval of a mean; None for a single value."""
    count = np.size(values)
    return float(stats.t.ppf(0.975, count - 1) * stats.sem(values)) if count > 1 else None


def ratio_units(groups: ArrayLike, right: ArrayLike, possible: ArrayLike) -> NDArray[np.float64]:
    """For each group, a value such that their mean, and its error, are those of the ratio.

    This is the delta method for `sum(right) / sum(possible)` with whole groups as the samples.
    """
    index = np.unique(np.asarray(groups), return_inverse=True)[1]
    gained, offered = (np.bincount(index, np.asarray(x, float)) for x in (right, possible))
    if not offered.any():
        return np.ones(len(offered))
    ratio = gained.sum() / offered.sum()
    return ratio + (gained - ratio * offered) / offered.mean()
