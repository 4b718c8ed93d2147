"""From magnitudes to levels: the noise floor, the static background and the scale from 0 to 1.

Nothing here looks ahead, and NaN steps pass through without changing any estimate.
"""

from functools import partial
from itertools import count

import numpy as np

from radarmotion.core.maps import Floats

FULL_SCALE_DB = 50.0
KNEE_DB = 40.0
FLOOR_MEMORY_S = 5.0
FLOOR_QUIET_SHARE = 0.05
DIP_RATIO = 10 ** (-6.5 / 20)
"""Just under a half, by which the noise of a map in whole numbers jumps from step to step."""
MAX_DIP_S = 2.0
"""Noise that lies `DIP_RATIO` below the floor is a dip, unless it stays there for this long."""
RISE_RATIO = 10 ** (10 / 20)
MAX_OPENING_DIP_S = 0.7
"""Noise that leaps by `RISE_RATIO` this soon shows that the take began in a dip. Later, until
the memory is full, it takes a leap that lifts the weakest bins as much as the others."""
BACKGROUND_MEMORY_S = 3.0
QUICK_MEMORY_S = 1.0
STILL_MEMORY_S = 0.18
"""At a range whose strongest echo keeps still."""
BACKGROUND_MARGIN = 2.0
"""A static echo flickers, so this many times its usual magnitude is taken away."""

_DEFAULT_STEP_S = 0.05
_MAX_FLOOR_STEPS = 500
_STEPS_BEFORE_LEAP = 6


class NoiseFloor:
    """The lower quartile of a step's bins, as the quietest of the recent steps had it.

    Motion only adds power, so a few quiet steps are enough to hold the floor down through a
    busy stretch. A rise in gain is followed once it has lasted for the whole memory. A fall is
    followed at once, but forgotten if it is brief.
    """

    def __init__(self, step_s: float | None) -> None:
        step_s = step_s or _DEFAULT_STEP_S
        steps = min(max(round(FLOOR_MEMORY_S / step_s), 2), _MAX_FLOOR_STEPS)
        self._recent = np.full(steps, np.nan, np.float32)
        self._floor = np.float32(np.nan)
        self._dip: list[np.float32] = []
        self._max_dip_steps = min(round(MAX_DIP_S / step_s), steps)
        self._opening_steps = round(MAX_OPENING_DIP_S / step_s)
        self._opening_contrast = np.float32(np.inf)
        """The least ratio of peak to quartile among the first steps."""
        self._leaps = _GainLeaps(steps)
        self._steps_to_fall_back = 0
        """Within which a fall shows that the last leap was a burst, and not the end of a dip."""
        self.dips: set[int] = set()
        self.restarts: set[int] = set()
        """Steps of the last block: those in a dip, and those before which all was a dip."""

    def push(self, magnitude: Floats) -> Floats:
        """The magnitude of the noise at each step, shaped to divide the steps by."""
        cells = magnitude.reshape(len(magnitude), -1)
        quartiles = np.partition(cells, cells.shape[1] // 4, axis=1)[:, cells.shape[1] // 4]
        history, floors = self._floors_after(quartiles)
        before = np.concatenate([[self._floor], floors[:-1]])
        opening = np.flatnonzero(~np.isnan(quartiles))[: self._opening_steps]
        has_rise = (quartiles[opening] > before[opening] * RISE_RATIO).any()
        self.dips, self.restarts = set(), set()
        leaps = self._leaps.push(cells, quartiles)
        is_unsettled = self._dip or self._steps_to_fall_back or has_rise or leaps
        if is_unsettled or (quartiles < before * DIP_RATIO).any():
            follow, contrasts = partial(self._follow, leaps), _contrasts(cells, quartiles)
            floors = np.array([*map(follow, count(), quartiles, contrasts)], np.float32)
        else:
            self._recent, self._floor = history, floors[-1]
            self._opening_steps -= len(opening)
            if self._opening_steps:
                contrasts = _contrasts(cells[opening], quartiles[opening])
                self._opening_contrast = contrasts.min(initial=self._opening_contrast)
        return floors.reshape(-1, *[1] * (magnitude.ndim - 1))

    def _floors_after(self, quartiles: Floats) -> tuple[Floats, Floats]:
        """The memory once these are in it, and the floor as each of them is added."""
        history = np.concatenate([self._recent, quartiles])
        steps, memory, item = len(quartiles), len(self._recent), history.itemsize
        windows: Floats = np.ndarray((steps, memory), history.dtype, history, item, (item, item))
        known = np.isfinite(history).cumsum()
        rank = ((known[memory:] - known[:steps]) * FLOOR_QUIET_SHARE).astype(np.intp)
        return history[steps:], np.sort(windows, axis=1)[np.arange(steps), rank]

    def _follow(
        self, leaps: set[int], step: int, quartile: np.float32, contrast: np.float32
    ) -> np.float32:
        """One step, where there may be a dip. The steps at its edges are partly in it."""
        is_opening = self._opening_steps > 0 and not np.isnan(quartile)
        self._opening_steps -= is_opening
        # A rise in gain lifts the whole step alike, while motion lifts its peak far more.
        is_alike = self._opening_contrast > contrast / RISE_RATIO
        self._opening_contrast = np.fmin(self._opening_contrast, contrast)
        is_leap = quartile > np.maximum(self._floor, np.fmin(*self._recent[-2:])) * RISE_RATIO
        self._steps_to_fall_back = max(self._steps_to_fall_back - 1, 0)
        added = [quartile]
        if step in leaps and quartile > self._floor * RISE_RATIO:
            self._steps_to_fall_back = self._max_dip_steps
            return self._restart(step, quartile)
        if quartile < self._floor * DIP_RATIO:
            if self._steps_to_fall_back:
                self._steps_to_fall_back = 0
                return self._restart(step, quartile)
            self._dip.append(quartile)
            if len(self._dip) <= self._max_dip_steps:
                self.dips.add(step)
                return min(self._dip)
            added = self._dip
        elif self._dip and np.isfinite(self._recent[:-1]).any():
            self._recent[-1], added = np.nan, [np.float32(np.nan)]
        elif is_opening and is_alike and is_leap:
            return self._restart(step, quartile)
        self._recent, floors = self._floors_after(np.array(added, np.float32))
        self._floor, self._dip = floors[-1], []
        return self._floor

    def _restart(self, step: int, quartile: np.float32) -> np.float32:
        self._recent[:], self._floor, self._dip = np.nan, np.float32(np.nan), []
        self.restarts.add(step)
        return quartile


class FixedFloor:
    """The noise of a map that states it, as one made of points does."""

    def __init__(self, noise_db: float) -> None:
        self._magnitude: Floats = np.array(10 ** (noise_db / 20), np.float32)

    def push(self, magnitude: Floats) -> Floats:
        return self._magnitude


class _GainLeaps:
    """Finds where all bins rise alike, among a take's first steps."""

    def __init__(self, steps: int) -> None:
        self._steps_left = steps
        self._quartiles = np.full(_STEPS_BEFORE_LEAP, np.inf, np.float32)
        self._last_cells: list[Floats] = []

    def push(self, cells: Floats, quartiles: Floats) -> set[int]:
        """The step before a leap may be partly in it, so the steps before that are compared."""
        if not self._steps_left:
            return set()
        steps = np.flatnonzero(~np.isnan(quartiles))[: self._steps_left]
        self._steps_left -= len(steps)
        history = np.concatenate([self._quartiles, quartiles[steps]])
        lowered, leaps = history[_STEPS_BEFORE_LEAP:] / RISE_RATIO, set()
        for n in np.flatnonzero(lowered > history[_STEPS_BEFORE_LEAP - 2 : -2]):
            earlier = history[n : n + _STEPS_BEFORE_LEAP - 1]
            if lowered[n] > earlier.max():
                before = cells[steps[n - 2]] if n >= 2 else self._last_cells[n - 2]
                if _is_gain(before, cells[steps[n]], earlier):
                    leaps.add(int(steps[n]))
        if self._steps_left:
            self._quartiles = history[-_STEPS_BEFORE_LEAP:]
            self._last_cells = [*self._last_cells, *cells[steps[-2:]]][-2:]
        return leaps


def _is_gain(before: Floats, after: Floats, earlier_quartiles: Floats) -> bool:
    """Whether a rise is sudden and even. Motion builds up, and changes the shape of a step."""
    ranks = len(before) * np.array([1, 8, 16, 24]) // 32
    rises = np.log(np.sort(after)[ranks] / np.sort(before)[ranks])
    unevenness = np.ptp(rises) + np.ptp(np.log(earlier_quartiles))
    has_new_peak = np.log(after.max() / before.max() / RISE_RATIO) > rises[1]
    return bool(unevenness < rises[1] / 3 and not has_new_peak)


def _contrasts(cells: Floats, quartiles: Floats) -> Floats:
    """Each step's peak over its quartile; 0 if it was cut off there, and so is in no dip."""
    return (quartiles > 1.01 * cells.min(axis=1)) * cells.max(axis=1) / quartiles


class Background:
    """What each range-Doppler cell usually holds: a running mean of its logarithm.

    Passing motion hardly moves that mean. The first step is its own background, and so is blank.
    If it `is_quick`, it soon takes in whatever comes to rest, such as a raised hand. A sum over
    range needs that, or the sidelobes of one still echo cover all other motion.
    """

    def __init__(self, step_s: float | None, is_quick: bool = False) -> None:
        self._floor, step_s = NoiseFloor(step_s), step_s or _DEFAULT_STEP_S
        self._least_rate = min(step_s / (QUICK_MEMORY_S if is_quick else BACKGROUND_MEMORY_S), 0.1)
        self._still_rate = min(step_s / STILL_MEMORY_S, 0.3) * is_quick
        self._mean: Floats | float = 0.0
        self._steps = 0

    def remove(self, magnitude: Floats) -> tuple[Floats, Floats]:
        """What moves, but never less than the noise floor; and that floor."""
        floor, means = self._floor.push(magnitude), np.log(magnitude)
        for number, step in enumerate(means):
            if number in self._floor.dips:
                step[...] = self._mean
            elif not np.isnan(step.flat[0]):
                self._steps = 1 if number in self._floor.restarts else self._steps + 1
                rate: Floats | float = max(1 / self._steps, self._least_rate)
                if self._still_rate and np.ndim(self._mean):
                    # Clutter lies at zero velocity, so the mean tells where that is.
                    is_still = step.argmax(0) == np.sum(self._mean, axis=1).argmax()
                    rate = np.maximum(rate, self._still_rate * is_still, dtype=np.float32)
                step[...] = self._mean = self._mean + (step - self._mean) * rate
        return np.maximum(magnitude - BACKGROUND_MARGIN * np.exp(means), floor), floor


def above_floor(ratio: Floats) -> Floats:
    """Levels for magnitudes given in units of the floor.

    Linear in decibels up to the knee. Beyond it they approach 1 and never reach it, because a
    near person can stand 70 dB above the noise.
    """
    power_db = 20 * np.log10(np.fmax(ratio, 1))
    if power_db.max(initial=0) > KNEE_DB:
        below_db, room_db = power_db.clip(0, KNEE_DB), FULL_SCALE_DB - KNEE_DB
        excess_db = power_db - below_db
        power_db = below_db + room_db * excess_db / (excess_db + room_db)
    return power_db / FULL_SCALE_DB


def as_in_paper(ratio: Floats) -> Floats:
    """(X - min) / max of each step's magnitudes, as channel-DN4's paper scales them."""
    ratio, cells = np.where(np.isnan(ratio), 1, ratio), tuple(range(1, ratio.ndim))
    peak = np.maximum(ratio.max(axis=cells, keepdims=True), np.finfo(np.float32).tiny)
    return (ratio - ratio.min(axis=cells, keepdims=True)) / peak
