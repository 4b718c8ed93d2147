"""Smooth curves through time, sampled at the rate of poses."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from radarmotion.simulate.skeleton import Array

POSE_RATE_HZ = 60.0
_BATCH_SIZE = 4096


def pose_times_s(duration_s: float) -> Array:
    """The times of the poses of a motion, with one at each end."""
    return np.arange(max(round(duration_s * POSE_RATE_HZ), 2) + 1) / POSE_RATE_HZ


def ease(progress: ArrayLike) -> Array:
    """From 0 to 1, starting and ending at rest."""
    progress = np.clip(progress, 0.0, 1.0)
    return progress * progress * (3 - 2 * progress)


def in_batches(compute: Callable[..., Array], *series: Array) -> Array:
    """`compute(*series)`, which treats each time on its own, with only short temporaries."""
    first = compute(*(each[:_BATCH_SIZE] for each in series))
    whole = np.empty((len(series[0]), *first.shape[1:]), first.dtype)
    whole[:_BATCH_SIZE] = first
    for start in range(_BATCH_SIZE, len(whole), _BATCH_SIZE):
        batch = slice(start, start + _BATCH_SIZE)
        whole[batch] = compute(*(each[batch] for each in series))
    return whole


def interpolate(poses: Array, times_s: Array, rate_hz: float = POSE_RATE_HZ) -> Array:
    """Poses at any times, on a cubic B-spline, so that velocity and acceleration never jump."""
    whole, part = np.divmod(times_s * rate_hz, 1.0)
    nearby = np.clip(whole.astype(int)[..., None] + np.arange(-1, 3), 0, len(poses) - 1)
    rest = 1 - part
    weights = [rest**3, 4 - 3 * part**2 * (2 - part), 4 - 3 * rest**2 * (2 - rest), part**3]
    rows = (np.stack(weights, -1) / 6).astype(poses.dtype)[..., None, :]
    return (rows @ poses.reshape(len(poses), -1)[nearby]).reshape(*times_s.shape, *poses.shape[1:])


def smooth_noise(
    rng: np.random.Generator, times_s: Array, period_s: float, count: int = 1
) -> Array:
    """(time, count) smooth random curves of about unit spread that change within `period_s`."""
    knots = rng.standard_normal((int(times_s[-1] / period_s) + 4, count), np.float32)
    return in_batches(
        lambda at_s: 1.45 * interpolate(knots, at_s + period_s, 1 / period_s), times_s
    )
