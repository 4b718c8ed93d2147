"""A moving body as scatterers: where they sit on it, and how strongly each one reflects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from radarmotion.simulate.curves import POSE_RATE_HZ, interpolate
from radarmotion.simulate.people import Person
from radarmotion.simulate.skeleton import Array, Joint
from radarmotion.simulate.targets import Scatterers


class Segment(NamedTuple):
    start: int
    end: int
    points: int
    cross_section_m2: float
    """Seen broadside."""
    is_trunk: bool = False


SEGMENTS = (
    Segment(Joint.PELVIS, Joint.WAIST, 10, 0.22, is_trunk=True),
    Segment(Joint.WAIST, Joint.NECK, 12, 0.34, is_trunk=True),
    Segment(Joint.NECK, Joint.CROWN, 4, 0.04),
    *(
        Segment(start + side * (start != Joint.NECK), end + side, points, cross_section_m2)
        for start, end, points, cross_section_m2 in [
            (Joint.NECK, Joint.LEFT_SHOULDER, 1, 0.01),
            (Joint.LEFT_SHOULDER, Joint.LEFT_ELBOW, 5, 0.025),
            (Joint.LEFT_ELBOW, Joint.LEFT_WRIST, 6, 0.016),
            (Joint.LEFT_WRIST, Joint.LEFT_FINGERS, 3, 0.007),
            (Joint.LEFT_HIP, Joint.LEFT_KNEE, 8, 0.06),
            (Joint.LEFT_KNEE, Joint.LEFT_ANKLE, 8, 0.018),
            (Joint.LEFT_ANKLE, Joint.LEFT_TOES, 4, 0.016),
        ]
        for side in (0, 1)
    ),
)

_FORWARD, _LEFTWARD = len(Joint), len(Joint) + 1
"""The trunk's unit vectors, stored after the joints so that one product places every point."""

_TRUNK_HALF_WIDTH_M, _TRUNK_HALF_DEPTH_M = 0.15, 0.1
_SHADOW_AMPLITUDE = 0.15


def _unit(vectors: Array) -> Array:
    return vectors / np.sqrt(_dot(vectors, vectors) + 1e-12)


def _dot(a: Array, b: Array) -> Array:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


class Body:
    """A person's skin and clothes on joints that are already placed in the room."""

    nodes_per_s = 100.0

    def __init__(
        self, joints: Array, person: Person, rng: np.random.Generator, cuts_s: Sequence[float] = ()
    ) -> None:
        self._joints, self._cuts_s = joints, np.array([-np.inf, *cuts_s, np.inf])
        size = person.height_m / 1.75
        self._width_m = _TRUNK_HALF_WIDTH_M * size * person.girth
        segment = np.repeat(np.arange(len(SEGMENTS)), [s.points for s in SEGMENTS])
        start, end, points, cross_section_m2, is_trunk = (
            np.array(column)[segment] for column in zip(*SEGMENTS, strict=True)
        )
        count, each = len(segment), np.arange(len(segment))
        along = (each - np.searchsorted(segment, segment) + rng.random(count)) / points
        around = each * np.pi * (3 - np.sqrt(5)) + rng.uniform(0, 2 * np.pi)
        self._weights = np.zeros((len(Joint) + 2, count), np.float32)
        self._weights[start, each], self._weights[end, each] = 1 - along, along
        self._weights[_FORWARD] = is_trunk * np.cos(around) * _TRUNK_HALF_DEPTH_M * person.girth
        self._weights[_LEFTWARD] = is_trunk * np.sin(around) * self._width_m
        self._bones = np.zeros_like(self._weights)
        self._bones[start, each], self._bones[end, each] = -1, 1
        self._is_trunk = is_trunk.astype(np.float32)

        # Clothes make some parts of a body brighter than others, and a few spots stand out.
        shares = np.minimum(rng.lognormal(-0.6, 1.1, count), 5)
        is_fold = (each % 5 == 2) & (end < Joint.LEFT_ANKLE)
        shares[is_fold] *= 0.04
        garments = rng.lognormal(0, 0.3, len(SEGMENTS))[segment]
        strengths = np.sqrt(cross_section_m2 * size * person.girth * garments * shares / points)
        self._strengths = strengths.astype(np.float32)
        self._phases = rng.uniform(0, 2 * np.pi, (2, count)).astype(np.float32)
        self._lobes = rng.uniform(4, 16, count).astype(np.float32)
        self._ripples_per_m = rng.uniform(15, 70, count).astype(np.float32)
        # Faint points are folds of cloth, whose speed strays furthest from that of the bone.
        straying = np.clip(0.04 / shares, 0.02, np.where(is_fold, 0.7, 0.15))
        straying *= np.where(is_trunk, 1, 0.5)
        self._slides_m = (straying / self._ripples_per_m).astype(np.float32)
        self._depths_m = rng.uniform(-0.05, 0, count).astype(np.float32)

    def scatterers(self, times_s: Array, radar_m: Array) -> Scatterers:
        anchors = self._anchors(times_s)
        flat = anchors.reshape(-1, anchors.shape[-1])
        positions_m = (flat @ self._weights).reshape(*anchors.shape[:-1], -1)
        sights_m = positions_m - radar_m[:, None, None, None]
        ranges_m = np.sqrt(_dot(sights_m, sights_m))
        # A point of reflection slides over the surface as the body moves, and rests when it does.
        ripples = self._ripples_per_m * ranges_m
        extra_range_m = self._depths_m + self._slides_m * np.sin(ripples + self._phases[0])

        middle = times_s.shape[1] // 2
        anchors, sights = anchors[:, :, middle], sights_m[:, :, middle] / ranges_m[:, middle]
        end_on = _dot(_unit(anchors @ self._bones), sights)
        side_on = _dot(anchors[..., _LEFTWARD, None], sights)
        # Limbs are cylinders, brightest broadside, and the trunk is wider than it is deep.
        aspect = (0.25 + 0.75 * (1 - end_on**2) ** 2) * (1 - 0.35 * self._is_trunk * side_on**2)
        glint = 1 + 0.6 * np.sin(self._lobes * end_on + 0.4 * ripples[:, middle] + self._phases[1])
        lit = self._visibility(anchors, positions_m[:, :, middle], sights, side_on)
        return Scatterers(positions_m, self._strengths * aspect * glint * lit, extra_range_m)

    def shade(self, times_s: Array, points_m: Array, radar_m: Array) -> Array:
        """The share of their amplitude that (axis, frame, point) others keep behind this body."""
        anchors = self._anchors(times_s[:, None])[:, :, 0]
        sights = _unit(points_m - radar_m[:, None, None])
        side_on = _dot(anchors[..., _LEFTWARD, None], sights)
        return self._visibility(anchors, points_m, sights, side_on)

    def _anchors(self, times_s: Array) -> Array:
        """(axis, frame, node, joint or unit vector)"""
        # No frame sees the body jump at a cut, where the spline reaches two poses either way.
        after, reach_s = np.searchsorted(self._cuts_s, times_s.mean(1))[:, None], 2 / POSE_RATE_HZ
        times_s = np.clip(times_s, self._cuts_s[after - 1] + reach_s, self._cuts_s[after] - reach_s)
        at = np.empty((3, *times_s.shape, len(Joint) + 2), np.float32)
        at[..., : len(Joint)] = np.moveaxis(interpolate(self._joints, times_s), -1, 0)
        lefts = np.array([Joint.LEFT_SHOULDER, Joint.LEFT_HIP])
        at[..., _LEFTWARD] = _unit((at[..., lefts] - at[..., lefts + 1]).sum(-1))
        spine = at[..., Joint.NECK] - at[..., Joint.PELVIS]
        at[..., _FORWARD] = _unit(np.cross(at[..., _LEFTWARD], spine, axis=0))
        return at

    def _visibility(self, anchors: Array, points_m: Array, sights: Array, side_on: Array) -> Array:
        """1 in the open, and far less where the trunk stands between a point and the radar."""
        pelvis, neck = anchors[..., Joint.PELVIS, None], anchors[..., Joint.NECK, None]
        offsets_m, spine = points_m - pelvis, neck - pelvis
        across = spine - sights * _dot(spine, sights)
        along = np.clip(_dot(offsets_m, across) / (_dot(across, across) + 1e-4), 0, 1)
        offsets_m = offsets_m - spine * along
        behind_m = _dot(offsets_m, sights)
        aside_m = np.sqrt(np.maximum(_dot(offsets_m, offsets_m) - behind_m**2, 0))
        inside_m = self._width_m * (1 - 0.3 * side_on**2) - aside_m
        hidden = np.clip(behind_m / 0.06, 0, 1) * np.clip(inside_m / 0.06 + 0.7, 0, 1)
        return 1 - (1 - _SHADOW_AMPLITUDE) * hidden
