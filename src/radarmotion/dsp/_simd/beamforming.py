"""The direction that best explains each snapshot of an array, with one snapshot in each lane.

A coarse grid finds the beam, and Gauss-Newton steps find its top. A direction is the pair of its
cosines to the right and up.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.errors import ConfigError
from radarmotion.core.maps import Floats
from radarmotion.dsp._simd.rows import aligned
from radarmotion.dsp._simd.vectors import LANES, if_greater, load, splat, store
from radarmotion.dsp.jit import inner_kernel, kernel

_F = np.float32
_ROUNDS = 3
_GRID_A_BEAM = 2.5
_MAX_STEERING = 1 << 21
"""Directions times antennas."""


class _Beams(NamedTuple):
    places: Floats
    """(antenna, 2) in wavelengths, from their mean."""
    levers: Floats
    """(antenna, 2): from the phase that is left at each antenna to the error of a direction."""
    steps: Floats
    """Of the grid, along both axes."""
    grid: Floats
    """(direction, 2)"""
    steering: Floats
    """(direction, antenna, cosine or sine)"""


class Fit(NamedTuple):
    directions: Floats
    """(2, snapshot)"""
    power: Floats
    """Of the echo from there, at one antenna."""
    rest_power: Floats
    rest: Floats
    """The snapshots without that echo."""


class Beamformer:
    """Snapshots are (antenna or channel, real or imaginary, snapshot). Any thread may use it."""

    def __init__(self, half_wavelengths: NDArray, unmixing: NDArray, delays: NDArray) -> None:
        """`unmixing` is (antenna, channel), and `delays` are those of the channels, in loops."""
        places = (half_wavelengths - half_wavelengths.mean(axis=0)) / 2
        axes = [_grid_axis(each) for each in half_wavelengths.T]
        if len(axes[0]) * len(axes[1]) * len(places) > _MAX_STEERING:
            width, height = np.ptp(half_wavelengths, axis=0)
            raise ConfigError(
                f"An array of {len(places)} antennas over {width:.0f} x {height:.0f} half "
                "wavelengths has too many beams to search. Check the places and their spacing_m."
            )
        grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
        steps = np.array([np.ptp(axis) / max(len(axis) - 1, 1) for axis in axes])
        grid = grid[np.hypot(*(np.abs(grid) - steps / 2).clip(0).T) < 1]
        steering = np.exp(2j * np.pi * grid @ places.T).astype(np.complex64)
        levers = -np.linalg.pinv(places).T * len(places) / (2 * np.pi)
        parts = places, levers, steps, grid, steering[..., None].view(_F)
        self._plan = _Beams(*(np.ascontiguousarray(part, _F) for part in parts))
        self._unmixing = np.ascontiguousarray(unmixing, np.complex64)
        self._delays = delays.astype(_F)

    def at_one_time(self, channels: Floats, cycles: Floats) -> Floats:
        """The virtual antennas, without the phase that an echo of so many `cycles` a loop adds."""
        channels, count = _padded(channels), len(cycles)
        antennas = np.zeros((len(self._unmixing), *channels.shape[1:]), _F)
        _unmix(channels, _padded(cycles), self._delays, self._unmixing, antennas)
        return antennas[..., :count]

    def fit(self, snapshots: Floats) -> Fit:
        rest, count = _padded(snapshots), snapshots.shape[-1]
        found = np.empty((4, rest.shape[-1]), _F)
        _fit(rest, self._plan, aligned(4 * len(rest) * LANES), found)
        return Fit(found[:2, :count], found[2, :count], found[3, :count], rest[..., :count])


def _grid_axis(half_wavelengths: NDArray) -> NDArray:
    """It stays where the least gap between antennas leaves no doubt about a direction."""
    gaps = np.diff(np.unique(half_wavelengths.round(3)))
    if not len(gaps):
        return np.zeros(1)
    reach = 1 / max(gaps.min(), 1)
    count = int(_GRID_A_BEAM * reach * (gaps.sum() + max(gaps.min(), 1)) + 0.5)
    return ((np.arange(count) + 0.5) * 2 / count - 1) * reach


def _padded(values: Floats) -> Floats:
    """A copy that fills whole vectors."""
    count = values.shape[-1]
    padded = np.empty((*values.shape[:-1], count + -count % LANES), _F)
    padded[..., :count], padded[..., count:] = values, 0
    return padded


@inner_kernel
def _phasor(cycles: Any) -> tuple[Any, Any]:
    """Cosine and sine, to 1e-5, by Taylor series of the half angle."""
    whole = (cycles + _F(3 << 22)) - _F(3 << 22)  # A float32 of this size holds no fraction.
    half = (cycles - whole) * _F(np.pi)
    q = half * half
    sin = (((q * _F(1 / 362880) - _F(1 / 5040)) * q + _F(1 / 120)) * q - _F(1 / 6)) * q + _F(1)
    cos = (((q * _F(-1 / 3628800) + _F(1 / 40320)) * q - _F(1 / 720)) * q + _F(1 / 24)) * q
    cos, sin = (cos - _F(1 / 2)) * q + _F(1), sin * half
    return cos * cos - sin * sin, sin * cos * _F(2)


@kernel
def _unmix(
    channels: Floats, cycles: Floats, delays: Floats, unmixing: NDArray, antennas: Floats
) -> None:
    count = len(cycles)
    for channel in range(len(channels)):
        for first in range(0, count, LANES):
            cos, sin = _phasor(load(cycles, first) * delays[channel])
            at = 2 * channel * count + first
            x, y = load(channels, at), load(channels, at + count)
            x, y = x * cos + y * sin, y * cos - x * sin
            for antenna in range(len(antennas)):
                factor = unmixing[antenna, channel]
                if factor != 0:
                    at = 2 * antenna * count + first
                    store(antennas, at, load(antennas, at) + x * factor.real - y * factor.imag)
                    at += count
                    store(antennas, at, load(antennas, at) + y * factor.real + x * factor.imag)


@kernel
def _fit(snapshots: Floats, plan: _Beams, batch: Floats, found: Floats) -> None:
    """Take the strongest echo out of `snapshots`. `batch` holds some of them, and its phasors."""
    antennas, _, count = snapshots.shape
    places, levers, steps, grid, steering = plan
    zero = splat(0)
    for first in range(0, count, LANES):
        for part in range(2 * antennas):
            store(batch, (part + part // 2 * 2) * LANES, load(snapshots, part * count + first))
        best, right, up = zero, zero, zero
        for direction in range(len(grid)):
            real, imag = zero, zero
            for antenna in range(antennas):
                x, y = load(batch, 4 * antenna * LANES), load(batch, (4 * antenna + 1) * LANES)
                cos, sin = steering[direction, antenna, 0], steering[direction, antenna, 1]
                real, imag = real + x * cos - y * sin, imag + y * cos + x * sin
            power = real * real + imag * imag
            right = if_greater(power, best, splat(grid[direction, 0]), right)
            up = if_greater(power, best, splat(grid[direction, 1]), up)
            best = if_greater(power, best, power, best)

        real, imag = zero, zero
        for done in range(_ROUNDS + 1):
            real, imag = zero, zero
            for antenna in range(antennas):
                at = 4 * antenna * LANES
                cos, sin = _phasor(right * places[antenna, 0] + up * places[antenna, 1])
                x, y = load(batch, at), load(batch, at + LANES)
                real, imag = real + x * cos - y * sin, imag + y * cos + x * sin
                store(batch, at + 2 * LANES, cos)
                store(batch, at + 3 * LANES, sin)
            if done == _ROUNDS:
                break
            to_right, to_up = zero, zero
            for antenna in range(antennas):
                at = 4 * antenna * LANES
                x, y = load(batch, at), load(batch, at + LANES)
                cos, sin = load(batch, at + 2 * LANES), load(batch, at + 3 * LANES)
                phase = (y * cos + x * sin) * real - (x * cos - y * sin) * imag
                to_right = to_right + phase * levers[antenna, 0]
                to_up = to_up + phase * levers[antenna, 1]
            power = real * real + imag * imag + _F(1e-30)
            right = right + _clipped(to_right / power, steps[0] * _F(0.6))
            up = up + _clipped(to_up / power, steps[1] * _F(0.6))

        share, left = _F(1 / antennas), zero
        real, imag = real * share, imag * share
        for antenna in range(antennas):
            at = 4 * antenna * LANES
            cos, sin = load(batch, at + 2 * LANES), load(batch, at + 3 * LANES)
            x = load(batch, at) - real * cos - imag * sin
            y = load(batch, at + LANES) - imag * cos + real * sin
            store(snapshots, 2 * antenna * count + first, x)
            store(snapshots, (2 * antenna + 1) * count + first, y)
            left = left + x * x + y * y
        store(found, first, right)
        store(found, count + first, up)
        store(found, 2 * count + first, real * real + imag * imag)
        store(found, 3 * count + first, left * share)


@inner_kernel
def _clipped(values: Any, limit: float) -> Any:
    high, low = splat(limit), splat(-limit)
    return if_greater(values, high, high, if_greater(low, values, low, values))
