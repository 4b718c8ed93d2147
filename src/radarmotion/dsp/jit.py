"""How the signal chain's kernels are compiled.

Kernels allocate nothing, so they go without Numba's reference counts (`_nrt`). Those are atomic,
and threads that share a plan would contend for them at every call.

Numba's cache notices an edit only in the file of the `kernel` itself. After editing a function
that it calls from another file, delete `__pycache__`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import extending, njit

# Inside a kernel, Numba checks the types.
_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
_compile = partial(njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)

intrinsic: _Decorator = extending.intrinsic
kernel: _Decorator = _compile(cache=True)
summing_kernel: _Decorator = _compile(cache=True, fastmath={"reassoc"})
inner_kernel: _Decorator = _compile(no_cpython_wrapper=True)
"""For functions that only other kernels call. They are cached as part of their callers."""
