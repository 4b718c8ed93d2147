"""The closed-form classifier that both heads use."""

import numpy as np
from scipy.linalg import solve

from radarmotion.maps import Floats


def fit_ridge(features: Floats, targets: Floats, weights: Floats, penalty: float) -> Floats:
    """(feature + 1, target) coefficients of weighted ridge regression; the last row is the bias.

    `penalty` is relative to the total variance of the features.
    """
    weights = (weights / weights.sum()).astype(np.float32)
    centre, mean_target = weights @ features, weights @ targets
    scale = np.sqrt(weights)[:, None]
    x, y = (features - centre) * scale, (targets - mean_target) * scale
    is_wide = len(x) < x.shape[1]
    gram = (x @ x.T if is_wide else x.T @ x).astype(np.float64)
    gram[np.diag_indices_from(gram)] += penalty * np.trace(gram) + 1e-9
    solution = solve(gram, y if is_wide else x.T @ y, assume_a="pos").astype(np.float32)
    slopes = x.T @ solution if is_wide else solution
    return np.vstack([slopes, mean_target - centre @ slopes], dtype=np.float32)


def predict(coefficients: Floats, features: Floats) -> Floats:
    return features @ coefficients[:-1] + coefficients[-1]
