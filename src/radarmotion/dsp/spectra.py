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
    WORDS,
    add_power,
    aligned_zeros,
    copy,
    load,
    store,
    transpose,
    unpack,
    zero_row,
)
from radarmotion.maps import Floats
from radarmotion.waveform import Waveform

Indices = NDArray[np.intp]


class _RangePlan(NamedTuple):
    """A *run* is the stretch of words with one chirp of one receiver, or of all if interleaved."""

    groups: int
    """A group is a few whole channels, which are finished before the next are begun."""
    run_starts: Indices
    """(group x padded run + 16): the first word of each. The last look into the next frame."""
    piece_starts: Indices
    """Where each piece of `WORDS` words starts in a run. The last two may overlap."""
    table: tuple[Indices, Floats]
    """For each word of each piece: its place among the rows to transform, and its window."""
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
        receivers, ranges = len(self._range.bin_places), _padded(waveform.range_bins)
        runs = (len(self._range.run_starts) - LANES) // self._range.groups
        parts = [part for part in (word_map.real, word_map.imag) if part is not None]
        self._words = int(word_map.chirps.max() + np.max(parts)) + 1
        last_piece = self._range.run_starts[:-LANES].max() + self._range.piece_starts[-1]
        self._words_read = last_piece + WORDS
        self._scratch_sizes = (
            ROW * max(receivers * waveform.samples + 1, framing.loops),
            ROW * max(self._range.fft.spare_rows, self._doppler.fft.spare_rows),
            2 * ranges * receivers * runs,
            len(framing.starts) * framing.loops * ranges,
        )
        self._idle_scratch: list[tuple[Floats, ...]] = []

    def fill(self, words: NDArray, power: Floats) -> None:
        """Turn (frame, word) into (frame, window, velocity, range), the mean over channels."""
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
    span = max(WORDS, parts.max() + 1)
    weights = np.zeros(span, np.float32)
    weights[parts] = hann(waveform.samples)[sample]
    unused_row = len(parts) * waveform.samples
    places = np.full(span, ROW * unused_row, np.intp)
    places[parts] = ROW * (receiver * waveform.samples + sample) + LANES * part
    piece_starts = np.minimum(np.arange(0, span, WORDS), span - WORDS)
    pieces = np.add.outer(piece_starts, np.arange(WORDS)).ravel()

    fft = plan_fft(waveform.samples)
    rows = np.resize(fft.rows[: waveform.range_bins], _padded(waveform.range_bins))
    rows = np.add.outer(waveform.samples * np.arange(len(parts)), rows.reshape(-1, 1, LANES))
    bin_places = (ROW * rows + [[0], [LANES]]).reshape(len(parts), -1)
    padded = np.pad(run_starts, [(0, 0), (0, -run_starts.shape[1] % LANES)], "edge").ravel()
    return _RangePlan(
        groups=len(run_starts),
        run_starts=np.append(padded, padded[:LANES] + waveform.frame_bytes // 2).astype(np.intp),
        piece_starts=piece_starts,
        table=(places[pieces], weights[pieces]),
        bin_places=bin_places.astype(np.intp),
        is_complex=word_map.imag is not None,
        samples=waveform.samples,
        fft=fft,
    )


def _plan_doppler(
    waveform: Waveform, framing: Framing, keep_static: bool, range_plan: _RangePlan
) -> _DopplerPlan:
    runs = (
        waveform.slots
        * waveform.rx
        * waveform.loops
        // range_plan.groups
        // len(range_plan.bin_places)
    )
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
    rows, spare, echoes, sums = scratch
    groups, run_starts, piece_starts, table, bin_places, is_complex, samples, range_fft = ranging
    first_rows, doppler_weights, shares, velocity_rows, doppler_fft = doppler
    receivers, bin_parts = bin_places.shape
    frames, windows, loops, ranges = power.shape
    runs, tiles = (len(run_starts) - LANES) // groups, bin_parts // ROW
    tile_rows = receivers * runs

    for frame in range(frames):
        for cell in range(len(sums)):
            sums[cell] = FLOOR_POWER
        for group in range(groups):
            for first_run in range(0, runs, LANES):
                if not is_complex:
                    for row in range(receivers * samples):
                        store(rows, row, zero_row())
                for piece in range(len(piece_starts)):
                    word, run = (
                        frame * words.shape[1] + piece_starts[piece],
                        group * runs + first_run,
                    )
                    unpack(words, word, run_starts, run, table, piece * WORDS, rows)
                for receiver in range(receivers):
                    transform(rows, receiver * samples, range_fft, spare)
                    first_row = receiver * runs + first_run
                    for half in range(2 * tiles):
                        target = ROW * (half // 2 * tile_rows + first_row) + half % 2 * LANES
                        at = receiver * bin_parts + half * LANES
                        transpose(rows, bin_places, at, echoes, target)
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
def _take_window(
    echoes: Floats, first_row: int, weights: Floats, shares: Floats, tile: int, rows: Floats
) -> None:
    total = zero_row()
    for loop in range(len(weights)):
        total = total + load(echoes, first_row + loop)
    static = total * load(shares, tile)
    for loop in range(len(weights)):
        store(rows, loop, (load(echoes, first_row + loop) - static) * weights[loop])
