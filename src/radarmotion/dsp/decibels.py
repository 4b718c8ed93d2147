"""Stored values of any scale, as decibels."""

import logging
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.errors import DataError
from radarmotion.core.maps import Floats

LIMIT_DB = 300.0
"""Keeps the square of a magnitude within float32."""
MIN_CUT_OFF_SHARE = 0.05
"""Of a map's cells. With this many zeros, it was cut off at a threshold."""
_DB_PER_DECADE = {"magnitude": 20, "power": 10}
_HALF_DB = 6.0

log = logging.getLogger(__name__)


class Decibels:
    """Converts consecutive blocks of one map. A step is either all finite or all NaN."""

    def __init__(self, scale: str, db_per_unit: float, name: str) -> None:
        """`db_per_unit` is for logarithms. `levels` run from 0 to 1, or to 255 as bytes."""
        self._scale, self._db_per_unit, self._name = scale, db_per_unit, name
        self._least_db = np.float32(np.nan)

    @np.errstate(over="ignore", invalid="ignore")  # What float32 cannot hold becomes a hole.
    def push(self, values: NDArray[Any]) -> Floats:
        if np.iscomplexobj(values):
            return self._fill_holes(self._logarithm(np.abs(values), 20))
        levels = np.ascontiguousarray(values, np.float32)
        if self._scale == "levels":
            top = 255 if values.dtype == np.uint8 else 1
            return self._fill_holes(levels * np.float32(self._db_per_unit / top))
        if self._scale != "db":
            return self._fill_holes(self._logarithm(levels, _DB_PER_DECADE[self._scale]))
        if self._db_per_unit != 1:
            levels = levels * np.float32(self._db_per_unit)
        if (peak := np.fmax.reduce(levels, axis=None)) > LIMIT_DB:
            raise DataError(
                f"Expected decibels in {self._name}, but it holds {peak:g}. "
                'Set "scale" to "magnitude" or "power" in axes.json; or, for logarithms in other '
                'units, "db_per_unit" (1/90 for a sum of the decibels of 90 bins).'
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


class Padding:
    """Finds the steps that hold no data: one value throughout, which no other step comes near.

    In a map that was cut off at a threshold, a step of zeros only means that nothing moved.
    """

    def __init__(self, blocks: Callable[[], Iterable[NDArray[Any]]], decibels: Decibels) -> None:
        """`blocks` yields the stored values, time first, for a look at the steps that have data."""
        self._blocks, self._decibels = blocks, decibels

    def blank(self, values: NDArray[Any], power_db: Floats) -> Floats:
        """`power_db`, which was made from `values`, with NaN in the steps that are padding."""
        cells = power_db.reshape(len(power_db), -1)
        # Most blocks show by two cells of each step that none is flat or lost.
        may_be_flat = ~(np.abs(cells[:, 0] - cells[:, cells.shape[1] // 2]) > 0)
        if cells.shape[1] < 2 or not may_be_flat.any():
            return power_db
        # Zeros that come before any other value have been given no decibels yet.
        is_early_zero = np.isnan(cells[:, 0]) & ~np.isnan(values.reshape(len(values), -1)[:, 0])
        steps = np.flatnonzero(may_be_flat & (is_early_zero | ~np.isnan(cells[:, 0])))
        if not len(steps := steps[~(np.ptp(cells[steps], axis=1) > 0)]):
            return power_db
        is_cut_off, least_db = self._survey
        is_zero = _is_zero(values[steps]).reshape(len(steps), -1).all(axis=1)
        is_padding = np.where(is_zero, not is_cut_off, cells[steps, 0] < least_db - _HALF_DB / 2)
        power_db = power_db.copy()
        power_db[is_early_zero] = least_db
        power_db[steps[is_padding]] = np.nan
        return power_db

    @cached_property
    def _survey(self) -> tuple[bool, float]:
        """Whether zeros are common in the first steps that have data, and their least decibels."""
        for values in self._blocks():
            cells = values.reshape(len(values), -1)
            is_zero = _is_zero(cells)
            if (has_data := (cells != cells[:, :1]).any(axis=1) & ~is_zero.all(axis=1)).any():
                least_db = self._decibels.push(cells[has_data]).min()
                return bool(is_zero[has_data].mean() > MIN_CUT_OFF_SHARE), float(least_db)
        return False, -np.inf


def _is_zero(values: NDArray[Any]) -> NDArray[np.bool_]:
    return (values == 0) | ~np.isfinite(values)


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
        return "levels"
    # Noise fills most of a map. In decibels it is never far below the peak, unless clipped.
    noise = np.median(finite)
    is_linear = peak > 250 or peak <= 0.1 or (noise > 0 and peak > 50 * noise)
    return "magnitude" if is_linear else "db"


@cache
def note_guess(scale: str) -> None:
    meaning = {"levels": "a picture's grey levels", "db": "decibels"}.get(scale, "magnitudes")
    log.warning(
        'Reading arrays as %s. If that is wrong, set "scale" to "db", "magnitude" or "power" '
        "in an axes.json beside them.",
        meaning,
    )
