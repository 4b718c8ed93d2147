"""`LANES` complex numbers as one value inside a kernel.

The transforms run on that many chirps, or ranges, at once. In memory a *row* is `LANES` real
parts followed by as many imaginary parts.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from radarmotion.core.maps import Floats
from radarmotion.dsp._simd import codegen
from radarmotion.dsp._simd.codegen import FUSABLE, Memory, floats, intrinsic, shuffle

LANES = 16 if codegen.HAS_AVX512 else 8
ROW = 2 * LANES

_row = codegen.Vector(ROW)
load, store = codegen.accessors(ROW, stride=ROW)


def aligned(count: int, make: Callable[..., Floats] = np.zeros) -> Floats:
    """Scratch floats of which no row straddles more cache lines than it must."""
    spare = make(count + ROW, np.float32)
    return spare[-spare.ctypes.data // 4 % ROW :][:count]


def write_times_minus_i(builder: Any, row: Any) -> Any:
    return shuffle(builder, row, builder.fneg(row, flags=FUSABLE), range(LANES, LANES + ROW))


times_minus_i = intrinsic(_row)(write_times_minus_i)


@intrinsic(_row)
def conjugate(builder: Any, row: Any) -> Any:
    picks = [*range(LANES), *range(ROW + LANES, 2 * ROW)]
    return shuffle(builder, row, builder.fneg(row, flags=FUSABLE), picks)


@intrinsic(_row)
def interleave(builder: Any, row: Any) -> Any:
    """Each real part beside its imaginary part, as NumPy stores complex numbers."""
    return shuffle(builder, row, row, [at // 2 + at % 2 * LANES for at in range(ROW)])


@intrinsic(_row)
def zero_row(builder: Any) -> Any:
    return floats(ROW)(None)


@intrinsic(types.void)
def add_power(builder: Any, sums: Memory, index: Any, row: Any) -> None:
    """Add the squared magnitudes of a row to the `LANES` floats from `index` on."""
    total = sums.load(floats(LANES), index)
    for first in (0, LANES):
        part = shuffle(builder, row, row, range(first, first + LANES))
        total = builder.fadd(total, builder.fmul(part, part, flags=FUSABLE), flags=FUSABLE)
    sums.store(total, index)


@intrinsic(types.void)
def copy(builder: Any, source: Memory, start: Any, target: Memory, at: Any, count: Any) -> None:
    """Copy `count` floats, but no more than `LANES`."""
    is_whole = builder.icmp_signed(">=", count, count.type(LANES))
    with builder.if_else(is_whole, likely=True) as (whole, part):
        with whole:
            target.store(source.load(floats(LANES), start), at)
        with part:
            cgutils.raw_memcpy(builder, target.address(at), source.address(start), count, 4)
