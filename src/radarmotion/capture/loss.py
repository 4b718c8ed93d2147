"""Finding the fill that stands in for lost packets, and the chirps that lost bytes damage."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from radarmotion.core.frames import Frames

MIN_FILL_BYTES = 512
"""No ADC gives one value for this long, and a lost packet leaves 1456 zeros."""


def filled_runs(words: NDArray[np.int16]) -> NDArray[np.intp]:
    """The byte ranges, as (run, 2), where one word repeats as it does in place of lost data."""
    shortest = MIN_FILL_BYTES // 2
    # Intact data is ruled out by a look at one word in 128, and at a few between those that agree.
    probes = words[:: shortest // 2].copy()
    places = np.flatnonzero(probes[:-1] == probes[1:]) * (shortest // 2)
    for offset in (1, 34, 67, 101):
        if not len(places := places[words[places + offset] == words[places]]):
            return np.empty((0, 2), np.intp)
    repeats = np.diff(words[1:] == words[:-1], prepend=False, append=False)
    runs = np.flatnonzero(repeats).reshape(-1, 2) + np.array([0, 1])
    return 2 * runs[runs[:, 1] - runs[:, 0] >= shortest]


def overlap(ranges: ArrayLike, starts: NDArray[np.intp], stops: NDArray[np.intp]) -> NDArray:
    """How many bytes of sorted, separate `ranges` lie between each start and stop."""
    edges = np.asarray(ranges, np.float64).reshape(-1, 2)
    sizes = edges[:, 1] - edges[:, 0]
    totals = np.cumsum(sizes)
    before = np.stack([totals - sizes, totals], axis=1).ravel()
    return np.rint(
        np.interp(stops, edges.ravel(), before) - np.interp(starts, edges.ravel(), before)
    )


def filled_chirps(
    runs: ArrayLike, starts: NDArray[np.intp], stops: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """The chirps that runs of fill damage, given each receiver's (frame, loop, slot, rx) bytes.

    A receiver that gives one value for a whole frame, while others work, is dead and not lost.
    """
    zeros = overlap(runs, starts, stops)
    dead = (zeros == stops - starts).all(axis=(1, 2), keepdims=True)
    dead &= ~dead.all(axis=3, keepdims=True) & (starts.shape[1] * starts.shape[2] >= 4)
    # A dead receiver's run takes in any true zeros at the edge of its neighbours.
    allowed = np.where(dead.any(axis=3, keepdims=True), 16, 0)
    return ((zeros > allowed) & ~dead).any(axis=3)


def with_lost(frames: Frames, lost: NDArray[np.bool_]) -> Frames:
    """The frames with these (frame, loop, slot) chirps lost as well."""
    if not lost.any():
        return frames
    return replace(frames, lost=lost if frames.lost is None else lost | frames.lost)


def is_stuck(frames: Frames, frame: int, before: NDArray | None) -> bool:
    """Whether a frame is a copy of the words before it, or one value throughout.

    A still scene with no noise repeats too, but then so do the loops within its frame.
    """
    words, chirps = frames.words[frame], frames.word_map.chirps
    if words.min() == words.max():
        return True
    first, last = (words[chirps[loop, ..., None] + frames.word_map.real] for loop in (0, -1))
    return before is not None and np.array_equal(words, before) and not np.array_equal(first, last)
