"""Names a whole clip, and says whether it is like the enrolled examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.annotations import is_unknown
from radarmotion.core.errors import DataError
from radarmotion.core.examples import Example
from radarmotion.core.maps import Floats
from radarmotion.core.numerics import expit
from radarmotion.core.timeline import UNKNOWN
from radarmotion.methods.default import balance
from radarmotion.methods.default.pooling import PooledFeatures, join
from radarmotion.methods.default.ridge import fit_ridge, predict
from radarmotion.model.method import Scores

PENALTY = 0.03
"""The ridge penalty for one example. It falls with their number, down to `MIN_PENALTY`."""
MIN_PENALTY = 5e-4
INVERSE_TEMPERATURE = 9.0
MAX_DIRECTIONS = 400
OPEN_SET_WEIGHTS = np.array([3.0, 4.0, 10.0], np.float32)
OPEN_SET_BIAS = 0.4

SupportSet = Sequence[Sequence[PooledFeatures]]
"""For each example, its own features and then those of its augmented copies."""


def class_indices(motions: Sequence[Example]) -> tuple[list[str], NDArray[np.intp]]:
    """The classes, and each motion's place among them: -1 for an example of `unknown`."""
    classes = sorted({m.label for m in motions if m.label and not is_unknown(m.label)})
    if not classes:
        raise DataError(f"Expected examples of a class other than {UNKNOWN!r}, but found none.")
    places: dict[str | None, int] = {label: place for place, label in enumerate(classes)}
    return classes, np.array([places.get(motion.label, -1) for motion in motions])


@dataclass(frozen=True)
class DesignMatrix:
    """The features of a support set, centred and scaled, with a row for each copy."""

    centre: Floats
    scales: Floats
    rows: Floats
    counts: list[int]
    """How many rows each example has."""

    @classmethod
    def of(cls, support: SupportSet, group_weights: Sequence[float] | None = None) -> Self:
        """Each group of features gets its weight, or 1, as its variance."""
        rows = join([copy.groups for copies in support for copy in copies])
        centre = rows.mean(0)
        rows -= centre
        widths = [len(group) for group in support[0][0].groups]
        starts = np.cumsum([0, *widths[:-1]])
        variances = np.add.reduceat(np.einsum("ij,ij->j", rows, rows), starts) / len(rows)
        scales = np.repeat(np.sqrt(np.array(group_weights or 1) / (variances + 1e-6)), widths)
        rows *= (scales := scales.astype(np.float32))
        return cls(centre, scales, rows, [len(copies) for copies in support])

    @cached_property
    def gram(self) -> NDArray[np.float64]:
        return (self.rows @ self.rows.T).astype(np.float64)

    @property
    def penalty(self) -> float:
        return max(PENALTY / len(self.counts), MIN_PENALTY)

    def fit_classifier(self, classes: NDArray[np.intp]) -> Floats:
        """Each class weighs the same. A take of class -1 is to match none."""
        labels = np.repeat(classes, self.counts)
        targets = (labels[:, None] == np.arange(classes.max() + 1)).astype(np.float32)
        return self.regress(targets, 1 / np.bincount(labels + 1)[labels + 1], self.penalty)

    def regress(self, targets: Floats, weights: NDArray, penalty: float) -> Floats:
        """Ridge coefficients for the features as they came."""
        gram = self.gram if len(targets) < len(self.centre) else None
        coefficients = fit_ridge(self.rows, targets, weights, penalty, gram)
        coefficients[:-1] *= self.scales[:, None]
        coefficients[-1] -= self.centre @ coefficients[:-1]
        return coefficients


def fit_balanced(
    support: SupportSet,
    classes: NDArray[np.intp],
    group_weights: Sequence[float] | None = None,
    among: balance.Among = balance.ALL,
) -> Floats:
    """The mean of classifiers that are fitted on bags of the support set."""
    fits = [
        DesignMatrix.of([support[i] for i in bag], group_weights).fit_classifier(classes[bag])
        for bag in balance.bags(classes, among)
    ]
    return np.mean(fits, axis=0)


@dataclass(frozen=True)
class ClipHead:
    coefficients: Floats
    """A classifier for each tier, side by side."""
    exemplars: Floats
    """The embeddings of the enrolled examples."""
    centre: Floats
    scales: Floats
    directions: Floats
    """The principal axes of the support set. What they leave of a clip is its novelty."""
    usual_novelty: Floats
    """For each class, what the other examples usually leave of one of its own."""
    tiers: NDArray[np.intp] | None = None
    """Each class's tier of size, if the support set is not balanced."""

    @classmethod
    def fit(
        cls, support: SupportSet, classes: NDArray[np.intp], group_weights: Sequence[float] | None
    ) -> Self:
        known = [copies for copies, index in zip(support, classes, strict=True) if index >= 0]
        design = DesignMatrix.of(known, group_weights)
        variances, axes = np.linalg.eigh(design.gram)
        damping = design.penalty * variances.sum() + 1e-6
        mixes = (axes / np.sqrt(variances + damping))[:, -MAX_DIRECTIONS:]
        directions = mixes.T.astype(np.float32) @ design.rows
        # A block of the inverse gives what is left of one take when it is held out. The centre
        # must be let go too, or the other takes would give the held-out one away.
        blocks = axes.reshape(len(known), -1, len(axes))
        inverse = (blocks / (variances + damping)) @ blocks.transpose(0, 2, 1)
        inverse -= (1 - 1e-3) / (len(axes) * damping)
        held_out = np.linalg.inv(inverse)[:, 0, 0]
        cut_off = np.square(blocks[:, 0, :-MAX_DIRECTIONS]) @ variances[:-MAX_DIRECTIONS]
        usual = _usual_by_class(held_out + cut_off, classes[classes >= 0])
        exemplars = np.stack([copy.embedding for copies in known for copy in copies])
        open_set = exemplars, design.centre, design.scales, directions, usual
        tiers = balance.tiers_of(classes)
        if not tiers.any() and len(known) == len(support):
            return cls(design.fit_classifier(classes), *open_set)
        by_tier = [
            fit_balanced(support, classes, group_weights, tiers == t) for t in np.unique(tiers)
        ]
        return cls(np.hstack(by_tier), *open_set, tiers if tiers.any() else None)

    def predict(self, queries: Sequence[PooledFeatures]) -> Scores:
        fits, cues = self._cues(queries)
        return Scores(INVERSE_TEMPERATURE * fits, expit(cues @ OPEN_SET_WEIGHTS + OPEN_SET_BIAS))

    def _cues(self, queries: Sequence[PooledFeatures]) -> tuple[Floats, Floats]:
        """The fit to each class, and three cues to a known motion, each around 0 when in doubt."""
        joined = join([query.groups for query in queries])
        fits = predict(self.coefficients, joined)
        if self.tiers is not None:
            fits = balance.cascade(np.split(fits, self.tiers.max() + 1, axis=1), self.tiers)
        best = fits.argmax(1)
        offsets = (joined - self.centre) * self.scales
        novelty = np.vecdot(offsets, offsets) - np.square(offsets @ self.directions.T).sum(1)
        is_usual = np.log(self.usual_novelty[best] / np.maximum(novelty, 1e-6))
        one_hot = np.eye(fits.shape[1], dtype=np.float32)[best]
        is_one_class = (0.5 - np.linalg.norm(fits - one_hot, axis=1)) * (fits.shape[1] > 1)
        embeddings = np.stack([query.embedding for query in queries])
        is_alike = (embeddings @ self.exemplars.T).max(axis=1) - 0.8
        return fits, np.stack([is_usual, is_one_class, is_alike], axis=1)


def _usual_by_class(novelty: NDArray[np.float64], classes: NDArray[np.intp]) -> Floats:
    """Some motions vary more than others. The fewer a class's examples, the more others count.

    Much larger classes do not count: their examples leave far less of each other.
    """
    logs, counts = np.log(np.maximum(novelty, 1e-6)), np.bincount(classes)
    peers = {n: np.median(logs[counts[classes] <= balance.max_beside(n)]) for n in set(counts)}
    own = np.bincount(classes, logs) / counts
    return np.exp(own + ([peers[n] for n in counts] - own) / counts).astype(np.float32)
