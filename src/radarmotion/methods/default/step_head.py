"""Evidence for each class, idle and unknown at every step of a stream."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit

from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats
from radarmotion.core.timeline import Event
from radarmotion.methods.default.encoders import Encoders
from radarmotion.methods.default.moments import LOOK_AHEAD_ROWS, ROW_BATCH_SIZE, Moments
from radarmotion.methods.default.rehearsal import rehearse
from radarmotion.methods.default.ridge import fit_ridge, predict
from radarmotion.methods.default.shapes import STRIDE
from radarmotion.preprocess.activity import with_events

REHEARSED_STEPS = (12_000, 1_500, 120_000)
"""At least, for each class, and at most."""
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


@dataclass(frozen=True)
class StepHead:
    coefficients: Floats
    exemplars: Floats
    """Embeddings of moments of the enrolled motions."""

    @classmethod
    def fit(cls, encoders: Encoders, examples: Sequence[Example], classes: Sequence[str]) -> Self:
        least, each, most = REHEARSED_STEPS
        steps = min(max(least, each * len(classes), 150 * len(examples)), most)
        stream = rehearse([with_events(e) for e in examples], steps, np.random.default_rng(0))
        described, embeddings = _describe(encoders, stream.clip)
        row_s = STRIDE * stream.clip.nominal_step_s
        states = _label_rows(stream.events or (), classes, len(described), row_s)
        targets = states[:, None] == np.arange(PHASES * len(classes) + 2)
        counts = np.maximum(targets.sum(0, np.float32), 20)
        is_marked = np.mean([example.events is not None for example in examples]) > 0.5
        counts[-2] /= MARKED_IDLE_WEIGHT if is_marked else IDLE_WEIGHT
        coefficients = fit_ridge(described, targets, 1 / counts[states], PENALTY)
        chosen = []
        for index in range(len(classes)):
            rows = np.flatnonzero(states // PHASES == index)
            chosen += [*rows[:: len(rows) // EXEMPLARS_PER_CLASS + 1]]
        return cls(coefficients, embeddings[chosen])

    @property
    def columns(self) -> int:
        """Of its evidence: the classes, idle and unknown."""
        return (self.coefficients.shape[1] - 2) // PHASES + 2

    def evidence(self, described: Floats, embeddings: Floats) -> Floats:
        """A row of evidence for the moment `LOOK_AHEAD_ROWS` before each row."""
        fits = predict(self.coefficients, described)
        phases = fits[:, :-2].reshape(len(fits), -1, PHASES)
        merged = np.maximum(phases, 0).sum(axis=2)
        logits = (SHARPNESS + np.log(merged.shape[1] + 1)) * np.hstack([merged, fits[:, -2:]])
        logits -= np.logaddexp.reduce(logits, axis=1, keepdims=True)
        familiar = 15 * ((embeddings @ self.exemplars.T).max(axis=1, keepdims=True) - FAMILIAR_FROM)
        strange = np.logaddexp.reduce(logits[:, :-2], axis=1, keepdims=True) + log_expit(-familiar)
        unknown = np.logaddexp(strange, logits[:, -1:])
        evidence = np.hstack([logits[:, :-2] + log_expit(familiar), logits[:, -2:-1], unknown])
        return evidence.astype(np.float32)


def _describe(encoders: Encoders, stream: Clip) -> list[Floats]:
    """Filled in place: with many classes, these are the largest arrays of an enrolment."""
    moments, rows = Moments(encoders), -(-len(stream) // STRIDE)
    wholes: list[Floats] = []
    for first in range(0, rows, ROW_BATCH_SIZE):
        parts = moments.push(stream[STRIDE * first : STRIDE * (first + ROW_BATCH_SIZE)])
        wholes = wholes or [np.empty((rows, part.shape[1]), np.float32) for part in parts]
        for whole, part in zip(wholes, parts, strict=True):
            whole[first : first + ROW_BATCH_SIZE] = part
    return wholes


def _label_rows(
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
