"""Maps of power over time, velocity and range, with the axes that they travel with."""

from collections.abc import Container
from dataclasses import dataclass
from enum import StrEnum
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.errors import RadarMotionError, suggest

Floats = NDArray[np.float32]

BLOCK_VALUES = 1 << 18
"""Larger blocks are worked through in pieces that stay in cache."""


class KindError(RadarMotionError, ValueError):
    """Enumerations and pydantic both expect a `ValueError` for a name that is not theirs."""


class Kind(StrEnum):
    RANGE_TIME = "range-time"
    RANGE_DOPPLER = "range-doppler"
    MICRO_DOPPLER = "micro-doppler"
    POINTS = "points"
    """Up to `MAX_POINTS` detections a step, as `FIELDS`. Absent points are all zeros."""

    @property
    def dims(self) -> tuple[str, ...]:
        return {
            Kind.RANGE_TIME: ("time", "range"),
            Kind.RANGE_DOPPLER: ("time", "velocity", "range"),
            Kind.MICRO_DOPPLER: ("time", "velocity"),
            Kind.POINTS: ("time", "point", "field"),
        }[self]

    def over_time(self, values: Floats) -> Floats:
        """The values as a picture, with time first: range-Doppler frames keep their peak range."""
        if self is Kind.POINTS:
            return values[..., -1]  # Their strengths.
        return values.max(axis=self.dims.index("range")) if self is Kind.RANGE_DOPPLER else values

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise KindError(f"There is no kind of map {value!r}. {suggest(str(value), cls)}")


POWER_KINDS: tuple[Kind, ...] = (Kind.RANGE_TIME, Kind.RANGE_DOPPLER, Kind.MICRO_DOPPLER)
"""Those whose values are decibels."""


def overview_kind(offered: Container[Kind]) -> Kind:
    """The map that shows a take best as one picture over time."""
    return Kind.MICRO_DOPPLER if Kind.MICRO_DOPPLER in offered else Kind.RANGE_TIME


@dataclass(frozen=True, kw_only=True)
class Axes:
    """The scale of a map. A step of None is unknown, which makes that axis relative.

    Step `i` covers the time from `i` to `i + 1` times `time_step_s`. Velocity grows with its
    index, and is positive away from the radar.
    """

    kind: Kind
    time_step_s: float | None = None
    velocity_bins: int = 0
    velocity_step_m_s: float | None = None
    zero_velocity_index: float = 0.0
    range_bins: int = 0
    range_step_m: float | None = None
    first_range_m: float = 0.0
    noise_db: float | None = None
    """The level of silence, where that is fixed and so need not be estimated."""

    @property
    def nominal_step_s(self) -> float:
        """`time_step_s`, or 1 where there is no time scale, so that times then count steps."""
        return self.time_step_s or 1.0

    @property
    def half_span_bins(self) -> float:
        """From zero velocity to the farther edge of the axis."""
        zero = self.zero_velocity_index
        return max(zero, self.velocity_bins - 1 - zero) + 0.5


@dataclass(frozen=True)
class Map:
    """A whole map, or the next block of steps of one."""

    power_db: Floats
    """Shaped as `axes.kind.dims`. The steps of a dropped frame are NaN."""
    axes: Axes
    first_step: int = 0

    @property
    def dims(self) -> tuple[str, ...]:
        return self.axes.kind.dims


Maps = dict[Kind, Map]
