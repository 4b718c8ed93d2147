"""A forward FFT of any length, in place, on sixteen sequences at once."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from radarmotion.dsp.lanes import load, store, times_minus_i, zero_row
from radarmotion.maps import Floats

inner_kernel = njit(nogil=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""For functions that only other kernels call. They are cached as part of their callers."""


class FftPlan(NamedTuple):
    radices: NDArray[np.intp]
    turns: Floats
    """(step, 2): the cosine and sine of each step around the circle."""


@lru_cache(maxsize=64)
def plan_fft(length: int) -> tuple[FftPlan, NDArray[np.intp]]:
    """The plan, and the row in which `transform` leaves each frequency."""
    radices, rest = [], length
    for radix in (*range(3, length + 1, 2), 4, 2):
        while rest % radix == 0:
            radices.append(radix)
            rest //= radix
    angles = 2 * np.pi * np.arange(length) / length
    turns = np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)
    rows = np.arange(length).reshape(radices).T.ravel()
    return FftPlan(np.array(radices, np.intp), turns), rows


@inner_kernel
def transform(rows: Floats, first: int, radices: NDArray, turns: Floats, spare: Floats) -> None:
    """Transform the rows from `first` on, by decimation in frequency. `spare` has as many rows."""
    length = size = len(turns)
    for stage in range(len(radices)):
        radix = radices[stage]
        gap, turn_step = size // radix, length // size
        if radix == 4:
            for offset in range(gap):
                k = offset * turn_step
                cos1, sin1 = turns[k, 0], turns[k, 1]
                cos2, sin2 = turns[2 * k, 0], turns[2 * k, 1]
                cos3, sin3 = turns[3 * k, 0], turns[3 * k, 1]
                for group in range(turn_step):
                    at = first + offset + group * size
                    a, b = load(rows, at), load(rows, at + gap)
                    c, d = load(rows, at + 2 * gap), load(rows, at + 3 * gap)
                    even, odd, slope, turned = a + c, b + d, a - c, times_minus_i(b - d)
                    b, c, d = slope + turned, even - odd, slope - turned
                    if offset:
                        b = b * cos1 + times_minus_i(b) * sin1
                        c = c * cos2 + times_minus_i(c) * sin2
                        d = d * cos3 + times_minus_i(d) * sin3
                    store(rows, at, even + odd)
                    store(rows, at + gap, b)
                    store(rows, at + 2 * gap, c)
                    store(rows, at + 3 * gap, d)
        elif radix == 2:
            # The plan puts this stage last, where it needs no turns.
            for at in range(first, first + length, 2):
                a, b = load(rows, at), load(rows, at + 1)
                store(rows, at, a + b)
                store(rows, at + 1, a - b)
        else:
            for group in range(turn_step):
                for offset in range(gap):
                    at = first + offset + group * size
                    _odd_butterfly(rows, at, gap, radix, turns, offset * turn_step, spare)
        size = gap


@inner_kernel
def _odd_butterfly(
    rows: Floats, at: int, gap: int, radix: int, turns: Floats, turn: int, spare: Floats
) -> None:
    """A plain DFT in a quarter of the products, by pairing each term with its mirror image."""
    length, half = len(turns), radix // 2
    total = head = load(rows, at)
    for term in range(1, half + 1):
        a, b = load(rows, at + term * gap), load(rows, at + (radix - term) * gap)
        store(spare, 2 * term - 2, a + b)
        store(spare, 2 * term - 1, times_minus_i(a - b))
        total = total + (a + b)
    store(rows, at, total)
    for output in range(1, half + 1):
        even, odd, k, k_step = head, zero_row(), 0, output * (length // radix)
        for term in range(half):
            k = k + k_step - length if k + k_step >= length else k + k_step
            even = even + load(spare, 2 * term) * turns[k, 0]
            odd = odd + load(spare, 2 * term + 1) * turns[k, 1]
        a, k = even + odd, output * turn
        store(rows, at + output * gap, a * turns[k, 0] + times_minus_i(a) * turns[k, 1])
        b, k = even - odd, (radix - output) * turn
        store(rows, at + (radix - output) * gap, b * turns[k, 0] + times_minus_i(b) * turns[k, 1])
