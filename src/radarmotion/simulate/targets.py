"""Things that reflect, as sets of moving points.

The radar stands above the origin and looks along x; y is to its left, and z is up from the floor.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from radarmotion.simulate.skeleton import Array


@dataclass(frozen=True, eq=False)
class Scatterers:
    """A target over some frames, at a few times (the interpolation nodes) in each."""

    positions_m: Array
    """(axis, frame, node, point)"""
    amplitudes: Array
    """(frame, point): the root of the cross-section in square metres."""
    extra_range_m: Array | float = 0.0
    """(frame, node, point): range beyond the straight line to the position."""


class Target(Protocol):
    @property
    def nodes_per_s(self) -> float:
        """How densely its path must be sampled for a polynomial to follow it through a frame."""

    def scatterers(self, times_s: Array, radar_m: Array) -> Scatterers:
        """At (frame, node) times, as seen from the position of the radar."""


@dataclass(frozen=True, eq=False)
class PointTargets:
    """Points at rest, or moving straight away from the radar."""

    positions_m: Array
    """(axis, point) at time 0."""
    cross_sections_m2: Array
    velocity_m_s: float = 0.0
    nodes_per_s: float = 0.0

    def scatterers(self, times_s: Array, radar_m: Array) -> Scatterers:
        outward = self.positions_m - radar_m[:, None]
        outward /= np.linalg.norm(outward, axis=0)
        travel_m = outward[:, None, None] * self.velocity_m_s * times_s[..., None]
        amplitudes = np.tile(np.sqrt(self.cross_sections_m2), (len(times_s), 1))
        return Scatterers(self.positions_m[:, None, None] + travel_m, amplitudes)
