"""The closed-form classifier that both heads use."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve

from radarmotion.maps import Floats

ROWS_AT_ONCE = 4096
"""Weighting all rows at once would treble the memory that many classes need."""


def fit_ridge(features: Floats, targets: Floats, weights: Floats, penalty: float) -> Floats:
    """(feature + 1, target) coefficients of weighted ridge regression; the last row is the bias.

    `penalty` is relative to the total variance of the features.
    """
    weights = (weights / weights.sum()).astype(np.float32)
    centre, mean_target = weights @ features, weights @ targets
    scale = np.sqrt(weights)[:, None]

    def weighted(rows: slice) -> tuple[Floats, Floats]:
        return (features[rows] - centre) * scale[rows], (targets[rows] - mean_target) * scale[rows]

    if len(features) < features.shape[1]:
        x, y = weighted(slice(None))
        slopes = x.T @ _solve(x @ x.T, y, penalty)
    else:
        gram = np.zeros((features.shape[1],) * 2)
        moments = np.zeros((features.shape[1], targets.shape[1]))
        for start in range(0, len(features), ROWS_AT_ONCE):
            x, y = weighted(slice(start, start + ROWS_AT_ONCE))
            gram += x.T @ x
            moments += x.T @ y
        slopes = _solve(gram, moments, penalty)
    return np.vstack([slopes, mean_target - centre @ slopes], dtype=np.float32)


def _solve(gram: NDArray, right: NDArray, penalty: float) -> Floats:
    gram = gram.astype(np.float64)
    gram[np.diag_indices_from(gram)] += penalty * np.trace(gram) + 1e-9
    return solve(gram, right, assume_a="pos").astype(np.float32)


def predict(coefficients: Floats, features: Floats) -> Floats:
    return features @ coefficients[:-1] + coefficients[-1]
