"""One kind of map on its way from decibels on its own axes to levels on a model's grid."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from radarmotion.core.maps import BLOCK_VALUES, Axes, Floats, Kind
from radarmotion.dsp.decibels import to_magnitude
from radarmotion.dsp.levels import NoiseFloor, StaticBackground, above_floor, as_in_paper
from radarmotion.preprocess.following import RangeFollower
from radarmotion.preprocess.resampling import Bridge, Taps, TimeResampler


@dataclass(frozen=True, kw_only=True)
class RegridTarget:
    """The grid, with the meanings that `Preprocessing` gives these names."""

    time_step_s: float | None
    velocity_bins: int
    max_velocity_m_s: float | None
    range_bins: int
    range_span_m: float | None
    follows_person: bool
    scaling: str


class Regridder:
    """Averages magnitudes, not decibels, so that a thin line survives a coarser grid."""

    def __init__(self, axes: Axes, target: RegridTarget, time_ratio: float, is_still: bool) -> None:
        """`is_still`: the take is a single frame, from which no background can be told."""
        dims, step_s = axes.kind.dims[1:], target.time_step_s
        old_bins = {"velocity": axes.velocity_bins, "range": axes.range_bins}
        new_bins = {"velocity": target.velocity_bins, "range": target.range_bins}
        self.no_steps: Floats = np.empty((0, *(new_bins[dim] for dim in dims)), np.float32)
        self._bridge = Bridge(axes.time_step_s)
        self._time = TimeResampler(time_ratio, tuple(old_bins[dim] for dim in dims))
        self._velocity = _velocity_taps(axes, target) if "velocity" in dims else None
        self._floor = NoiseFloor(step_s)
        has_background = axes.kind is Kind.RANGE_DOPPLER and not is_still
        self._background = StaticBackground(step_s) if has_background else None
        self._range = _RangeWindow(axes, target) if "range" in dims else None
        self._scale = as_in_paper if target.scaling == "paper" else above_floor

    def push(self, power_db: Floats) -> Floats:
        levels = [self.no_steps]
        steps = max(1, BLOCK_VALUES * len(power_db) // max(power_db.size, 1))
        for start in range(0, len(power_db), steps):
            magnitude = to_magnitude(power_db[start : start + steps])
            self._bridge.fill(magnitude)
            levels.append(self._levels(self._time.push(magnitude)))
        return np.concatenate(levels)

    def flush(self) -> Floats:
        return self._levels(self._time.flush())

    def _levels(self, magnitude: Floats) -> Floats:
        if not len(magnitude):
            return self.no_steps
        if self._velocity:
            magnitude = self._velocity.apply(magnitude, 1).compress(self._velocity.inside, 1)
        floor = self._floor.push(magnitude).reshape(-1, *[1] * (magnitude.ndim - 1))
        if self._background:
            magnitude = np.maximum(self._background.remove(magnitude), floor)
        ratio = magnitude / floor
        if self._range:
            ratio = self._range.cut(ratio)
        # Speeds beyond the radar's limit show as nothing at all.
        levels = np.zeros((len(ratio), *self.no_steps.shape[1:]), np.float32)
        levels[:, self._velocity.inside if self._velocity else slice(None)] = self._scale(ratio)
        return levels


class _RangeWindow:
    def __init__(self, axes: Axes, target: RegridTarget) -> None:
        self._old_bins, step_m = axes.range_bins, axes.range_step_m
        span: float = axes.range_bins
        self._follower = None
        if step_m and target.range_span_m:
            span = target.range_span_m / step_m
            if target.follows_person:
                self._follower = RangeFollower(target.time_step_s, step_m, axes.range_bins)
        self._width = span / target.range_bins
        self._offsets = (np.arange(target.range_bins) + 0.5) * self._width - span / 2
        self._fixed = Taps.at(span / 2 + self._offsets, self._width, self._old_bins)

    def cut(self, ratio: Floats) -> Floats:
        if self._follower is None:
            taps = self._fixed
            return np.where(taps.inside, taps.apply(ratio, ratio.ndim - 1), np.float32(np.nan))
        centres = self._follower.push(ratio)[:, None] + self._offsets
        return Taps.at(centres, self._width, self._old_bins).apply_by_step(ratio)


@lru_cache(maxsize=64)
def _velocity_taps(axes: Axes, target: RegridTarget) -> Taps:
    half_span = axes.half_span_bins
    if axes.velocity_step_m_s and target.max_velocity_m_s:
        half_span = target.max_velocity_m_s / axes.velocity_step_m_s
    width = 2 * half_span / target.velocity_bins
    offsets = (np.arange(target.velocity_bins) + 0.5) * width - half_span
    return Taps.at(axes.zero_velocity_index + 0.5 + offsets, width, axes.velocity_bins)
