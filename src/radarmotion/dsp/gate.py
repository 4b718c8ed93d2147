"""A range gate that follows the person, using only the steps so far.

Its width never changes, so the noise under a spectrogram stays level as the person moves.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Floats
from radarmotion.dsp.framing import spread_bins
from radarmotion.dsp.jit import inner_kernel, kernel, summing_kernel
from radarmotion.waveform import Waveform

REACH_M = 1.25
"""To each side of the centre: a kick reaches a metre, and a runner outpaces the gate a little."""
BODY_M = 0.3
SMOOTHING_S = 0.04
SIGNIFICANCE = 4.0
"""Deviations of the noise by which motion must stand out."""
TAKEOVER = 4.0
FORGETTING_DB_PER_S = 8.0
"""The gate leaves a person only for motion `TAKEOVER` times stronger than it remembers theirs."""

_BANDS = 4
MIN_LOOPS_FOR_NOISE = 4 * _BANDS


class _Settings(NamedTuple):
    near: int
    far: int
    width: int
    half_body: int
    smoothing: float
    forgetting: float
    noise_gain: float
    margin: float


class _State(NamedTuple):
    track: NDArray[np.float64]
    """The centre, and the power that it is remembered by."""
    smoothed: Floats
    """The recent profiles, with half a body of zeros to each side."""
    sums: NDArray[np.float64]
    """The same over the width of a body."""


class Gate:
    """Finds the ranges at which something moves, and sums the power around the person."""

    def __init__(
        self, waveform: Waveform, loops: int, step_s: float, zone: slice, keep_static: bool
    ) -> None:
        bin_m = waveform.range_resolution_m
        half_body = max(1, round(BODY_M / 2 / bin_m))
        self._weights = np.ones(loops, np.float32)
        if keep_static and loops > 1:
            spread = int(loops > 3)
            self._weights[loops // 2 - spread : loops // 2 + spread + 1] = 0
        # The noise at a range is read from the quietest of four bands of velocity. That minimum
        # is low by a known share (Wilson and Hilferty's form of the gamma quantile).
        deviation = math.sqrt(1.94 * _BANDS / (loops * waveform.slots * waveform.rx))
        quietest_share = (1 - deviation**2 / 9 - 1.03 * deviation / 3) ** 3
        knows_noise = loops >= MIN_LOOPS_FOR_NOISE
        smoothing = 1 - math.exp(-step_s / SMOOTHING_S)
        looks = (half_body + 0.5) * (2 - smoothing) / smoothing
        self._settings = _Settings(
            near=zone.start,
            far=zone.stop,
            width=min(2 * max(2, round(REACH_M / bin_m)) + 1, zone.stop - zone.start),
            half_body=half_body,
            smoothing=smoothing,
            forgetting=10 ** (-FORGETTING_DB_PER_S * step_s / 10),
            noise_gain=float(self._weights.sum()) / quietest_share if knows_noise else 0.0,
            margin=1.1 + SIGNIFICANCE * deviation / math.sqrt(looks),
        )
        self._scale = 1 / spread_bins(waveform.samples)
        self._state = _State(
            track=np.array([zone.start, 0.0]),
            smoothed=np.zeros((2, waveform.range_bins + 2 * half_body), np.float32),
            sums=np.zeros((2, waveform.range_bins)),
        )

    def survey(self, power: Floats, profiles: Floats) -> None:
        """Fill (step, 2, range) with the moving power and the noise. Any thread may do this."""
        _survey(power, self._weights, np.empty(power.shape[2], np.float32), profiles)

    def follow(self, profiles: Floats) -> tuple[Floats, NDArray[np.intp]]:
        """The (step, range) power of motion that stands out, and the gate's centre at each step."""
        motion = np.zeros((len(profiles), profiles.shape[2]), np.float32)
        centres = np.empty(len(profiles), np.intp)
        _follow(profiles, self._settings, self._state, motion, centres)
        return motion, centres

    def spectrogram(self, power: Floats, centres: NDArray[np.intp]) -> Floats:
        """The (step, velocity) power inside the gate."""
        near, far, width = self._settings[:3]
        starts = np.maximum(np.minimum(centres - width // 2, far - width), near)
        sums = np.empty(power.shape[:2], np.float32)
        _sum_ranges(power, starts, width, self._scale, sums)
        return sums


@kernel
def _survey(power: Floats, weights: Floats, band: Floats, profiles: Floats) -> None:
    steps, loops, ranges = power.shape
    for step in range(steps):
        totals, noise = profiles[step, 0], profiles[step, 1]
        totals[:], noise[:] = 0, np.inf
        for index in range(_BANDS):
            start, stop = index * loops // _BANDS, (index + 1) * loops // _BANDS
            count = np.float32(1e-9)
            fours_stop = stop - (stop - start) % 4
            band[:] = 0
            # Four at a time, since storing the sums costs more than adding to them.
            for velocity in range(start, fours_stop, 4):
                w, cells = weights[velocity:], power[step, velocity:]
                a, b, c, d = w[0], w[1], w[2], w[3]
                count += a + b + c + d
                for at in range(ranges):
                    pair = a * cells[0, at] + b * cells[1, at]
                    band[at] += pair + (c * cells[2, at] + d * cells[3, at])
            for velocity in range(fours_stop, stop):
                weight = weights[velocity]
                count += weight
                for at in range(ranges):
                    band[at] += weight * power[step, velocity, at]
            for at in range(ranges):
                totals[at] += band[at]
            share = np.float32(1) / count
            for at in range(ranges):
                noise[at] = noise[at] if noise[at] < band[at] * share else band[at] * share


@kernel
def _follow(
    profiles: Floats, settings: _Settings, state: _State, motion: Floats, centres: NDArray[np.intp]
) -> None:
    track = state.track
    centre, remembered = track[0], track[1]
    near, far = settings.near, settings.far
    for step in range(len(profiles)):
        remembered *= settings.forgetting
        # A dropped step is NaN throughout, and leaves the gate where it was.
        if profiles[step, 0, near] < np.inf:
            _find_motion(profiles, step, settings, state, motion)
            strongest, strongest_at = 0.0, near
            for at in range(near, far):
                if motion[step, at] > strongest:
                    strongest, strongest_at = motion[step, at], at
            start, stop = _inside(centre, settings)
            for at in range(start, stop):
                if motion[step, at] > remembered:
                    remembered = motion[step, at]
            if strongest > TAKEOVER * remembered:
                centre, remembered = float(strongest_at), strongest
            # What little moves while the person pauses must not drag the gate away.
            mass, moment = 0.01 * remembered + 1e-30, 0.0
            start, stop = _inside(centre, settings)
            for at in range(start, stop):
                mass += motion[step, at]
                moment += motion[step, at] * (at - centre)
            centre += moment / mass
        centres[step] = int(centre + 0.5)
    track[0], track[1] = centre, remembered


@inner_kernel
def _inside(centre: float, settings: _Settings) -> tuple[int, int]:
    """The bins of the zone that are within reach of the centre."""
    start, stop = math.ceil(centre - settings.width / 2), int(centre + settings.width / 2) + 1
    return max(start, settings.near), min(stop, settings.far)


@inner_kernel
def _find_motion(
    profiles: Floats, step: int, settings: _Settings, state: _State, motion: Floats
) -> None:
    _, smoothed, sums = state
    # Unsigned indices cannot count from the end, which lets these loops be vectorised.
    near, far = np.uintp(settings.near), np.uintp(settings.far)
    for part in range(2):
        for at in range(near, far):
            padded = at + np.uintp(settings.half_body)
            change = profiles[step, part, at] - smoothed[part, padded]
            smoothed[part, padded] += settings.smoothing * change
            sums[part, at] = 0
        for beside in range(2 * settings.half_body + 1):
            for at in range(near, far):
                sums[part, at] += smoothed[part, at + np.uintp(beside)]
    for at in range(near, far):
        total, noise = sums[0, at], sums[1, at]
        stands_out = total > settings.margin * settings.noise_gain * noise
        motion[step, at] = total - settings.noise_gain * noise if stands_out else 0


@summing_kernel
def _sum_ranges(
    power: Floats, starts: NDArray[np.intp], width: int, scale: float, sums: Floats
) -> None:
    for step in range(len(power)):
        for velocity in range(power.shape[1]):
            total = np.float32(0)
            for offset in range(width):
                total += power[step, velocity, np.uintp(starts[step] + offset)]
            sums[step, velocity] = total * scale
