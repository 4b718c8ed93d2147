"""Numba's cache of compiled code, read without first loading Numba's compiler."""

from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _QuickCache(FunctionCache):
    """Numba would import all that it can compile, and SciPy's BLAS, which takes half a second.

    Code that is compiled already needs only the runtime. After a miss, the compiler loads itself.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def cached(compiled: Any) -> Any:
    """What `cache=True` does for a function from `njit`. It may call no `np.dot` or `np.linalg`."""
    if hasattr(compiled, "py_func"):  # Not so under NUMBA_DISABLE_JIT.
        compiled._cache = _QuickCache(compiled.py_func)
    return compiled
