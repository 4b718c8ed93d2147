"""The joints that every motion moves, and their paths through time.

Positions are in metres, with x forward, y to the performer's left and z up from the floor.
"""

from collections.abc import Callable
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from radarmotion._runtime.thread_pools import one_blas_thread

POSE_RATE_HZ = 60.0
_POSE_BATCH_SIZE = 4096

Array = NDArray[np.floating]

X, Y, Z = range(3)


class Joint(IntEnum):
    """The right joint of a pair follows the left one."""

    PELVIS = 0
    WAIST = 1
    NECK = 2
    CROWN = 3
    LEFT_SHOULDER = 4
    RIGHT_SHOULDER = 5
    LEFT_ELBOW = 6
    RIGHT_ELBOW = 7
    LEFT_WRIST = 8
    RIGHT_WRIST = 9
    LEFT_FINGERS = 10
    RIGHT_FINGERS = 11
    LEFT_HIP = 12
    RIGHT_HIP = 13
    LEFT_KNEE = 14
    RIGHT_KNEE = 15
    LEFT_ANKLE = 16
    RIGHT_ANKLE = 17
    LEFT_TOES = 18
    RIGHT_TOES = 19


def both(left: Joint) -> slice:
    return slice(left, left + 2)


# Shares of a person's height, close to the usual anthropometric tables.
LEG_LENGTH = 0.49
ANKLE_HEIGHT = 0.04


def pose_times_s(duration_s: float) -> Array:
    """The times of the poses of a motion, with one at each end."""
    return np.arange(max(round(duration_s * POSE_RATE_HZ), 2) + 1) / POSE_RATE_HZ


def ease(progress: ArrayLike) -> Array:
    """From 0 to 1, starting and ending at rest."""
    progress = np.clip(progress, 0.0, 1.0)
    return progress * progress * (3 - 2 * progress)


def in_stretches(compute: Callable[..., Array], *series: Array) -> Array:
    """`compute(*series)`, which treats each time on its own, with only short temporaries."""
    first = compute(*(each[:_POSE_BATCH_SIZE] for each in series))
    whole = np.empty((len(series[0]), *first.shape[1:]), first.dtype)
    whole[:_POSE_BATCH_SIZE] = first
    for start in range(_POSE_BATCH_SIZE, len(whole), _POSE_BATCH_SIZE):
        stretch = slice(start, start + _POSE_BATCH_SIZE)
        whole[stretch] = compute(*(each[stretch] for each in series))
    return whole


@one_blas_thread()
def turned_about_vertical(joints: Array, angle_rad: float) -> Array:
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    matrix = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], joints.dtype)
    return (joints.reshape(-1, 3) @ matrix).reshape(joints.shape)


def interpolate(poses: Array, times_s: Array, rate_hz: float = POSE_RATE_HZ) -> Array:
    """Poses at any times, on a cubic B-spline, so that velocity and acceleration never jump."""
    whole, part = np.divmod(times_s * rate_hz, 1.0)
    nearby = np.clip(whole.astype(int)[..., None] + np.arange(-1, 3), 0, len(poses) - 1)
    rest = 1 - part
    weights = [rest**3, 4 - 3 * part**2 * (2 - part), 4 - 3 * rest**2 * (2 - rest), part**3]
    rows = (np.stack(weights, -1) / 6).astype(poses.dtype)[..., None, :]
    return (rows @ poses.reshape(len(poses), -1)[nearby]).reshape(*times_s.shape, *poses.shape[1:])


def wander(rng: np.random.Generator, times_s: Array, period_s: float, count: int = 1) -> Array:
    """(time, count) smooth random curves of about unit spread that change within `period_s`."""
    knots = rng.standard_normal((int(times_s[-1] / period_s) + 4, count), np.float32)
    return in_stretches(
        lambda at_s: 1.45 * interpolate(knots, at_s + period_s, 1 / period_s), times_s
    )
