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
    """Points at rest."""

    positions_m: Array
    """(axis, point)"""
    cross_sections_m2: Array
    nodes_per_s: float = 0.0

    def scatterers(self, times_s: Array, radar_m: Array) -> Scatterers:
        positions_m = np.tile(self.positions_m[:, None, None], (1, *times_s.shape, 1))
        return Scatterers(positions_m, np.tile(np.sqrt(self.cross_sections_m2), (len(times_s), 1)))
