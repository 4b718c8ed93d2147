"""The range-Doppler cells that stand above the noise, and above the sidelobes of all others.

A body fills many cells, so the mean of a cell's neighbours would hide its limbs. The noise at a
range is read from its quietest band of velocities instead, and peaks are not grouped.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Floats
from radarmotion.dsp.jit import inner_kernel, kernel
from radarmotion.waveform import Waveform

_THRESHOLD, _ENOUGH_CHANNELS = 8.0, 8
"""9 dB over the noise. A weaker echo would be placed many degrees off."""
_RAISED_NOISE = 2.5
"""The noise that a strong echo brings to its range is alike in all channels, and so varies more."""
_FLICKER = 10 ** (-42 / 10)
"""Of a static echo, as the radar drifts. Real walls showed -47 and -52 dB."""
_SIDELOBE_MARGIN = 2.0
_BANDS = 4
_MIN_BAND_LOOPS = 4

RANGE, VELOCITY, NOISE, THRESHOLD, POWER = _TRAITS = range(5)
"""Of a detected cell. Range and velocity are those of its echo, in bins and their fractions."""


class _Masks(NamedTuple):
    near: int
    far: int
    sidelobes: Floats
    """The most that a cell's power can add to the cell so many bins away."""
    notch: Floats
    """The same for zero velocity, where removing the mean leaves some of every moving echo."""


class Cfar:
    """Finds the cells with an echo, inside a zone of ranges."""

    def __init__(self, waveform: Waveform, zone: slice, keep_static: bool) -> None:
        loops, ranges = waveform.loops, waveform.range_bins
        self._factor = _THRESHOLD * max(_ENOUGH_CHANNELS / waveform.slots / waveform.rx, 1) ** 0.7
        self._flicker = 0 if keep_static else _FLICKER
        # An echo may lie half a bin off its strongest cell, and so half a bin nearer to the others.
        apart = np.arange(max(loops, ranges) + 1) - 0.5
        sidelobes = _SIDELOBE_MARGIN * (0.375 / (apart * (apart**2 - 1))) ** 2
        speeds = np.abs(np.arange(loops) - loops // 2)
        notch = (loops * np.sin(np.pi * (speeds - 0.5) / loops) * 0.85) ** -2.0
        notch *= 2 * _SIDELOBE_MARGIN * (speeds > 1) * (not keep_static)
        self._plan = _Masks(zone.start, zone.stop, sidelobes.astype("f4"), notch.astype("f4"))

    def detect(self, power: Floats, static: Floats) -> tuple[NDArray[np.intp], Floats]:
        """The flat indices of the cells with an echo, and their (cell, trait).

        `power` is (step, velocity, range), and the `static` power is (step, range).
        """
        steps, loops, ranges = power.shape
        cells, traits = np.empty(power.size, np.intp), np.empty((power.size, len(_TRAITS)), "f4")
        noise = np.empty((steps, ranges), np.float32)
        _quietest_bands(power, np.empty(ranges, np.float32), noise)
        # One range's estimate can be low by chance, and with few loops it holds the echo itself.
        floor = np.sort(noise)[:, ranges // 2, None]
        noise = np.maximum(noise * (loops >= _BANDS * _MIN_BAND_LOOPS), floor)
        thresholds = self._factor * (floor + _RAISED_NOISE * (noise - floor))
        levels = noise, thresholds, self._flicker * static
        count = _detect(power, levels, self._plan, np.empty(ranges, np.float32), cells, traits)
        return cells[:count].copy(), traits[:count].copy()


@kernel
def _quietest_bands(power: Floats, band: Floats, noise: Floats) -> None:
    steps, loops, ranges = power.shape
    bands = _BANDS if loops >= _BANDS * _MIN_BAND_LOOPS else 1
    for step, index in np.ndindex(steps, bands):
        first, stop = index * loops // bands, (index + 1) * loops // bands
        for at in range(ranges):
            band[at] = 0
        for velocity in range(first, stop):
            for at in range(ranges):
                band[at] += power[step, velocity, at]
        for at in range(ranges):
            mean = band[at] / np.float32(stop - first)
            noise[step, at] = noise[step, at] if index and noise[step, at] < mean else mean


@kernel
def _detect(
    power: Floats,
    levels: tuple[Floats, ...],
    plan: _Masks,
    peaks: Floats,
    cells: NDArray,
    traits: Floats,
) -> int:
    steps, loops, ranges = power.shape
    count, (noise, thresholds, flicker) = 0, levels
    for step in range(steps):
        cut, least = power[step], thresholds[step]
        for at in range(ranges):
            peaks[at] = 0
        for velocity in range(loops):
            for at in range(ranges):
                peaks[at] = cut[velocity, at] if cut[velocity, at] > peaks[at] else peaks[at]
        for velocity in range(loops):
            row, above = cut[velocity], np.int32(0)
            for at in range(ranges):
                above |= np.int32(row[at] > least[at])
            if not above:
                continue
            row_peak = np.float32(0)
            for at in range(ranges):
                row_peak = max(row_peak, row[at])
            for at in range(plan.near, plan.far):
                if not row[at] > least[at]:
                    continue
                # Noise adds to a sidelobe in amplitude.
                clear = (math.sqrt(row[at]) - math.sqrt(noise[step, at])) ** 2
                if (
                    _is_sidelobe(cut[:, at], velocity, clear, peaks[at], plan.sidelobes)
                    or _is_sidelobe(row, at, clear, row_peak, plan.sidelobes)
                    or _is_in_notch(cut[:, at], velocity, clear, flicker[step, at], plan.notch)
                ):
                    continue
                cell = traits[count]
                cells[count] = (step * loops + velocity) * ranges + at
                cell[RANGE] = at + _offset(row, at)
                cell[VELOCITY] = velocity - loops // 2 + _offset(cut[:, at], velocity)
                cell[NOISE], cell[THRESHOLD] = noise[step, at], least[at]
                cell[POWER] = row[at]
                count += 1
    return count


@inner_kernel
def _is_sidelobe(line: Floats, at: int, power: float, peak: float, sidelobes: Floats) -> bool:
    for apart in range(2, len(line) // 2 + 1):
        if peak * sidelobes[apart] < power:
            return False
        # Negative indices wrap around, as the spectrum does.
        if max(line[at - apart], line[at + apart - len(line)]) * sidelobes[apart] >= power:
            return True
    return False


@inner_kernel
def _is_in_notch(
    column: Floats, velocity: int, power: float, flicker: float, notch: Floats
) -> bool:
    speed = abs(velocity - len(column) // 2)
    if speed <= 2 and flicker >= power * (16 if speed == 2 else 1):
        return True
    for other in range(len(column) if speed < 2 else 0):
        if column[other] * notch[other] >= power * (4 if speed else 1):
            return True
    return False


@inner_kernel
def _offset(line: Floats, at: int) -> np.float32:
    """Where an echo lies, from three bins of its Hann window (Grandke's interpolation)."""
    before, after = math.sqrt(line[at - 1]), math.sqrt(line[at + 1 - len(line)])
    return np.float32(2) * (after - before) / (before + np.float32(2) * math.sqrt(line[at]) + after)
