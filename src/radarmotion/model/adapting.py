"""Learning from a new person's unlabelled takes: which to trust a guess on, and which to ask about.

A person's takes of one motion are more like each other than like anyone else's. So scores are
smoothed among them (label spreading, Zhou et al., NeurIPS 2003), and the surest become examples.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.errors import DataError
from radarmotion.core.examples import Example
from radarmotion.core.maps import Floats
from radarmotion.core.numerics import softmax
from radarmotion.model.classifying import MIN_OPEN_SET_SCORE, trimmed
from radarmotion.model.method import Scores
from radarmotion.model.support import durations_s

MAX_TAKES = 2000
ANY_MOTION_S, MAX_LENGTH_RATIO = 30, 3
"""Beyond that time, a take may last only so many times as long as the longest example."""
GUESSES_A_CLASS = (2, 6)
"""In each round of self-training. A round guesses afresh, with the last one's guesses enrolled."""
TRUSTED_SHARE = 0.6
"""Of the takes that are given to a class."""
NEIGHBOURS = 4
SMOOTHING = 0.5
EVEN_INVERSE_TEMPERATURE = 3.0
SINKHORN_STEPS = 50


def require_single_motions(takes: Iterable[Example], examples: Sequence[Example]) -> None:
    """A stream of many motions would be enrolled whole, under one name."""
    timed = {trimmed(take.clip).duration_s: take.name for take in takes if take.clip.step_s}
    if (moves_s := max(timed, default=0)) > ANY_MOTION_S:
        longest_s = max(map(max, durations_s(examples).values()))
        if moves_s > MAX_LENGTH_RATIO * longest_s:
            raise DataError(
                f"Expected one motion in each take, but {timed[moves_s]} moves for {moves_s:.0f} "
                f"s, and no example for over {longest_s:.0f} s. Cut it, or leave it out."
            )


def eligible(takes: list[Example], scores: Scores, even: bool) -> tuple[list[Example], Scores]:
    """The takes that may become examples, with their scores. Unless `even`, no unknown one may."""
    if even and len(takes) < len(scores.classes):
        raise DataError(
            f"{len(takes)} takes cannot show {len(scores.classes)} classes equally often. Give "
            "more, or leave out `even_classes=`."
        )
    if even or scores.open_set_score is None:
        return takes, scores
    if not (is_known := scores.open_set_score >= MIN_OPEN_SET_SCORE).any():
        raise DataError("No take is like any of the classes. Label a few, and enrol them.")
    return [*compress(takes, is_known)], replace(scores, logits=scores.logits[is_known])


def self_train(
    takes: Sequence[Example],
    scores: Scores,
    embeddings: Floats,
    rescore: Callable[[list[Example]], Scores],
    even: bool,
) -> list[Example]:
    """The surest takes, labelled. `rescore` scores all the takes with some guesses enrolled."""
    alike, guesses = similarities(embeddings), list[Example]()
    for most in GUESSES_A_CLASS:
        scores = rescore(guesses) if guesses else scores
        guesses = [
            replace(takes[i], label=scores.classes[column], name=f"{takes[i].name} (guessed)")
            for i, column in guess(scores.logits, alike, most, even).items()
        ]
    return guesses


def similarities(embeddings: Floats) -> NDArray[np.float64]:
    """Cosines from 0 up, once what all the takes share is taken away."""
    centred = embeddings.astype(np.float64) - embeddings.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-9)
    return (centred @ centred.T).clip(0)


def guess(logits: Floats, alike: NDArray[np.float64], most: int, even: bool) -> dict[int, int]:
    """The surest takes of each class, with its column. Only `even` looks at the classes' sizes."""
    smoothed = _smoothed(logits, alike)
    probabilities = softmax(smoothed * (EVEN_INVERSE_TEMPERATURE if even else 1), axis=1)
    for _ in range(SINKHORN_STEPS * even):
        probabilities /= probabilities.sum(axis=0).clip(1e-300)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    best, by_confidence = probabilities.argmax(axis=1), np.argsort(-probabilities.max(axis=1))
    guesses: dict[int, int] = {}
    for column in np.unique(best).tolist():
        own = by_confidence[best[by_confidence] == column]
        guesses |= dict.fromkeys(
            own[: min(most, math.ceil(TRUSTED_SHARE * len(own)))].tolist(), column
        )
    return guesses


def most_informative(logits: Floats, alike: NDArray[np.float64], count: int) -> list[int]:
    """In turn, the take that is most like doubtful ones which no earlier choice stands for."""
    ranked = np.sort(np.pad(softmax(logits, axis=1), ((0, 0), (1, 0))), axis=1)
    doubt = np.square(1 - ranked[:, -1] + ranked[:, -2]) + 1e-9
    covered, chosen = np.zeros(len(alike)), list[int]()
    for _ in range(min(count, len(alike))):
        gains = (alike - covered).clip(0) @ doubt
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        covered = np.maximum(covered, alike[chosen[-1]])
    return chosen


def _smoothed(logits: Floats, alike: NDArray[np.float64]) -> NDArray[np.float64]:
    """Only takes that are among each other's nearest are joined, so a rare class keeps its own."""
    identity = np.eye(len(alike))
    others = alike * (1 - identity)
    is_near = others >= np.sort(others, axis=1)[:, -NEIGHBOURS:][:, :1]
    weights = others**3 * (is_near & is_near.T) + 1e-3 * identity
    weights /= weights.sum(axis=1, keepdims=True)
    return (1 - SMOOTHING) * np.linalg.solve(identity - SMOOTHING * weights, logits)
