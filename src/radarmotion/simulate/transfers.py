"""The many ways between postures: sitting, falling, getting up, and moving in bed.

Each function draws one style of its motion, for a body that leans or turns to its left.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from radarmotion.simulate.poses import (
    Pose,
    forward_kinematics,
    grounded,
    mirrored,
    other_side,
    vector,
)
from radarmotion.simulate.postures import ALL_POSTURES, STANDING
from radarmotion.simulate.routines import Keyframe, Routine
from radarmotion.simulate.skeleton import Array, Joint

_CURLED = {"tilt": 80, "roll": 55, "thigh": 70, "knee": 90, "arm": 70, "elbow": 60, "foot": -40}
_ALL_FOURS, _KNEELING, _CROUCHED, _FLOOR_SEATED, _ON_LEFT = (
    ALL_POSTURES[name].pose
    for name in ("all_fours", "kneeling", "crouched", "floor_seated", "on_left")
)
_ONE_KNEE = {"left_thigh": 80, "left_knee": 85, "right_knee": 85, "right_foot": -100, "arm": 20}
_RECLINED = {"tilt": -55, "lean": 18, "bend": 15, "thigh": 50, "knee": 40, "arm": -50, "elbow": 45}


@dataclass(frozen=True)
class Way:
    """From one posture to another through `poses`, which are added to standing."""

    starts: str
    poses: Sequence[Pose]
    ends: str
    opening: Pose = field(default_factory=dict)
    closing: Pose = field(default_factory=dict)

    def reversed(self) -> Self:
        return type(self)(self.ends, self.poses[::-1], self.starts, self.closing, self.opening)

    def mirrored(self) -> Self:
        starts, ends = other_side(self.starts), other_side(self.ends)
        poses = [mirrored(pose) for pose in self.poses]
        return type(self)(starts, poses, ends, mirrored(self.opening), mirrored(self.closing))

    def swerving(self, turn_deg: float) -> Self:
        *poses, closing = (
            {**pose, "yaw": pose.get("yaw", 0) + turn_deg * (i + 1) / (len(self.poses) + 1)}
            for i, pose in enumerate([*self.poses, self.closing])
        )
        return replace(self, poses=poses, closing=closing)

    def routine(self, rng: Generator, name: str, seconds: float, haste: float = 1) -> Routine:
        """With the end `haste` times as fast as the start. A slow one hesitates on the way."""
        poses = [_with_own_arms(rng, pose) for pose in self.poses]
        first = vector(ALL_POSTURES[self.starts].pose) + vector(self.opening)
        last = vector(ALL_POSTURES[self.ends].pose) + vector(self.closing)
        shares = self._distances(np.array([first, *map(vector, poses), last])) ** 0.8
        shares *= rng.lognormal(0, 0.15, len(shares))
        shares[[0, -1]] *= 1.3
        shares /= np.geomspace(1, haste, len(shares))
        *steps_s, last_s = seconds * shares / shares.sum()
        keys = []
        for step_s, pose in zip(steps_s, poses, strict=True):
            keys.append(Keyframe(step_s, pose, STANDING))
            if haste == 1 and seconds > 2.5 and rng.random() < 0.2:
                keys.append(Keyframe(rng.uniform(0.15, 0.5), _with_own_arms(rng, pose), STANDING))
        if haste > 1:  # Legs and arms come down after the trunk.
            limbs = {"thigh": rng.uniform(0, 20), "knee": rng.uniform(10, 40), "elbow": 25}
            keys.append(Keyframe(last_s, {**limbs, **self.closing}, self.ends))
            last_s = rng.uniform(0.3, 0.8)
        return Routine(
            name,
            (*keys, Keyframe(last_s, posture=self.ends)),
            (self.starts,),
            size_varies=False,
            looseness_deg=rng.uniform(3, 8),
            returns=False,
            opening=self.opening,
            closing=self.closing,
        )

    def _distances(self, keys: Array) -> Array:
        """How far the body moves from each key to the next."""
        between = np.linspace(keys[:-1], keys[1:], 16, axis=1).reshape(-1, keys.shape[1])
        in_bed = ALL_POSTURES[self.starts].in_bed or ALL_POSTURES[self.ends].in_bed
        joints = grounded(forward_kinematics(between, 1.75), 1.75, False, 0.5 * in_bed)
        steps = np.linalg.norm(np.diff(joints, axis=0, prepend=joints[:1]), axis=2)
        return (steps.mean(1) + steps[:, : Joint.CROWN].mean(1)).reshape(-1, 16).sum(1)


def _with_own_arms(rng: Generator, pose: Pose) -> Pose:
    spreads = {"left_arm": 10, "right_arm": 10, "left_elbow": 8, "right_elbow": 8, "twist": 5}
    return {**pose, **{name: pose.get(name, 0) + rng.normal(0, d) for name, d in spreads.items()}}


def stoop(rng: Generator, depth: float = 1) -> dict[str, float]:
    """Anything from a bow with straight legs to a crouch. At a `depth` of 1, hands reach down."""
    knees = rng.beta(1.2, 1.2)
    knee, lean = depth * (10 + 100 * knees), depth * (85 - 45 * knees)
    return {"knee": knee, "thigh": 0.7 * knee + 0.18 * lean, "lean": lean, "bend": 20 * depth}


def sitting_down(rng: Generator) -> Way:
    lean, arms = rng.uniform(15, 48), {"arm": rng.uniform(-30, 35), "elbow": rng.uniform(0, 45)}
    halfway = {"thigh": 38, "knee": 44, "lean": 0.8 * lean, "bend": 8}
    landing = {"thigh": 78, "knee": rng.uniform(78, 98), "lean": lean, "bend": 10}
    leaning_back = {**ALL_POSTURES["seated"].pose, "lean": rng.uniform(-20, -6)}
    poses = [halfway | arms, landing | arms, leaning_back]
    return Way(STANDING, poses[: 3 if rng.random() < 0.3 else 2], "seated")


def _rising(rng: Generator) -> list[Pose]:
    """From all fours nearly to standing."""
    pushing = {"left_thigh": 45, "left_knee": 50, "right_thigh": -8, "right_knee": 35}
    pushing |= {"right_foot": -35, "lean": int(rng.uniform(20, 55)), "arm": 20}
    hips_high = {"lean": 90, "bend": 15, "thigh": 45, "knee": rng.uniform(50, 85), "arm": 20}
    ways: list[list[Pose]] = [
        [_ONE_KNEE | {"lean": rng.uniform(30, 65)}, pushing],
        [
            {**_KNEELING, "thigh": rng.uniform(5, 45), "knee": 120},
            _ONE_KNEE | {"lean": 20},
            pushing,
        ],
        [_ONE_KNEE | {"lean": 75}, hips_high, stoop(rng, 0.55)],
        [{**_CROUCHED, "lean": 55}, stoop(rng, 0.6)],
    ]
    return ways[rng.integers(len(ways))]


def getting_up(rng: Generator, starts: str) -> Way:
    from_knees: list[Pose] = [_ALL_FOURS, *_rising(rng)]
    side_sitting = {"roll": 30, "side_bend": -12, "thigh": 85, "knee": 125, "lean": 35, "arm": 10}
    from_sitting: list[Pose] = [side_sitting, *from_knees[rng.integers(2) :]]
    if rng.random() < 0.3:
        tucked = {"thigh": 120, "knee": 115, "lean": 15, "arm": -25}
        from_sitting = [tucked, {**_CROUCHED, "lean": 45}, stoop(rng, 0.55)]
    if starts == "prone":
        pushed_up = {"tilt": 78, "lean": -15, "arm": 55, "elbow": 40, "knee": 25, "foot": -60}
        return Way(starts, [pushed_up, *from_knees], STANDING)
    if starts == "on_left" and rng.random() < 0.6:
        return Way(starts, [_CURLED, *from_knees], STANDING, {"tilt": 88})
    if starts == "on_left":
        on_elbow = {**_ON_LEFT, "roll": 65, "side_bend": -15, "thigh": 65, "knee": 95}
        return Way(starts, [on_elbow, side_sitting, *from_knees], STANDING)
    if starts == "lying" and rng.random() < 0.45:
        knees_up = {"tilt": 88, "roll": 160, "thigh": 40, "knee": 75, "right_arm": 45}
        poses: list[Pose] = [
            knees_up,
            {**_ON_LEFT, "tilt": 88, "thigh": 55, "knee": 85},
            _CURLED,
            *from_knees,
        ]
        return Way(starts, poses, STANDING, {"tilt": 180, "roll": 180})
    rest: dict[str, list[Pose]] = {
        "lying": [_RECLINED, {**_FLOOR_SEATED, "thigh": 115, "knee": 65}, *from_sitting],
        "floor_seated": from_sitting,
        "all_fours": from_knees[1:],
        "kneeling": [_ONE_KNEE | {"lean": rng.uniform(10, 40)}, stoop(rng, 0.4)],
        "crouched": [stoop(rng, 0.55)],
    }
    return Way(starts, rest[starts], STANDING)


def toppling(rng: Generator) -> Way:
    """A fall with nothing to break it: forwards, backwards or sideways."""
    knee, arm = rng.uniform(15, 90), rng.uniform(20, 90)
    angle, sign, ends = [("tilt", 1, "prone"), ("tilt", -1, "lying"), ("roll", 1, "on_left")][
        rng.integers(3)
    ]
    stagger = {angle: 12 * sign, "thigh": 0.3 * knee, "knee": 0.5 * knee, "arm": 0.4 * arm}
    stagger |= {"left_thigh": rng.uniform(0, 30), "left_knee": rng.uniform(0, 25)}
    topple = {angle: 45 * sign, "thigh": 0.7 * knee, "knee": knee, "arm": arm, "spread": 30}
    return Way(STANDING, [stagger, topple], ends)


def collapsing(rng: Generator) -> Way:
    """A fall by way of the knees or the seat, as in a faint, or as volunteers fake one."""
    sagging = stoop(rng, rng.uniform(0.3, 0.6)) | {"arm": rng.uniform(0, 45)}
    on_knees = {**_KNEELING, "thigh": 25, "knee": 110, "lean": rng.uniform(15, 55), "arm": 35}
    on_hip = {"roll": 42, "side_bend": -10, "thigh": 70, "knee": 110, "lean": 30, "spread": 25}
    on_seat = {"tilt": -20, "thigh": 100, "knee": 100, "lean": 30, "arm": -35}
    ways = [
        Way(STANDING, [sagging, on_knees, {**_ALL_FOURS, "tilt": 25, "lean": 60}], "prone"),
        Way(STANDING, [sagging, on_knees, _CURLED], "on_left", closing={"tilt": 88}),
        Way(STANDING, [sagging, _ONE_KNEE | {"lean": 35, "roll": 10}, on_hip], "on_left"),
        Way(STANDING, [sagging, {**_CROUCHED, "roll": 10}, on_hip], "on_left"),
        Way(STANDING, [sagging, _CROUCHED, on_seat, _RECLINED], "lying"),
        Way(STANDING, [sagging, _CROUCHED, on_seat], "floor_seated"),
        Way(STANDING, [sagging, on_knees], "all_fours"),
    ]
    return ways[rng.choice(len(ways), p=[0.2, 0.16, 0.16, 0.16, 0.2, 0.07, 0.05])]


def getting_into_bed(rng: Generator) -> Way:
    """From sitting on its edge."""
    if rng.random() < 0.35:
        tipping = {"roll": 40, "side_bend": 10, "thigh": 80, "knee": 85, "left_spread": 35}
        return Way("seated", [tipping], "bed_left")
    lifting = {"yaw": 30, "tilt": -15, "thigh": 80, "knee": 75, "left_thigh": 20, "arm": -30}
    swung = {**_FLOOR_SEATED, "yaw": 75, "tilt": -15, "knee": rng.uniform(35, 80)}
    if rng.random() < 0.35:
        return Way("seated", [lifting, swung], "bed_seated", closing={"yaw": 90})
    poses: list[Pose] = [lifting, swung, _RECLINED | {"yaw": 88}]
    return Way("seated", poses, "bed_lying", closing={"yaw": 90})


def sitting_up(rng: Generator, starts: str) -> Way:
    ends = "bed_seated" if ALL_POSTURES[starts].in_bed else "floor_seated"
    on_elbow = {"tilt": -72, "bend": 15, "nod": 25, "roll": rng.uniform(0, 35), "elbow": 60}
    return Way(starts, [on_elbow, _RECLINED | {"arm": rng.uniform(-55, 40)}], ends)


def rolling_over(rng: Generator, starts: str) -> Way:
    """From the back onto the left side."""
    knee = rng.uniform(20, 95)
    reaching = {"tilt": -88, "roll": 25, "right_arm": rng.uniform(20, 80), "right_sweep": -30}
    reaching |= {"twist": rng.uniform(-15, 25), "right_thigh": 0.6 * knee, "right_knee": knee}
    ends = "bed_left" if ALL_POSTURES[starts].in_bed else "on_left"
    return Way(starts, [reaching], ends, closing={"tilt": -88})
