"""The FFT stages of small radix, written out so that a butterfly stays in registers."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from llvmlite import ir
from numba import types
from numba.core import cgutils

from radarmotion.dsp._simd.codegen import FUSABLE, Memory, floats, intrinsic, prefetch, repeated
from radarmotion.dsp._simd.rows import ROW, write_times_minus_i

_EARLY_RADICES = (3, 4, 5, 7, 8)
_LAST_RADICES = (2, 3, 4, 5, 6, 7, 8, 10)
"""The last stage needs no twiddle factors, which leaves registers for eight rows."""


@intrinsic(types.void)
def run_stage(
    builder: Any,
    rows: Memory,
    first: Any,
    groups: Any,
    gap: Any,
    radix: Any,
    twiddles: Memory,
    address: Any,
    lines: Memory,
    line: Any,
) -> None:
    """One stage of decimation in frequency, on `groups` x `radix` x `gap` rows from `first` on.

    Memory would be idle meanwhile. So unless `address` is zero, each butterfly asks for a few of
    the `lines` of bytes that lie so far from there, starting with number `line`.
    """

    def fetch(butterfly: Any, count: int) -> None:
        with builder.if_then(builder.icmp_signed("!=", address, index(0))):
            at = builder.add(line, builder.mul(butterfly, index(count)))
            for k in range(count):
                prefetch(builder, builder.add(address, lines.item(at, k)))

    index, done = first.type, builder.append_basic_block()
    # The last stage goes by the negative radix.
    is_last = builder.icmp_signed("==", gap, index(1))
    cases = builder.switch(builder.select(is_last, builder.neg(radix), radix), done)
    for key in (*_EARLY_RADICES, *(-size for size in _LAST_RADICES)):
        cases.add_case(index(key), case := builder.append_basic_block())
        builder.position_at_end(case)
        if key > 0:
            _write_stage(builder, rows, first, groups, gap, key, twiddles, fetch)
        else:
            _write_stage(builder, rows, first, groups, index(1), -key, twiddles, fetch)
        builder.branch(done)
    builder.position_at_end(done)


def _write_stage(
    builder: Any,
    rows: Memory,
    first: Any,
    groups: Any,
    gap: Any,
    radix: int,
    twiddles: Memory,
    fetch: Callable[[Any, int], None],
) -> None:
    add, times, index = builder.add, builder.mul, first.type
    is_last = isinstance(gap, ir.Constant)
    # Some processors have adders beside their multipliers, which the last stage would leave idle.
    one = twiddles.item(index(0)) if is_last else None
    with cgutils.for_range(builder, groups) as group, cgutils.for_range(builder, gap) as offset:
        fetch(add(times(group.index, gap), offset.index), (radix + 2) // 3)
        head = add(add(first, offset.index), times(group.index, times(gap, index(radix))))
        places = [times(add(head, times(gap, index(k))), index(ROW)) for k in range(radix)]
        inputs = [_Row(builder, rows.load(floats(ROW), place)) for place in places]
        for k, output in enumerate(_dft(inputs, one)):
            if k and not is_last:
                angle = times(times(offset.index, groups), index(2 * k))
                cosine, sine = twiddles.item(angle), twiddles.item(angle, 1)
                output = output * cosine + output.times_minus_i() * sine
            rows.store(output.value, places[k])


@dataclass(frozen=True)
class _Row:
    """Arithmetic on these writes the instructions that do it."""

    builder: Any
    value: Any

    def __add__(self, other: Self) -> Self:
        return replace(self, value=self.builder.fadd(self.value, other.value, flags=FUSABLE))

    def __sub__(self, other: Self) -> Self:
        return replace(self, value=self.builder.fsub(self.value, other.value, flags=FUSABLE))

    def __mul__(self, factor: Any) -> Self:
        number = ir.FloatType()(factor) if isinstance(factor, float) else factor
        factors = repeated(self.builder, number, ROW)
        return replace(self, value=self.builder.fmul(self.value, factors, flags=FUSABLE))

    def times_minus_i(self) -> Self:
        return replace(self, value=write_times_minus_i(self.builder, self.value))


def _dft(rows: list[_Row], one: Any) -> list[_Row]:
    if len(rows) % 2:
        return _odd_dft(rows)
    evens = _dft(rows[::2], one)
    odds = [_rotate(row, k / len(rows)) for k, row in enumerate(_dft(rows[1::2], one))]
    pairs = list(zip(evens, odds, strict=True))
    minus = [
        a - (b * one if one and 4 * k % len(rows) == 0 else b) for k, (a, b) in enumerate(pairs)
    ]
    return [a + b for a, b in pairs] + minus


def _odd_dft(rows: list[_Row]) -> list[_Row]:
    """A quarter of the products, by pairing each term with its mirror image."""
    terms, step = range(1, len(rows) // 2 + 1), math.tau / len(rows)
    sums = {term: rows[term] + rows[-term] for term in terms}
    slopes = {term: (rows[term] - rows[-term]).times_minus_i() for term in terms}
    outputs = [sum(sums.values(), rows[0])] * len(rows)
    for k in terms:
        even = sum((sums[term] * math.cos(k * term * step) for term in terms), rows[0])
        odd, *others = (slopes[term] * math.sin(k * term * step) for term in terms)
        odd = sum(others, odd)
        outputs[k], outputs[-k] = even + odd, even - odd
    return outputs


def _rotate(row: _Row, circles: float) -> _Row:
    """Clockwise, by less than half a circle, in a form whose products fuse with additions."""
    if circles >= 1 / 4:
        return _rotate(row.times_minus_i(), circles - 1 / 4)
    angle = math.tau * circles
    return (row + row.times_minus_i() * math.tan(angle)) * math.cos(angle) if angle else row
