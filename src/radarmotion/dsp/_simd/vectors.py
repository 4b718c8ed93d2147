"""The vector operations that kernels outside the signal chain may use, beside `+`, `-` and `*`."""

from typing import Any

from numba import types

from radarmotion.dsp._simd.codegen import HAS_AVX512, Vector, accessors, intrinsic, repeated

LANES = 64 if HAS_AVX512 else 16
"""The width of a vector, at which four sums fill half of the vector registers."""

load, store = accessors(LANES, stride=1)
"""Of `array.flat[offset : offset + LANES]`, in a contiguous float32 array."""


@intrinsic(Vector(LANES), numbers=types.float32)
def splat(builder: Any, number: Any) -> Any:
    """`number` in every lane."""
    return repeated(builder, number, LANES)


@intrinsic(Vector(LANES))
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`."""
    return builder.fadd(builder.fmul(a, b, flags=("contract",)), c, flags=("contract",))


@intrinsic(Vector(LANES))
def if_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(a > b, then, otherwise)`."""
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)
