"""The means to write intrinsics, which make short float32 vectors values inside Numba kernels.

Numba vectorises a loop, but cannot keep a tile of sums or a butterfly in registers. These
operations are LLVM's portable vector instructions, so they compile for any processor. Nothing
here checks bounds.
"""

import operator
from collections.abc import Callable
from functools import wraps
from typing import Any

from llvmlite import ir
from numba import config, extending
from numba.core import cgutils, codegen, types

# Numba keys its cache by these same features.
_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
HAS_AVX512 = "+avx512f" in (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES)

FUSABLE = ("contract", "nsz")
INTEGER = ir.IntType(32)


class Vector(types.Type):
    """It takes `+`, `-`, `*` and `/`, float by float, with another vector or with one float32."""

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
    """A contiguous array, counted through as if it were flat."""

    def __init__(self, context: Any, builder: Any, array_type: Any, array: Any) -> None:
        self._builder = builder
        self._data = context.make_array(array_type)(context, builder, array).data
        self.item_type = context.get_data_type(array_type.dtype)

    def address(self, index: Any, plus: int = 0) -> Any:
        return self._builder.gep(self._data, [self._builder.add(index, index.type(plus))])

    def item(self, index: Any, plus: int = 0) -> Any:
        return self.load(self.item_type, index, plus)

    def load(self, of: Any, index: Any, plus: int = 0) -> Any:
        address = self._builder.bitcast(self.address(index, plus), of.as_pointer())
        return self._builder.load(address, align=1)

    def store(self, value: Any, index: Any, plus: int = 0) -> None:
        address = self._builder.bitcast(self.address(index, plus), value.type.as_pointer())
        self._builder.store(value, address, align=1)


def intrinsic(returns: Any, numbers: Any = types.intp) -> Callable[[Any], Callable[..., Any]]:
    """Let kernels call a function that writes instructions.

    It is given the builder and then the kernel's arguments: arrays as `Memory`, and single
    numbers converted to the type `numbers`.
    """

    def decorate(write: Callable[..., Any]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = (
                Memory(context, builder, kind, arg) if isinstance(kind, types.Array) else arg
                for kind, arg in zip(signature.args, args, strict=True)
            )
            return write(builder, *values)

        @wraps(write)
        def typed(typing_context: Any, *kinds: Any) -> Any:
            taken = (numbers if isinstance(kind, types.Number) else kind for kind in kinds)
            return returns(*taken), generate

        return extending.intrinsic(typed)

    return decorate


def accessors(width: int, stride: int) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """`load(array, index)` and `store(array, index, vector)`, at `index * stride` floats."""

    @intrinsic(Vector(width))
    def load(builder: Any, array: Memory, index: Any) -> Any:
        return array.load(floats(width), builder.mul(index, index.type(stride)))

    @intrinsic(types.void)
    def store(builder: Any, array: Memory, index: Any, vector: Any) -> None:
        array.store(vector, builder.mul(index, index.type(stride)))

    return load, store


def prefetch(builder: Any, address: Any) -> None:
    """Start to bring the bytes at an integer address into the cache. Any address is safe."""
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[INTEGER] * 3])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.inttoptr(address, kind.args[0]), *map(INTEGER, (0, 2, 1))])


def shuffle(builder: Any, first: Any, second: Any, picks: Any) -> Any:
    """Some lanes of two vectors, counted end to end."""
    return builder.shuffle_vector(first, second, ir.VectorType(INTEGER, len(picks))(list(picks)))


def repeated(builder: Any, number: Any, width: int) -> Any:
    """One number in every lane."""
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
_define(operator.truediv, "fdiv")
