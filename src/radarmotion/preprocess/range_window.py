"""The window in range that a model sees, which can follow the person."""

import math

import numpy as np

from radarmotion.core.maps import Axes, Floats
from radarmotion.preprocess.resampling import Taps

MEMORY_S = 0.5
BODY_REACH_M = 0.75
THRESHOLD = 2.0
"""How many times the floor's magnitude an echo must be to count."""


class RangeWindow:
    """`bins` bins across `span_m`, or across the whole of a relative axis.

    One that `follows` is centred on the strongest recent motion, and stays put while none is seen.
    """

    def __init__(
        self, axes: Axes, bins: int, span_m: float | None, follows: bool, step_s: float | None
    ) -> None:
        self._old_bins, step_m = axes.range_bins, axes.range_step_m
        span = span_m / step_m if step_m and span_m else axes.range_bins
        self._width, self._follows = span / bins, follows
        self._offsets = (np.arange(bins) + 0.5) * self._width - span / 2
        self._fixed = Taps.at(span / 2 + self._offsets, self._width, self._old_bins)
        self._decay = math.exp(-step_s / MEMORY_S) if step_s else 0.9
        self._reach = max(round(BODY_REACH_M / step_m), 1) if step_m else 1
        self._recent, self._centre = np.zeros(self._old_bins), self._old_bins / 2
        self._positions = np.arange(self._old_bins) + 0.5
        self._summed = (axes.kind.dims.index("velocity"),) if axes.velocity_bins else ()

    def cut(self, ratio: Floats) -> Floats:
        """The window of each step, for magnitudes in units of the floor with range last."""
        if not self._follows:
            inside = self._fixed.apply(ratio, ratio.ndim - 1)
            return np.where(self._fixed.inside, inside, np.float32(np.nan))
        profiles = np.square(np.fmax(ratio - THRESHOLD, 0)).sum(axis=self._summed)
        # Peaks of noise come at every range alike.
        ranked, bins = np.sort(profiles, axis=1), profiles.shape[1]
        medians = (ranked[:, (bins - 1) // 2] + ranked[:, bins // 2]) / 2  # As np.median, sooner.
        profiles = np.maximum(profiles - 4 * medians[:, None] - 1, 0)
        centres = np.array([self._follow(profile) for profile in profiles])[:, None]
        return Taps.at(centres + self._offsets, self._width, self._old_bins).apply_by_step(ratio)

    def _follow(self, profile: Floats) -> float:
        # The memory fades only as fast as new motion replaces it, so a pause forgets nothing.
        if profile.any():
            self._recent = self._recent * self._decay + profile
            peak = int(self._recent.argmax())
            body = slice(max(peak - self._reach, 0), peak + self._reach + 1)
            weights = self._recent[body]
            self._centre = float((weights * self._positions[body]).sum() / weights.sum())
        return self._centre
