"""Transposing squares of numbers, so that what lay along a line of memory lies in one lane."""

from typing import Any

from llvmlite import ir
from numba import types

from radarmotion.dsp._simd.codegen import INTEGER, Memory, floats, intrinsic, repeated, shuffle
from radarmotion.dsp._simd.rows import LANES, ROW

WORDS = 2 * LANES
SHORT_SCALE = 1 << 16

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
    """16-bit words are transposed two at a time, and come out times `SHORT_SCALE`."""
    pairs = _transposed(builder, [words.load(_PAIRS, start) for start in starts])
    bits, high = _PAIRS([16] * LANES), _PAIRS([-SHORT_SCALE] * LANES)
    halves = (h for pair in pairs for h in (builder.shl(pair, bits), builder.and_(pair, high)))
    return [builder.sitofp(half, _FLOATS) for half in halves]


def _transposed(builder: Any, lines: list[Any]) -> list[Any]:
    """First within each four lanes, where shuffles are cheapest, and then whole fours."""

    def mixed(lines: list[Any], gap: int, picks: list[list[int]]) -> list[Any]:
        pairs = ((lines[i & ~gap], lines[i | gap], picks[bool(i & gap)]) for i in range(LANES))
        return [shuffle(builder, *pair) for pair in pairs]

    zipped = (0, LANES, 1, LANES + 1)
    within = [[at + p for at in range(half, LANES, 4) for p in zipped] for half in (0, 2)]
    lines = mixed(mixed(lines, 2, within), 1, within)
    fours = [[at + p for at in range(odd, 2 * LANES, 8) for p in range(4)] for odd in (0, 4)]
    for gap in range(4, LANES // 2 + 1, 4):
        lines = mixed(lines, gap, fours)
    return lines
