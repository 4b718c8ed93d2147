"""The tables that lead the kernel from the words of a frame, through both FFTs, to its cells."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.frames import WordMap
from radarmotion.core.maps import Floats
from radarmotion.dsp._simd.fft import FftPlan, as_twiddles, plan_fft
from radarmotion.dsp._simd.rows import LANES, ROW
from radarmotion.dsp._simd.transposes import WORDS
from radarmotion.dsp.framing import FLOOR_POWER, Framing, hann, static_removal
from radarmotion.waveform import Waveform

Indices = NDArray[np.intp]


class RangePlan(NamedTuple):
    """A *run* is the stretch of words with one chirp of one receiver, or of all if interleaved.

    A *batch* of runs is transformed at once: `LANES` of them or, if the samples are real, twice
    that, with the second half standing in as the imaginary parts of the first.
    """

    run_starts: Indices
    """(group, padded run): the first word of each. A group is a few whole channels."""
    piece_starts: Indices
    """Where each piece of `WORDS` words starts in a run. The last two may overlap."""
    places: Indices
    """(half of a batch, word of each piece): its place among the rows to transform."""
    weights: Floats
    """The window at each word of each piece."""
    bin_places: Indices
    """(receiver of a run, half of a batch, padded range bin x 2): where each part ends up."""
    fft: FftPlan
    bin_rows: Indices
    """The row in which the FFT leaves each frequency."""
    lines: Indices
    """(share, line): the bytes from the first of a batch of floats to each of its pieces."""


class DopplerPlan(NamedTuple):
    first_rows: Indices
    """(window, channel of a group). Over all groups, channels go by slot and then by receiver."""
    weights: Floats
    removed: Floats
    """A row for each tile of `LANES` ranges: one where the static echo is removed."""
    static_rows: Indices
    static_factors: Floats
    """The rows in which a static echo shows, and how much of its sum over a window shows there."""
    velocity_rows: Indices
    floor_power: float
    fft: FftPlan


def plan_range(waveform: Waveform, word_map: WordMap) -> RangePlan:
    chirps, parts = _runs(word_map)
    halves, samples = 2 if word_map.imag is None else 1, waveform.samples
    # One channel a group is kindest to the cache, unless its chirps would leave lanes empty.
    fills_lanes = _padded(waveform.loops, halves * LANES) <= 1.15 * waveform.loops
    run_starts = chirps.reshape(-1, waveform.loops if fills_lanes else chirps.size)

    receiver, part, sample = np.indices(parts.shape)
    span = max(WORDS, parts.max() + 1)
    weights = np.zeros(span, np.float32)
    weights[parts] = hann(samples)[sample] / halves
    unused_row = len(parts) * samples
    places = np.full(span, ROW * unused_row, np.intp)
    places[parts] = ROW * (receiver * samples + sample) + LANES * part
    piece_starts = np.minimum(np.arange(0, span, WORDS), span - WORDS)
    pieces = np.add.outer(piece_starts, np.arange(WORDS)).ravel()

    fft = plan_fft(samples)
    bins = np.resize(np.arange(waveform.range_bins), _padded(waveform.range_bins, LANES))
    # The second half of a real batch is left in the upper frequencies.
    rows = fft.rows[np.array([bins, np.where(bins, -bins, samples // 2)][:halves])]
    rows = np.add.outer(samples * np.arange(len(parts)), rows.reshape(-1, 1, LANES))
    padding = -run_starts.shape[1] % (halves * LANES)
    run_starts = np.pad(run_starts, [(0, 0), (0, padding)], "edge").astype(np.intp, order="C")
    lines = 4 * np.add.outer(run_starts[0, : halves * LANES] - run_starts[0, 0], piece_starts)
    lines = np.resize(lines, (len(parts), -(-lines.size // len(parts))))
    return RangePlan(
        run_starts=run_starts,
        piece_starts=piece_starts,
        places=np.add.outer(LANES * np.arange(halves), places[pieces]),
        weights=weights[pieces],
        bin_places=(ROW * rows + [[0], [LANES]]).reshape(len(parts), halves, -1).astype(np.intp),
        fft=fft,
        bin_rows=fft.rows,
        lines=np.pad(lines, [(0, 0), (0, samples)], "edge"),
    )


def _runs(word_map: WordMap) -> tuple[Indices, Indices]:
    """Where each run starts, by (slot, rx, loop), and its words by (receiver, part, sample)."""
    parts = np.array([word_map.real] if word_map.imag is None else [word_map.real, word_map.imag])
    chirps = word_map.chirps.transpose(1, 2, 0)
    shifts = chirps - chirps[:, :1]
    are_interleaved = (shifts == shifts[:1, :, :1]).all() and np.ptp(shifts) < np.ptp(parts)
    if are_interleaved:
        chirps, parts = chirps[:, :1], parts + shifts[0, :, :1, None]
    else:
        parts = parts[None]
    return chirps + parts.min(), parts - parts.min()


def plan_doppler(
    waveform: Waveform, framing: Framing, keep_static: bool, ranging: RangePlan
) -> DopplerPlan:
    (groups, padded_runs), receivers = ranging.run_starts.shape, len(ranging.bin_places)
    channels = waveform.slots * waveform.rx
    channel_rows = np.add.outer(
        waveform.loops * np.arange(channels // groups // receivers),
        padded_runs * np.arange(receivers),
    )
    removed = np.resize(static_removal(waveform, keep_static), _padded(waveform.range_bins, LANES))
    fft, weights = plan_fft(framing.loops), hann(framing.loops) * np.float32(channels**-0.5)
    # The spectrum of a Hann window is zero but for three bins.
    static_bins = np.unique(np.arange(-1, 2) % framing.loops)
    return DopplerPlan(
        first_rows=np.add.outer(framing.starts, channel_rows.ravel()),
        weights=weights,
        removed=np.tile(removed.reshape(-1, LANES), 2).ravel(),
        static_rows=fft.rows[static_bins],
        static_factors=as_twiddles(np.fft.fft(weights.astype(float))[static_bins] / framing.loops),
        velocity_rows=np.roll(fft.rows, framing.loops // 2),
        floor_power=FLOOR_POWER,
        fft=fft,
    )


def _padded(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
