"""Maps from points, block by block, for files, boards and raw samples alike.

A step depends on its own frame alone, so a cut of a take has the values of that stretch of it.
"""

import math
from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Axes, Floats, Kind, Map, Maps
from radarmotion.core.points import (
    FIELDS,
    LOST,
    MAX_POINTS,
    SNR,
    VELOCITY,
    Points,
    Y,
    Z,
    is_possible,
)
from radarmotion.dsp.scene import Scene

POINT_KINDS = (Kind.MICRO_DOPPLER, Kind.RANGE_TIME, Kind.POINTS)
"""What points offer."""
MID_BODY_M = 1.0
"""The height above the floor from which z counts."""
MIN_SNR_DB, MAX_SNR_DB = 0.5, 100.0
"""Above zero, which marks an absent point."""
STATIC_M_S = 0.005

# No axis follows the board or the file, so that any two takes of points share a grid.
TOP_SPEED_M_S, _VELOCITY_STEP_M_S = 4.0, 0.0625
_RANGE_BINS, _RANGE_STEP_M = 256, 0.05
VELOCITY_REACH_M_S, _RANGE_REACH_M = 0.3, 0.1
"""How far a point's power is spread, to close the gaps between a coarse board's bins."""

_PLAIN = Scene()


def point_axes(kind: Kind, frame_period_s: float | None) -> Axes:
    """The axes of the maps that points give."""
    if kind is Kind.POINTS:
        return Axes(kind=kind, time_step_s=frame_period_s)
    axes = partial(Axes, kind=kind, time_step_s=frame_period_s, noise_db=0.0)
    if kind is Kind.RANGE_TIME:
        return axes(range_bins=_RANGE_BINS, range_step_m=_RANGE_STEP_M)
    zero = round(TOP_SPEED_M_S / _VELOCITY_STEP_M_S)
    return axes(
        velocity_bins=2 * zero + 1, velocity_step_m_s=_VELOCITY_STEP_M_S, zero_velocity_index=zero
    )


class PointStream:
    """Turns consecutive blocks of points, as the radar saw them, into maps with a step a frame.

    Power is in decibels above the noise. Points at zero speed are mostly furniture, so they add
    none unless the scene keeps static echoes.
    """

    def __init__(
        self, frame_period_s: float | None, kinds: Iterable[Kind], scene: Scene = _PLAIN
    ) -> None:
        self.axes = {kind: point_axes(kind, frame_period_s) for kind in map(Kind, kinds)}
        self._scene, self._next_step = scene, 0

    def push(self, points: Points) -> Maps:
        """A step for each of these frames."""
        points = visible(points, self._scene)
        values, frames = points.values, points.frame_of_point
        values[:, SNR] = values[:, SNR].clip(MIN_SNR_DB, MAX_SNR_DB)
        has_power = _moves(values) | self._scene.keep_static
        power = 10 ** (values[:, SNR].astype(float) / 10) * has_power
        first, self._next_step = self._next_step, self._next_step + points.frames
        maps = {}
        for kind, axes in self.axes.items():
            if kind is Kind.POINTS:
                steps = gather(over_floor(values, self._scene), frames, points.frames)
            elif kind is Kind.RANGE_TIME:
                shape, reach = (points.frames, _RANGE_BINS), _RANGE_REACH_M / _RANGE_STEP_M
                steps = _spread(power, frames, ranges_m(values) / _RANGE_STEP_M, shape, reach)
            else:
                bins = values[:, VELOCITY] / _VELOCITY_STEP_M_S + axes.zero_velocity_index
                shape = points.frames, axes.velocity_bins
                reach = VELOCITY_REACH_M_S / _VELOCITY_STEP_M_S
                steps = _spread(power, frames, bins, shape, reach)
            steps[points.counts == LOST] = np.nan
            maps[kind] = Map(steps, axes, first)
        return maps

    def flush(self) -> Maps:
        """No steps, since none is held back."""
        return self.push(Points.join([]))


def visible(points: Points, scene: Scene) -> Points:
    """A copy with those that are possible, and inside the scene's zone."""
    return points.only(is_possible(points.values) & is_in_zone(points.values, scene))


def is_in_zone(values: Floats, scene: Scene) -> NDArray[np.bool_] | np.bool_:
    """Which rows of (point, field) lie within the scene's nearest and farthest range."""
    if scene.zone_m is None:
        return np.True_
    range_m = ranges_m(values)
    return (scene.zone_m[0] <= range_m) & (range_m <= scene.zone_m[1])


@np.errstate(all="ignore")
def ranges_m(values: Floats) -> Floats:
    return np.linalg.norm(values[:, : Z + 1], axis=1)


def over_floor(values: Floats, scene: Scene) -> Floats:
    """(point, field) with the radar's tilt undone, and z counted from `MID_BODY_M`."""
    tilt = math.radians(scene.tilt_deg or 0)
    lift_m = 0.0 if scene.height_m is None else scene.height_m - MID_BODY_M
    levelled = values.copy()
    levelled[:, Y] = values[:, Y] * math.cos(tilt) + values[:, Z] * math.sin(tilt)
    levelled[:, Z] = values[:, Z] * math.cos(tilt) - values[:, Y] * math.sin(tilt) + lift_m
    return levelled


def gather(values: Floats, step_of_point: NDArray[np.intp], steps: int) -> Floats:
    """(step, `MAX_POINTS`, field): the moving points and then the static, strongest first.

    Of too many, evenly spaced ranks are kept, so that weak limbs stay beside the torso.
    """
    groups = 2 * step_of_point + ~_moves(values)
    order = np.lexsort((-values[:, SNR], groups))
    groups, sizes = groups[order], np.bincount(groups, minlength=2 * steps)
    quotas = sizes.clip(max=MAX_POINTS)
    quotas[1::2] = np.minimum(quotas[1::2], MAX_POINTS - quotas[::2])
    ranks = np.arange(len(order)) - (sizes.cumsum() - sizes)[groups]
    quota, size = quotas[groups], sizes[groups]
    slots = ranks * quota // size
    is_kept = slots != (ranks - 1) * quota // size
    slots += groups % 2 * quotas[groups & ~1]
    gathered = np.zeros((steps, MAX_POINTS, len(FIELDS)), np.float32)
    gathered[groups[is_kept] // 2, slots[is_kept]] = values[order[is_kept]]
    return gathered


def _moves(values: Floats) -> NDArray[np.bool_]:
    return np.abs(values[:, VELOCITY]) > STATIC_M_S


def _spread(
    power: NDArray[np.float64],
    frames: NDArray[np.intp],
    bins: Floats,
    shape: tuple[int, int],
    reach: float,
) -> Floats:
    """Decibels over (frame, bin): the noise, and a raised cosine `reach` bins around each point."""
    margin = math.ceil(reach) - 1
    width = shape[1] + 2 * margin
    cells = frames * width + margin + np.rint(bins).clip(0, shape[1] - 1).astype(np.intp)
    lines = np.bincount(cells, power, shape[0] * width).astype(np.float32).reshape(-1, width)
    total = np.ones(shape, np.float32)
    for start in range(2 * margin + 1):
        weight = math.cos(math.pi / 2 * (start - margin) / reach) ** 2
        total += weight * lines[:, start : start + shape[1]]
    return 10 * np.log10(total)
