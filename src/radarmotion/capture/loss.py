"""Finding the zeros that stand in for lost packets, and the chirps that lost bytes damage."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

MIN_FILL_BYTES = 512
"""No ADC gives this many zeros in a row, and a lost packet leaves 1456."""


def filled_runs(words: NDArray[np.int16], filler: int = 0) -> NDArray[np.intp]:
    """The byte ranges, as (run, 2), where one word repeats as it does in place of a lost packet."""
    shortest = MIN_FILL_BYTES // 2
    # Intact data is ruled out by a look at one word in 128, or failing that at one in 32.
    probes = words[:: shortest // 2] == filler
    if not (probes[:-1] & probes[1:]).any():
        return np.empty((0, 2), np.intp)
    probes = words[:: shortest // 8] == filler
    for step in (1, 2, 4):
        probes = probes[:-step] & probes[step:]
    if not probes.any():
        return np.empty((0, 2), np.intp)
    runs = np.flatnonzero(np.diff(words == filler, prepend=False, append=False)).reshape(-1, 2)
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


def zero_filled_chirps(
    runs: ArrayLike, starts: NDArray[np.intp], stops: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """The chirps that runs of zeros damage, given each receiver's (frame, loop, slot, rx) bytes.

    A receiver that gives zeros for a whole frame, while others work, is dead and not lost.
    """
    zeros = overlap(runs, starts, stops)
    dead = (zeros == stops - starts).all(axis=(1, 2), keepdims=True)
    dead &= ~dead.all(axis=3, keepdims=True) & (starts.shape[1] * starts.shape[2] >= 4)
    # A dead receiver's run takes in any true zeros at the edge of its neighbours.
    allowed = np.where(dead.any(axis=3, keepdims=True), 16, 0)
    return ((zeros > allowed) & ~dead).any(axis=3)
