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
from numba.extending import lower_builtin, models, register_model, type_callable

from radarmotion.dsp.jit import intrinsic
from radarmotion.maps import Floats

LANES = 16
ROW = 2 * LANES
WORDS = 32

_INTEGER = ir.IntType(32)
_INTEGERS = ir.VectorType(_INTEGER, LANES)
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
    mask = ir.Constant(ir.VectorType(_INTEGER, len(picks)), list(picks))
    return builder.shuffle_vector(first, second, mask)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, of: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), of.as_pointer())


def _entries(context: Any, builder: Any, array_type: Any, array: Any, at: Any, count: int) -> list:
    of = context.get_data_type(array_type.dtype)
    first = _address(context, builder, array_type, array, at, of)
    return [builder.load(builder.gep(first, [_INTEGER(index)])) for index in range(count)]


def _repeated(builder: Any, value: Any, count: int) -> Any:
    one = builder.insert_element(_HALF(None), value, _INTEGER(0))
    return _shuffle(builder, one, one, [0] * count)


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
            right = _repeated(builder, right, ROW)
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
def transpose(typing: Any, source: Any, places: Any, at: Any, target: Any, first: Any) -> Any:
    """Turn over a square of 16 x 16 floats.

    Its lines start in `source` at the sixteen `places` from `at` on, and its columns go to
    `target` from `first` on, a row apart.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        starts = _entries(context, builder, places, args[1], args[2], LANES)
        lines = [_address(context, builder, source, args[0], start, _HALF) for start in starts]
        for lane, column in enumerate(_turned(builder, [builder.load(x, align=4) for x in lines])):
            start = builder.add(args[4], args[4].type(lane * ROW))
            builder.store(column, _address(context, builder, target, args[3], start, _HALF), 4)

    return types.void(source, places, types.intp, target, types.intp), generate


@intrinsic
def unpack(
    typing: Any, words: Any, first: Any, runs: Any, run: Any, table: Any, at: Any, target: Any
) -> Any:
    """Read `WORDS` words of each of sixteen runs, so that each run fills one lane of `target`.

    The runs start at `first` plus the entries of `runs` from `run` on. The sixteen entries after
    those are fetched into the cache. `table` is a pair of arrays that give, from `at` on, each
    word's place in `target` and its weight.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        starts = _entries(context, builder, runs, args[2], args[3], 2 * LANES)
        lines = [
            _address(context, builder, words, args[0], builder.add(args[1], start), _INTEGERS)
            for start in starts
        ]
        for line in lines[LANES:]:
            _prefetch(builder, line)
        columns = _columns(builder, lines[:LANES], words.dtype)
        places, weights = (
            _entries(context, builder, array_type, array, args[5], WORDS)
            for array_type, array in zip(table, cgutils.unpack_tuple(builder, args[4]), strict=True)
        )
        for column, place, weight in zip(columns, places, weights, strict=True):
            weighted = builder.fmul(column, _repeated(builder, weight, LANES))
            builder.store(weighted, _address(context, builder, target, args[6], place, _HALF), 4)

    if words.dtype not in (types.int16, types.float32):
        return None
    return types.void(words, types.intp, runs, types.intp, table, types.intp, target), generate


def _columns(builder: Any, lines: list[Any], word_type: Any) -> list[Any]:
    """Each of `WORDS` words as floats, across the lines."""
    first = _turned(builder, [builder.load(line, align=1) for line in lines])
    if word_type == types.float32:
        later = [builder.load(builder.gep(line, [_INTEGER(1)]), align=1) for line in lines]
        return [builder.bitcast(column, _HALF) for column in first + _turned(builder, later)]
    # Short words were turned two at a time, with the earlier one in the low half.
    bits = _INTEGERS([16] * LANES)
    halves = (half for pair in first for half in (builder.shl(pair, bits), pair))
    return [builder.sitofp(builder.ashr(half, bits), _HALF) for half in halves]


def _prefetch(builder: Any, address: Any) -> None:
    byte_pointer = ir.IntType(8).as_pointer()
    function_type = ir.FunctionType(ir.VoidType(), [byte_pointer, _INTEGER, _INTEGER, _INTEGER])
    function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
    for_reading, second_level, data = _INTEGER(0), _INTEGER(2), _INTEGER(1)
    builder.call(
        function, [builder.bitcast(address, byte_pointer), for_reading, second_level, data]
    )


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
