"""Motions that run into one another, as they do in life."""

from dataclasses import dataclass

import numpy as np

from radarmotion.core.timeline import Event
from radarmotion.simulate.acting import Actor, Motion, Movement
from radarmotion.simulate.curves import POSE_RATE_HZ, ease, pose_times_s
from radarmotion.simulate.postures import STANDING
from radarmotion.simulate.skeleton import Array, Joint, X, Y, Z, rotated_about_z

_SETTLE_S = 0.6
_FIDGETS = np.zeros((7, len(Joint)), np.float32)
"""How far each joint follows when a hand, the head, the trunk, the hips or a knee stirs."""
for _side in 0, 1:
    _FIDGETS[_side, Joint.LEFT_ELBOW + _side : Joint.LEFT_HIP : 2] = 0.7, 2, 2.6
    _FIDGETS[2 + _side, Joint.LEFT_KNEE + _side :: 2] = 0.8, 0.3, 0.3
_FIDGETS[4, Joint.CROWN] = 1
_FIDGETS[5, Joint.WAIST : Joint.LEFT_HIP] = 0.3, 0.8, 1.1, *[0.8] * 2, *[0.5] * 6
_FIDGETS[6, : Joint.LEFT_ANKLE] = *[0.7] * 14, 0.35, 0.35


class Flow:
    """One person's motions so far. Each starts where and how the one before ended."""

    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self.events: list[Event] = []
        self.posture = actor.posture
        self._parts: list[Array] = []
        self._frames = 0

    @property
    def duration_s(self) -> float:
        return max(self._frames - 1, 0) / POSE_RATE_HZ

    @property
    def last_pose(self) -> Array | None:
        return self._parts[-1][-1] if self._parts else None

    def draw_pause_s(self) -> float:
        """A third of motions begin before the last has ended, and others up to 4 s after."""
        rng = self.actor.rng
        # With more overlap, someone who kneels and gets up again would never reach the floor.
        longest_s = 0.6 if self.posture == STANDING else 0.25
        return -rng.uniform(0.15, longest_s) if rng.random() < 1 / 3 else 4 * rng.random() ** 2

    def placed(self, piece: Movement) -> Array:
        """The joints of `piece`, turned and shifted to follow on."""
        if self.last_pose is None:
            return piece.joints
        poses = self.last_pose, piece.joints[0]
        end, start = (pose[:, X] + 1j * pose[:, Y] for pose in poses)
        joints = rotated_about_z(piece.joints, np.angle(np.vdot(start - start.mean(), end)))
        joints[..., :Z] += (self.last_pose - joints[0]).mean(0)[:Z]
        settled = ease(np.arange(len(joints)) / min(_SETTLE_S * POSE_RATE_HZ, len(joints) - 1))
        joints += (1 - settled)[:, None, None] * (self.last_pose - joints[0])
        return joints

    def add(self, piece: Movement, label: str, pause_s: float) -> None:
        """Append a performance. A pause below 0 makes it overlap the one before."""
        joints, pause = self.placed(piece), round(pause_s * POSE_RATE_HZ)
        if pause >= 0 or not self._parts:
            self._rest(joints[0], max(pause, 0))
            start_s = self._frames / POSE_RATE_HZ
        else:
            shared = min(-pause, len(joints) // 3, len(self._parts[-1]) // 2)
            self._parts[-1][-shared:] += joints[:shared] - joints[0]
            joints, start_s = joints[shared:], (self._frames - shared // 2) / POSE_RATE_HZ
            self.events[-1] = Event(self.events[-1].start_s, start_s, self.events[-1].label)
        self._parts.append(joints)
        self._frames += len(joints)
        self.events.append(Event(start_s, self.duration_s, label))
        self.posture = self.actor.posture = piece.ends

    def finish(self, rest_s: float = 0) -> Movement:
        self._rest(self._parts[-1][-1], round(rest_s * POSE_RATE_HZ))
        return Movement(np.concatenate(self._parts), self.actor.posture, events=(*self.events,))

    def _rest(self, pose: Array, frames: int) -> None:
        if frames:
            self._parts.append(np.repeat(pose[None], frames, 0))
            self._frames += frames


@dataclass(frozen=True)
class Chain:
    """Motions that make one event, such as the turn before sitting down and the sitting."""

    name: str
    motions: tuple[Motion, ...]
    overlap_s: float = 0.5

    @property
    def starts(self) -> tuple[str, ...]:
        return self.motions[0].starts

    def perform(self, actor: Actor, duration_s: float | None) -> Movement:
        flow = Flow(actor)
        for motion in self.motions:
            overlap_s = self.overlap_s * actor.rng.uniform(0.6, 1.4)
            flow.add(motion.perform(actor, None), self.name, -overlap_s)
        return Movement(flow.finish().joints, actor.posture)


def add_fidgets(joints: Array, rng: np.random.Generator) -> None:
    """Every few seconds, some part of the body strays a few centimetres and comes back."""
    per_s = rng.uniform(0.05, 0.5)
    for first in rng.integers(len(joints), size=rng.poisson(per_s * len(joints) / POSE_RATE_HZ)):
        there_s, back_s = rng.uniform(0.35, 1.2, 2)
        times_s = pose_times_s(there_s + back_s + rng.exponential(0.6))
        bump = ease(times_s / there_s) * ease((times_s[-1] - times_s) / back_s)
        shift_m = rng.normal(0, 1, 3) * (0.02, 0.02, 0.004) * rng.lognormal(0, 0.5)
        stirred = joints[first : first + len(bump)]
        stirred += bump[: len(stirred), None, None] * np.outer(rng.choice(_FIDGETS), shift_m)
