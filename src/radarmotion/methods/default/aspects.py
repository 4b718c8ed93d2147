"""Naming a motion seen from the side or from behind, though every example faced the radar.

No change to a spectrogram shows what the side sees, so the change was learnt: a linear map, fitted
on simulated motions, takes pooled features from the front to the side. From behind, what came
towards the radar goes away from it. Neither view ever makes a clip count as known, since a mirror
image may be another motion, such as standing up for a squat.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Floats
from radarmotion.core.numerics import logit
from radarmotion.methods.default.clip_head import INVERSE_TEMPERATURE, SupportSet, fit_balanced
from radarmotion.methods.default.encoders import unit
from radarmotion.methods.default.pooling import PooledFeatures, join
from radarmotion.methods.default.ridge import predict
from radarmotion.model.method import Scores

FROM_THE_SIDE = (0.3, 0.55)
"""Between these shares of the fit, the answer passes from the head for clips to the side head."""
FROM_BEHIND = (1.5, 3.0)
"""Between these leads in open-set log-odds, the answer passes to the mirror image."""
FROM_THE_FRONT = (0.3, 0.6)
"""Between these open-set scores, the answer passes back to the head for clips."""


@dataclass(frozen=True)
class SideViewMap:
    """A linear map of low rank, from a motion's features at 0 degrees to those at 90."""

    to_code: NDArray[np.float16]
    from_code: NDArray[np.float16]

    @cached_property
    def _in_float32(self) -> tuple[Floats, Floats]:
        return self.to_code.astype(np.float32), self.from_code.astype(np.float32)

    def __call__(self, clips: Sequence[PooledFeatures]) -> list[PooledFeatures]:
        to_code, from_code = self._in_float32
        turned = predict(from_code, predict(to_code, join([clip.pretrained for clip in clips])))
        edges = np.cumsum([len(group) for group in clips[0].pretrained[:-1]])
        groups = zip(*map(unit, np.split(turned, edges, axis=1)), strict=True)
        return [clip._replace(groups=list(own)) for clip, own in zip(clips, groups, strict=True)]


@dataclass(frozen=True)
class SideHead:
    coefficients: Floats
    """For each class as its examples show it, then for each class from the side."""

    @classmethod
    def fit(cls, support: SupportSet, classes: NDArray[np.intp], to_side: SideViewMap) -> Self:
        known = np.flatnonzero(classes >= 0).tolist()
        front = [[copy._replace(groups=[*copy.pretrained]) for copy in support[i]] for i in known]
        side = [[features] for features in to_side([copies[0] for copies in front])]
        both = np.concatenate([classes[known], classes[known] + classes.max() + 1])
        return cls(fit_balanced([*front, *side], both))

    def rescore(self, scores: Scores, queries: Sequence[PooledFeatures]) -> Scores:
        """`scores`, unchanged unless a clip seems unknown and is more like the side views."""
        assert scores.open_set_score is not None
        fits = predict(self.coefficients, join([query.pretrained for query in queries]))
        front, side = np.split(fits, 2, axis=1)
        share = np.interp(side.sum(1, keepdims=True), FROM_THE_SIDE, (0, 1))
        share *= np.interp(scores.open_set_score[:, None], FROM_THE_FRONT, (1, 0))
        logits = (1 - share) * scores.logits + share * INVERSE_TEMPERATURE * (front + side)
        return Scores(logits.astype(np.float32), scores.open_set_score)


def rescore_from_behind(scores: Scores, mirrored: Callable[[Sequence[int]], Scores]) -> Scores:
    """`scores`, unchanged unless a clip seems unknown and its mirror image much less so."""
    assert scores.open_set_score is not None
    if not (doubtful := np.flatnonzero(scores.open_set_score < FROM_THE_FRONT[1]).tolist()):
        return scores
    ours, theirs = scores.open_set_score[doubtful], mirrored(doubtful)
    lead = np.diff(logit(np.clip([ours, theirs.open_set_score], 1e-6, 1 - 1e-6)), axis=0)[0]
    share = np.interp(lead, FROM_BEHIND, (0, 1)) * np.interp(ours, FROM_THE_FRONT, (1, 0))
    logits = scores.logits.copy()
    logits[doubtful] += share[:, None] * (theirs.logits - logits[doubtful])
    return Scores(logits, scores.open_set_score)
