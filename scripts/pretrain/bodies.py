"""Skeletons from the motion bank, stood before a radar as scatterers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from episodes import FIRST, STOP, Episodes
from torch import Tensor
from torch.nn import functional

from radarmotion.simulate.body import SEGMENTS
from radarmotion.simulate.skeleton import Joint

RATE_HZ = 40.0
SCATTERERS = 64
STILL_M_S, MOVING_M_S = 0.03, 0.15
"""Of the joints, as a root mean square."""


@dataclass(frozen=True)
class Echoes:
    """Of each scatterer, as (clip, step, ..., scatterer)."""

    places_m: Tensor
    """(clip, step, axis, scatterer): to the right of the radar, ahead of it and above it."""
    velocities_m_s: Tensor
    """(clip, step, part, scatterer). The last part is a ghost's, by way of a wall."""
    power: Tensor
    """About 1 for the whole body."""
    height_m: Tensor
    aspect: Tensor
    activity: Tensor
    """(clip, step): from 0 at rest to 1."""


def drift(like: Episodes, steps: int, channels: int, every: int) -> Tensor:
    """(clip, step, channel) noise that changes over `every` steps."""
    knots = torch.randn(len(like), channels, steps // every + 2, device=like.event.device)
    return functional.interpolate(knots, steps, mode="linear").transpose(1, 2)


class Bodies:
    def __init__(self, folder: Path, events: np.ndarray, device: torch.device) -> None:
        joints = torch.from_numpy(np.load(folder / "joints.npy")).to(device).float()
        # Half precision is coarse enough to show as Doppler noise.
        self._joints = (joints.roll(1, 0) + 2 * joints + joints.roll(-1, 0)) / 4
        self._root = torch.from_numpy(np.load(folder / "root.npy")).to(device)
        first, last = torch.from_numpy(events[:, [FIRST, STOP]].astype(int)).to(device).T
        last = last - 1
        self._middle = (self._root[first] + self._root[last]) / 2
        travel = self._root[last] - self._root[first]
        hips = joints[first, Joint.LEFT_HIP] - joints[first, Joint.RIGHT_HIP]
        self._reach_m = travel.norm(dim=1) / 2
        facing = torch.stack([hips[:, 1], -hips[:, 0]], 1)
        heading = torch.where(self._reach_m[:, None] > 0.6, travel, facing)
        self._heading = torch.atan2(heading[:, 1], heading[:, 0])

        every = np.repeat(np.arange(len(SEGMENTS)), [segment.points for segment in SEGMENTS])
        picked = every[np.linspace(0, len(every) - 1, SCATTERERS).round().astype(int)]
        start, end, _, cross_section_m2, is_trunk = np.array(SEGMENTS, float)[picked].T
        eye = np.eye(len(Joint))
        across = eye[Joint.LEFT_SHOULDER] - eye[Joint.RIGHT_SHOULDER]
        tables = [eye[start.astype(int)].T, (eye[end.astype(int)] - eye[start.astype(int)]).T]
        tables += [across[:, None] * is_trunk, cross_section_m2 / np.bincount(picked)[picked]]
        tables += [is_trunk, (end >= Joint.LEFT_ELBOW) & (end < Joint.LEFT_HIP)]
        self._starts, self._bones, self._across, self._strengths, self._is_trunk, self._is_arm = (
            torch.tensor(table, dtype=torch.float32, device=device) for table in tables
        )

    def echoes(self, drawn: Episodes, parts: int) -> Echoes:
        joints, speeds = self._perform(drawn, parts)
        aspect = _aspects(drawn)
        angle = self._heading[drawn.event, None, None] + aspect
        distance_m = self._reach_m[drawn.event, None, None] + drawn.draws(1, 0.9, 3.2)
        distance_m = distance_m * drawn.draws(3, 0.9, 1.35)
        height_m = drawn.draws(1, 0.7, 1.4) + drawn.draws(1, -0.2, 1.2, 0.3)
        x, y, z = joints.unbind(3)
        mirror = 1 - (drawn.variant & 2)[:, None, None]
        right = (y * angle.cos() - x * angle.sin()) * mirror
        ahead = distance_m - x * angle.cos() - y * angle.sin()
        joints = torch.stack([right, ahead, z - height_m], 2)

        along, aside = torch.rand(2, len(drawn), 1, SCATTERERS, device=joints.device)
        weights = self._starts + along * self._bones + (aside - 0.5) * 0.9 * self._across
        ranges_m = joints.square().sum(2).sqrt()
        image = torch.cat([drawn.draws(3, -6, 6), drawn.draws(3, -2, 13), drawn.draws(3, -2, 1)], 1)
        bounced_m = (joints[:, ::parts] - image[:, None]).square().sum(2).sqrt()
        bounced_m = torch.lerp(bounced_m, ranges_m[:, ::parts], drawn.draws(3, 0.5, 0.5, 0.35))
        direct = ranges_m.diff(dim=1).unflatten(1, (-1, parts)) * parts
        changes_m = torch.cat([direct, bounced_m.diff(dim=1)[:, :, None]], 2)
        velocities = (changes_m / drawn.step_s[:, None, None, None]).flatten(1, 2) @ weights
        joints = joints[:, parts // 2 : -1 : parts]
        places_m = (joints.flatten(1, 2) @ weights).unflatten(1, (-1, 3))
        power = self._power(drawn, joints, places_m, distance_m, height_m)
        activity = (speeds / STILL_M_S).log() / np.log(MOVING_M_S / STILL_M_S)
        velocities = velocities.unflatten(1, (-1, parts + 1))
        return Echoes(places_m, velocities, power, height_m, aspect[:, 0, 0], activity.clamp(0, 1))

    def _perform(self, drawn: Episodes, parts: int) -> tuple[Tensor, Tensor]:
        """(clip, time, joint, axis) about the middle of the event, and each step's speed."""
        frames = drawn.frames(parts)
        whole, share = frames.long(), frames.frac().float()[..., None]
        joints = torch.lerp(self._joints[whole], self._joints[whole + 1], share[..., None])
        root = torch.lerp(self._root[whole], self._root[whole + 1], share)
        joints[..., :2] += (root - self._middle[drawn.event, None])[:, :, None]
        arms = joints[:, :, Joint.LEFT_SHOULDER : Joint.LEFT_HIP].unflatten(2, (4, 2))
        reach = drawn.draws(3, 0.85, 1.15)[..., None, None]
        arms.copy_(torch.lerp(arms[:, :, :1], arms, reach))
        joints *= drawn.draws(3, 0.9, 1.1)[..., None]
        moved_m = joints[:, ::parts].diff(dim=1).square().sum(3).mean(2).sqrt()
        wobble = drift(drawn, joints.shape[1], 3 * len(Joint), 12 * parts)
        joints += (wobble * drawn.draws(3, 0, 0.1) ** 2).unflatten(2, (-1, 3))
        return joints, moved_m / drawn.step_s[:, None] + 1e-6

    def _power(
        self,
        drawn: Episodes,
        joints: Tensor,
        places_m: Tensor,
        distance_m: Tensor,
        height_m: Tensor,
    ) -> Tensor:
        x, y, z = places_m.unbind(2)
        ranges_m = places_m.square().sum(2).sqrt().clamp(min=0.4)
        bones = (joints.flatten(1, 2) @ self._bones).unflatten(1, (-1, 3))
        end_on = (bones * places_m).sum(2).square() / (bones.square().sum(2) + 1e-6) / ranges_m**2
        waist = joints[..., Joint.WAIST, None]
        is_hidden = (y > waist[:, :, 1] + 0.1) & ((x - waist[:, :, 0]).abs() < 0.15)
        is_hidden &= (z - waist[:, :, 2]).abs() < 0.4
        # The beam points about at the chest, and may be narrow enough to miss the legs.
        off_axis = z / ranges_m - (drawn.draws(1, 0.6, 1.5) - height_m) / distance_m.clamp(min=2)
        clothes = torch.randn(len(drawn), 1, SCATTERERS, device=x.device)
        nepers = clothes + drift(drawn, drawn.steps, SCATTERERS, 3) * drawn.draws(1, 0.4, 1.3)
        nepers += self._is_arm * drawn.draws(1, 0, 3.5, 0.4) - 3.0 * is_hidden
        nepers += self._is_trunk * drawn.draws(1, -1.5, 0.7) - end_on * drawn.draws(1, 0.5, 3)
        nepers -= (off_axis.square() * drawn.draws(1, 0, 4) ** 2).clamp(max=5)
        nepers += (distance_m / ranges_m).log() * drawn.draws(1, 1.5, 4)
        return self._strengths * nepers.exp() / 2


def _aspects(drawn: Episodes) -> Tensor:
    """Users mostly face the radar or turn their back on it, and repeat what they did."""
    is_free = drawn.draws(2, 0, 1) < drawn.draws(1, 0.1, 1)
    facing = drawn.draws(2, -0.3, 0.3) + drawn.draws(2, np.pi, np.pi, 0.2)
    usual = torch.where(is_free, drawn.draws(2, -np.pi, np.pi), facing)
    is_last = torch.arange(len(drawn), device=usual.device) % drawn.shape[2] == drawn.shape[2] - 1
    spread = torch.where(is_last[:, None, None], np.pi, 0.25)
    return usual + spread * drawn.draws(3, -1, 1)
