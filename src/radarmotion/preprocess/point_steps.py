"""Points on a model's steps. They are never interpolated: a step takes whole frames."""

import math

import numpy as np

from radarmotion.core.maps import Floats
from radarmotion.core.points import FIELDS, MAX_POINTS, SNR
from radarmotion.dsp.levels import FULL_SCALE_DB
from radarmotion.dsp.point_maps import gather
from radarmotion.preprocess.resampling import Bridge


class PointRegridder:
    """Gives a step the frames whose middles lie in it, or else the nearest frame.

    A step is `ratio` frames long, and there are as many as a `TimeResampler` makes.
    """

    def __init__(self, bridge: Bridge, ratio: float) -> None:
        self.bridge, self._ratio = bridge, ratio
        self.no_steps: Floats = np.empty((0, MAX_POINTS, len(FIELDS)), np.float32)
        self._held, self._first_held, self._made = self.no_steps, 0, 0

    def push(self, power_db: Floats) -> Floats:
        frames = power_db.copy()
        self.bridge.fill(frames)
        frames[np.isnan(frames[:, 0, 0])] = 0
        if self._ratio == 1:
            return _levels(frames)
        self._held = np.concatenate([self._held, frames])
        return self._make(math.floor(self.bridge.steps / self._ratio + 1e-7))

    def flush(self) -> Floats:
        if self._ratio == 1:
            return self.no_steps
        seen = self.bridge.steps
        return self._make(max(round(seen / self._ratio), min(seen, 1)))

    def _make(self, stop: int) -> Floats:
        if stop <= self._made:
            return self.no_steps
        if self._ratio < 1:
            middles = (np.arange(self._made, stop) + 0.5) * self._ratio
            made = self._held.take(middles.astype(np.intp) - self._first_held, 0, mode="clip")
        else:
            middles = self._first_held + np.arange(len(self._held)) + 0.5
            steps = (middles / self._ratio).astype(np.intp) - self._made
            is_due = (steps >= 0) & (steps < stop - self._made)
            frames, slots = np.nonzero(is_due[:, None] & (self._held[..., SNR] > 0))
            made = gather(self._held[frames, slots], steps[frames], stop - self._made)
        keep_from = max(math.floor(stop * self._ratio) - 1, 0)
        self._held = self._held[keep_from - self._first_held :].copy()
        self._made, self._first_held = stop, keep_from
        return _levels(made)


def _levels(steps: Floats) -> Floats:
    steps[..., SNR] = np.minimum(steps[..., SNR] / FULL_SCALE_DB, 1)
    return steps
