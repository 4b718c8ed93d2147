"""The few functions of SciPy that recognition needs. Importing them takes longer than a take."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def log_expit(x: ArrayLike) -> NDArray:
    return -np.logaddexp(0, np.negative(x))


def expit(x: ArrayLike) -> NDArray:
    return np.exp(log_expit(x))


def log_softmax(x: ArrayLike, axis: int | None = None) -> NDArray:
    shifted = x - np.max(x, axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def softmax(x: ArrayLike, axis: int | None = None) -> NDArray:
    return np.exp(log_softmax(x, axis))


def moving_mean(values: NDArray, width: int) -> NDArray:
    """Centred, of a series whose first and last values go on for ever."""
    if not len(values):
        return values
    places = np.arange(-(width // 2), len(values) + (width - 1) // 2)
    sums = np.convolve(values.take(places, mode="clip"), np.ones(width), "valid")
    return (sums / width).astype(values.dtype)
