"""The default method's stream of evidence."""

import numpy as np

from radarmotion.core.examples import Clip
from radarmotion.core.maps import Floats
from radarmotion.methods.default.encoders import Encoders
from radarmotion.methods.default.moments import (
    LOOK_AHEAD_ROWS,
    LOOK_BACK_ROWS,
    ROW_BATCH_SIZE,
    Moments,
)
from radarmotion.methods.default.shapes import MEMORY, STRIDE
from radarmotion.methods.default.step_head import StepHead
from radarmotion.model.windows import silence

CONTEXT_STEPS = MEMORY + STRIDE * LOOK_BACK_ROWS
"""Input steps before a row that its evidence depends on."""


class StepEvidence:
    """An `EvidenceStream`. Silence is taken to lie before and after the recording."""

    def __init__(self, encoders: Encoders, head: StepHead, input_step_s: float) -> None:
        self.step_s = STRIDE * input_step_s
        self._moments, self._head = Moments(encoders), head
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
            rows.append(self._head.evidence(*self._moments.push(part)))
        evidence, early = np.concatenate(rows), self._rows_before_the_start
        self._rows_before_the_start = max(early - len(evidence), 0)
        return evidence[early:]

    def flush(self) -> Floats:
        if self._held is None:
            return self._nothing
        return self.push(silence(self._held, STRIDE * LOOK_AHEAD_ROWS + -len(self._held) % STRIDE))
