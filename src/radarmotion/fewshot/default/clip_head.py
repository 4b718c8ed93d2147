"""Names a whole clip, and says whether it is like the enrolled examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from radarmotion.fewshot.default.description import Description
from radarmotion.fewshot.default.ridge import fit_ridge, predict
from radarmotion.maps import Floats
from radarmotion.model.method import Scores

PENALTY = 0.03
"""For one example. It falls with their number, down to `LEAST_PENALTY`."""
LEAST_PENALTY = 5e-4
SHARPNESS = 9.0
MOST_DIRECTIONS = 400
SIGN_WEIGHTS = np.array([2.0, 4.0, 10.0], np.float32)
BENEFIT_OF_THE_DOUBT = 0.4

Takes = Sequence[Sequence[Description]]
"""The variations of each example, the example itself first."""


def fit_classifier(takes: Takes, classes: NDArray[np.intp], says: Sequence[float]) -> Floats:
    """Ridge coefficients over the joined views. A class of -1 is to match none.

    Each view gets its entry of `says` as its variance, however much or little it varies.
    """
    rows = np.repeat(classes, [len(take) for take in takes])
    targets = (rows[:, None] == np.arange(classes.max() + 1)).astype(np.float32)
    joined, scales = joined_views(takes, says)
    weights = (1 / np.bincount(rows + 1)[rows + 1]).astype(np.float32)
    coefficients = fit_ridge(joined * scales, targets, weights, _penalty(takes))
    coefficients[:-1] *= scales[:, None]
    return coefficients


def joined_views(takes: Takes, says: Sequence[float]) -> tuple[Floats, Floats]:
    """A row for each variation, and the scale of each column."""
    views = [np.stack(v) for v in zip(*(d.views for take in takes for d in take), strict=True)]
    scales = np.sqrt(np.array(says) / [view.var(0).sum() + 1e-6 for view in views])
    return np.hstack(views), np.repeat(scales, [v.shape[1] for v in views]).astype(np.float32)


def _penalty(takes: Takes) -> float:
    return max(PENALTY / len(takes), LEAST_PENALTY)


@dataclass(frozen=True)
class ClipHead:
    coefficients: Floats
    exemplars: Floats
    """The embeddings of the enrolled examples."""
    centre: Floats
    scales: Floats
    directions: Floats
    """Those in which the examples vary. What they leave of a clip is new."""
    usual_novelty: Floats
    """What the other examples leave of an example, at the median."""

    @classmethod
    def fit(cls, takes: Takes, classes: NDArray[np.intp], says: Sequence[float]) -> Self:
        known = [take for take, index in zip(takes, classes, strict=True) if index >= 0]
        joined, scales = joined_views(known, says)
        centre = joined.mean(0)
        varied = (joined - centre) * scales
        variances, axes = np.linalg.eigh((varied @ varied.T).astype(np.float64))
        damping = _penalty(known) * variances.sum() + 1e-6
        mixes = (axes / np.sqrt(variances + damping))[:, -MOST_DIRECTIONS:]
        directions = mixes.T.astype(np.float32) @ varied
        # A block of the inverse gives what is left of one take when it is held out. The centre
        # must be let go too, or the other takes would give the held-out one away.
        blocks = axes.reshape(len(known), -1, len(axes))
        inverse = (blocks / (variances + damping)) @ blocks.transpose(0, 2, 1)
        inverse -= (1 - 1e-3) / (len(axes) * damping)
        held_out = np.linalg.inv(inverse)[:, 0, 0]
        cut_off = np.square(blocks[:, 0, :-MOST_DIRECTIONS]) @ variances[:-MOST_DIRECTIONS]
        usual = np.array(np.median(held_out + cut_off), np.float32)
        exemplars = np.stack([d.embedding for take in known for d in take])
        coefficients = fit_classifier(takes, classes, says)
        return cls(coefficients, exemplars, centre, scales, directions, usual)

    def judge(self, described: Sequence[Description]) -> Scores:
        fits, signs = self.signs(described)
        return Scores(SHARPNESS * fits, expit(signs @ SIGN_WEIGHTS + BENEFIT_OF_THE_DOUBT))

    def signs(self, described: Sequence[Description]) -> tuple[Floats, Floats]:
        """The fit to each class, and three signs of a known motion, each around 0 when in doubt."""
        joined = np.stack([np.concatenate(d.views) for d in described])
        fits = predict(self.coefficients, joined)
        offsets = (joined - self.centre) * self.scales
        novelty = np.square(offsets).sum(1) - np.square(offsets @ self.directions.T).sum(1)
        is_usual = np.log(self.usual_novelty / np.maximum(novelty, 1e-6))
        one_hot = np.eye(fits.shape[1], dtype=np.float32)[fits.argmax(1)]
        is_one_class = (0.5 - np.linalg.norm(fits - one_hot, axis=1)) * (fits.shape[1] > 1)
        embeddings = np.stack([d.embedding for d in described])
        is_alike = (embeddings @ self.exemplars.T).max(axis=1) - 0.8
        return fits, np.stack([is_usual, is_one_class, is_alike], axis=1)
