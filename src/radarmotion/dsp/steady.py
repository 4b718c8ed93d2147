"""Finding movers that never change, such as fans, and levelling them to the noise.

A rotor fills a band of speeds at one range without a pause. A person leaves each speed at each
range empty at some moment of every second, even when running on the spot. So the mark of a fan is
a cell's minimum over a second, which a person who moves in front of it can only raise.
"""

import math
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Floats
from radarmotion.dsp.gate import MIN_LOOPS_FOR_NOISE
from radarmotion.dsp.jit import kernel
from radarmotion.dsp.scene import suppress_up_to
from radarmotion.waveform import Waveform

SEGMENT_S = 0.12
"""Long enough to average over blade passes, and shorter than the pauses within a stride."""
SEGMENTS, MIN_SEGMENTS = 8, 5
"""In a trial, and in one that the end of the recording cuts short."""
RETRY_S = 3.0
TRUNK_M_S = 0.4
"""A trunk can keep slower cells filled, so they are no evidence."""
MIN_BAND_M_S, MIN_BAND_BINS = 0.5, 8
MAX_STEP_S, MAX_WINDOW_S = 0.25, 0.1
"""Longer windows blur a stride until it looks steady."""

_ABOVE_NOISE = 4.0
_BAND_DEPTH, _SIDELOBES = 1e-2, 1e-4
"""Shares of a range's strongest cell. One steady speed, with its sidelobes, fills no band."""
_STEADINESS = 4.0
"""A steady cell's median is at most this many times its minimum."""
_HEADROOM = 2.0
_MAX_FLICKER = 16.0
"""A fan's brightest cell stays under this many times the minimum of its bright ones."""
_MAX_EXTENT_M = 1.2
"""What is raised over a longer stretch of range is the receiver's own noise."""


class _Mask(NamedTuple):
    ranges: NDArray[np.intp]
    noise: Floats
    ceiling: Floats
    """(velocity, range), of those ranges."""


class SteadyMovers:
    """Runs one trial after another. Each gives the mask for the steps until the next one ends.

    The first trial's mask also serves its own steps, which therefore wait for it. Most trials end
    at their first step, in which nothing fills a band of speeds.
    """

    def __init__(self, waveform: Waveform, loops: int, step_s: float, zone: slice) -> None:
        bin_m_s = 2 * waveform.max_velocity_m_s / loops
        self._speeds = abs(np.arange(loops) - loops // 2)
        self._is_fast = self._speeds > max(1, TRUNK_M_S / bin_m_s)
        self._min_cells = max(MIN_BAND_BINS, round(MIN_BAND_M_S / bin_m_s))
        self._reach = min(max(3, round(_MAX_EXTENT_M / 2 / waveform.range_resolution_m)), 64)
        self._zone = zone
        self._segment_steps = max(2, round(SEGMENT_S / step_s))
        self._retry_steps = math.ceil(RETRY_S / step_s)
        self._masks: list[tuple[int, _Mask | None]] = [(0, None)]
        """Each with the step from which it holds."""
        self._watched = self._removed = self._next_trial = 0
        self._trial: list[Floats] = []
        self._noise = self._minimum = np.empty(0, np.float32)
        self._suspects = np.empty(0, np.intp)

    @staticmethod
    def can_tell(waveform: Waveform, loops: int, step_s: float) -> bool:
        """Whether these steps are fine enough to tell a fan from a person."""
        is_brief = step_s <= MAX_STEP_S and loops * waveform.loop_period_s <= MAX_WINDOW_S
        return is_brief and loops >= MIN_LOOPS_FOR_NOISE

    @property
    def is_undecided(self) -> bool:
        """Whether the steps so far must wait for the end of the first trial."""
        return 0 < len(self._trial) == self._watched

    def watch(self, power: Floats, totals: Floats) -> None:
        """Take the next (step, velocity, range) power, and its (step, range) sums."""
        first = self._watched
        while (step := max(self._watched, self._next_trial)) < first + len(power):
            self._watched = step + 1
            self._take(power[step - first], totals[step - first])
        self._watched = first + len(power)

    def flush(self) -> None:
        """Decide on what there is, as no more steps will come."""
        if self.is_undecided and len(self._trial) >= MIN_SEGMENTS * self._segment_steps:
            self._conclude(self._learn(), 0)
        self._trial = []

    def remove(self, power: Floats) -> list[slice]:
        """Level the movers in all steps watched since the last call. Returns those changed."""
        first, self._removed = self._removed, self._removed + len(power)
        changed = []
        for (start, mask), (stop, _) in pairwise([*self._masks, (self._removed, None)]):
            steps = slice(max(start - first, 0), stop - first)
            if mask and steps.start < steps.stop:
                cells = power[steps, :, mask.ranges]
                suppress_up_to(cells, mask.noise, mask.ceiling)
                power[steps, :, mask.ranges] = cells
                changed.append(steps)
        del self._masks[:-1]
        return changed

    def _take(self, cells: Floats, totals: Floats) -> None:
        if not np.isfinite(totals[0]):  # A dropped frame proves nothing either way.
            self._trial = []
            return
        if not self._trial:
            self._begin(cells, totals)
        self._trial.append(cells.copy())
        if len(self._trial) % self._segment_steps == 0:
            self._end_segment()
        if not len(self._suspects):
            self._conclude(None, self._retry_steps)
        elif len(self._trial) == SEGMENTS * self._segment_steps:
            mask, known = self._learn(), self._masks[-1][1]
            # A person can hide a fan's steadiness for a while, but not its power.
            if mask is None and known and np.isin(self._suspects, known.ranges).any():
                mask = known
            self._conclude(mask, 0 if mask else self._retry_steps)

    def _begin(self, cells: Floats, totals: Floats) -> None:
        self._noise = self._baseline(totals / np.float32(len(cells)))
        has_band = np.zeros(len(totals), bool)
        _find_bands(cells, totals, self._noise, self._is_fast, self._min_cells, has_band)
        self._suspects = self._zone.start + has_band[self._zone].nonzero()[0]

    def _end_segment(self) -> None:
        """Keep the ranges at which a band of speeds is still filled, and much as it was."""
        steps = (cells[:, self._suspects] for cells in self._trial[-self._segment_steps :])
        segment = reduce(np.add, steps)[self._is_fast] / self._segment_steps
        before = segment if len(self._trial) == self._segment_steps else self._minimum
        minimum = np.minimum(before, segment)
        is_filled = minimum > _ABOVE_NOISE * self._noise[self._suspects]
        if self._masks[-1][1] is None:
            is_filled &= np.maximum(before, segment) < 2 * _STEADINESS * minimum
        kept = is_filled.sum(axis=0) >= self._min_cells
        self._suspects, self._minimum = self._suspects[kept], minimum[:, kept]

    def _conclude(self, mask: _Mask | None, pause_steps: int) -> None:
        self._masks.append((0 if self.is_undecided else self._watched, mask))
        self._trial, self._next_trial = [], self._watched + pause_steps

    def _learn(self) -> _Mask | None:
        count = len(self._trial) // self._segment_steps
        steps = np.array(self._trial[: count * self._segment_steps])
        segments = steps.reshape(count, self._segment_steps, *steps.shape[1:]).mean(axis=1)
        minimum, median = segments.min(axis=0), np.median(segments, axis=0)
        noise = self._baseline(median[self._is_fast].mean(axis=0))
        is_steady = (median < _STEADINESS * minimum) & self._is_fast[:, None]
        threshold = np.maximum(_ABOVE_NOISE * noise, _BAND_DEPTH * minimum.max(axis=0))
        counts = (is_steady & (minimum > threshold)).sum(axis=0)
        if not (counts[self._zone] >= self._min_cells).any():
            return None
        # There is a fan, so its fainter edges and its echoes off the floor go too.
        is_raised = (minimum > 1.5 * noise) & self._is_fast[:, None]
        ranges = np.flatnonzero(is_raised.sum(axis=0) >= self._min_cells)
        ceilings = [
            self._ceiling(minimum[:, at], is_raised[:, at], steps[:, :, at].max(axis=0))
            for at in ranges
        ]
        return _Mask(ranges, noise[ranges], np.maximum(np.transpose(ceilings), noise[ranges]))

    def _ceiling(self, minimum: Floats, is_raised: NDArray[np.bool_], peak: Floats) -> Floats:
        """The most that the fan gives each speed at one range. Higher peaks were a person's."""
        peak = np.max([np.roll(peak, shift) for shift in (-1, 0, 1)], axis=0)
        limit = _MAX_FLICKER * np.quantile(minimum[is_raised], 0.75)
        is_in_band = self._speeds <= 1.3 * self._speeds[is_raised].max() + 1
        return np.minimum(_HEADROOM * peak, limit) * is_in_band

    def _baseline(self, profile: Floats) -> Floats:
        """The profile without its narrow peaks: a morphological opening."""
        eroded, opened = np.empty((2, len(profile)), np.float32)
        _open(profile, self._reach, eroded, opened)
        return opened


@kernel
def _open(profile: Floats, reach: int, eroded: Floats, opened: Floats) -> None:
    for at in range(len(profile)):
        eroded[at] = min(profile[max(at - reach, 0) : at + reach + 1])
    for at in range(len(profile)):
        opened[at] = max(eroded[max(at - reach, 0) : at + reach + 1])


@kernel
def _find_bands(
    cells: Floats, totals: Floats, noise: Floats, is_fast: NDArray, min_cells: int, found: NDArray
) -> None:
    """Mark the ranges at which one step fills a band of speeds."""
    for at in range(len(totals)):
        # One step is noisier than a segment.
        threshold = max(2 * _ABOVE_NOISE * noise[at], _SIDELOBES * totals[at])
        if totals[at] > min_cells * threshold + 0.5 * len(cells) * noise[at]:
            count = 0
            for velocity in range(len(cells)):
                count += is_fast[velocity] and cells[velocity, at] > threshold
            found[at] = count >= min_cells
