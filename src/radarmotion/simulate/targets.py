"""Things that reflect, as sets of moving points.

The radar stands above the origin and looks along x; y is to its left, and z is up from the floor.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from radarmotion.simulate.skeleton import Array, X, Y, Z


@dataclass(frozen=True, eq=False)
class Scatterers:
    """A target over some frames, at a few moments in each."""

    positions_m: Array
    """(axis, frame, moment, point)"""
    amplitudes: Array
    """(frame, point): the root of the cross-section in square metres."""
    detours_m: Array | float = 0.0
    """(frame, moment, point): range beyond the straight line to the position."""


class Target(Protocol):
    @property
    def moments_per_s(self) -> float:
        """How densely its path must be sampled for a polynomial to follow it through a frame."""

    def scatterers(self, times_s: Array, radar_m: Array) -> Scatterers:
        """At (frame, moment) times, as seen from the position of the radar."""


@dataclass(frozen=True, eq=False)
class Points:
    """Points at rest, or moving straight away from the radar."""

    positions_m: Array
    """(axis, point) at time 0."""
    cross_sections_m2: Array
    velocity_m_s: float = 0.0
    moments_per_s: float = 0.0

    def scatterers(self, times_s: Array, radar_m: Array) -> Scatterers:
        outward = self.positions_m - radar_m[:, None]
        outward /= np.linalg.norm(outward, axis=0)
        travel_m = outward[:, None, None] * self.velocity_m_s * times_s[..., None]
        amplitudes = np.tile(np.sqrt(self.cross_sections_m2), (len(times_s), 1))
        return Scatterers(self.positions_m[:, None, None] + travel_m, amplitudes)


@dataclass(frozen=True, eq=False)
class Blades:
    """Three pitched blades on a level axis."""

    hub_m: Array
    facing_rad: float
    turns_per_s: float
    radius_m: float

    @property
    def moments_per_s(self) -> float:
        return 12 * self.turns_per_s

    def scatterers(self, times_s: Array, radar_m: Array) -> Scatterers:
        radii_m = np.tile(np.linspace(0.3, 1, 5), 3) * self.radius_m
        blades = np.repeat(np.arange(3) / 3, 5) + np.tile([0, 0.05, -0.04, 0.03, 0], 3)
        angles = 2 * np.pi * (self.turns_per_s * times_s[..., None] + blades)
        sideways_m = radii_m * np.cos(angles)
        positions_m = np.empty((3, *angles.shape))
        positions_m[X] = -sideways_m * np.sin(self.facing_rad)
        positions_m[Y] = sideways_m * np.cos(self.facing_rad)
        positions_m[Z] = radii_m * np.sin(angles)
        amplitudes = np.full((len(times_s), len(radii_m)), 0.04)
        return Scatterers(positions_m + self.hub_m[:, None, None, None], amplitudes)
