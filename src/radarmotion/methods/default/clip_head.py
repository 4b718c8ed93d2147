"""Names a whole clip, and says whether it is like the enrolled examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from radarmotion.core.errors import DataError
from radarmotion.core.examples import Example
from radarmotion.core.maps import Floats
from radarmotion.core.timeline import UNKNOWN
from radarmotion.methods.default.description import PooledFeatures, join
from radarmotion.methods.default.ridge import fit_ridge, predict
from radarmotion.model.method import Scores

PENALTY = 0.03
"""For one example. It falls with their number, down to `MIN_PENALTY`."""
MIN_PENALTY = 5e-4
SHARPNESS = 9.0
MAX_DIRECTIONS = 400
SIGN_WEIGHTS = np.array([3.0, 4.0, 10.0], np.float32)
BENEFIT_OF_THE_DOUBT = 0.4

Takes = Sequence[Sequence[PooledFeatures]]
"""The variations of each example, the example itself first."""


def class_indices(motions: Sequence[Example]) -> tuple[list[str], NDArray[np.intp]]:
    """The classes, and each motion's place among them: -1 for an example of `unknown`."""
    classes = sorted({motion.label or UNKNOWN for motion in motions} - {UNKNOWN})
    if not classes:
        raise DataError(f"Expected examples of a class other than {UNKNOWN!r}, but found none.")
    places: dict[str | None, int] = {label: place for place, label in enumerate(classes)}
    return classes, np.array([places.get(motion.label, -1) for motion in motions])


@dataclass(frozen=True)
class Views:
    """The views of some takes side by side, with a row for each variation."""

    centre: Floats
    scales: Floats
    varied: Floats
    """Less the centre, times the scales."""
    counts: list[int]
    """The rows of each take."""

    @classmethod
    def of(cls, takes: Takes, says: Sequence[float] | None = None) -> Self:
        """Each view gets its entry of `says`, or 1, as its variance, however much it varies."""
        varied = join([d.views for take in takes for d in take])
        centre = varied.mean(0)
        varied -= centre
        widths = [len(view) for view in takes[0][0].views]
        starts = np.cumsum([0, *widths[:-1]])
        variances = np.add.reduceat(np.einsum("ij,ij->j", varied, varied), starts) / len(varied)
        scales = np.repeat(np.sqrt(np.array(says or 1) / (variances + 1e-6)), widths)
        varied *= (scales := scales.astype(np.float32))
        return cls(centre, scales, varied, [len(take) for take in takes])

    @cached_property
    def gram(self) -> NDArray[np.float64]:
        return (self.varied @ self.varied.T).astype(np.float64)

    @property
    def penalty(self) -> float:
        return max(PENALTY / len(self.counts), MIN_PENALTY)

    def fit_classifier(self, classes: NDArray[np.intp]) -> Floats:
        """Each class weighs the same. A take of class -1 is to match none."""
        rows = np.repeat(classes, self.counts)
        targets = (rows[:, None] == np.arange(classes.max() + 1)).astype(np.float32)
        return self.regress(targets, 1 / np.bincount(rows + 1)[rows + 1], self.penalty)

    def regress(self, targets: Floats, weights: NDArray, penalty: float) -> Floats:
        """Ridge coefficients for the views as they came."""
        gram = self.gram if len(targets) < len(self.centre) else None
        coefficients = fit_ridge(self.varied, targets, weights, penalty, gram)
        coefficients[:-1] *= self.scales[:, None]
        coefficients[-1] -= self.centre @ coefficients[:-1]
        return coefficients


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
    """For each class, what the other examples usually leave of one of its own."""

    @classmethod
    def fit(cls, takes: Takes, classes: NDArray[np.intp], says: Sequence[float] | None) -> Self:
        known = [take for take, index in zip(takes, classes, strict=True) if index >= 0]
        views = Views.of(known, says)
        variances, axes = np.linalg.eigh(views.gram)
        damping = views.penalty * variances.sum() + 1e-6
        mixes = (axes / np.sqrt(variances + damping))[:, -MAX_DIRECTIONS:]
        directions = mixes.T.astype(np.float32) @ views.varied
        # A block of the inverse gives what is left of one take when it is held out. The centre
        # must be let go too, or the other takes would give the held-out one away.
        blocks = axes.reshape(len(known), -1, len(axes))
        inverse = (blocks / (variances + damping)) @ blocks.transpose(0, 2, 1)
        inverse -= (1 - 1e-3) / (len(axes) * damping)
        held_out = np.linalg.inv(inverse)[:, 0, 0]
        cut_off = np.square(blocks[:, 0, :-MAX_DIRECTIONS]) @ variances[:-MAX_DIRECTIONS]
        usual = _usual_by_class(held_out + cut_off, classes[classes >= 0])
        exemplars = np.stack([d.embedding for take in known for d in take])
        with_unknown = views if len(known) == len(takes) else Views.of(takes, says)
        coefficients = with_unknown.fit_classifier(classes)
        return cls(coefficients, exemplars, views.centre, views.scales, directions, usual)

    def predict(self, described: Sequence[PooledFeatures]) -> Scores:
        fits, signs = self._signs(described)
        return Scores(SHARPNESS * fits, expit(signs @ SIGN_WEIGHTS + BENEFIT_OF_THE_DOUBT))

    def _signs(self, described: Sequence[PooledFeatures]) -> tuple[Floats, Floats]:
        """The fit to each class, and three signs of a known motion, each around 0 when in doubt."""
        joined = join([d.views for d in described])
        fits = predict(self.coefficients, joined)
        best = fits.argmax(1)
        offsets = (joined - self.centre) * self.scales
        novelty = np.vecdot(offsets, offsets) - np.square(offsets @ self.directions.T).sum(1)
        is_usual = np.log(self.usual_novelty[best] / np.maximum(novelty, 1e-6))
        one_hot = np.eye(fits.shape[1], dtype=np.float32)[best]
        is_one_class = (0.5 - np.linalg.norm(fits - one_hot, axis=1)) * (fits.shape[1] > 1)
        embeddings = np.stack([d.embedding for d in described])
        is_alike = (embeddings @ self.exemplars.T).max(axis=1) - 0.8
        return fits, np.stack([is_usual, is_one_class, is_alike], axis=1)


def _usual_by_class(novelty: NDArray[np.float64], classes: NDArray[np.intp]) -> Floats:
    """Some motions vary more than others. The fewer a class's examples, the more all count."""
    logs, counts = np.log(np.maximum(novelty, 1e-6)), np.bincount(classes)
    overall, own = np.median(logs), np.bincount(classes, logs) / counts
    return np.exp(own + (overall - own) / counts).astype(np.float32)
