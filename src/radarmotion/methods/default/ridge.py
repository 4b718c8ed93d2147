"""The closed-form classifier that every head uses."""

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.core.maps import Floats

ROW_BATCH_SIZE = 2048
"""Weighting all rows at once would treble the memory that many classes need."""


def fit_ridge(
    features: Floats, targets: Floats, weights: NDArray, penalty: float, gram: NDArray | None = None
) -> Floats:
    """(feature + 1, target) coefficients of weighted ridge regression; the last row is the bias.

    `penalty` is relative to the total variance of the features. With fewer rows than features it
    is quicker to pass `gram`, which is `features @ features.T`.
    """
    weights = (weights / weights.sum()).astype(np.float32)
    centre, mean_target = weights @ features, weights @ targets
    scale = np.sqrt(weights)[:, None]
    if gram is not None:
        with_centre = gram @ weights
        centred = gram - with_centre - with_centre[:, None] + weights @ with_centre
        mixes = scale * _solve(centred * scale * scale.T, (targets - mean_target) * scale, penalty)
        slopes = features.T @ mixes - np.outer(centre, mixes.sum(0))
    else:
        covariance = np.zeros((features.shape[1],) * 2)
        moments = np.zeros((features.shape[1], targets.shape[1]))
        for start in range(0, len(features), ROW_BATCH_SIZE):
            rows = slice(start, start + ROW_BATCH_SIZE)
            weighted = features[rows] - centre
            weighted *= scale[rows]
            covariance += weighted.T @ weighted
            moments += weighted.T @ ((targets[rows] - mean_target) * scale[rows])
        slopes = _solve(covariance, moments, penalty)
    return np.vstack([slopes, mean_target - centre @ slopes], dtype=np.float32)


def _solve(square: NDArray, right: NDArray, penalty: float) -> Floats:
    from scipy.linalg import cho_factor, cho_solve

    square[np.diag_indices_from(square)] += penalty * np.trace(square) + 1e-9
    with one_blas_thread():
        return cho_solve(cho_factor(square.T, overwrite_a=True), right).astype(np.float32)


def predict(coefficients: Floats, features: Floats) -> Floats:
    return features @ coefficients[:-1] + coefficients[-1]
