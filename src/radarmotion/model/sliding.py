"""Evidence from a method that only scores clips: a window slides along the recording."""

from collections.abc import Sequence

import numpy as np

from radarmotion.core.examples import Clip
from radarmotion.core.maps import Floats
from radarmotion.core.numerics import log_expit, log_softmax
from radarmotion.model.method import Method
from radarmotion.model.windows import WindowedEvidence
from radarmotion.preprocess.activity import motion_energy

HOP_S = 0.2
MAX_WINDOW_S = 10.0


def sliding_evidence(method: Method, step_s: float, motions: Sequence[Clip]) -> WindowedEvidence:
    """Score windows as long as the enrolled `motions`. A step much quieter than them is idle."""
    hop = max(round(HOP_S / step_s), 1)
    steps = min(float(np.median([len(clip) for clip in motions])), MAX_WINDOW_S / step_s)
    side = hop * max(round((steps / hop - 1) / 2), 0)
    busiest = [np.quantile(motion_energy(clip), 0.9) for clip in motions]
    idle_below = max(0.45 * float(np.quantile(busiest, 0.1)), 1e-3)

    def evidence_of(window: Clip) -> Floats:
        scores = method.predict([window])
        known = 1.0 if scores.open_set_score is None else float(scores.open_set_score[0])
        known = min(max(known, 1e-4), 1 - 1e-4)
        moving = 8 * (motion_energy(window)[side : side + hop].mean() / idle_below - 1)
        classes = log_softmax(scores.logits[0]) + np.log(known) + log_expit(moving)
        row = [*classes, log_expit(-moving), np.log(1 - known) + log_expit(moving)]
        return np.tile(np.array(row, np.float32), (len(window) // hop, 1))

    columns = len(method.classes) + 2
    return WindowedEvidence(
        evidence_of, columns, step_s, hop=hop, before=side, after=side, stride=hop
    )
