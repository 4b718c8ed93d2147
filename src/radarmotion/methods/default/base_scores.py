"""How a few examples draw on every training take: through a classifier of the training classes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from radarmotion.methods.default.classifier import Classifier
from radarmotion.methods.default.extractor import BaseClassifier, Group

DEPTH_FACTORS = {"stage1": 0.3, "levels": 0.4, "stage3": 2.7}
"""Of the groups' usual weights. Shallow features hold least from person to person."""
MAX_TRUST = 3.0
HALF_TRUST_ERROR = 0.11
"""The squared error of the base scores, on one example a class, at which trust is halved."""


def fit_base(
    copies: NDArray,
    names: Sequence[str],
    classes: NDArray[np.intp],
    groups: list[Group],
    weights: list[float],
) -> BaseClassifier:
    factors = [DEPTH_FACTORS.get(group.name, 1) for group in groups]
    fitted = Classifier.fit(copies, classes, groups, [*np.multiply(weights, factors)])
    return BaseClassifier(tuple(names), fitted.coefficients[:, : len(names)])


def trust_in(base: BaseClassifier, features: NDArray, classes: NDArray[np.intp]) -> float:
    """The weight of the base scores, which end the examples' `features`, against all the rest.

    They say little of classes that are not among them, or of a person whom they misjudge. Each
    class is paired with a training class by its scores, since its name may have changed.
    """
    from scipy.optimize import linear_sum_assignment

    scores = features[:, -len(base.classes) :].astype(np.float32)
    from_each = np.square(scores).sum(1, keepdims=True) - 2 * scores + 1
    errors = np.array([from_each[classes == own].mean(0) for own in range(classes.max() + 1)])
    paired, partners = linear_sum_assignment(errors)
    shots = np.bincount(classes)[paired].mean()
    doubt = shots * (errors[paired, partners].mean() / HALF_TRUST_ERROR) ** 2
    return float(MAX_TRUST * len(paired) / len(errors) / (1 + doubt))
