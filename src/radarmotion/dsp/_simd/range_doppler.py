"""From ADC words, read where they lie, through the range FFT and the Doppler FFT.

A frame stays in one core's cache from start to end. A batch of chirps is transposed so that each
lies in one lane for the range FFT, and again so that each range lies in one lane for the Doppler
FFT. The first transpose goes through a table, which undoes any byte layout for free.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.errors import RecordingError
from radarmotion.core.frames import WordMap
from radarmotion.core.maps import Floats
from radarmotion.dsp._simd.fft import transform, twiddle
from radarmotion.dsp._simd.plans import DopplerPlan, Indices, RangePlan, plan_doppler, plan_range
from radarmotion.dsp._simd.rows import (
    LANES,
    ROW,
    add_power,
    aligned,
    conjugate,
    copy,
    interleave,
    load,
    store,
    times_minus_i,
    zero_row,
)
from radarmotion.dsp._simd.transposes import SHORT_SCALE, WORDS, transpose, unpack
from radarmotion.dsp.framing import Framing
from radarmotion.dsp.jit import inlined_kernel, inner_kernel, kernel
from radarmotion.waveform import Waveform

_NOTHING = np.empty(0, np.float32)


class Kept(NamedTuple):
    """What angles need, and the mean power loses."""

    tiles: NDArray[np.complex64]
    """The spectra as the kernel makes them: (step, slot, rx, tile of ranges, velocity, range)."""
    static: Floats
    """The (step, range) power of the static echoes."""

    @classmethod
    def empty(cls, steps: int, slots: int, rx: int, loops: int, ranges: int) -> "Kept":
        shape = (steps, slots, rx, -(-ranges // LANES), loops, LANES)
        tiles = aligned(2 * math.prod(shape), np.empty).view(np.complex64).reshape(shape)
        return cls(tiles, np.empty((steps, ranges), np.float32))

    def spectra(self) -> NDArray[np.complex64]:
        """(step, slot, rx, velocity, range)"""
        *outer, tiles, loops, _ = self.tiles.shape
        lines = self.tiles.swapaxes(3, 4).reshape(*outer, loops, tiles * LANES)
        return lines[..., : self.static.shape[1]]

    def put(self, steps: slice, spectra: NDArray[np.complex64]) -> None:
        for tile in range(self.tiles.shape[3]):
            part = spectra[..., tile * LANES : (tile + 1) * LANES]
            self.tiles[steps, :, :, tile, :, : part.shape[-1]] = part


class _Scratch(NamedTuple):
    rows: Floats
    """What is being transformed."""
    spare: Floats
    echoes: Floats
    """A group after the range FFT, as rows: (tile of ranges, receiver of a run, run)."""
    sums: Floats
    """A frame's power: (window, tile of ranges, row of the Doppler FFT, lane). The static
    power follows as (window, tile, lane)."""


class RangeDopplerFft:
    """Both transforms for one waveform and byte layout, on the calling thread."""

    def __init__(
        self, waveform: Waveform, word_map: WordMap, framing: Framing, keep_static: bool
    ) -> None:
        expected = (waveform.loops, waveform.slots, waveform.rx, waveform.samples)
        found = (*word_map.chirps.shape, len(word_map.real))
        if found != expected:
            raise RecordingError(
                f"Expected frames of {expected} (loops, slots, receivers, samples), but found "
                f"{found}. Use the waveform that they were recorded with."
            )
        self._range = ranging = plan_range(waveform, word_map)
        self._short_range = ranging._replace(
            weights=ranging.weights / np.float32(SHORT_SCALE), lines=ranging.lines // 2
        )
        self._doppler = plan_doppler(waveform, framing, keep_static, ranging)
        parts = [part for part in (word_map.real, word_map.imag) if part is not None]
        self._words = int(word_map.chirps.max() + np.max(parts)) + 1
        self._words_read = int(ranging.run_starts.max() + ranging.piece_starts[-1]) + WORDS
        receivers, _, bin_parts = ranging.bin_places.shape
        self._scratch_sizes = (
            ROW * max(receivers * waveform.samples + 1, framing.loops),
            ROW * max(ranging.fft.spare_rows, self._doppler.fft.spare_rows),
            bin_parts * receivers * ranging.run_starts.shape[1],
            len(framing.starts) * (framing.loops + 1) * bin_parts // 2,
        )
        self._idle_scratch: list[_Scratch] = []

    def fill(self, words: NDArray, power: Floats, kept: Kept | None) -> None:
        """Turn (frame, word) into the mean power of the channels, and perhaps their spectra."""
        if words.shape[1] < self._words:
            raise ValueError(f"Expected {self._words} words a frame, found {words.shape[1]}.")
        if words.shape[1] < self._words_read:  # Chirps shorter than one piece.
            words = np.pad(words, [(0, 0), (0, WORDS)])
        # Numba would compile a second time for words that can be written to.
        words = np.ascontiguousarray(words).view()
        words.flags.writeable = False
        try:
            scratch = self._idle_scratch.pop()
        except IndexError:
            scratch = _Scratch(*map(aligned, self._scratch_sizes))
        spectra, static = (each.view(np.float32).reshape(-1) for each in kept or (_NOTHING,) * 2)
        ranging = self._short_range if words.dtype == np.int16 else self._range
        _fill(words, ranging, self._doppler, scratch, power, spectra, static)
        self._idle_scratch.append(scratch)


@kernel
def _fill(
    words: NDArray,
    ranging: RangePlan,
    doppler: DopplerPlan,
    scratch: _Scratch,
    power: Floats,
    spectra: Floats,
    static: Floats,
) -> None:
    rows, sums, velocity_rows = scratch.rows, scratch.sums, doppler.velocity_rows
    (windows, channels), (_, loops, ranges) = doppler.first_rows.shape, power.shape
    tiles, groups = len(doppler.removed) // ROW, len(ranging.run_starts)
    gain = np.float32(np.sqrt(groups * channels))  # The window is scaled for a mean of powers.
    shrink = np.float32(1 / gain)
    first_static = LANES * windows * tiles * loops
    for frame in range(len(words)):
        for cell in range(len(sums)):
            sums[cell] = doppler.floor_power
        for group in range(groups):
            _range_fft(words, frame, group, ranging, scratch)
            for tile, window, channel in np.ndindex(tiles, windows, channels):
                mean = _doppler_fft(doppler, scratch, tile, window, channel)
                first_sum = (window * tiles + tile) * loops
                for row in range(loops):
                    add_power(sums, LANES * (first_sum + row), load(rows, row))
                if len(spectra):
                    add_power(sums, first_static + LANES * (window * tiles + tile), mean * shrink)
                    spectrum = ((frame * windows + window) * groups + group) * channels + channel
                    first = (spectrum * tiles + tile) * loops
                    for velocity, row in enumerate(velocity_rows):
                        store(spectra, first + velocity, interleave(load(rows, row) * gain))
        for window in range(windows):
            for at in range(ranges if len(static) else 0):
                static[(frame * windows + window) * ranges + at] = sums[
                    first_static + LANES * window * tiles + at
                ]
            for velocity in range(loops):
                first_cell = ((frame * windows + window) * loops + velocity) * ranges
                for tile in range(tiles):
                    source = LANES * ((window * tiles + tile) * loops + velocity_rows[velocity])
                    copy(sums, source, power, first_cell + tile * LANES, ranges - tile * LANES)


@inlined_kernel
def _range_fft(words: NDArray, frame: int, group: int, plan: RangePlan, scratch: _Scratch) -> None:
    """The range FFT of each chirp of a group."""
    run_starts, piece_starts, places, weights, bin_places, fft, bin_rows, lines = plan
    rows, spare, echoes, _ = scratch
    receivers, halves, bin_parts = bin_places.shape
    runs, samples = run_starts.shape[1], len(bin_rows)
    for batch in range(0, runs, halves * LANES):
        for half in range(halves):
            run = group * runs + batch + half * LANES
            for piece in range(len(piece_starts)):
                word, at = frame * words.shape[1] + piece_starts[piece], piece * WORDS
                unpack(words, word, run_starts, run, places[half], weights, at, rows)
        frames, run = divmod(group * runs + batch + halves * LANES, run_starts.size)
        word = (frame + frames) * words.shape[1] + run_starts.flat[run]
        next_batch = np.intp(words.ctypes.data) + word * words.itemsize
        for receiver in range(receivers):
            transform(rows, receiver * samples, fft, spare, next_batch, lines[receiver])
            if halves == 2:
                _separate(rows, receiver * samples, bin_rows)
            for half in range(halves):
                first_row = receiver * runs + batch + half * LANES
                for square in range(bin_parts // LANES):
                    tile, part = square // 2, square % 2
                    target = ROW * (tile * receivers * runs + first_row) + part * LANES
                    at = (receiver * halves + half) * bin_parts + square * LANES
                    transpose(rows, bin_places, at, echoes, target)


@inner_kernel
def _separate(rows: Floats, first: int, bin_rows: Indices) -> None:
    """From the spectrum of `a + ib`, twice those of the real `a` and `b`, by their symmetry.

    That of `b` goes to the negative frequencies, and its bin zero to the unused middle one.
    """
    samples = len(bin_rows)
    for k in range(samples // 2):
        own, opposite = first + bin_rows[k], first + bin_rows[-k]
        value, mirrored = load(rows, own), conjugate(load(rows, opposite))
        other = opposite if k else first + bin_rows[samples // 2]
        store(rows, own, value + mirrored)
        store(rows, other, times_minus_i(value - mirrored))


@inlined_kernel
def _doppler_fft(plan: DopplerPlan, scratch: _Scratch, tile: int, window: int, channel: int) -> Any:
    """Leave in `scratch.rows` the Doppler FFT of one tile of ranges, in one channel of a group.

    Returns the mean of the echoes. To read them only once, the first stands in for that, which
    keeps a wall's from costing precision. What is left of the mean is taken from the spectrum.
    """
    first_rows, weights, removed, static_rows, static_factors, _, _, fft = plan
    rows, spare, echoes, _ = scratch
    first = tile * (len(echoes) // len(removed)) + first_rows[window, channel]
    static, left = load(echoes, first) * load(removed, tile), zero_row()
    for loop in range(len(weights)):
        echo = load(echoes, first + loop) - static
        store(rows, loop, echo * weights[loop])
        left = left + echo
    transform(rows, np.intp(0), fft, spare, np.intp(0), static_rows)
    mean, left = static + left * np.float32(1 / len(weights)), left * load(removed, tile)
    for k in range(len(static_rows)):
        row = static_rows[k]
        store(rows, row, load(rows, row) - twiddle(left, static_factors, k))
    return mean
