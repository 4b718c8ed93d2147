"""Resampling that averages over area when it shrinks, and interpolates when it grows.

Sums run tap by tap, not through a matrix product, whose rounding depends on the block's size.
"""

import math
from collections import deque
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Floats

MAX_BRIDGE_S = 0.3
MAX_GAPS = 100_000
"""Only the latest are remembered, since a live stream has no end."""


@dataclass(frozen=True)
class Taps:
    """Which old bins make up each new one. Old bin `i` covers `i` to `i + 1`."""

    indices: NDArray[np.intp]
    weights: Floats
    """Both are (tap, ..., new bin)."""
    inside: NDArray[np.bool_]
    """Whether the old axis reaches each new bin."""

    @classmethod
    def at(cls, centres: NDArray[np.float64], width: float, bins: float = math.inf) -> Self:
        """For new bins `width` old bins wide, on an axis of `bins` old ones."""
        half = max(width, 1.0) / 2  # A box one bin wide is linear interpolation.
        inside = (centres + width / 4 > 0) & (centres - width / 4 < bins)
        centres = np.minimum(np.maximum(centres, 0), bins)
        # Rounding keeps an edge that falls on a bin's border from reaching into the next bin.
        low = np.maximum((centres - half).round(6), 0)
        high = np.minimum((centres + half).round(6), bins)
        indices = np.add.outer(np.arange(math.ceil(2 * half) + 1), np.floor(low))
        overlap = np.maximum(np.minimum(indices + 1, high) - np.maximum(indices, low), 0)
        indices = np.minimum(indices, np.ceil(high) - 1).astype(np.intp)
        return cls(indices, (overlap / (high - low)).astype(np.float32), inside)

    def apply(self, values: Floats, axis: int, first_bin: int = 0) -> Floats:
        shape = (-1,) + (1,) * (values.ndim - axis - 1)
        total = np.zeros((*values.shape[:axis], len(self.inside), *values.shape[axis + 1 :]), "f")
        for indices, weights in self._used:
            total += values.take(indices - first_bin, axis) * weights.reshape(shape)
        return total

    @cached_property
    def _used(self) -> list[tuple[NDArray[np.intp], Floats]]:
        return [(i, w) for i, w in zip(self.indices, self.weights, strict=True) if w.any()]

    def apply_by_step(self, values: Floats) -> Floats:
        """Resample the last axis, where each step has centres of its own."""
        # With the resampled axis second, each tap picks whole rows.
        rows, steps = values.swapaxes(1, -1), np.arange(len(values))[:, None]
        shape = self.inside.shape + (1,) * (values.ndim - 2)
        total = np.zeros(self.inside.shape + rows.shape[2:], np.float32)
        for indices, weights in zip(self.indices, self.weights, strict=True):
            total += rows[steps, indices] * weights.reshape(shape)
        total[~self.inside] = np.nan
        return total.swapaxes(1, -1)


class TimeResampler:
    """Resamples a stream of steps. A new step is `ratio` old ones long."""

    def __init__(self, ratio: float) -> None:
        self._ratio, self._made, self._first_held = ratio, 0, 0
        self._held: Floats = np.empty(0, np.float32)

    def push(self, values: Floats) -> Floats:
        if self._ratio == 1:
            return values
        self._held = np.concatenate([self._held, values]) if len(self._held) else values
        seen = self._first_held + len(self._held)
        reach = max(self._ratio, 1.0) / 2
        return self._make(math.floor((seen - reach + 1e-7) / self._ratio + 0.5), seen)

    def flush(self) -> Floats:
        seen = self._first_held + len(self._held)
        return self._make(max(round(seen / self._ratio), min(seen, 1)), seen)

    def _make(self, stop: int, seen: int) -> Floats:
        if stop <= self._made or not seen:
            return self._held[:0]
        taps = _time_taps(self._made, stop, self._ratio, seen)
        made = taps.apply(self._held, 0, self._first_held)
        keep_from = int(taps.indices[0, -1])
        self._held = self._held[keep_from - self._first_held :].copy()
        self._made, self._first_held = stop, keep_from
        return made


@lru_cache(maxsize=8)
def _time_taps(start: int, stop: int, ratio: float, seen: int) -> Taps:
    """The takes of a data set often have one length, and so share these."""
    return Taps.at((np.arange(start, stop) + 0.5) * ratio, ratio, seen)


class Bridge:
    """Repeats the last good step over dropped ones. The rest of a long gap stays NaN."""

    def __init__(self, step_s: float | None) -> None:
        self._longest = max(round(MAX_BRIDGE_S / step_s), 1) if step_s else 4
        self._last: Floats | float = math.nan
        self._gap = 0
        self.step_s, self.steps = step_s or 1.0, 0
        self.gaps: deque[list[int]] = deque(maxlen=MAX_GAPS)
        """The first step of each run of dropped steps, and the step after its last."""

    def fill(self, values: Floats) -> None:
        is_lost = np.isnan(values.max(axis=tuple(range(1, values.ndim))))
        for step in is_lost.nonzero()[0]:
            if step and not is_lost[step - 1]:
                self._last, self._gap = values[step - 1].copy(), 0
            self._gap += 1
            if self._gap == 1:
                self.gaps.append([self.steps + int(step)] * 2)
            self.gaps[-1][1] += 1
            values[step] = self._last if self._gap <= self._longest else math.nan
        if len(values) and not is_lost[-1]:
            self._last, self._gap = values[-1].copy(), 0
        self.steps += len(values)
