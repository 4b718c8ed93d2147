"""Spectrograms as bytes for the page to paint."""

from base64 import b64encode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.examples import Clip
from radarmotion.core.maps import Axes, Floats, Kind, overview_kind
from radarmotion.dsp.levels import FULL_SCALE_DB
from radarmotion.sources.source import Source

MAX_BINS = 256
MAX_COLUMNS = 100_000
SHADES_PER_DB = 4
_FLOOR_MEMORY_S = 3.0

Shades = NDArray[np.uint8]
"""(column, bin): 0 where a frame is missing, else from 1 at the noise floor upwards."""
Json = dict[str, Any]


class Quantiser:
    """Decibels over time and velocity, or over time and range, to shades."""

    def __init__(self, axes: Axes) -> None:
        self.step_s, self._floor_db = axes.nominal_step_s, axes.noise_db
        self._is_floor_fixed = axes.noise_db is not None
        if axes.kind is Kind.RANGE_TIME:
            bins, step = axes.range_bins, axes.range_step_m
            name, unit, low = "range", "m", axes.first_range_m / (step or 1.0) - 0.5
        else:
            bins, step = axes.velocity_bins, axes.velocity_step_m_s
            name, unit, low = "velocity", "m/s", -0.5 - axes.zero_velocity_index
        self.axis = _axis(name, step and unit, low * (step or 1.0), (low + bins) * (step or 1.0))
        self._first_bins = np.arange(0, bins, -(-bins // MAX_BINS))
        self.bins = len(self._first_bins)

    def quantise(self, power_db: Floats) -> Shades:
        pooled = np.maximum.reduceat(power_db, self._first_bins, axis=1)
        is_seen = np.isfinite(pooled).any(axis=1)
        shades = np.zeros(pooled.shape, np.uint8)
        if is_seen.any():
            seen = np.nan_to_num(pooled[is_seen], nan=-300.0, neginf=-300.0)
            shades[is_seen] = _shades(seen - self._follow_floor(seen))
        return shades

    def _follow_floor(self, power_db: Floats) -> float:
        if self._is_floor_fixed and self._floor_db is not None:
            return self._floor_db
        floor_db = float(np.quantile(power_db, 0.25))
        if self._floor_db is not None:
            kept = np.exp(-len(power_db) * self.step_s / _FLOOR_MEMORY_S)
            floor_db += kept * (self._floor_db - floor_db)
        self._floor_db = floor_db
        return floor_db


def overview(source: Source) -> tuple[Shades, Json, list[list[float]]]:
    """A whole take in a bounded number of columns, their strip, and its stretches with no data."""
    kind = overview_kind(source.kinds)
    quantiser, steps = Quantiser(source.axes(kind)), max(1, source.steps(kind))
    merged = -(-steps // MAX_COLUMNS)
    columns = np.zeros((-(-steps // merged), quantiser.bins), np.uint8)
    is_lost = np.zeros(len(columns), bool)
    for block in source.maps(kind):
        shades = quantiser.quantise(block.power_db)
        places = np.minimum((block.first_step + np.arange(len(shades))) // merged, len(columns) - 1)
        np.maximum.at(columns, places, shades)
        is_lost[places[shades[:, 0] == 0]] = True
    step_s = quantiser.step_s * merged
    gaps = np.flatnonzero(np.diff(is_lost, prepend=False, append=False)).reshape(-1, 2) * step_s
    return columns, strip(columns, 0.0, step_s, quantiser.axis), gaps.tolist()


def as_clip(shades: Shades, step_s: float) -> Clip:
    levels = (shades.astype(np.float32) - 1).clip(0) / (SHADES_PER_DB * FULL_SCALE_DB)
    return Clip({Kind.MICRO_DOPPLER: levels}, step_s)


def clip_strip(clip: Clip, start_s: float = 0.0, top_m_s: float | None = None) -> Json:
    """What a model sees. `top_m_s` is the highest speed of its grid."""
    kind, levels = clip.overview
    top = top_m_s or levels.shape[1] / 2
    axis = _axis("velocity", top_m_s and "m/s", -top, top) if "velocity" in kind.dims else None
    return strip(_shades(levels * FULL_SCALE_DB), start_s, clip.nominal_step_s, axis)


def strip(shades: Shades, start_s: float, step_s: float, axis: Json | None) -> Json:
    return {
        "start_s": start_s,
        "step_s": step_s,
        "bins": shades.shape[1],
        "axis": axis,
        "shades": b64encode(shades.tobytes()).decode(),
    }


def _shades(above_floor_db: Floats) -> Shades:
    return np.clip(1 + SHADES_PER_DB * above_floor_db, 1, 255).astype(np.uint8)


def _axis(name: str, unit: object, low: float, high: float) -> Json:
    """An axis with no scale counts bins."""
    return {"name": name, "unit": unit or "bin", "low": low, "high": high}
