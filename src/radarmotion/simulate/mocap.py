"""Captured motion on the simulator's body, whatever the exporter's units, axes and names.

Only hands, feet and head are found by name. The other joints follow from the tree, left and right
from the way the knees and feet point, and the unit from the length of the legs.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from radarmotion._runtime.files import PathLike
from radarmotion.core.timeline import Event
from radarmotion.simulate.acting import Actor, Movement, retimed
from radarmotion.simulate.bvh import BvhFile, read_bvh
from radarmotion.simulate.curves import POSE_RATE_HZ, interpolate, pose_times_s
from radarmotion.simulate.settings import SimulationError
from radarmotion.simulate.skeleton import (
    LEG_LENGTH,
    Array,
    Joint,
    X,
    Y,
    Z,
    both,
    rotated_about_z,
)


@dataclass(frozen=True, eq=False)
class CapturedMotion:
    """A real performance, which each person repeats at their own size, tempo and amplitude."""

    name: str
    joints: Array
    """(time, joint, axis) in body heights, facing or travelling along x."""
    rate_hz: float
    events: tuple[Event, ...] | None = None
    starts: tuple[str, ...] = ()

    @property
    def duration_s(self) -> float:
        return (len(self.joints) - 1) / self.rate_hz

    def perform(self, actor: Actor, duration_s: float | None) -> Movement:
        tempo = actor.person.tempo * actor.rng.lognormal(0, 0.02)
        amplitude = actor.person.amplitude * actor.rng.lognormal(0, 0.02)
        times_s = pose_times_s(duration_s or self.duration_s / tempo)
        stretch = times_s[-1] / self.duration_s
        # Carry the ends on in a straight line, or the spline would brake there.
        padded = np.pad(self.joints, ((1, 1), (0, 0), (0, 0)), "reflect", reflect_type="odd")
        joints = interpolate(padded, times_s / stretch + 1 / self.rate_hz, self.rate_hz)
        # Travel scales with the swing about the slowly changing posture, so feet do not slide.
        posture = joints - joints[:, Joint.PELVIS, None] * np.array([1, 1, 0], np.float32)
        posture = gaussian_filter1d(posture, 0.5 * POSE_RATE_HZ, axis=0, truncate=2.5)
        joints = (amplitude * joints + (1 - amplitude) * posture) * actor.person.height_m
        events = self.events and retimed(self.events, stretch=stretch, until_s=times_s[-1])
        return Movement(joints.astype(np.float32), events=events)


def read_motion(
    path: PathLike, name: str | None = None, events: Sequence[Event] | None = None
) -> CapturedMotion:
    """The motion in a BVH file. It is labelled by `events`, or as a whole by `name` or its stem."""
    joints, rate_hz = retarget(read_bvh(path), str(path))
    labels = None if events is None else tuple(events)
    return CapturedMotion(name or Path(path).stem, joints, rate_hz, labels)


def retarget(capture: BvhFile, source: str) -> tuple[Array, float]:
    """The simulator's joints in body heights, smoothed and on the floor, and their rate."""
    joints = _Retargeter(capture, source).joints()
    rate_hz = 1 / capture.frame_period_s
    _replace_t_pose(joints, rate_hz)
    # Marker jitter of a millimetre would show as Doppler spread.
    margin = int(0.06 * rate_hz) + 1
    joints = np.pad(joints, ((margin, margin), (0, 0), (0, 0)), "reflect", reflect_type="odd")
    joints = gaussian_filter1d(joints, 0.012 * rate_hz, axis=0)[margin:-margin]
    joints[..., Z] -= np.percentile(joints[..., Z].min(1), 10) - 0.012
    return headed_along_x(joints.astype(np.float32)), rate_hz


def _replace_t_pose(joints: Array, rate_hz: float) -> None:
    """Many exporters start with a T-pose, and some blend from it over a few frames."""
    steps = np.linalg.norm(np.diff(joints[: max(int(rate_hz / 4), 8)], axis=0), axis=2).max(1)
    usual = np.median(steps)
    if steps[0] > 4 * usual + 0.1:
        first = int(np.argmax(steps[:-1] <= 2 * usual))
        frames_before = np.arange(-first, 0)[:, None, None]
        joints[:first] = joints[first] + frames_before * (joints[first + 1] - joints[first])


def headed_along_x(joints: Array) -> Array:
    """Turn the way of travel onto x or, for a motion on the spot, the way the hips face."""
    heading = joints[-1, Joint.PELVIS] - joints[0, Joint.PELVIS]
    upright = joints[[0, -1], Joint.PELVIS, Z].min() > 0.3
    if not upright or np.hypot(heading[X], heading[Y]) < 0.45:
        leftward = (joints[:, Joint.LEFT_HIP] - joints[:, Joint.RIGHT_HIP]).mean(0)
        heading = np.cross(leftward, [0, 0, 1])
    joints = joints - joints[0, Joint.PELVIS] * np.array([1, 1, 0], joints.dtype)
    return rotated_about_z(joints, -np.arctan2(heading[Y], heading[X]))


class _Retargeter:
    """Finds the simulator's joints among a file's bones."""

    def __init__(self, capture: BvhFile, source: str) -> None:
        self._bones, self._source = capture.bones, source
        self._moving, self._rest = capture.positions(), capture.positions(at_rest=True)[0]

    def joints(self) -> Array:
        """(frame, joint, axis) in body heights, with z up."""
        legs, arms = self._limbs("foot|ankle", "feet"), self._limbs("hand|wrist", "hands")
        [head] = self._named("head", 1, "a head")
        at = self._moving
        height = np.linalg.norm(np.diff(at[:, legs[:, :3]], axis=2), axis=3).mean() * 2 / LEG_LENGTH
        if not height > 0:
            raise SimulationError(f"The legs in {self._source} have no length. Check each OFFSET.")
        hip, knee, ankle, toes = (at[:, legs[:, i]].mean(1) for i in range(4))
        forward = toes - ankle + knee - (hip + ankle) / 2
        leftward = np.cross(hip - ankle, forward)
        for limbs in legs, arms:
            if np.sum((at[:, limbs[0, 0]] - at[:, limbs[1, 0]]) * leftward) < 0:
                limbs[:] = limbs[::-1].copy()

        joints = np.empty((len(at), len(Joint), 3))
        joints[:, Joint.LEFT_SHOULDER : Joint.LEFT_HIP] = at[:, arms.T.ravel()]
        joints[:, Joint.LEFT_HIP :] = at[:, legs.T.ravel()]
        neck = joints[:, both(Joint.LEFT_SHOULDER)].mean(1)
        spine = at[:, self._ancestors(head)]
        middle = np.linalg.norm(spine - (hip + neck)[:, None] / 2, axis=2).mean(0).argmin()
        joints[:, Joint.PELVIS], joints[:, Joint.WAIST] = hip, spine[:, middle]
        joints[:, Joint.NECK], joints[:, Joint.CROWN] = neck, at[:, self._tip(head)]
        joints /= height
        up = self._up(joints, self._rest[head] - self._rest[legs[:, 2]].mean(0))
        level = np.roll(np.abs(up), 1)
        return joints @ np.array([level, np.cross(up, level), up]).T

    @staticmethod
    def _up(joints: Array, upward_at_rest: Array) -> Array:
        """The axis along which the skeleton was built, unless it stands along another."""
        axes = np.concatenate([np.eye(3), -np.eye(3)])
        built = axes[(axes @ upward_at_rest).argmax()]
        upward = joints[:, Joint.NECK] - joints[:, both(Joint.LEFT_ANKLE)].mean(1)
        if (upward @ built).max() > 0.55:
            return built
        seen = axes[(axes @ upward.mean(0)).argmax()]
        # A performer who lies throughout also stretches along another axis, but on the floor.
        built_floor, seen_floor = (np.abs((joints @ a).min(1)).mean() for a in (built, seen))
        return built if built_floor < seen_floor else seen

    def _ancestors(self, bone: int) -> list[int]:
        chain = []
        while (parent := self._bones[bone].parent) is not None:
            chain.append(bone := parent)
        return chain

    def _named(self, pattern: str, count: int, what: str) -> list[int]:
        """The first bones of their chains to match, leaving out a rig's shallow helper bones."""
        names = {i: re.split(r"[:|]", bone.name)[-1] for i, bone in enumerate(self._bones)}
        hits = {i for i, name in names.items() if re.search(pattern, name, re.IGNORECASE)}
        firsts = [i for i in sorted(hits) if not hits.intersection(self._ancestors(i))]
        firsts = sorted(firsts, key=lambda i: -len(self._ancestors(i)))[:count]
        if len(firsts) < count or not self._ancestors(firsts[-1]):
            known = ", ".join(name for name in names.values() if name)
            raise SimulationError(
                f"Expected {what} in {self._source}, in joints whose names hold "
                f"{' or '.join(map(repr, pattern.split('|')))}, but found only: {known[:300]}. "
                "Export the whole body, or rename those joints."
            )
        return firsts

    def _limbs(self, pattern: str, what: str) -> np.ndarray:
        """(side, 4) bones: shoulder, elbow, wrist and fingers, or their like in a leg."""
        limbs = []
        for end in self._named(pattern, 2, f"two {what}"):
            chain = [end]
            for bone in self._ancestors(end):
                is_helper = re.search("twist|roll", self._bones[bone].name, re.IGNORECASE)
                if not is_helper and np.any(self._moving[0, bone] != self._moving[0, chain[-1]]):
                    chain.append(bone)
            if len(chain) < 3:
                raise SimulationError(
                    f"Expected two bones with a length above {self._bones[end].name!r} in "
                    f"{self._source}, but found {len(chain) - 1}. Export the whole body."
                )
            limbs.append([*chain[2::-1], self._tip(end)])
        return np.array(limbs)

    def _tip(self, bone: int) -> int:
        family = [bone]
        for index in range(bone + 1, len(self._bones)):
            if self._bones[index].parent in family:
                family.append(index)
        distances = np.linalg.norm(self._moving[0, family] - self._moving[0, bone], axis=1)
        return family[distances.argmax()]
