"""Evidence for each class, idle and unknown at every step of a stream."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats
from radarmotion.core.numerics import log_expit
from radarmotion.core.timeline import Event
from radarmotion.methods.default import balance
from radarmotion.methods.default.encoders import Encoders
from radarmotion.methods.default.frame_features import (
    LOOK_AHEAD_ROWS,
    LOOK_BACK_ROWS,
    FrameFeatures,
)
from radarmotion.methods.default.layers import RECEPTIVE_FIELD, STRIDE
from radarmotion.methods.default.ridge import fit_ridge, predict
from radarmotion.methods.default.synthesis import Motion, synthesise
from radarmotion.model.windows import silence
from radarmotion.preprocess.activity import with_events

SEQUENCE_STEPS = (12_000, 1_500, 120_000)
"""The length of the training sequence: at least, for each class, and at most."""
PHASES = 3
"""The start, middle and end of a motion look different, so each is fitted on its own."""
PENALTY = 1e-3
IDLE_WEIGHT = 5
"""The weight of idle in the fit, against that of one phase."""
MARKED_IDLE_WEIGHT = 14
"""Where users marked the times, idle also holds movement, such as raising a hand to begin."""
INVERSE_TEMPERATURE = 4.2
"""The log of the number of classes is added to it. More breaks real motions into pieces."""
KNOWN_COSINE = 0.6
"""The cosine to the nearest exemplar at which a window is as likely known as not."""
EXEMPLARS_PER_CLASS = 192
BALANCE_SLACK = 6
"""A training sequence shows every class equally often, so it bears more imbalance than clips do."""
MAX_BAGS = 3
"""Fewer than for clips, since each needs a training sequence of its own."""
ROW_BATCH_SIZE = 512
CONTEXT_STEPS = RECEPTIVE_FIELD + STRIDE * LOOK_BACK_ROWS
"""Input steps before a row that its evidence depends on."""


@dataclass(frozen=True)
class StepHead:
    coefficients: Floats
    """A classifier for each tier, side by side."""
    exemplars: Floats
    """The embeddings of windows of the enrolled motions."""
    tiers: NDArray[np.intp] | None = None
    """The tier of size of each column of evidence, if the support set is not balanced."""

    @classmethod
    def fit(cls, encoders: Encoders, examples: Sequence[Example], classes: Sequence[str]) -> Self:
        least, each, most = SEQUENCE_STEPS
        steps = min(max(least, each * len(classes), 150 * len(examples)), most)
        is_marked = np.mean([example.events is not None for example in examples]) > 0.5
        idle_weight = MARKED_IDLE_WEIGHT if is_marked else IDLE_WEIGHT
        fit = partial(_fit, encoders, classes, idle_weight, np.random.default_rng(0))
        motions = [(e, event) for e in map(with_events, examples) for event in e.events or [None]]
        coefficients, exemplars = fit(motions, steps)

        labels = [(event or example).label for example, event in motions]
        indices = np.array([classes.index(label) if label in classes else -1 for label in labels])
        if not (tiers := balance.tiers_of(indices, BALANCE_SLACK)).any():
            return cls(coefficients, exemplars)
        by_tier, steps = [], min(max(least, each * len(classes)), most) // 2
        for tier in range(tiers.max()):
            bags = balance.bags(indices, tiers == tier, MAX_BAGS)
            by_tier.append(np.mean([fit([motions[i] for i in bag], steps)[0] for bag in bags], 0))
        # Idle and unknown are best told from all of the examples.
        return cls(np.hstack([*by_tier, coefficients]), exemplars, np.r_[tiers, [tiers.max()] * 2])

    @property
    def columns(self) -> int:
        """The width of its evidence: the classes, idle and unknown."""
        if self.tiers is not None:
            return len(self.tiers)
        return (self.coefficients.shape[1] - 2) // PHASES + 2

    def evidence(self, features: Floats, embeddings: Floats) -> Floats:
        """A row of evidence for the time `LOOK_AHEAD_ROWS` before each row."""
        fits = predict(self.coefficients, features)
        if self.tiers is None:
            fits = _merge_phases(fits)
        else:
            by_tier = np.split(fits, self.tiers.max() + 1, axis=1)
            fits = balance.cascade([*map(_merge_phases, by_tier)], self.tiers)
        logits = fits * (INVERSE_TEMPERATURE + np.log(self.columns - 1))
        logits -= np.logaddexp.reduce(logits, axis=1, keepdims=True)
        known = 15 * ((embeddings @ self.exemplars.T).max(axis=1, keepdims=True) - KNOWN_COSINE)
        novel = np.logaddexp.reduce(logits[:, :-2], axis=1, keepdims=True) + log_expit(-known)
        unknown = np.logaddexp(novel, logits[:, -1:])
        evidence = np.hstack([logits[:, :-2] + log_expit(known), logits[:, -2:-1], unknown])
        return evidence.astype(np.float32)


class StepEvidence:
    """An `EvidenceStream`. Silence is taken to lie before and after the recording."""

    def __init__(self, encoders: Encoders, head: StepHead, input_step_s: float) -> None:
        self.step_s = STRIDE * input_step_s
        self._frames, self._head = FrameFeatures(encoders), head
        self._nothing = np.empty((0, head.columns), np.float32)
        self._held: Clip | None = None
        self._rows_before_the_start = CONTEXT_STEPS // STRIDE + LOOK_AHEAD_ROWS

    def push(self, block: Clip) -> Floats:
        if not len(block):
            return self._nothing
        steps = Clip.join(
            [silence(block, CONTEXT_STEPS) if self._held is None else self._held, block]
        )
        whole = len(steps) - len(steps) % STRIDE
        self._held, rows = steps[whole:], [self._nothing]
        for start in range(0, whole, STRIDE * ROW_BATCH_SIZE):
            part = steps[start : min(start + STRIDE * ROW_BATCH_SIZE, whole)]
            rows.append(self._head.evidence(*self._frames.push(part)))
        evidence, early = np.concatenate(rows), self._rows_before_the_start
        self._rows_before_the_start = max(early - len(evidence), 0)
        return evidence[early:]

    def flush(self) -> Floats:
        if self._held is None:
            return self._nothing
        return self.push(silence(self._held, STRIDE * LOOK_AHEAD_ROWS + -len(self._held) % STRIDE))


def _merge_phases(fits: Floats) -> Floats:
    phases = fits[:, :-2].reshape(len(fits), -1, PHASES)
    return np.hstack([np.maximum(phases, 0).sum(axis=2), fits[:, -2:]])


def _fit(
    encoders: Encoders,
    classes: Sequence[str],
    idle_weight: float,
    rng: np.random.Generator,
    motions: Sequence[Motion],
    steps: int,
) -> tuple[Floats, Floats]:
    """The coefficients and the exemplars that one training sequence gives."""
    stream = synthesise(motions, steps, rng)
    features, embeddings = _frame_features(encoders, stream.clip)
    row_s = STRIDE * stream.clip.nominal_step_s
    states = _label_rows(stream.events or (), classes, len(features), row_s)
    targets = states[:, None] == np.arange(PHASES * len(classes) + 2)
    counts = np.maximum(targets.sum(0, np.float32), 20)
    counts[-2] /= idle_weight
    chosen = []
    for index in range(len(classes)):
        rows = np.flatnonzero(states // PHASES == index)
        chosen += [*rows[:: len(rows) // EXEMPLARS_PER_CLASS + 1]]
    return fit_ridge(features, targets, 1 / counts[states], PENALTY), embeddings[chosen]


def _frame_features(encoders: Encoders, stream: Clip) -> list[Floats]:
    """Filled in place: with many classes, these are the largest arrays of an enrolment."""
    frames, rows = FrameFeatures(encoders), -(-len(stream) // STRIDE)
    wholes: list[Floats] = []
    for first in range(0, rows, ROW_BATCH_SIZE):
        parts = frames.push(stream[STRIDE * first : STRIDE * (first + ROW_BATCH_SIZE)])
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
