"""Found events against false ones at every threshold, and the threshold for a rate."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.errors import DataError
from radarmotion.core.timeline import Event
from radarmotion.events.metrics import motions_in_order, touching_pairs

FOUND_OVERLAP = 0.25
MAX_POINTS = 100
SCORE_STEP = 1e-6


class OperatingPoint(NamedTuple):
    """What one threshold for all classes gives."""

    threshold: float
    found_share: float | None
    """Of the true events; None if there are none."""
    false_events_per_hour: float


@dataclass(frozen=True)
class Detections:
    """Scored events, each matched against the truth.

    One that repeats a hit, or overlaps a true event too little, is neither a hit nor false.
    """

    scores: NDArray[np.float64]
    is_hit: NDArray[np.bool_]
    is_false: NDArray[np.bool_]
    true_events: int
    hours: float

    @classmethod
    def match(
        cls,
        truth: Iterable[Event],
        found: Iterable[Event],
        duration_s: float,
        is_timed: bool = True,
    ) -> Self:
        """Those of one take. Without times, the truth only says how often each class occurs.

        The highest score claims a true event first, so no verdict depends on the threshold.
        """
        truth, found = motions_in_order(truth), motions_in_order(found)
        scores = np.array([event.score for event in found], np.float64)
        is_hit, is_false = np.zeros(len(found), bool), np.ones(len(found), bool)
        if is_timed:
            claimed = set()
            pairs = touching_pairs(truth, found)
            for overlap, i, j in sorted(pairs, key=lambda pair: (-scores[pair[2]], -pair[0])):
                is_false[j] = False
                if round(overlap, 9) >= FOUND_OVERLAP and not (i in claimed or is_hit[j]):
                    is_hit[j] = True
                    claimed.add(i)
        else:
            unclaimed = Counter(event.label for event in truth)
            for j in np.argsort(-scores).tolist():
                if (label := found[j].label) in unclaimed:
                    is_false[j], is_hit[j] = False, unclaimed[label] > 0
                    unclaimed[label] -= 1
        return cls(scores, is_hit, is_false, len(truth), duration_s / 3600)

    @classmethod
    def join(cls, takes: Collection[Self]) -> Self:
        return cls(
            np.concatenate([take.scores for take in takes]),
            np.concatenate([take.is_hit for take in takes]),
            np.concatenate([take.is_false for take in takes]),
            sum(take.true_events for take in takes),
            sum(take.hours for take in takes),
        )

    def at(self, threshold: float) -> OperatingPoint:
        is_kept = self.scores >= threshold
        hits, false = int(self.is_hit[is_kept].sum()), int(self.is_false[is_kept].sum())
        share = hits / self.true_events if self.true_events else None
        return OperatingPoint(threshold, share, false / self.hours if self.hours else 0.0)

    def allowing(self, false_events: int) -> OperatingPoint:
        """The lowest threshold that lets no more than this many false events through."""
        false = np.sort(self.scores[self.is_false])[::-1]
        is_enough = false_events >= len(false)
        return self.at(0.0 if is_enough else round(float(false[false_events]) + SCORE_STEP, 6))

    def curve(self) -> list[OperatingPoint]:
        """From no false event to all of them, with the points closest together near none."""
        counts = np.geomspace(1, self.is_false.sum() + 1, MAX_POINTS).round() - 1
        return list(dict.fromkeys(self.allowing(int(count)) for count in np.unique(counts)))

    def for_rate(self, false_per_hour: float, usual: float) -> OperatingPoint:
        """The threshold at which new takes like these give that rate.

        New takes of the same length pass the k-th highest false score k times on average, though
        these takes do so only k - 1 times. It goes under the `usual` one only as far as scores do.
        """
        expected = math.floor(round(false_per_hour * self.hours, 9))
        if expected < 1:
            raise DataError(
                f"Showing {false_per_hour:g} false events an hour takes {60 / false_per_hour:.3g} "
                f"minutes or more, but the takes last {60 * self.hours:.3g}. Record more, or raise "
                f"`false_per_hour=` to {math.ceil(1 / max(self.hours, 1e-9))}."
            )
        point = self.allowing(expected - 1)
        if point.threshold > 1:
            raise DataError(
                "No threshold gives that rate, since too many false events have a score of 1. If "
                "they are real motions, label them. If not, correct them with `edit --wrong`."
            )
        return point if point.threshold else self.at(float(self.scores.min(initial=usual)))
