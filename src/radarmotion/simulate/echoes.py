"""From scatterers to ADC words.

Within a frame, an echo is a phasor along the chirps times a phasor along the samples and
receivers, so a whole frame is one product of a (chirp, path) and a (path, sample) matrix. The
phase follows each path chirp by chirp; its strength and beat frequency hold for the frame.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numba import njit
from numpy.polynomial.chebyshev import chebpts1, chebvander
from numpy.typing import NDArray

from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.simulate.room import NEAREST_RANGE_M, REFERENCE_RANGE_M, Room
from radarmotion.simulate.skeleton import Array, X, Y, Z
from radarmotion.simulate.targets import Target
from radarmotion.waveform import Waveform

NOISE_LSB = 4.0
"""The deviation of the noise in each ADC word."""

_F = np.float32
_SIDELOBES = 0.05
_BOUNCE_EVERY = 3
"""The floor's echo is faint, so every third scatterer stands for its neighbours."""


@dataclass(frozen=True, eq=False)
class Paths:
    """The ways from the radar to a target's scatterers and back."""

    ranges_m: Array
    """(frame, node, path)"""
    amplitudes: Array
    """(frame, path), relative to 1 square metre straight ahead at the reference range."""
    leaving: Array
    """(frame, left or up, path): the cosines of the direction in which each leaves the radar."""
    arriving: Array


def trace(target: Target, times_s: Array, room: Room, tilt_deg: float = 0.0) -> Paths:
    """The direct paths, and those that touch the floor on one of their two legs."""
    seen = target.scatterers(times_s, np.array([0, 0, room.radar_height_m], np.float32))
    x, y, z = seen.positions_m[X], seen.positions_m[Y], seen.positions_m[Z]
    middle, level_m2 = times_s.shape[1] // 2, x * x + y * y

    tilt = math.radians(tilt_deg)

    def leg(points: slice, above_m: Array) -> tuple[Array, Array, Array]:
        ranges_m = np.sqrt(level_m2[..., points] + above_m**2)
        ahead_m, left_m, up_m = x[:, middle, points], y[:, middle, points], above_m[:, middle]
        if tilt:
            cos, sin = math.cos(tilt), math.sin(tilt)
            ahead_m, up_m = ahead_m * cos - up_m * sin, up_m * cos + ahead_m * sin
        azimuth = np.arctan2(left_m, ahead_m)
        elevation = np.arctan2(up_m, np.sqrt(ahead_m * ahead_m + left_m * left_m))
        direction = np.stack([left_m, up_m], 1) / np.maximum(ranges_m[:, middle, None], 1e-3)
        across, up = np.radians(room.beam_width_deg).tolist()
        gain = np.exp2(-4 * ((azimuth / across) ** 2 + (elevation / up) ** 2))
        spread = REFERENCE_RANGE_M / np.maximum(ranges_m[:, middle], NEAREST_RANGE_M)
        return ranges_m, np.sqrt(_SIDELOBES + (1 - _SIDELOBES) * gain) * spread, direction

    ranges_m, reach, direction = leg(slice(None), z - room.radar_height_m)
    direct = (ranges_m + seen.extra_range_m, seen.amplitudes * reach**2, direction, direction)
    if not room.floor_reflection:
        return Paths(*direct)
    some = slice(None, None, _BOUNCE_EVERY)
    bounce_ranges_m, bounce_reach, downward = leg(some, -z[..., some] - room.radar_height_m)
    # Out by the floor and back directly, or the other way round: twice, in opposite phase.
    share = -2 * room.floor_reflection * _BOUNCE_EVERY**0.5
    # The scatterers take turns to stand for each of the two. A row of antennas cannot tell.
    leaving, arriving = direction[..., some].copy(), direction[..., some].copy()
    leaving[:, 1, ::2], arriving[:, 1, 1::2] = downward[:, 1, ::2], downward[:, 1, 1::2]
    bounced = (
        direct[0][..., some] + (bounce_ranges_m - ranges_m[..., some]) / 2,
        share * (seen.amplitudes * reach)[:, some] * bounce_reach,
        leaving,
        arriving,
    )
    return Paths(*(np.concatenate(pair, -1) for pair in zip(direct, bounced, strict=True)))


class _AntennaArray:
    """The antennas, with places to the left and up in half wavelengths.

    Without a layout, the transmitters in use continue one row of receivers without gaps.
    """

    def __init__(self, waveform: Waveform) -> None:
        masks, rx = waveform.tx_masks, waveform.rx
        self.codes: NDArray
        self.tx: NDArray
        gains: NDArray
        places: NDArray
        if antennas := waveform.antennas:
            self.codes, gains = antennas.codes(masks), antennas.gains
            self.tx, places = (
                antennas.half_wavelengths(each, waveform.wavelength_m) * [-1, 1]
                for each in (antennas.tx, antennas.rx)
            )
        else:
            bits = np.array([[mask >> bit & 1 for bit in range(16)] for mask in masks])
            self.codes = bits[:, bits.any(0)]
            gains = np.ones((max(self.codes.shape[1], 1), rx))
            self.tx = np.outer(rx * np.arange(self.codes.shape[1]), [1, 0])
            places = np.outer(np.arange(rx), [1, 0])
        self.tilt_deg = antennas.tilt_deg if antennas else 0.0
        self.rx_gains = None
        """(slot, 1, rx, 1), unless they are all one."""
        if (gains != 1).any():
            first = self.codes.argmax(1)
            self.rx_gains = (gains / gains[:, :1])[first, None, :, None].astype(np.complex64)
            self.codes = self.codes * gains[:, 0]
        # `unfold` needs receivers that mirror each other, so mirrored ones are added if need be.
        places = places - places.mean(0)
        places = (
            places if np.allclose(places, -places[::-1]) else np.vstack([places, -places[::-1]])
        )
        self.rx = len(places)
        samples = np.arange(waveform.samples) - (waveform.samples - 1) / 2
        basis = np.column_stack([np.tile(samples, self.rx), places.repeat(len(samples), 0)])
        self.sample_basis = basis[: (len(basis) + 1) // 2, : 2 + bool(antennas)].astype(np.float32)
        """The first half of (rx, sample), counted from the middle of the array and of the sweep.

        That refers a chirp's phase to the centre frequency, and makes the second half conjugate.
        """

    def slot_gains(self, leaving: Array) -> NDArray[np.complex64]:
        """(frame, slot, path)"""
        slopes = -np.pi * self.tx[:, :, None]
        phases = (slopes[:, 0] * leaving[:, :1] + slopes[:, 1] * leaving[:, 1:]).astype(np.float32)
        return np.matmul(self.codes, np.cos(phases) + 1j * np.sin(phases), dtype=np.complex64)


class _Echo:
    """The echo of one target in some frames."""

    def __init__(
        self, target: Target, waveform: Waveform, array: _AntennaArray, room: Room, frames: range
    ) -> None:
        active_s = waveform.loops * waveform.loop_period_s
        # An odd count has one in the middle of the frame, where strengths are taken.
        nodes = 3 + 2 * int(active_s * target.nodes_per_s / 2 + 0.4)
        starts_s = np.array(frames)[:, None] * waveform.frame_period_s
        paths = trace(target, starts_s + (chebpts1(nodes) + 1) * active_s / 2, room, array.tilt_deg)
        spread = round(waveform.loop_period_s / waveform.slot_period_s, 9)
        self._chirp_basis = _chirp_basis(waveform.loops, waveform.slots, spread, nodes)
        self._sample_basis = array.sample_basis

        # Whole cycles go before precision is lost to them.
        cycles = paths.ranges_m * np.float64(2 / waveform.wavelength_m)
        cycles = (cycles - np.rint(cycles[:, :1])).astype(np.float32)
        slot_gains = array.slot_gains(paths.leaving)
        self._chirp_cycles = cycles[:, None] + np.angle(slot_gains)[:, :, None] / (2 * np.pi)
        bins = paths.ranges_m.mean(1) / waveform.range_resolution_m
        terms = [bins[:, None] / waveform.samples, -paths.arriving / 2]
        self._sample_cycles = np.concatenate(terms, 1, dtype=np.float32)
        # The receiver's low-pass filter stops echoes from beyond the last bin.
        passed = np.clip((1 - bins / waveform.range_bins) / 0.03, 0, 1)
        gain = 2 * 10 ** (room.snr_db / 10) / (waveform.samples * waveform.loops)
        self._sizes = (paths.amplitudes * passed * NOISE_LSB * gain**0.5).astype(np.float32)
        self._slot_sizes = np.abs(slot_gains).astype(np.float32)

        count = self._sizes.shape[1]
        self._by_chirp = np.empty((waveform.slots, waveform.loops, 2, count), np.float32)
        self._by_sample = np.empty((len(self._sample_basis), 2, count), np.float32)
        self._factors = self._by_chirp.reshape(-1, count), self._by_sample.reshape(-1, count).T

    def products(self, index: int) -> NDArray[np.float32]:
        """What `unfold` needs to give the samples of one of the frames."""
        cycles, sizes = self._chirp_cycles[index], self._slot_sizes[index]
        for slot, basis in enumerate(self._chirp_basis):
            fill_phasors(basis, cycles[slot], sizes[slot], self._by_chirp[slot])
        cycles, sizes = self._sample_cycles[index], self._sizes[index]
        fill_phasors(self._sample_basis, cycles, sizes, self._by_sample)
        return np.dot(*self._factors)


@cache
def _chirp_basis(loops: int, slots: int, slots_that_fit: float, nodes: int) -> Array:
    """(slot, loop, node): interpolates from the Chebyshev nodes of a frame to its chirps."""
    chirps = (np.arange(loops) + np.arange(slots)[:, None] / slots_that_fit) * 2 / loops - 1
    to_terms = np.linalg.inv(chebvander(chebpts1(nodes), nodes - 1))
    return np.ascontiguousarray(chebvander(chirps, nodes - 1) @ to_terms, np.float32)


@cache
def _noise_pool(words_in_chirp: int) -> NDArray[np.float32]:
    """Chirps take stretches of this from random places: fresh draws would cost more than echoes."""
    size = max(1 << 18, 512 * words_in_chirp)
    return np.random.default_rng(0).standard_normal(size, np.float32) * np.float32(NOISE_LSB)


class ReceiverModel:
    """Samples a room and the targets in it, as the radar's ADC would.

    BLAS rounds differently on several threads, and a seed must give the same words on any number.
    """

    @one_blas_thread()
    def __init__(
        self, waveform: Waveform, room: Room, targets: Sequence[Target], rng: np.random.Generator
    ) -> None:
        self._waveform, self._room, self._targets = waveform, room, targets
        self._noise_seed = int(rng.integers(2**63))
        self._array = array = _AntennaArray(waveform)
        clutter = _Echo(room.clutter(waveform.max_range_m, rng), waveform, array, room, range(1))
        self._static = self._unfolded(clutter.products(0))[:, 0].copy()

    def _unfolded(self, products: NDArray[np.float32]) -> NDArray[np.float32]:
        """(slot, loop, word)"""
        waveform = self._waveform
        chirps = waveform.slots * waveform.loops
        parts = np.empty((chirps, 2 * self._array.rx * waveform.samples), np.float32)
        unfold(products.reshape(chirps, 2, -1), parts)
        parts = np.ascontiguousarray(parts[:, : 2 * waveform.rx * waveform.samples])
        if self._array.rx_gains is not None:
            samples = parts.view(np.complex64).reshape(
                waveform.slots, waveform.loops, waveform.rx, -1
            )
            samples *= self._array.rx_gains
        parts = parts if waveform.is_complex else parts[:, ::2].copy()
        return parts.reshape(waveform.slots, waveform.loops, -1)

    @one_blas_thread()
    def words(self, frames: range) -> NDArray[np.int16]:
        """(frame, word) in the plain order: loop, slot, rx, sample, and I before Q."""
        waveform, width = self._waveform, self._static.shape[1]
        first, *others = (
            _Echo(target, waveform, self._array, self._room, frames) for target in self._targets
        )
        noise = _noise_pool(width)
        starts = np.random.default_rng([self._noise_seed, frames.start]).integers(
            len(noise) - width, size=(len(frames), waveform.slots, waveform.loops)
        )
        words = np.empty((len(frames), waveform.loops, waveform.slots, width), np.int16)
        for index in range(len(frames)):
            products = first.products(index)
            for other in others:
                products += other.products(index)
            digitise(self._unfolded(products), self._static, noise, starts[index], words[index])
        return words.reshape(len(frames), -1)


@njit(cache=True, nogil=True, fastmath=True)
def fill_phasors(basis: np.ndarray, cycles: np.ndarray, sizes: np.ndarray, out: np.ndarray) -> None:
    """`out` = `sizes` * exp(2j pi `basis` @ `cycles`), as (row, real or imaginary, point)."""
    points = cycles.shape[1]
    phases = np.empty(points, np.float32)
    for row in range(basis.shape[0]):
        real, imag = out[row, 0], out[row, 1]
        for point in range(points):
            phases[point] = 0
        for term in range(basis.shape[1]):
            weight = basis[row, term]
            for point in range(points):
                phases[point] += weight * cycles[term, point]
        for point in range(points):
            # Taylor series of the half angle are exact to 1e-5 and, unlike libm, vectorise.
            half = (phases[point] - np.rint(phases[point])) * _F(np.pi)
            q = half * half
            sin = _F(1 / 120) + q * (_F(-1 / 5040) + q * _F(1 / 362880))
            sin = half * (_F(1) + q * (_F(-1 / 6) + q * sin))
            cos = _F(1 / 24) + q * (_F(-1 / 720) + q * (_F(1 / 40320) + q * _F(-1 / 3628800)))
            cos = _F(1) + q * (_F(-1 / 2) + q * cos)
            real[point] = sizes[point] * (cos * cos - sin * sin)
            phases[point] = sizes[point] * _F(2) * sin * cos
        # Writing both parts of `out` in the loop above would keep it from being vectorised.
        for point in range(points):
            imag[point] = phases[point]


@njit(cache=True, nogil=True, fastmath=True)
def unfold(products: np.ndarray, out: np.ndarray) -> None:
    """Complex samples, with I before Q, from the four real products for half of them.

    `products[chirp, i, 2 * n + j]` is part `i` of the chirp's phasors times part `j` of those of
    sample `n`. The sample that lies opposite has the conjugate phasors.
    """
    last = out.shape[1] - 2
    for chirp in range(products.shape[0]):
        real, imag, row = products[chirp, 0], products[chirp, 1], out[chirp]
        for n in range(products.shape[2] // 2):
            row[2 * n] = real[2 * n] - imag[2 * n + 1]
            row[2 * n + 1] = imag[2 * n] + real[2 * n + 1]
        for n in range(products.shape[2] // 2):
            row[np.uint64(last - 2 * n)] = real[2 * n] + imag[2 * n + 1]
            row[np.uint64(last - 2 * n + 1)] = imag[2 * n] - real[2 * n + 1]


@njit(cache=True, nogil=True, fastmath=True)
def digitise(
    echo: np.ndarray, static: np.ndarray, noise: np.ndarray, starts: np.ndarray, words: np.ndarray
) -> None:
    """Add static echoes and a stretch of noise to each (slot, loop) chirp, then round and clip."""
    for slot in range(echo.shape[0]):
        for loop in range(echo.shape[1]):
            stretch = noise[starts[slot, loop] :]
            for word in range(echo.shape[2]):
                value = np.rint(echo[slot, loop, word] + static[slot, word] + stretch[word])
                words[loop, slot, word] = np.int32(min(max(value, _F(-32768)), _F(32767)))
