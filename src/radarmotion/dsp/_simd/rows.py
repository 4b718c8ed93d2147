"""`LANES` complex numbers as one value inside a kernel.

The transforms run on that many chirps, or ranges, at once. In memory a *row* is `LANES` real
parts followed by as many imaginary parts.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from radarmotion.core.maps import Floats
from radarmotion.dsp._simd.vectors import (
    FUSABLE,
    HAS_AVX512,
    Memory,
    Vector,
    floats,
    intrinsic,
    shuffle,
)

LANES = 16 if HAS_AVX512 else 8
ROW = 2 * LANES

_row = Vector(ROW)


def aligned_zeros(count: int) -> Floats:
    """Scratch floats of which no row straddles more cache lines than it must."""
    spare = np.zeros(count + ROW, np.float32)
    return spare[-spare.ctypes.data // 4 % ROW :][:count]


def quarter_turn(builder: Any, row: Any) -> Any:
    """For writing intrinsics: `times_minus_i`."""
    return shuffle(builder, row, builder.fneg(row, flags=FUSABLE), range(LANES, LANES + ROW))


@intrinsic
def times_minus_i(typing: Any, value: Any) -> Any:
    return _row(_row), lambda context, builder, signature, args: quarter_turn(builder, args[0])


@intrinsic
def conjugate(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        picks = [*range(LANES), *range(ROW + LANES, 2 * ROW)]
        return shuffle(builder, args[0], builder.fneg(args[0], flags=FUSABLE), picks)

    return _row(_row), generate


@intrinsic
def zero_row(typing: Any) -> Any:
    return _row(), lambda context, builder, signature, args: floats(ROW)(None)


@intrinsic
def load(typing: Any, rows: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        index = builder.mul(args[1], args[1].type(ROW))
        return Memory(context, builder, rows, args[0]).load(floats(ROW), index)

    return _row(rows, types.intp), generate


@intrinsic
def store(typing: Any, rows: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        index = builder.mul(args[1], args[1].type(ROW))
        Memory(context, builder, rows, args[0]).store(args[2], index)

    return types.void(rows, types.intp, _row), generate


@intrinsic
def add_power(typing: Any, sums: Any, index: Any, value: Any) -> Any:
    """Add the squared magnitudes of a row to the `LANES` floats from `index` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        memory = Memory(context, builder, sums, args[0])
        total = memory.load(floats(LANES), args[1])
        for first in (0, LANES):
            part = shuffle(builder, args[2], args[2], range(first, first + LANES))
            total = builder.fadd(total, builder.fmul(part, part, flags=FUSABLE), flags=FUSABLE)
        memory.store(total, args[1])

    return types.void(sums, types.intp, _row), generate


@intrinsic
def copy(typing: Any, source: Any, start: Any, target: Any, at: Any, count: Any) -> Any:
    """Copy `count` floats, but no more than `LANES`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        origin = Memory(context, builder, source, args[0])
        goal = Memory(context, builder, target, args[2])
        is_whole = builder.icmp_signed(">=", args[4], args[4].type(LANES))
        with builder.if_else(is_whole, likely=True) as (whole, part):
            with whole:
                goal.store(origin.load(floats(LANES), args[1]), args[3])
            with part:
                ends = goal.address(args[3]), origin.address(args[1])
                cgutils.raw_memcpy(builder, *ends, args[4], 4)

    return types.void(source, types.intp, target, types.intp, types.intp), generate
