"""From ADC words, read where they lie, to the power in each range and velocity cell.

A frame stays in one core's cache from start to end. Sixteen chirps at a time are turned so that
each lies in one lane for the range FFT, then turned again so that each range lies in one lane
for the Doppler FFT. The first turn goes through a table, which undoes any byte layout for free.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion.capture.frames import WordMap
from radarmotion.dsp.fft import FftPlan, plan_fft, transform
from radarmotion.dsp.framing import FLOOR_POWER, Framing, hann, static_removal
from radarmotion.dsp.jit import inner_kernel, kernel
from radarmotion.dsp.lanes import (
    LANES,
    ROW,
    add_power,
    aligned_zeros,
    copy,
    load,
    store,
    transpose,
    zero_row,
)
from radarmotion.maps import Floats
from radarmotion.waveform import Waveform

Indices = NDArray[np.intp]


class _RangePlan(NamedTuple):
    """A *run* is the stretch of words with one chirp of one receiver, or of all if interleaved."""

    run_starts: Indices
    """(group, run): the first word of each. A group is a few whole channels."""
    weights: Floats
    """(word of a run,): the window."""
    places: Indices
    """(word of a run, padded): where it goes among the rows that are transformed."""
    bin_places: Indices
    """(receiver of a run, padded range bin x 2): where the real and imaginary parts end up."""
    is_complex: bool
    samples: int
    fft: FftPlan


class _DopplerPlan(NamedTuple):
    first_rows: Indices
    """(window, channel of a group)"""
    weights: Floats
    static_shares: Floats
    """A row for each sixteen ranges: how much of the sum over a window to take from each chirp."""
    velocity_rows: Indices
    fft: FftPlan


class Spectra:
    """Computes range-Doppler power for one waveform and byte layout, on the calling thread."""

    def __init__(
        self, waveform: Waveform, word_map: WordMap, framing: Framing, keep_static: bool
    ) -> None:
        self.word_map = word_map
        self._range = _plan_range(waveform, word_map)
        self._doppler = _plan_doppler(waveform, framing, keep_static, self._range)
        receivers, runs = len(self._range.bin_places), _padded(self._range.run_starts.shape[1])
        ranges = _padded(waveform.range_bins)
        self._last_word = int(self._range.run_starts.max()) + len(self._range.weights)
        self._scratch_sizes = (
            # The odd stride keeps the sixteen runs out of each other's cache sets.
            LANES * (len(self._range.places) + LANES),
            ROW * max(receivers * waveform.samples + 1, framing.loops),
            ROW * max(self._range.fft.spare_rows, self._doppler.fft.spare_rows),
            2 * ranges * receivers * runs,
            len(framing.starts) * framing.loops * ranges,
        )
        self._idle_scratch: list[tuple[Floats, ...]] = []

    def fill(self, words: NDArray, power: Floats) -> None:
        """Turn (frame, word) into (frame, window, velocity, range), the mean over channels."""
        if words.shape[1] < self._last_word:
            raise ValueError(f"Expected {self._last_word} words a frame, found {words.shape[1]}.")
        # Numba would compile a second time for words that can be written to.
        words = np.ascontiguousarray(words).view()
        words.flags.writeable = False
        try:
            scratch = self._idle_scratch.pop()
        except IndexError:
            scratch = tuple(map(aligned_zeros, self._scratch_sizes))
        _fill(words, self._range, self._doppler, scratch, power)
        self._idle_scratch.append(scratch)


def _padded(count: int) -> int:
    return -(-count // LANES) * LANES


def _plan_range(waveform: Waveform, word_map: WordMap) -> _RangePlan:
    parts = np.array([word_map.real] if word_map.imag is None else [word_map.real, word_map.imag])
    chirps = word_map.chirps.transpose(1, 2, 0)
    shifts = chirps - chirps[:, :1]
    if (shifts == shifts[:1, :, :1]).all() and np.ptp(shifts) < np.ptp(parts):
        chirps, parts = chirps[:, :1], parts + shifts[0, :, :1, None]
    else:
        parts = parts[None]
    # One channel a group is kindest to the cache, unless its chirps would leave lanes empty.
    fills_lanes = _padded(waveform.loops) <= 1.15 * waveform.loops
    run_starts = chirps.reshape(-1, waveform.loops if fills_lanes else chirps.size) + parts.min()
    parts = parts - parts.min()

    receiver, part, sample = np.indices(parts.shape)
    weights = np.zeros(parts.max() + 1, np.float32)
    weights[parts] = hann(waveform.samples)[sample]
    unused_row = len(parts) * waveform.samples
    places = np.full(_padded(len(weights)), ROW * unused_row, np.intp)
    places[parts] = ROW * (receiver * waveform.samples + sample) + LANES * part

    fft = plan_fft(waveform.samples)
    rows = np.resize(fft.rows[: waveform.range_bins], _padded(waveform.range_bins))
    rows = np.add.outer(waveform.samples * np.arange(len(parts)), rows.reshape(-1, 1, LANES))
    bin_places = (ROW * rows + [[0], [LANES]]).reshape(len(parts), -1)
    run_starts = np.ascontiguousarray(run_starts, np.intp)
    return _RangePlan(
        run_starts, weights, places, bin_places, len(parts[0]) == 2, waveform.samples, fft
    )


def _plan_doppler(
    waveform: Waveform, framing: Framing, keep_static: bool, range_plan: _RangePlan
) -> _DopplerPlan:
    runs = range_plan.run_starts.shape[1]
    receiver_rows = np.arange(len(range_plan.bin_places)) * _padded(runs)
    channel_rows = np.add.outer(receiver_rows, np.arange(0, runs, waveform.loops)).ravel()
    shares = np.resize(static_removal(waveform, keep_static), _padded(waveform.range_bins))
    fft = plan_fft(framing.loops)
    return _DopplerPlan(
        first_rows=np.add.outer(framing.starts, channel_rows),
        weights=hann(framing.loops) * np.float32((waveform.slots * waveform.rx) ** -0.5),
        static_shares=np.tile(shares.reshape(-1, LANES), 2).ravel() / np.float32(framing.loops),
        velocity_rows=np.roll(fft.rows, framing.loops // 2),
        fft=fft,
    )


@kernel
def _fill(
    words: NDArray, ranging: _RangePlan, doppler: _DopplerPlan, scratch: tuple, power: Floats
) -> None:
    staged, rows, spare, echoes, sums = scratch
    run_starts, weights, places, bin_places, is_complex, samples, range_fft = ranging
    first_rows, doppler_weights, shares, velocity_rows, doppler_fft = doppler
    (groups, runs), (receivers, bin_parts) = run_starts.shape, bin_places.shape
    frames, windows, loops, ranges = power.shape
    stride, tiles = len(staged) // LANES, bin_parts // ROW
    tile_rows = len(echoes) // (ROW * tiles)

    for frame in range(frames):
        for cell in range(len(sums)):
            sums[cell] = FLOOR_POWER
        for group in range(groups):
            for first_run in range(0, runs, LANES):
                for lane in range(LANES):
                    if first_run + lane < runs:
                        start = run_starts[group, first_run + lane]
                        _stage(words, frame, start, weights, staged, lane * stride)
                if not is_complex:
                    for row in range(receivers * samples):
                        store(rows, row, zero_row())
                for word in range(0, len(places), LANES):
                    transpose(staged, word, stride, rows, places, word, True)
                for receiver in range(receivers):
                    transform(rows, receiver * samples, range_fft, spare)
                    first_row = receiver * (tile_rows // receivers) + first_run
                    for half in range(2 * tiles):
                        target = ROW * (half // 2 * tile_rows + first_row) + half % 2 * LANES
                        at = receiver * bin_parts + half * LANES
                        transpose(echoes, target, ROW, rows, bin_places, at, False)
            for tile in range(tiles):
                for window in range(windows):
                    for channel in range(first_rows.shape[1]):
                        first_row = tile * tile_rows + first_rows[window, channel]
                        _take_window(echoes, first_row, doppler_weights, shares, tile, rows)
                        transform(rows, np.intp(0), doppler_fft, spare)
                        first_sum = (window * tiles + tile) * loops
                        for velocity in range(loops):
                            cells = load(rows, velocity_rows[velocity])
                            add_power(sums, LANES * (first_sum + velocity), cells)
        for window in range(windows):
            for velocity in range(loops):
                first_cell = ((frame * windows + window) * loops + velocity) * ranges
                for tile in range(tiles):
                    source = LANES * ((window * tiles + tile) * loops + velocity)
                    copy(sums, source, power, first_cell + tile * LANES, ranges - tile * LANES)


@inner_kernel
def _stage(
    words: NDArray, frame: int, start: int, weights: Floats, staged: Floats, target: int
) -> None:
    # Unsigned indices spare the check for negative ones, which would stop vectorisation.
    for word in range(len(weights)):
        staged[np.uintp(target + word)] = words[frame, np.uintp(start + word)] * weights[word]


@inner_kernel
def _take_window(
    echoes: Floats, first_row: int, weights: Floats, shares: Floats, tile: int, rows: Floats
) -> None:
    total = zero_row()
    for loop in range(len(weights)):
        total = total + load(echoes, first_row + loop)
    static = total * load(shares, tile)
    for loop in range(len(weights)):
        store(rows, loop, (load(echoes, first_row + loop) - static) * weights[loop])
