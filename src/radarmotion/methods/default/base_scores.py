"""How a few examples draw on every training take: through a classifier of the training classes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from radarmotion.methods.default.classifier import Classifier
from radarmotion.methods.default.extractor import BaseClassifier, Group
from radarmotion.methods.default.head import group_weights

DEPTH_FACTORS = {"stage1": 0.3, "levels": 0.4, "stage3": 2.7}
"""Of the groups' usual weights. Shallow features hold least from person to person."""
MAX_TRUST = 3.0
HALF_TRUST_ERROR = 0.11
"""The squared error of the base scores, on one example a class, at which trust is halved."""


def fit_base(
    copies: NDArray, names: Sequence[str], classes: NDArray[np.intp], groups: list[Group]
) -> BaseClassifier:
    factors = [DEPTH_FACTORS.get(group.name, 1) for group in groups]
    fitted = Classifier.fit(copies, classes, groups, [*np.multiply(group_weights(groups), factors)])
    return BaseClassifier(tuple(names), fitted.coefficients[:, : len(names)])


def trust_in(base: BaseClassifier, features: NDArray, labels: Sequence[str]) -> float:
    """The weight of the base scores, which end the examples' `features`, against all the rest.

    They say little of classes that are not among them, or of a person whom they misjudge.
    """
    targets = np.equal.outer(labels, base.classes)
    errors = np.square(features[:, -len(base.classes) :].astype(np.float32) - targets).sum(1)
    if not (is_known := targets.any(1)).any():
        return 0.0
    count, known = len(set(labels)), targets.any(0).sum()
    doubt = (errors[is_known].mean() / HALF_TRUST_ERROR) ** 2 * is_known.sum() / known
    return float(MAX_TRUST * known / count / (1 + doubt))
