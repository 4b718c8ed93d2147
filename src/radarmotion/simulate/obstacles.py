"""What stands in the way of an echo: walls mirror it, and other people cast shadows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from radarmotion.simulate.body import Body
from radarmotion.simulate.settings import require_within
from radarmotion.simulate.skeleton import Array
from radarmotion.simulate.targets import Scatterers, Target

_GHOST_EVERY = 3
"""A ghost is faint, so every third scatterer stands for its neighbours."""


@dataclass(frozen=True, kw_only=True)
class Wall:
    """An endless wall, in which the radar sees ghosts of all that moves.

    Args:
        distance_m: From the radar to the nearest point of the wall.
        azimuth_deg: Of that point: 0 for a wall ahead, and 90 for one on the radar's left.
        reflection: The share of amplitude that bounces off it.
    """

    distance_m: float = 5.0
    azimuth_deg: float = 0.0
    reflection: float = 0.3

    def __post_init__(self) -> None:
        require_within("the wall's distance_m", self.distance_m, 0.1, 100)
        require_within("the wall's azimuth_deg", self.azimuth_deg, -180, 180)
        require_within("the wall's reflection", self.reflection, 0, 1)

    def mirrored(self, points_m: Array) -> Array:
        """Of points with their axis first."""
        azimuth = np.radians(self.azimuth_deg)
        normal = np.array([np.cos(azimuth), np.sin(azimuth), 0], points_m.dtype)
        beyond_m = np.tensordot(normal, points_m, 1) - self.distance_m
        return points_m - 2 * np.multiply.outer(normal, beyond_m)


@dataclass(frozen=True)
class Ghosts:
    """The echoes of a target that touch a wall on the way out, on the way back, or on both."""

    target: Target
    wall: Wall

    @property
    def nodes_per_s(self) -> float:
        return self.target.nodes_per_s

    def scatterers(self, times_s: Array, radar_m: Array) -> Scatterers:
        seen = self.target.scatterers(times_s, self.wall.mirrored(radar_m))
        some = np.s_[..., ::_GHOST_EVERY]
        true_m = seen.positions_m[some]
        image_m = self.wall.mirrored(true_m)
        near_m, far_m = (np.linalg.norm(at.T - radar_m, axis=-1).T for at in (true_m, image_m))
        extra_m = np.broadcast_to(seen.extra_range_m, seen.positions_m.shape[1:])[some]
        detour_m, spread = (far_m - near_m) / 2, (near_m / far_m)[:, 0]
        once = seen.amplitudes[some] * self.wall.reflection * _GHOST_EVERY**0.5
        return Scatterers(
            np.concatenate([true_m, image_m, image_m], -1),
            np.concatenate([once * spread, once / spread, once * self.wall.reflection], -1),
            np.concatenate([extra_m + detour_m, extra_m - detour_m, extra_m], -1),
        )


@dataclass(frozen=True)
class Shadowed:
    """A target that is faint wherever someone's trunk stands between it and the radar."""

    target: Target
    others: Sequence[Body]

    @property
    def nodes_per_s(self) -> float:
        return self.target.nodes_per_s

    def scatterers(self, times_s: Array, radar_m: Array) -> Scatterers:
        seen, middle = self.target.scatterers(times_s, radar_m), times_s.shape[1] // 2
        points_m, amplitudes = seen.positions_m[:, :, middle], seen.amplitudes
        for other in self.others:
            amplitudes = amplitudes * other.shade(times_s[:, middle], points_m, radar_m)
        return replace(seen, amplitudes=amplitudes)


def with_obstacles(targets: Sequence[Target], walls: Sequence[Wall]) -> list[Target]:
    """The targets in each other's shadows, and their ghosts."""
    bodies = [target for target in targets if isinstance(target, Body)]
    seen: list[Target] = []
    for target in targets:
        others = [body for body in bodies if body is not target]
        seen.append(Shadowed(target, others) if others else target)
    return seen + [Ghosts(target, wall) for wall in walls for target in targets]
