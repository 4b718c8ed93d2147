"""Short float32 vectors as values inside Numba kernels.

Numba vectorises a loop, but cannot keep a tile of sums or a butterfly in registers. These
operations are LLVM's portable vector instructions, so they compile for any processor. Nothing
here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, extending
from numba.core import cgutils, codegen, types

# Numba keys its cache by these same features.
_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
HAS_AVX512 = "+avx512f" in (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES)

LANES = 64 if HAS_AVX512 else 16
"""The width of `load` and `splat`, at which four sums fill half of the vector registers."""

FUSABLE = ("contract", "nsz")
INTEGER = ir.IntType(32)

# Callers pass no typing context, which Numba's own annotations would ask of them.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class Vector(types.Type):
    """It takes `+`, `-` and `*`, float by float, with another vector or with one float32."""

    def __init__(self, width: int) -> None:
        super().__init__(f"radarmotion.Vector({width})")
        self.width = width


def floats(width: int) -> Any:
    """The type of a vector for LLVM."""
    return ir.VectorType(ir.FloatType(), width)


@extending.register_model(Vector)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, floats(vector.width))


class Memory:
    """For writing intrinsics: a contiguous array, counted through as if it were flat."""

    def __init__(self, context: Any, builder: Any, array_type: Any, array: Any) -> None:
        self._builder = builder
        self._data = context.make_array(array_type)(context, builder, array).data
        self._item = context.get_data_type(array_type.dtype)

    def address(self, index: Any, plus: int = 0) -> Any:
        return self._builder.gep(self._data, [self._builder.add(index, index.type(plus))])

    def item(self, index: Any, plus: int = 0) -> Any:
        return self.load(self._item, index, plus)

    def load(self, of: Any, index: Any, plus: int = 0) -> Any:
        address = self._builder.bitcast(self.address(index, plus), of.as_pointer())
        return self._builder.load(address, align=1)

    def store(self, value: Any, index: Any, plus: int = 0) -> None:
        address = self._builder.bitcast(self.address(index, plus), value.type.as_pointer())
        self._builder.store(value, address, align=1)


def shuffle(builder: Any, first: Any, second: Any, picks: Any) -> Any:
    """For writing intrinsics: some lanes of two vectors, counted end to end."""
    return builder.shuffle_vector(first, second, ir.VectorType(INTEGER, len(picks))(list(picks)))


def repeated(builder: Any, number: Any, width: int) -> Any:
    """For writing intrinsics: one number in every lane."""
    one = builder.insert_element(floats(1)(None), number, INTEGER(0))
    return shuffle(builder, one, one, [0] * width)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @extending.type_callable(operation)
    def result_type(context: Any) -> Any:
        return lambda a, b: a if isinstance(a, Vector) and b in (a, types.float32) else None

    @extending.lower_builtin(operation, Vector, Vector)
    @extending.lower_builtin(operation, Vector, types.float32)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = args
        if right.type != left.type:
            right = repeated(builder, right, left.type.count)
        return getattr(builder, instruction)(left, right, flags=FUSABLE)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """`array.flat[offset : offset + LANES]` of a contiguous float32 array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return Memory(context, builder, array, args[0]).load(floats(LANES), args[1])

    return Vector(LANES)(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        Memory(context, builder, array, args[0]).store(args[2], args[1])

    return types.void(array, types.intp, value), generate


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """`number` in each of `LANES` lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return repeated(builder, args[0], LANES)

    return Vector(LANES)(types.float32), generate


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type] * 3)
        name = f"llvm.fmuladd.v{a.width}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return a(a, a, a), generate


@intrinsic
def if_greater(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(a > b, then, otherwise)`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args[:2]), *args[2:])

    return a(a, a, a, a), generate
