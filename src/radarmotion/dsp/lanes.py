"""Sixteen complex numbers as one value inside a Numba kernel.

The transforms run on sixteen chirps, or sixteen ranges, at once. Saying so outright compiles
faster, and runs faster, than loops left to the auto-vectoriser. LLVM maps the vectors to
whatever the processor has: AVX-512, AVX2 or NEON.

In memory a *row* is sixteen real parts followed by sixteen imaginary parts. Nothing here checks
bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from radarmotion.maps import Floats

LANES = 16
ROW = 2 * LANES

_HALF = ir.VectorType(ir.FloatType(), LANES)
_WHOLE = ir.VectorType(ir.FloatType(), ROW)
_FUSABLE = ("contract", "nsz")


def aligned_zeros(count: int) -> Floats:
    """Scratch floats that start on a cache line, so that no vector straddles two."""
    spare = np.zeros(count + LANES, np.float32)
    return spare[-spare.ctypes.data // 4 % LANES :][:count]


class _RowType(types.Type):
    pass


_row = _RowType("radarmotion.Row")


@register_model(_RowType)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _WHOLE)


def _shuffle(builder: Any, first: Any, second: Any, picks: Any) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), list(picks))
    return builder.shuffle_vector(first, second, mask)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, of: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), of.as_pointer())


def _define(operation: Callable[..., Any], instruction: str) -> None:
    """`row (operation) row` float by float, and the same with one float32 on the right."""

    @type_callable(operation)
    def result_type(context: Any) -> Any:
        return lambda left, right: _row if left == _row and right in (_row, types.float32) else None

    @lower_builtin(operation, _RowType, _RowType)
    @lower_builtin(operation, _RowType, types.float32)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = args
        if right.type != _WHOLE:
            one = builder.insert_element(_WHOLE(None), right, ir.IntType(32)(0))
            right = _shuffle(builder, one, one, [0] * ROW)
        return getattr(builder, instruction)(left, right, flags=_FUSABLE)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


@intrinsic
def zero_row(typing: Any) -> Any:
    return _row(), lambda context, builder, signature, args: _WHOLE(None)


@intrinsic
def load(typing: Any, floats: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        index = builder.mul(args[1], args[1].type(ROW))
        return builder.load(_address(context, builder, floats, args[0], index, _WHOLE), align=4)

    return _row(floats, types.intp), generate


@intrinsic
def store(typing: Any, floats: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        index = builder.mul(args[1], args[1].type(ROW))
        builder.store(args[2], _address(context, builder, floats, args[0], index, _WHOLE), align=4)

    return types.void(floats, types.intp, _row), generate


@intrinsic
def times_minus_i(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        negated = builder.fneg(args[0], flags=_FUSABLE)
        return _shuffle(builder, args[0], negated, range(LANES, LANES + ROW))

    return _row(_row), generate


@intrinsic
def add_power(typing: Any, floats: Any, index: Any, value: Any) -> Any:
    """Add the squared magnitudes of a row to the sixteen floats from `index` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, floats, args[0], args[1], _HALF)
        total = builder.load(address, align=4)
        for first in (0, LANES):
            part = _shuffle(builder, args[2], args[2], range(first, first + LANES))
            total = builder.fadd(total, builder.fmul(part, part, flags=_FUSABLE), flags=_FUSABLE)
        builder.store(total, address, align=4)

    return types.void(floats, types.intp, _row), generate


@intrinsic
def copy(typing: Any, source: Any, start: Any, target: Any, at: Any, count: Any) -> Any:
    """Copy `count` floats, but no more than sixteen, counting through both arrays as if flat."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        origin = _address(context, builder, source, args[0], args[1], _HALF)
        goal = _address(context, builder, target, args[2], args[3], _HALF)
        is_whole = builder.icmp_signed(">=", args[4], args[4].type(LANES))
        with builder.if_else(is_whole, likely=True) as (whole, part):
            with whole:
                builder.store(builder.load(origin, align=4), goal, align=4)
            with part:
                cgutils.raw_memcpy(builder, goal, origin, args[4], 4)

    return types.void(source, types.intp, target, types.intp, types.intp), generate


@intrinsic
def transpose(
    typing: Any, lined: Any, first: Any, stride: Any, listed: Any, places: Any, at: Any, to: Any
) -> Any:
    """Copy a square of 16 x 16 floats between two arrays, turning it over.

    In `lined` its rows start at `first`, `stride` apart. In `listed` they start at the sixteen
    `places` from `at` on. It goes to `listed` if `to` is true, and comes from there otherwise.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        index_type = args[1].type
        in_line, in_list = [], []
        for lane in map(index_type, range(LANES)):
            start = builder.add(args[1], builder.mul(args[2], lane))
            in_line.append(_address(context, builder, lined, args[0], start, _HALF))
            entry = builder.add(args[5], lane)
            start = builder.load(_address(context, builder, places, args[4], entry, index_type))
            in_list.append(_address(context, builder, listed, args[3], start, _HALF))
        sources, targets = (in_line, in_list) if to.literal_value else (in_list, in_line)
        rows = _turned(builder, [builder.load(source, align=4) for source in sources])
        for row, target in zip(rows, targets, strict=True):
            builder.store(row, target, align=4)

    if not isinstance(to, types.BooleanLiteral):
        return None
    return types.void(lined, types.intp, types.intp, listed, places, types.intp, to), generate


def _turned(builder: Any, rows: list[Any]) -> list[Any]:
    """Transpose by exchanging the off-diagonal blocks of size 8, 4, 2 and 1."""
    for size in (8, 4, 2, 1):
        upper = [lane + LANES - size if lane & size else lane for lane in range(LANES)]
        lower = [pick + size for pick in upper]
        rows = [
            _shuffle(builder, rows[i & ~size], rows[i | size], lower if i & size else upper)
            for i in range(LANES)
        ]
    return rows
