"""Which class a stretch fits best: ridge regression on groups of features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.annotations import is_unknown
from radarmotion.core.errors import DataError
from radarmotion.core.examples import Example
from radarmotion.core.maps import Floats
from radarmotion.core.timeline import UNKNOWN
from radarmotion.methods.default import balance
from radarmotion.methods.default.extractor import Group
from radarmotion.methods.default.ridge import fit_ridge, predict

PENALTY = 0.03
"""The ridge penalty for one example. It falls with their number, down to `MIN_PENALTY`."""
MIN_PENALTY = 5e-4
MAX_REST = 400
REST_WEIGHT = 2.0
"""Of all the rest together, against one class."""


def class_indices(motions: Sequence[Example]) -> tuple[list[str], NDArray[np.intp]]:
    """The classes, and each motion's place among them: -1 for an example of `unknown`."""
    classes = sorted({m.label for m in motions if m.label and not is_unknown(m.label)})
    if not classes:
        raise DataError(f"Expected examples of a class other than {UNKNOWN!r}, but found none.")
    places: dict[str | None, int] = {label: place for place, label in enumerate(classes)}
    return classes, np.array([places.get(motion.label, -1) for motion in motions])


@dataclass(frozen=True)
class Classifier:
    coefficients: Floats
    """A classifier for each tier, side by side."""
    tiers: NDArray[np.intp]
    """Each class's tier of size: all 0 if the support set is balanced."""

    @classmethod
    def fit(
        cls,
        copies: NDArray,
        classes: NDArray[np.intp],
        groups: list[Group],
        weights: list[float],
        rest: NDArray | None = None,
    ) -> Self:
        """Each group gets its weight as its variance.

        `copies` are (example, copy, feature), and the rows of `rest` are to match no class.
        """
        rest = copies[:0, 0] if rest is None else balance.thinned(rest, MAX_REST)
        widths = [group.width for group in groups]
        tiers, columns = balance.tiers_of(classes), np.repeat(weights, widths) > 0
        used = [(width, weight) for width, weight in zip(widths, weights, strict=True) if weight]
        if not columns.all():
            copies, rest = copies[..., columns], rest[:, columns]
        by_tier = []
        for tier in np.unique(tiers):
            bags = balance.bags(classes, tiers == tier)
            by_tier.append(
                np.mean([_fit(copies[bag], classes[bag], rest, used) for bag in bags], axis=0)
            )
        coefficients = np.zeros((len(columns) + 1, len(tiers) * len(by_tier)), np.float32)
        coefficients[np.append(columns, True)] = np.hstack(by_tier)
        return cls(coefficients, tiers)

    def __call__(self, features: Floats) -> Floats:
        """(stretch, class): near 1 for the right class, and near 0 for the others."""
        fits = predict(self.coefficients, features)
        return balance.cascade(np.split(fits, self.tiers.max() + 1, axis=1), self.tiers)


def _fit(
    copies: NDArray, classes: NDArray[np.intp], rest: NDArray, groups: list[tuple[int, float]]
) -> Floats:
    """Each class weighs the same."""
    widths, weights = zip(*groups, strict=True)
    rows = np.vstack([*copies, rest], dtype=np.float32)
    labels = np.append(np.repeat(classes, copies.shape[1]), np.full(len(rest), -1))
    centre = rows.mean(0)
    rows -= centre
    starts = np.cumsum([0, *widths[:-1]])
    variances = np.add.reduceat(np.einsum("ij,ij->j", rows, rows), starts) / len(rows)
    scales = np.repeat(np.sqrt(weights / (variances + 1e-6)), widths).astype(np.float32)
    rows *= scales
    targets = (labels[:, None] == np.arange(classes.max() + 1)).astype(np.float32)
    gram = (rows @ rows.T).astype(np.float64) if len(rows) < len(centre) else None
    penalty = max(PENALTY / len(copies), MIN_PENALTY)
    coefficients = fit_ridge(
        rows,
        targets,
        np.where(labels < 0, REST_WEIGHT, 1) / np.bincount(labels + 1)[labels + 1],
        penalty,
        gram,
    )
    coefficients[:-1] *= scales[:, None]
    coefficients[-1] -= centre @ coefficients[:-1]
    return coefficients
