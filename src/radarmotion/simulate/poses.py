"""From the angles of a body to the positions of its joints.

Limbs and trunk take their angles from the vertical, not from their parent, so arms hang and legs
stand while the trunk bends. `tilt`, `roll` and `yaw` then turn the body as a whole.
"""

from collections.abc import Mapping

import numpy as np
from scipy.ndimage import gaussian_filter1d

from radarmotion.simulate.curves import POSE_RATE_HZ, in_batches
from radarmotion.simulate.skeleton import ANKLE_HEIGHT, LEG_LENGTH, Array, Joint, X, Y, Z, both

TRUNK = ("tilt", "roll", "yaw", "lean", "bend", "side_bend", "twist", "nod", "head_tilt")
ARM = ("arm", "spread", "sweep", "swivel", "elbow", "wrist")
"""Raised forward, raised sideways, swept outward, turned outward on its axis, and two bends."""
LEG = ("thigh", "splay", "knee", "foot")
SIDES = ("left", "right")
ANGLES = (*TRUNK, *(f"{side}_{name}" for name in ARM + LEG for side in SIDES))

Pose = Mapping[str, float]
"""Degrees by name. A limb's angle without `left_` or `right_` means both sides."""

_LEFTWARD = np.array([[1], [-1]], np.float32)
_UP, _DOWN = (0, 0, 1), (0, 0, -1)

# How far above the floor each joint that can bear weight rests, as a share of height.
_CONTACT_HEIGHTS = {Joint.PELVIS: 0.06, Joint.WAIST: 0.06, Joint.NECK: 0.06}
_CONTACT_HEIGHTS |= dict.fromkeys([Joint.LEFT_KNEE, Joint.RIGHT_KNEE], 0.035)
_CONTACT_HEIGHTS |= dict.fromkeys([Joint.LEFT_ANKLE, Joint.RIGHT_ANKLE], ANKLE_HEIGHT)
_CONTACT_HEIGHTS |= dict.fromkeys([Joint.LEFT_TOES, Joint.RIGHT_TOES], 0.012)
_CONTACT_HEIGHTS |= dict.fromkeys([Joint.LEFT_HIP, Joint.RIGHT_HIP], 0.04)
_CONTACT_HEIGHTS |= dict.fromkeys([Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER], 0.015)


def columns(name: str) -> slice:
    """Where an angle, or a pair of them, lies in a pose vector."""
    if name in ARM + LEG:
        first = ANGLES.index(f"left_{name}")
        return slice(first, first + 2)
    return slice(ANGLES.index(name), ANGLES.index(name) + 1)


def vector(pose: Pose) -> Array:
    angles = np.zeros(len(ANGLES))
    for name, degrees in pose.items():
        angles[columns(name)] += degrees
    return angles


def other_side(name: str) -> str:
    return name.replace("left", "right") if "left" in name else name.replace("right", "left")


def mirrored(pose: Pose) -> dict[str, float]:
    sideways = ("roll", "yaw", "side_bend", "twist", "head_tilt")
    return {other_side(name): -d if name in sideways else d for name, d in pose.items()}


class _Angles:
    """Turns directions, shaped (axis, side or joint, time), by the angles of a motion."""

    def __init__(self, degrees: Array) -> None:
        radians = np.radians(np.ascontiguousarray(degrees.T, np.float32))
        self._cos, self._sin = np.cos(radians), np.sin(radians)

    def turn(self, direction: Array, name: str, source: int, target: int) -> Array:
        """Turn in place, in the sense that takes axis `source` to axis `target`."""
        cos, sin = self._cos[columns(name)], self._sin[columns(name)]
        a, b = direction[source], direction[target]
        direction[source], direction[target] = a * cos - b * sin, a * sin + b * cos
        return direction

    def bone(self, rest: tuple[float, ...], count: int, *turns: tuple[str, int, int]) -> Array:
        direction = np.empty((3, count, self._cos.shape[1]), np.float32)
        direction[:] = np.reshape(rest, (3, 1, 1))
        for turn in turns:
            self.turn(direction, *turn)
        return direction


def forward_kinematics(degrees: Array, height_m: float) -> Array:
    """(time, joint, axis) positions for (time, angle) poses, with the pelvis at the origin."""
    return in_batches(lambda some: _joints_in_heights(some) * np.float32(height_m), degrees)


def _joints_in_heights(degrees: Array) -> Array:
    angles = _Angles(degrees)
    at = np.zeros((3, len(Joint), len(degrees)), np.float32)
    _place_trunk(at, angles)
    _place_arms(at, angles)
    _place_legs(at, angles)
    for turn in ("tilt", Z, X), ("roll", Z, Y), ("yaw", X, Y):
        angles.turn(at, *turn)
    return at.T


def _place_trunk(at: Array, angles: _Angles) -> None:
    lower = [("side_bend", Z, Y), ("lean", Z, X)]
    upper = [("bend", Z, X), *lower]
    head = [("head_tilt", Z, Y), ("nod", Z, X), *upper]
    waist = angles.bone(_UP, 1, *lower) * 0.14
    neck = waist + angles.bone(_UP, 1, *upper) * 0.16
    crown = neck + angles.bone(_UP, 1, *head) * 0.15
    at[:, Joint.WAIST : Joint.CROWN + 1] = np.concatenate([waist, neck, crown], 1)
    across = angles.bone((0, 1, 0), 1, ("twist", X, Y), *upper)
    at[:, both(Joint.LEFT_SHOULDER)] = neck + across * _LEFTWARD * 0.11


def _place_arms(at: Array, angles: _Angles) -> None:
    upper = [("spread", Y, Z), ("arm", X, Z), ("sweep", X, Y)]
    lower = [("elbow", X, Z), ("swivel", X, Y), *upper]
    for joint, length, turns in [
        (Joint.LEFT_ELBOW, 0.18, upper),
        (Joint.LEFT_WRIST, 0.15, lower),
        (Joint.LEFT_FINGERS, 0.09, [("wrist", X, Z), *lower]),
    ]:
        direction = angles.bone(_DOWN, 2, *turns)
        direction[Y] *= _LEFTWARD
        at[:, both(joint)] = at[:, both(joint - 2)] + angles.turn(direction, "twist", X, Y) * length


def _place_legs(at: Array, angles: _Angles) -> None:
    at[Y, both(Joint.LEFT_HIP)] = _LEFTWARD * 0.052
    turns = [("thigh", X, Z), ("splay", Y, Z)]
    bones = {
        Joint.LEFT_KNEE: angles.bone(_DOWN, 2, *turns) * (LEG_LENGTH / 2),
        Joint.LEFT_ANKLE: angles.bone(_DOWN, 2, ("knee", Z, X), *turns) * (LEG_LENGTH / 2),
        Joint.LEFT_TOES: angles.bone((0.095, 0, -0.028), 2, ("foot", X, Z)),
    }
    for joint, bone in bones.items():
        bone[Y] *= _LEFTWARD
        at[:, both(joint)] = at[:, both(joint - 2)] + bone


def grounded(joints: Array, height_m: float, returns: bool = True, seat_m: float = 0) -> Array:
    """Put a body on the floor, so that its lowest parts stay put. It works in place.

    This is what sends the hips back and down when the knees bend.

    Args:
        joints: With the pelvis at the origin.
        height_m: Of the person.
        returns: Whether the feet end where they began.
        seat_m: Above 0, the trunk lies on a bed instead, with the pelvis this high.
    """
    contacts = {j: h for j, h in _CONTACT_HEIGHTS.items() if not seat_m or j < Joint.LEFT_KNEE}
    slips = np.diff(joints[:, list(contacts), :Z], axis=0)
    heights_m = (
        joints[:, list(contacts), Z] - np.array(list(contacts.values()), np.float32) * height_m
    )
    load = np.exp((heights_m.min(1, keepdims=True) - heights_m) / 0.015)
    load /= load.sum(1, keepdims=True)
    grip = load
    if not returns:
        # A trunk near the floor holds it better than legs do, and a swinging leg holds it least.
        is_trunk = np.array(list(contacts)) < Joint.LEFT_KNEE
        grip = np.exp((heights_m.min(1, keepdims=True) - heights_m + 0.1 * is_trunk) / 0.04)
        grip[1:] /= 1 + (slips**2).sum(2) * (POSE_RATE_HZ / 0.4) ** 2
        grip /= grip.sum(1, keepdims=True)
    pelvis = np.zeros((len(joints), 3), np.float32)
    pelvis[1:, :Z] = -np.einsum("tj,tja->ta", (grip[1:] + grip[:-1]) / 2, slips).cumsum(0)
    pelvis[:, Z] = max(0, seat_m - contacts[Joint.PELVIS] * height_m) - (load * heights_m).sum(1)
    # Weight shifts from one support to another gradually.
    shift_s = 0.025 if returns else 0.04
    pelvis = gaussian_filter1d(pelvis, shift_s * POSE_RATE_HZ, axis=0, mode="nearest")
    feet = (joints[[0, -1], both(Joint.LEFT_ANKLE)].mean(1) + pelvis[[0, -1]])[:, :Z]
    path_m = np.linalg.norm(np.diff(pelvis, axis=0), axis=1).cumsum() + 1e-9
    pelvis[1:, :Z] -= returns * (feet[1] - feet[0]) * (path_m / path_m[-1])[:, None]
    joints += pelvis[:, None]
    joints[..., Z] = np.maximum(joints[..., Z], 0.01)
    return joints
