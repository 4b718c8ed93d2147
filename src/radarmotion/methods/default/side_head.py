"""Names a motion seen from the side, though every example faced the radar.

No change to a spectrogram shows what another aspect sees, so the change was learnt: a linear
map, fitted on simulated motions, takes a description from the front to the side.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Floats
from radarmotion.methods.default.clip_head import SHARPNESS, Takes, Views
from radarmotion.methods.default.description import PooledFeatures, join
from radarmotion.methods.default.features import unit
from radarmotion.methods.default.ridge import predict
from radarmotion.model.method import Scores

FROM_THE_SIDE = (0.3, 0.55)
"""Between these shares of the fit, the answer passes from the head for clips to this one."""
UNFAMILIAR = (0.3, 0.6)
"""Between these familiarities, it passes back."""


@dataclass(frozen=True)
class Turn:
    to_code: NDArray[np.float16]
    from_code: NDArray[np.float16]

    @cached_property
    def _in_float32(self) -> tuple[Floats, Floats]:
        return self.to_code.astype(np.float32), self.from_code.astype(np.float32)

    def __call__(self, described: Sequence[PooledFeatures]) -> list[PooledFeatures]:
        to_code, from_code = self._in_float32
        turned = predict(from_code, predict(to_code, _joined(described)))
        edges = np.cumsum([len(view) for view in described[0].pretrained[:-1]])
        views = zip(*map(unit, np.split(turned, edges, axis=1)), strict=True)
        return [d._replace(views=list(own)) for d, own in zip(described, views, strict=True)]


@dataclass(frozen=True)
class SideHead:
    coefficients: Floats
    """For each class as its examples show it, then for each class turned."""

    @classmethod
    def fit(cls, takes: Takes, classes: NDArray[np.intp], turn: Turn) -> Self:
        known = np.flatnonzero(classes >= 0)
        shown = [
            [d._replace(views=[*d.pretrained]) for d in takes[index]] for index in known.tolist()
        ]
        turned = [[description] for description in turn([take[0] for take in shown])]
        both = np.concatenate([classes[known], classes[known] + classes.max() + 1])
        return cls(Views.of([*shown, *turned]).fit_classifier(both))

    def revise(self, scores: Scores, described: Sequence[PooledFeatures]) -> Scores:
        """`scores`, unchanged unless a clip is unfamiliar and more like the turned examples."""
        shown, turned = np.split(predict(self.coefficients, _joined(described)), 2, axis=1)
        say = np.interp(turned.sum(1, keepdims=True), FROM_THE_SIDE, (0, 1))
        if scores.open_set_score is not None:
            say *= np.interp(scores.open_set_score[:, None], UNFAMILIAR, (1, 0))
        logits = (1 - say) * scores.logits + say * SHARPNESS * (shown + turned)
        return Scores(logits.astype(np.float32), scores.open_set_score)


def _joined(described: Sequence[PooledFeatures]) -> Floats:
    return join([d.pretrained for d in described])
