"""Micro-Doppler maps as bytes for the page to paint."""

from base64 import b64encode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Axes, Floats

MAX_BINS = 256
SHADES_PER_DB = 4
_FLOOR_MEMORY_S = 3.0

Shades = NDArray[np.uint8]


class Quantiser:
    """Decibels to shades: 0 where a frame is missing, else from 1 at the noise floor upwards."""

    def __init__(self, axes: Axes) -> None:
        self._axes = axes
        self.step_s = axes.nominal_step_s
        self._first_bins = np.arange(0, axes.velocity_bins, -(-axes.velocity_bins // MAX_BINS))
        self.bins = len(self._first_bins)
        self._floor_db: float | None = None

    def quantise(self, power_db: Floats) -> Shades:
        pooled = np.maximum.reduceat(power_db, self._first_bins, axis=1)
        is_seen = np.isfinite(pooled).any(axis=1)
        shades = np.zeros(pooled.shape, np.uint8)
        if is_seen.any():
            seen = np.nan_to_num(pooled[is_seen], nan=-300.0, neginf=-300.0)
            above_db = seen - self._follow_floor(seen)
            shades[is_seen] = np.clip(1 + SHADES_PER_DB * above_db, 1, 255)
        return shades

    def _follow_floor(self, power_db: Floats) -> float:
        floor_db = float(np.quantile(power_db, 0.25))
        if self._floor_db is not None:
            kept = np.exp(-len(power_db) * self.step_s / _FLOOR_MEMORY_S)
            floor_db += kept * (self._floor_db - floor_db)
        self._floor_db = floor_db
        return floor_db

    def to_json(self, shades: Shades, start_s: float, merged_steps: int = 1) -> dict[str, Any]:
        step_m_s = self._axes.velocity_step_m_s or 1.0
        lowest_m_s = (-0.5 - self._axes.zero_velocity_index) * step_m_s
        return {
            "start_s": start_s,
            "step_s": self.step_s * merged_steps,
            "bins": shades.shape[1],
            "lowest_m_s": lowest_m_s,
            "highest_m_s": lowest_m_s + self._axes.velocity_bins * step_m_s,
            "shades": b64encode(shades.tobytes()).decode(),
        }
