"""Named parts of the floor, such as a bed or a door."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from radarmotion.core.errors import RadarMotionError

MAX_ZONE_M = 1000.0


@dataclass(frozen=True)
class Zone:
    """A rectangle on the floor, in metres from the radar.

    Args:
        name: What an event in it gives as its `zone`.
        x_m: Its left and right edges. The radar's right is positive.
        y_m: Its near and far edges.
    """

    name: str
    x_m: tuple[float, float]
    y_m: tuple[float, float]

    def __post_init__(self) -> None:
        for axis, (low, high) in ("x", self.x_m), ("y", self.y_m):
            if not -MAX_ZONE_M <= low < high <= MAX_ZONE_M:
                raise RadarMotionError(
                    f"Expected the zone {self.name!r} to reach from a lower to a higher {axis} in "
                    f"metres, such as 1 to 2.5, but found {low:g} to {high:g}."
                )

    @property
    def area_m2(self) -> float:
        return (self.x_m[1] - self.x_m[0]) * (self.y_m[1] - self.y_m[0])

    def holds(self, x_m: float, y_m: float) -> bool:
        return self.x_m[0] <= x_m <= self.x_m[1] and self.y_m[0] <= y_m <= self.y_m[1]

    def reaches(self, distance_m: float) -> bool:
        """Whether some of it lies at this distance from the radar."""
        edges = self.x_m, self.y_m
        nearest_m = math.hypot(*(max(low, -high, 0) for low, high in edges))
        return nearest_m <= distance_m <= math.hypot(*(max(-low, high) for low, high in edges))


def zone_at(zones: Iterable[Zone], x_m: float, y_m: float, has_angles: bool) -> str | None:
    """The name of the smallest zone that holds a place, or with no angles, that reaches it."""
    found = [zone for zone in zones if (zone.holds(x_m, y_m) if has_angles else zone.reaches(y_m))]
    return min(found, key=lambda zone: zone.area_m2).name if found else None
