"""Transposing squares of numbers, so that what lay along a line of memory lies in one lane."""

from typing import Any

from llvmlite import ir
from numba import types

from radarmotion.dsp._simd.codegen import INTEGER, Memory, floats, intrinsic, repeated, shuffle
from radarmotion.dsp._simd.rows import LANES, ROW

WORDS = 2 * LANES

_FLOATS, _PAIRS = floats(LANES), ir.VectorType(INTEGER, LANES)


@intrinsic(types.void)
def transpose(
    builder: Any, source: Memory, places: Memory, at: Any, target: Memory, first: Any
) -> None:
    """Transpose a square of `LANES` x `LANES` floats.

    Its lines start in `source` at the `places` from `at` on, and its columns go to `target` from
    `first` on, a row apart.
    """
    lines = [source.load(_FLOATS, places.item(at, lane)) for lane in range(LANES)]
    for lane, column in enumerate(_transposed(builder, lines)):
        target.store(column, first, lane * ROW)


@intrinsic(types.void)
def unpack(
    builder: Any,
    words: Memory,
    first: Any,
    runs: Memory,
    run: Any,
    places: Memory,
    weights: Memory,
    at: Any,
    target: Memory,
) -> None:
    """Read `WORDS` words of each of `LANES` runs, so that each run fills one lane of `target`.

    The runs start at `first` plus the entries of `runs` from `run` on. From `at` on, `places` and
    `weights` tell where in `target` each word goes, and what it is multiplied by.
    """
    lines = [builder.add(first, runs.item(run, lane)) for lane in range(LANES)]
    read = {ir.FloatType(): _float_columns, ir.IntType(16): _short_columns}[words.item_type]
    for word, column in enumerate(read(builder, words, lines)):
        weighted = builder.fmul(column, repeated(builder, weights.item(at, word), LANES))
        target.store(weighted, places.item(at, word))


def _float_columns(builder: Any, words: Memory, starts: list[Any]) -> list[Any]:
    squares = ([words.load(_FLOATS, start, half) for start in starts] for half in (0, LANES))
    return [column for square in squares for column in _transposed(builder, square)]


def _short_columns(builder: Any, words: Memory, starts: list[Any]) -> list[Any]:
    """16-bit words are transposed two at a time, with the earlier one in the low half."""
    pairs = _transposed(builder, [words.load(_PAIRS, start) for start in starts])
    bits = _PAIRS([16] * LANES)
    halves = (half for pair in pairs for half in (builder.shl(pair, bits), pair))
    return [builder.sitofp(builder.ashr(half, bits), _FLOATS) for half in halves]


def _transposed(builder: Any, lines: list[Any]) -> list[Any]:
    """Transpose by exchanging off-diagonal blocks of half the size each time."""
    size = LANES
    while size := size // 2:
        upper = [lane + LANES - size if lane & size else lane for lane in range(LANES)]
        lower = [pick + size for pick in upper]
        lines = [
            shuffle(builder, lines[i & ~size], lines[i | size], lower if i & size else upper)
            for i in range(LANES)
        ]
    return lines
