"""The joints that every motion moves.

Positions are in metres, with x forward, y to the performer's left and z up from the floor.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.thread_pools import one_blas_thread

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


def both(left: int) -> slice:
    return slice(left, left + 2)


# Shares of a person's height, close to the usual anthropometric tables.
LEG_LENGTH = 0.49
ANKLE_HEIGHT = 0.04


@one_blas_thread()
def rotated_about_z(joints: Array, angle_rad: float) -> Array:
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    matrix = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], joints.dtype)
    return (joints.reshape(-1, 3) @ matrix).reshape(joints.shape)
