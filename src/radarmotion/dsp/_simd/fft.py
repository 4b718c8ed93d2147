"""A forward FFT of any length, in place, on one sequence in each lane of its rows."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Floats
from radarmotion.dsp._simd.butterflies import run_stage
from radarmotion.dsp._simd.rows import load, store, times_minus_i, zero_row
from radarmotion.dsp.jit import inlined_kernel, inner_kernel

_CONVOLUTION_OVERHEAD = 25
"""Of moving a row to and from a convolution, where a stage costs about as much as its radix."""


class Stages(NamedTuple):
    radices: NDArray[np.intp]
    twiddles: Floats
    """(step, 2): the twiddle factors, as the cosine and sine of each step around the circle."""
    rows: NDArray[np.intp]
    """The row in which each frequency is left."""


class FftPlan(NamedTuple):
    """A large prime factor comes before the other stages, as a cyclic convolution (Rader's)."""

    stages: Stages
    powers: NDArray[np.intp]
    """Those of a primitive root of that prime. Empty if there is no such factor."""
    convolution: Stages
    response: Floats
    """The spectrum that the convolution multiplies by."""

    @property
    def rows(self) -> NDArray[np.intp]:
        return self.stages.rows

    @property
    def spare_rows(self) -> int:
        return len(self.rows) + 2 * len(self.response)


@lru_cache(maxsize=64)
def plan_fft(length: int) -> FftPlan:
    stages = _plan_stages(length)
    prime = int(stages.radices[0]) if length > 1 else 1

    def cost(convolution: Stages) -> float:
        return 2 * sum(convolution.radices) * len(convolution.rows) / prime + _CONVOLUTION_OVERHEAD

    convolution = min(map(_plan_stages, (max(prime - 1, 1), 2 << prime.bit_length())), key=cost)
    if cost(convolution) >= prime:
        return FftPlan(stages, stages.rows[:0], stages, stages.twiddles[:0])
    cycles = ([pow(root, k, prime) for k in range(prime - 1)] for root in range(2, prime))
    powers = np.array(next(cycle for cycle in cycles if len(set(cycle)) == prime - 1), np.intp)
    size = len(convolution.rows)
    lags = np.fft.fftfreq(size, 1 / size).round().astype(int)
    response = np.fft.fft(np.exp(-2j * np.pi * powers[-lags % (prime - 1)] / prime)) / size
    others = stages._replace(radices=stages.radices[1:])
    return FftPlan(others, powers, convolution, as_twiddles(response))


def _plan_stages(length: int) -> Stages:
    """The largest odd factor comes first."""
    radices, rest = list[int](), length
    for radix in range(3, length + 1, 2):
        while rest % radix == 0:
            radices.insert(0, radix)
            rest //= radix
    if rest == 2 and radices and radices[-1] <= 5:
        radices[-1] *= 2
    elif rest > 1:
        # As few stages as there can be, since each costs a pass through the cache.
        bits = rest.bit_length() - 1
        fours = -bits % 3 if bits > 1 else 0
        radices += [2] * (bits == 1) + [4] * fours + [8] * ((bits - 2 * fours) // 3)
    twiddles = as_twiddles(np.exp(-2j * np.pi * np.arange(length) / length))
    rows = np.arange(length, dtype=np.intp).reshape(radices).T.ravel()
    return Stages(np.array(radices, np.intp), twiddles, rows)


def as_twiddles(factors: NDArray) -> Floats:
    """Complex factors as `twiddle` takes them."""
    return np.stack([factors.real, -factors.imag], axis=1).astype(np.float32)


@inlined_kernel
def transform(
    rows: Floats, first: int, plan: FftPlan, spare: Floats, address: int, lines: NDArray
) -> None:
    """Transform the rows from `first` on, while `run_stage` fetches `lines` from `address`."""
    size = len(plan.stages.rows)
    if size == 2:  # Less work than a call, and a usual number of loops.
        a, b = load(rows, first), load(rows, first + 1)
        store(rows, first, a + b)
        store(rows, first + 1, a - b)
    else:
        if len(plan.powers):
            size //= len(plan.powers) + 1
            _run_prime_stage(rows, first, size, plan, spare)
        radices, twiddles, _ = plan.stages
        _run_stages(rows, first, size, radices, twiddles, spare, address, lines)


@inner_kernel
def _run_prime_stage(rows: Floats, first: int, gap: int, plan: FftPlan, spare: Floats) -> None:
    stages, powers, (radices, twiddles, order), response = plan
    # The stages of the convolution use the first spare rows themselves.
    size, terms = len(order), len(stages.rows)
    products = terms + size
    for offset in range(gap):
        at = first + offset
        for k in range(size):
            term = load(rows, at + powers[k] * gap) if k < len(powers) else zero_row()
            store(spare, terms + k, term)
        _run_stages(spare, terms, size, radices, twiddles, spare, np.intp(0), order)
        for k in range(size):
            store(spare, products + k, twiddle(load(spare, terms + order[k]), response, k))
        head = load(rows, at)
        store(rows, at, head + load(spare, terms))
        store(spare, products, load(spare, products) + head)
        # A forward transform read backwards is the inverse.
        _run_stages(spare, products, size, radices, twiddles, spare, np.intp(0), order)
        for k in range(len(powers)):
            row, value = powers[-k], load(spare, products + order[-k])
            store(rows, at + row * gap, twiddle(value, stages.twiddles, np.uintp(row * offset)))


@inner_kernel
def twiddle(row: Any, twiddles: Floats, index: int) -> Any:
    """The row times `cosine - i * sine`."""
    return row * twiddles[index, 0] + times_minus_i(row) * twiddles[index, 1]


@inner_kernel
def _run_stages(
    rows: Floats,
    first: int,
    size: int,
    radices: NDArray,
    twiddles: Floats,
    spare: Floats,
    address: int,
    lines: NDArray,
) -> None:
    """Mixed-radix decimation in frequency, of each `size` rows in turn."""
    length, line = len(twiddles), 0
    for stage in range(len(radices)):
        radix = radices[stage]
        gap, stride = size // radix, length // size
        if radix > 7 and radix % 2:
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
