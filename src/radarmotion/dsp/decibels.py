"""Stored values of any scale, as decibels."""

import logging
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.errors import DataError
from radarmotion.core.maps import Floats

LIMIT_DB = 300.0
"""Keeps the square of a magnitude within float32."""
_DB_PER_DECADE = {"magnitude": 20, "power": 10}
_HALF_DB = 6.0

log = logging.getLogger(__name__)


class Decibels:
    """Converts consecutive blocks of one map. A step is either all finite or all NaN."""

    def __init__(self, scale: str, dynamic_range_db: float, name: str) -> None:
        self._scale, self._dynamic_range_db, self._name = scale, dynamic_range_db, name
        self._least_db = np.float32(np.nan)

    def push(self, values: NDArray[Any]) -> Floats:
        if np.iscomplexobj(values):
            return self._fill_holes(self._logarithm(np.abs(values), 20))
        levels = np.ascontiguousarray(values, np.float32)
        if self._scale == "levels":
            top = 255 if values.dtype == np.uint8 else 1
            return self._fill_holes(levels * np.float32(self._dynamic_range_db / top))
        if self._scale != "db":
            return self._fill_holes(self._logarithm(levels, _DB_PER_DECADE[self._scale]))
        if (peak := np.fmax.reduce(levels, axis=None)) > LIMIT_DB:
            raise DataError(
                f"Expected decibels in {self._name}, but it holds {peak:g}. "
                'Set "scale" to "magnitude" or "power" in axes.json.'
            )
        return self._fill_holes(levels)

    def _logarithm(self, values: NDArray[Any], db_per_decade: int) -> Floats:
        if (least := np.fmin.reduce(values, axis=None)) < 0:
            raise DataError(
                f"Expected {self._scale} in {self._name}, but it holds {least:g}. "
                'If these are decibels, set "scale" to "db" in axes.json.'
            )
        with np.errstate(divide="ignore"):
            return db_per_decade * np.log10(np.ascontiguousarray(values, np.float32))

    def _fill_holes(self, power_db: Floats) -> Floats:
        """A zero was too small to store, so it becomes half the least value seen so far."""
        cells = power_db.reshape(len(power_db), -1)
        is_hole = ~np.isfinite(cells)
        if not is_hole.any():
            self._least_db = np.fmin(cells.min(), self._least_db)
            return power_db
        least_db = np.where(is_hole, np.nan, cells)
        least_db = np.fmin.accumulate(np.fmin(np.fmin.reduce(least_db, axis=1), self._least_db))
        self._least_db = least_db[-1]
        fill_db = np.where(np.isnan(cells).all(axis=1), np.nan, least_db - _HALF_DB)
        return np.where(is_hole, fill_db[:, None], cells).reshape(power_db.shape)


def to_magnitude(power_db: Floats) -> Floats:
    magnitude = np.clip(power_db, -LIMIT_DB, LIMIT_DB, dtype=np.float32, order="C")
    magnitude *= np.float32(np.log(10) / 20)
    return np.exp(magnitude, out=magnitude)


def guess_scale(values: NDArray[Any]) -> str:
    """The likeliest scale of an array that states none. `levels` are a picture's greys."""
    if np.iscomplexobj(values):
        return "magnitude"
    finite = values[np.isfinite(values)].astype(np.float64)
    if not finite.size or finite.min() < 0:
        return "db"
    peak = finite.max()
    if values.dtype == np.uint8 or 0.1 < peak <= 1:
        scale = "levels"
    else:
        # Noise fills most of a map. In decibels it is never far below the peak, unless clipped.
        noise = np.median(finite)
        is_linear = peak > 250 or peak <= 0.1 or (noise > 0 and peak > 50 * noise)
        scale = "magnitude" if is_linear else "db"
    _note_guess(scale)
    return scale


@cache
def _note_guess(scale: str) -> None:
    meaning = {"levels": "a picture's grey levels", "db": "decibels"}.get(scale, "magnitudes")
    log.warning(
        'Reading arrays as %s. If that is wrong, set "scale" to "db", "magnitude" or "power" '
        "in an axes.json beside them.",
        meaning,
    )
