"""Evidence for each class, idle and unknown at every step of a stream."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, log_softmax, logsumexp

from radarmotion.events.timeline import Event
from radarmotion.fewshot.default.features import Features, root, unit
from radarmotion.fewshot.default.ridge import fit_ridge, predict
from radarmotion.fewshot.default.shapes import GLIMPSE_ROWS
from radarmotion.maps import Floats

LOOK_AHEAD_ROWS = 4
LOOK_BACK_ROWS = 24
PHASES = 3
"""The start, middle and end of a motion look different, so each is fitted on its own."""
PENALTY = 1e-3
IDLE_WEIGHT = 5
"""Against one phase."""
MARKED_IDLE_WEIGHT = 14
"""Where users marked the times, idle also holds movement, such as raising a hand to begin."""
SHARPNESS = 4.2
"""Of the logits, plus the log of the number of classes. More breaks real motions into pieces."""
FAMILIAR_FROM = 0.6
EXEMPLARS_PER_CLASS = 192


def describe_rows(inputs: Sequence[Features]) -> tuple[Floats, Floats]:
    """What the head sees at each row, and the embedding of the moment. Both end at that row."""
    parts, embeddings = [], []
    for features in inputs:
        shape, rhythm, deep = features.shape, features.rhythm, features.deep
        glimpse = _trailing(deep, GLIMPSE_ROWS)
        embeddings.append(features.glimpse(glimpse, _trailing(np.square(deep), GLIMPSE_ROWS)))
        now = _trailing(shape, 3, LOOK_AHEAD_ROWS - 2)
        views = now, _trailing(rhythm, 2), glimpse, _trailing(rhythm, LOOK_BACK_ROWS)
        parts += [*(unit(root(view)) for view in views), 0.5 * embeddings[-1]]
    return np.hstack(parts), unit(np.hstack(embeddings))


def _trailing(rows: Floats, count: int, delay: int = 0) -> Floats:
    """The mean of `count` rows that end `delay` rows back."""
    padded = np.concatenate([np.repeat(rows[:1], count + delay - 1, axis=0), rows])
    total = padded[: len(rows)].copy()
    for shift in range(1, count):
        total += padded[shift : shift + len(rows)]
    return total / np.float32(count)


def label_rows(
    events: Sequence[Event], classes: Sequence[str], rows: int, row_s: float
) -> NDArray[np.intp]:
    """The state that each row speaks for: a phase of a class, then idle, then unknown."""
    states = np.full(rows + LOOK_AHEAD_ROWS, PHASES * len(classes))
    for event in events:
        start = round(event.start_s / row_s)
        span = states[start + LOOK_AHEAD_ROWS :][: max(round(event.end_s / row_s) - start, 1)]
        if event.label in classes:
            phases = np.arange(len(span)) * PHASES // max(len(span), 1)
            span[:] = PHASES * classes.index(event.label) + phases
        else:
            span[:] = PHASES * len(classes) + 1
    return states[:rows]


@dataclass(frozen=True)
class StepHead:
    coefficients: Floats
    exemplars: Floats
    """Embeddings of moments of the enrolled motions."""

    @classmethod
    def fit(
        cls,
        described: Floats,
        embeddings: Floats,
        states: NDArray[np.intp],
        classes: int,
        is_marked: bool,
    ) -> Self:
        targets = (states[:, None] == np.arange(PHASES * classes + 2)).astype(np.float32)
        counts = np.maximum(targets.sum(0), 20)
        counts[-2] /= MARKED_IDLE_WEIGHT if is_marked else IDLE_WEIGHT
        coefficients = fit_ridge(described, targets, 1 / counts[states], PENALTY)
        chosen = []
        for index in range(classes):
            rows = np.flatnonzero(states // PHASES == index)
            chosen += [*rows[:: len(rows) // EXEMPLARS_PER_CLASS + 1]]
        return cls(coefficients, embeddings[chosen])

    def evidence(self, described: Floats, embeddings: Floats) -> Floats:
        """A row of evidence for the moment `LOOK_AHEAD_ROWS` before each row."""
        fits = predict(self.coefficients, described)
        phases = fits[:, :-2].reshape(len(fits), -1, PHASES)
        merged = np.maximum(phases, 0).sum(axis=2)
        sharpness = SHARPNESS + np.log(merged.shape[1] + 1)
        logits = log_softmax(sharpness * np.hstack([merged, fits[:, -2:]]), axis=1)
        familiar = 15 * ((embeddings @ self.exemplars.T).max(axis=1, keepdims=True) - FAMILIAR_FROM)
        strange = logsumexp(logits[:, :-2], axis=1, keepdims=True) + log_expit(-familiar)
        unknown = np.logaddexp(strange, logits[:, -1:])
        evidence = np.hstack([logits[:, :-2] + log_expit(familiar), logits[:, -2:-1], unknown])
        return evidence.astype(np.float32)
