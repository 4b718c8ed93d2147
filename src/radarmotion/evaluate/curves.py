"""What each setting gives over all held-out groups: its curve, and how far its scores hold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from radarmotion.evaluate.cells import Cell
from radarmotion.evaluate.outcomes import Outcome, Row, TakeAnswer
from radarmotion.events.curve import Detections

RATES = (1, 5, 20, 60)
"""The false events an hour at which the share found is tabled."""
BINS = 10


def detections(takes: Iterable[TakeAnswer], below_threshold: bool = False) -> Detections:
    return Detections.join([take.matched(below_threshold) for take in takes])


def calibration(scores: ArrayLike, is_right: ArrayLike) -> Row:
    """Ten equal bins of score, and the expected calibration error over them."""
    scores = np.asarray(scores, np.float64)
    bins = np.minimum(scores * BINS, BINS - 1).astype(np.intp)
    counts, sums, right = (
        np.bincount(bins, np.asarray(x, np.float64), BINS)
        for x in (np.ones(len(bins)), scores, is_right)
    )
    return {
        "ece": float(np.abs(sums - right).sum() / len(bins)) if len(bins) else None,
        "bins": [
            {"count": int(count), "score": float(total / count), "right": float(hits / count)}
            for count, total, hits in zip(counts, sums, right, strict=True)
            if count
        ],
    }


def clip_calibration(predictions: pd.DataFrame, score: str = "score") -> Row:
    """A query of a class that is not enrolled is never right."""
    return calibration(predictions[score], predictions.best_label == predictions.label)


def event_calibration(reported: Detections) -> Row:
    return calibration(reported.scores, ~reported.is_false)


def stream_curves(outcomes: Mapping[tuple[str, Cell], Outcome]) -> Iterator[Row]:
    by_setting: dict[tuple[str, str, int], list[TakeAnswer]] = defaultdict(list)
    for (method, cell), outcome in outcomes.items():
        if cell.is_sequence:
            by_setting[method, str(cell.protocol), cell.shots] += outcome.takes
    for (method, protocol, shots), takes in by_setting.items():
        every, reported = detections(takes, below_threshold=True), detections(takes)
        # More episodes on the same takes show no rarer false events.
        hours = sum({take.name: take.duration_s for take in takes}.values()) / 3600
        yield {
            "method": method,
            "protocol": protocol,
            "shots": shots,
            "hours": hours,
            "points": [point._asdict() for point in every.curve()],
            "as_reported": reported.at(0.0)._asdict() | {"threshold": None},
            "found_at": {
                str(rate): every.allowing(int(rate * every.hours)).found_share
                if rate * hours >= 1
                else None
                for rate in RATES
            },
            "calibration": event_calibration(reported),
        }
