"""A forward FFT of any length, in place, on one sequence in each lane of its rows."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Floats
from radarmotion.dsp._simd.butterflies import run_stage
from radarmotion.dsp._simd.rows import load, store, times_minus_i, zero_row
from radarmotion.dsp.jit import inlined_kernel, inner_kernel


class FftPlan(NamedTuple):
    radices: NDArray[np.intp]
    twiddles: Floats
    """(step, 2): the twiddle factors, as the cosine and sine of each step around the circle."""
    chirp: Floats
    """Empty, unless a large prime factor makes a longer convolution (Bluestein's) cheaper."""
    response: Floats
    """The spectrum that the convolution multiplies by."""
    order: NDArray[np.intp]
    """The row in which the stages leave each frequency."""

    @property
    def rows(self) -> NDArray[np.intp]:
        """The row in which `transform` leaves each frequency."""
        return np.arange(len(self.chirp)) if len(self.chirp) else self.order

    @property
    def spare_rows(self) -> int:
        return 2 * len(self.twiddles)


@lru_cache(maxsize=64)
def plan_fft(length: int) -> FftPlan:
    radices, rest = list[int](), length
    for radix in range(3, length + 1, 2):
        while rest % radix == 0:
            radices.insert(0, radix)
            rest //= radix
    if rest == 2 and 5 in radices:
        radices.remove(5)
        radices.append(10)
    elif rest > 1:
        # As few stages as there can be, since each costs a pass through the cache.
        bits = rest.bit_length() - 1
        fours = -bits % 3 if bits > 1 else 0
        radices += [2] * (bits == 1) + [4] * fours + [8] * ((bits - 2 * fours) // 3)
    padded = 1 << (2 * length - 1).bit_length()
    if max(radices, default=1) > 48 * padded / length:
        chirp = np.exp(-1j * np.pi * np.arange(length) ** 2 / length)
        taps = np.concatenate([chirp, np.zeros(padded - 2 * length + 1), chirp[:0:-1]]).conj()
        response = np.fft.fft(taps) / padded
        return plan_fft(padded)._replace(chirp=as_twiddles(chirp), response=as_twiddles(response))
    twiddles = as_twiddles(np.exp(-2j * np.pi * np.arange(length) / length))
    order = np.arange(length, dtype=np.intp).reshape(radices).T.ravel()
    return FftPlan(np.array(radices, np.intp), twiddles, twiddles[:0], twiddles[:0], order)


def as_twiddles(factors: NDArray) -> Floats:
    """Complex factors as `twiddle` takes them."""
    return np.stack([factors.real, -factors.imag], axis=1).astype(np.float32)


@inlined_kernel
def transform(
    rows: Floats, first: int, plan: FftPlan, spare: Floats, address: int, lines: NDArray
) -> None:
    """Transform the rows from `first` on, while `run_stage` fetches `lines` from `address`."""
    if len(plan.chirp):
        _convolve(rows, first, plan, spare)
    elif len(plan.twiddles) == 2:  # Less work than a call, and a usual number of loops.
        a, b = load(rows, first), load(rows, first + 1)
        store(rows, first, a + b)
        store(rows, first + 1, a - b)
    else:
        _run_stages(rows, first, plan.radices, plan.twiddles, spare, address, lines)


@inner_kernel
def _convolve(rows: Floats, first: int, plan: FftPlan, spare: Floats) -> None:
    radices, twiddles, chirp, response, order = plan
    length, padded = len(chirp), len(twiddles)
    for k in range(padded):
        store(spare, k, twiddle(load(rows, first + k), chirp, k) if k < length else zero_row())
    _run_stages(spare, np.intp(0), radices, twiddles, spare, np.intp(0), order)
    for k in range(padded):
        store(spare, padded + k, twiddle(load(spare, order[k]), response, k))
    # A forward transform read backwards is the inverse.
    _run_stages(spare, padded, radices, twiddles, spare, np.intp(0), order)
    for k in range(length):
        store(rows, first + k, twiddle(load(spare, padded + order[-k]), chirp, k))


@inner_kernel
def twiddle(row: Any, twiddles: Floats, index: int) -> Any:
    """The row times `cosine - i * sine`."""
    return row * twiddles[index, 0] + times_minus_i(row) * twiddles[index, 1]


@inner_kernel
def _run_stages(
    rows: Floats,
    first: int,
    radices: NDArray,
    twiddles: Floats,
    spare: Floats,
    address: int,
    lines: NDArray,
) -> None:
    """Mixed-radix decimation in frequency."""
    length = size = len(twiddles)
    line = 0
    for stage in range(len(radices)):
        radix = radices[stage]
        gap, stride = size // radix, length // size
        if radix > 5 and radix % 2:
            for group in range(stride):
                for offset in range(gap):
                    at = first + offset + group * size
                    _odd_butterfly(rows, at, gap, radix, twiddles, offset * stride, spare)
        else:
            count = stride * gap * ((radix + 2) // 3)
            fetched = address if line + count <= len(lines) else 0
            run_stage(rows, first, stride, gap, radix, twiddles, fetched, lines, line)
            line += count
        size = gap


@inner_kernel
def _odd_butterfly(
    rows: Floats, at: int, gap: int, radix: int, twiddles: Floats, angle: int, spare: Floats
) -> None:
    """A plain DFT in a quarter of the products, by pairing each term with its mirror image."""
    length, half, unit = np.uintp(len(twiddles)), radix // 2, len(twiddles) // radix
    total = head = load(rows, at)
    for term in range(1, half + 1):
        a, b = load(rows, at + term * gap), load(rows, at + (radix - term) * gap)
        store(spare, 2 * term - 2, a + b)
        store(spare, 2 * term - 1, times_minus_i(a - b))
        total = total + (a + b)
    store(rows, at, total)
    # Two outputs at a time share their loads. One past the half is the mirror image of the last.
    for output in range(1, half + 1, 2):
        even, odd, next_even, next_odd = head, zero_row(), head, zero_row()
        j = k = np.uintp(0)
        j_step, k_step = np.uintp(output * unit), np.uintp((output + 1) * unit)
        for term in range(half):
            j, k = min(j + j_step, j + j_step - length), min(k + k_step, k + k_step - length)
            sums, slopes = load(spare, 2 * term), load(spare, 2 * term + 1)
            even, odd = even + sums * twiddles[j, 0], odd + slopes * twiddles[j, 1]
            next_even = next_even + sums * twiddles[k, 0]
            next_odd = next_odd + slopes * twiddles[k, 1]
        for row, value in (
            (output, even + odd),
            (radix - output, even - odd),
            (output + 1, next_even + next_odd),
            (radix - output - 1, next_even - next_odd),
        ):
            store(rows, at + row * gap, twiddle(value, twiddles, np.uintp(row * angle)))
