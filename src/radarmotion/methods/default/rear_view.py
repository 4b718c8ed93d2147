"""Names a motion seen from behind, though every example faced the radar.

From behind, what came towards the radar goes away from it. The mirror image of a clip may also
be another motion, such as standing up for a squat, so it never makes a clip count as known.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import logit

from radarmotion.core.examples import Clip
from radarmotion.methods.default.side_head import UNFAMILIAR
from radarmotion.model.method import Scores

MORE_FAMILIAR = (1.5, 3.0)
"""Between these leads in the log-odds of familiarity, the answer passes to the mirror image."""


def mirrored(clip: Clip) -> Clip:
    return Clip({kind: levels[:, ::-1] for kind, levels in clip.levels.items()}, clip.step_s)


def revise(scores: Scores, judge_mirrored: Callable[[Sequence[int]], Scores]) -> Scores:
    """`scores`, unchanged unless a clip is unfamiliar and its mirror image much less so."""
    assert scores.open_set_score is not None
    if not (strange := np.flatnonzero(scores.open_set_score < UNFAMILIAR[1]).tolist()):
        return scores
    ours, theirs = scores.open_set_score[strange], judge_mirrored(strange)
    lead = np.diff(logit(np.clip([ours, theirs.open_set_score], 1e-6, 1 - 1e-6)), axis=0)[0]
    say = (np.interp(lead, MORE_FAMILIAR, (0, 1)) * np.interp(ours, UNFAMILIAR, (1, 0)))[:, None]
    logits = scores.logits.copy()
    logits[strange] += say * (theirs.logits - logits[strange])
    return Scores(logits, scores.open_set_score)
