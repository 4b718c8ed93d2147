"""Intervals and scores. An interval is the half-width of a 95% confidence interval."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit

Z = float(ndtri(0.975))


def mean_interval(values: ArrayLike) -> float | None:
    """Student's interval of a mean; None for a single value."""
    values = np.asarray(values, float)
    if len(values) < 2:
        return None
    return float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values)))


def group_interval(scores: Sequence[float], intervals: Sequence[float | None]) -> float | None:
    """The interval of a mean across groups. Two say too little of others, so theirs are joined."""
    if len(scores) > 2:
        return mean_interval(scores)
    known = [interval for interval in intervals if interval is not None]
    return float(np.linalg.norm(known) / len(known)) if len(known) == len(scores) else None


def share_interval(share: float, count: float) -> float:
    """The longer arm of Wilson's interval, which does not vanish at 0 or 1."""
    scale = 1 + Z**2 / count
    centre = (share + Z**2 / (2 * count)) / scale
    arm = Z * np.sqrt(share * (1 - share) / count + Z**2 / (4 * count**2)) / scale
    return float(abs(centre - share) + arm)


def means_by(groups: ArrayLike, values: ArrayLike) -> NDArray[np.float64]:
    """The mean of the values of each group, in the groups' sorted order."""
    _, index, counts = np.unique(np.asarray(groups), return_inverse=True, return_counts=True)
    return np.bincount(index, np.asarray(values, float)) / counts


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


def macro_f1(confusion: NDArray[np.int64]) -> float:
    """The mean over the classes that occur as truth, which are the rows."""
    occurs = confusion.sum(axis=1) > 0
    totals = confusion.sum(axis=0) + confusion.sum(axis=1)
    return float(np.mean(2 * np.diag(confusion)[occurs] / totals[occurs]))


def auroc(positive: NDArray[np.floating], negative: NDArray[np.floating]) -> float:
    """The chance that a positive scores above a negative; a tie counts half."""
    ordered = np.sort(negative)
    below = np.searchsorted(ordered, positive, "left") + np.searchsorted(ordered, positive, "right")
    return float(below.mean() / (2 * len(ordered)))
