"""How the signal chain's kernels are compiled.

Kernels allocate nothing, so they go without Numba's reference counts (`_nrt`). Those are atomic,
and threads that share a plan would contend for them at every call.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit

from radarmotion._runtime.kernel_cache import cached
from radarmotion._runtime.source_digest import source_digest

# Inside a kernel, Numba checks the types.
_Function = Callable[..., Any]
_Decorator = Callable[[_Function], _Function]
_compile = partial(njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)


def kernel(function: _Function, **options: Any) -> _Function:
    """Compile a function that Python calls, and cache it.

    Numba notices a change only in the function's own file, and its cache outlives an upgrade. So
    the name that it files the code under also holds a digest of all that the function may call:
    the vector package if it is part of that, and otherwise only its own file.
    """
    module = function.__module__.removeprefix("radarmotion.").replace(".", "/")
    sources = ("dsp/jit.py", "dsp/_simd/*.py" if "_simd" in module else f"{module}.py")
    function.__qualname__ += "".join(f"_{source_digest(pattern)[:8]}" for pattern in sources)
    compiled: _Function = cached(_compile(function, **options))
    return compiled


summing_kernel: _Decorator = partial(kernel, fastmath={"reassoc"})
inner_kernel: _Decorator = _compile(no_cpython_wrapper=True)
"""For functions that only other kernels call. They are cached as part of their callers."""
inlined_kernel: _Decorator = _compile(inline="always")
"""For callers of large kernels, which would otherwise be optimised again at each level."""
