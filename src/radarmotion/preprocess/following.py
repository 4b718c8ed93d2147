"""Where the person is, so that a window in range can follow them."""

import math

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Floats

MEMORY_S = 0.5
BODY_REACH_M = 0.75
THRESHOLD = 2.0
"""How many times the floor's magnitude an echo must be to count."""


class RangeFollower:
    """The centre of the strongest recent motion. It stays put while nothing moves."""

    def __init__(self, step_s: float | None, range_step_m: float, range_bins: int) -> None:
        self._decay = math.exp(-step_s / MEMORY_S) if step_s else 0.9
        self._reach = max(round(BODY_REACH_M / range_step_m), 1)
        self._recent = np.zeros(range_bins)
        self._positions = np.arange(range_bins) + 0.5
        self._centre = range_bins / 2

    def push(self, ratio: Floats) -> NDArray[np.float64]:
        """(step,) positions in range bins, for magnitudes in units of the floor."""
        excess = np.square(np.fmax(ratio - THRESHOLD, 0))
        profiles = excess.sum(axis=1) if excess.ndim == 3 else excess
        # Peaks of noise come at every range alike.
        ranked, bins = np.sort(profiles, axis=1), profiles.shape[1]
        medians = (ranked[:, (bins - 1) // 2] + ranked[:, bins // 2]) / 2  # As np.median, sooner.
        profiles = np.maximum(profiles - 4 * medians[:, None] - 1, 0)
        return np.array([self._follow(profile) for profile in profiles])

    def _follow(self, profile: Floats) -> float:
        # The memory fades only as fast as new motion replaces it, so a pause forgets nothing.
        if profile.any():
            self._recent = self._recent * self._decay + profile
            peak = int(self._recent.argmax())
            body = slice(max(peak - self._reach, 0), peak + self._reach + 1)
            weights = self._recent[body]
            self._centre = float((weights * self._positions[body]).sum() / weights.sum())
        return self._centre
