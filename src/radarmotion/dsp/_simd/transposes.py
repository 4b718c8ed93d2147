"""Turning squares of numbers over, so that what lay along a line of memory lies in one lane."""

from typing import Any

from llvmlite import ir
from numba import types

from radarmotion.dsp._simd.rows import LANES, ROW
from radarmotion.dsp._simd.vectors import INTEGER, Memory, floats, intrinsic, repeated, shuffle

WORDS = 2 * LANES

_FLOATS, _PAIRS = floats(LANES), ir.VectorType(INTEGER, LANES)


@intrinsic
def transpose(typing: Any, source: Any, places: Any, at: Any, target: Any, first: Any) -> Any:
    """Turn over a square of `LANES` x `LANES` floats.

    Its lines start in `source` at the `places` from `at` on, and its columns go to `target` from
    `first` on, a row apart.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        origin, starts, goal = (
            Memory(context, builder, signature.args[i], args[i]) for i in (0, 1, 3)
        )
        lines = [origin.load(_FLOATS, starts.item(args[2], lane)) for lane in range(LANES)]
        for lane, column in enumerate(_turned(builder, lines)):
            goal.store(column, args[4], lane * ROW)

    return types.void(source, places, types.intp, target, types.intp), generate


@intrinsic
def unpack(
    typing: Any,
    words: Any,
    first: Any,
    runs: Any,
    run: Any,
    places: Any,
    weights: Any,
    at: Any,
    target: Any,
) -> Any:
    """Read `WORDS` words of each of `LANES` runs, so that each run fills one lane of `target`.

    The runs start at `first` plus the entries of `runs` from `run` on. From `at` on, `places` and
    `weights` tell where in `target` each word goes, and what it is multiplied by.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        origin, starts, destinations, factors, goal = (
            Memory(context, builder, signature.args[i], args[i]) for i in (0, 2, 4, 5, 7)
        )
        lines = [builder.add(args[1], starts.item(args[3], lane)) for lane in range(LANES)]
        read = _float_columns if words.dtype == types.float32 else _short_columns
        for word, column in enumerate(read(builder, origin, lines)):
            weighted = builder.fmul(column, repeated(builder, factors.item(args[6], word), LANES))
            goal.store(weighted, destinations.item(args[6], word))

    if words.dtype not in (types.int16, types.float32):
        return None
    index = types.intp
    return types.void(words, index, runs, index, places, weights, index, target), generate


def _float_columns(builder: Any, words: Memory, starts: list[Any]) -> list[Any]:
    squares = ([words.load(_FLOATS, start, half) for start in starts] for half in (0, LANES))
    return [column for square in squares for column in _turned(builder, square)]


def _short_columns(builder: Any, words: Memory, starts: list[Any]) -> list[Any]:
    """16-bit words are turned two at a time, with the earlier one in the low half."""
    pairs = _turned(builder, [words.load(_PAIRS, start) for start in starts])
    bits = _PAIRS([16] * LANES)
    halves = (half for pair in pairs for half in (builder.shl(pair, bits), pair))
    return [builder.sitofp(builder.ashr(half, bits), _FLOATS) for half in halves]


def _turned(builder: Any, lines: list[Any]) -> list[Any]:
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
