"""How each class lies in time: how long it lasts, and where its examples were marked."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Floats
from radarmotion.methods.default import support_set as measure

MIN_ROWS = 2.0
TEMPO_SPREAD = 0.2
"""Of the log of a motion's duration between people, however alike the examples are."""
MARK_DOUBT_ROWS = 1.0
MIN_SUSTAINED_ROWS = 16
MAX_SUSTAINED_VARIATION = 0.03


@dataclass(frozen=True)
class Shapes:
    """Arrays with an entry for each class. Times are in rows."""

    counts: Floats
    """Of its examples."""
    log_rows: Floats
    """(class, 2): the mean and the spread of the log of its duration."""
    mass: Floats
    """The sum of its activity."""
    lull: Floats
    is_sustained: NDArray[np.bool_]
    marks: Floats
    """(class, start or end, 4): weights for the three anchors of a stretch, and an offset."""

    @classmethod
    def fit(cls, measures: Floats, classes: NDArray[np.intp], variation: Floats) -> Self:
        """`variation` says how much the parts of each motion differ."""
        by_class = [measures[classes == index] for index in range(classes.max() + 1)]
        logs = [log_duration(own[:, : measure.END + 1]) for own in by_class]
        spreads = [np.hypot(own.std(), TEMPO_SPREAD) for own in logs]
        usual = np.stack([np.median(own, axis=0) for own in by_class])
        steady = [np.median(variation[classes == index]) for index in range(len(by_class))]
        is_long = usual[:, measure.MASS] > MIN_SUSTAINED_ROWS
        is_sustained = is_long & (np.array(steady) < MAX_SUSTAINED_VARIATION)
        return cls(
            np.bincount(classes).astype(np.float32),
            np.array([[own.mean() for own in logs], spreads], np.float32).T,
            usual[:, measure.MASS],
            usual[:, measure.LULL],
            is_sustained,
            np.array([*map(_marks, by_class, is_sustained)], np.float32),
        )

    def oddness(self, anchors: Floats, best: NDArray[np.intp], longest: int) -> Floats:
        """By how many spreads each duration is off. A motion of over `longest` comes in pieces."""
        mean, spread = self.log_rows[best].T
        return np.abs(log_duration(anchors) - mean) / spread * (mean < np.log(longest))

    def bounds(self, anchors: Floats, best: NDArray[np.intp]) -> Floats:
        """(stretch, 2): where the user would mark its start and its end."""
        marks = self.marks[best]
        return np.vecdot(marks[..., :3], anchors[:, None]) + marks[..., 3]


def log_duration(anchors: Floats) -> Floats:
    return np.log(anchors[:, 2] - anchors[:, 0] + np.float32(MIN_ROWS))


def _marks(measures: Floats, is_sustained: bool) -> Floats:
    """A mark follows its own end of the motion, or the middle, whichever it kept closer to."""
    marks = np.zeros((2, 4), np.float32)
    marked = measures[~np.isnan(measures[:, measure.MARKED_START])]
    for side, (anchor, mark) in enumerate(
        [(measure.START, measure.MARKED_START), (measure.END, measure.MARKED_END)]
    ):
        marks[side, anchor] = 1
        if len(marked):
            offsets = marked[:, [mark]] - marked[:, [anchor, measure.MIDDLE]]
            trust = 1 / (offsets.var(0) + MARK_DOUBT_ROWS**2) ** 2
            trust[1] *= 0.3 * (len(marked) > 2 and not is_sustained)
            shares = trust / trust.sum()
            marks[side, [anchor, measure.MIDDLE, 3]] = *shares, shares @ np.median(offsets, axis=0)
    return marks
