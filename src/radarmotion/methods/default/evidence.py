"""The evidence for each moment of a recording, along which `align` places known actions."""

import numpy as np

from radarmotion.core.examples import Clip
from radarmotion.core.maps import Floats
from radarmotion.core.numerics import log_softmax
from radarmotion.methods.default.extractor import FeatureExtractor
from radarmotion.methods.default.head import INVERSE_TEMPERATURE, Head
from radarmotion.methods.default.layers import LAG_ROWS, RECEPTIVE_FIELD, STRIDE
from radarmotion.methods.default.support_set import PART_SHARE
from radarmotion.model.windows import WindowedEvidence

HOP_ROWS = 192
MAX_REACH_ROWS = 25
MIN_PROBABILITY = 1e-4


def step_evidence(extractor: FeatureExtractor, head: Head, step_s: float) -> WindowedEvidence:
    """Each row is scored with the rows around it, as a part of an example. None is unknown."""
    usual_rows = np.exp(np.median(head.shapes.log_rows[:, 0]))
    reach = min(round(PART_SHARE * usual_rows / 2), MAX_REACH_ROWS)

    def evidence_of(window: Clip) -> Floats:
        assert head.steps
        rows, count = extractor.encode(window), len(window) // STRIDE
        spans = np.add.outer(np.arange(count), [-reach, reach + 1]).clip(0, count)
        fits = head.steps(extractor.describe(rows, spans).features)
        moving = rows.activity[1 : count + 1, None].clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)
        classes = log_softmax(INVERSE_TEMPERATURE * fits, axis=1) + np.log(moving)
        return np.hstack([classes, np.log(1 - moving), np.log(MIN_PROBABILITY * moving)])

    return WindowedEvidence(
        evidence_of,
        len(head.shapes.mass) + 2,
        step_s,
        hop=STRIDE * HOP_ROWS,
        before=RECEPTIVE_FIELD + STRIDE * reach,
        after=STRIDE * (reach + LAG_ROWS),
        stride=STRIDE,
    )
