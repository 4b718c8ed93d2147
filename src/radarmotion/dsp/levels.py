"""From magnitudes to levels: the noise floor, the static background and the scale from 0 to 1.

Nothing here looks ahead, and NaN steps pass through without touching any state.
"""

import numpy as np

from radarmotion.core.maps import Floats

FULL_SCALE_DB = 50.0
KNEE_DB = 40.0
FLOOR_MEMORY_S = 5.0
FLOOR_QUIET_SHARE = 0.05
BACKGROUND_MEMORY_S = 3.0
BACKGROUND_MARGIN = 2.0
"""A static echo flickers, so this many times its usual magnitude is taken away."""

_DEFAULT_STEP_S = 0.05
_MAX_FLOOR_STEPS = 500


class NoiseFloor:
    """The lower quartile of a step's bins, as the quietest of the recent steps had it.

    Motion only adds power, so a few quiet steps are enough to hold the floor down through a
    busy stretch. A rise in gain is followed once it has lasted for the whole memory.
    """

    def __init__(self, step_s: float | None) -> None:
        steps = round(FLOOR_MEMORY_S / (step_s or _DEFAULT_STEP_S))
        self._recent = np.full(min(max(steps, 1), _MAX_FLOOR_STEPS), np.nan, np.float32)

    def push(self, magnitude: Floats) -> Floats:
        """The magnitude of the noise at each step, shaped to divide the steps by."""
        cells = magnitude.reshape(len(magnitude), -1)
        quartile = np.partition(cells, cells.shape[1] // 4, axis=1)[:, cells.shape[1] // 4]
        history = np.concatenate([self._recent, quartile])
        self._recent = history[len(quartile) :]
        steps = np.arange(len(quartile))
        windows = np.sort(history[steps[:, None] + np.arange(1, len(self._recent) + 1)], axis=1)
        rank = (np.isfinite(windows).sum(axis=1) * FLOOR_QUIET_SHARE).astype(np.intp)
        return windows[steps, rank].reshape(-1, *[1] * (magnitude.ndim - 1))


class Background:
    """What each range-Doppler cell usually holds: a running mean of its logarithm.

    Passing motion hardly moves that mean. The first step is its own background, and so is blank.
    """

    def __init__(self, step_s: float | None) -> None:
        self._floor = NoiseFloor(step_s)
        self._least_rate = min((step_s or _DEFAULT_STEP_S) / BACKGROUND_MEMORY_S, 0.1)
        self._mean: Floats | float = 0.0
        self._steps = 0

    def remove(self, magnitude: Floats) -> tuple[Floats, Floats]:
        """What moves, but never less than the noise floor; and that floor."""
        floor, means = self._floor.push(magnitude), np.log(magnitude)
        for step in means:
            if not np.isnan(step.flat[0]):
                self._steps += 1
                rate = max(1 / self._steps, self._least_rate)
                step[...] = self._mean = self._mean + (step - self._mean) * rate
        return np.maximum(magnitude - BACKGROUND_MARGIN * np.exp(means), floor), floor


def above_floor(ratio: Floats) -> Floats:
    """Levels for magnitudes given in units of the floor.

    Linear in decibels up to the knee. Beyond it they approach 1 and never reach it, because a
    near person can stand 70 dB above the noise.
    """
    power_db = 20 * np.log10(np.fmax(ratio, 1))
    excess_db, room_db = np.maximum(power_db - KNEE_DB, 0), FULL_SCALE_DB - KNEE_DB
    power_db = np.minimum(power_db, KNEE_DB) + room_db * excess_db / (excess_db + room_db)
    return power_db / FULL_SCALE_DB


def as_in_paper(ratio: Floats) -> Floats:
    """(X - min) / max of each step's magnitudes, as channel-DN4's paper scales them."""
    ratio, cells = np.where(np.isnan(ratio), 1, ratio), tuple(range(1, ratio.ndim))
    peak = np.maximum(ratio.max(axis=cells, keepdims=True), np.finfo(np.float32).tiny)
    return (ratio - ratio.min(axis=cells, keepdims=True)) / peak
