"""Keeping the thread pools of other libraries from fighting.

After each call, the threads of BLAS and of PyTorch's OpenMP spin for a while in case more work
comes. Where small calls to the two take turns, each pool spins on the cores that the other needs.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """The limit of BLAS holds for the whole process, so the last thread to leave lifts it."""

    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0
        self._limits: dict[bool, Any] = {}

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            # SciPy has a BLAS of its own, and is imported only when something is fitted.
            if (has_scipy := "scipy.linalg._flapack" in sys.modules) not in self._limits:
                with _leaving_no_owner():
                    self._limits[has_scipy] = _pools("blas", has_scipy).limit(limits=1)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                while self._limits and not self._holders:
                    with _leaving_no_owner():
                        self._limits.popitem()[1].restore_original_limits()


def _leaving_no_owner() -> AbstractContextManager[Any]:
    """A limit on no library, around a change that another thread may have to undo.

    Newer threadpoolctl heeds only the thread that set a limit, until that thread leaves a block.
    """
    return _pools("none").limit(limits=1)


one_blas_thread = _SharedLimit().held
"""A block, or a decorator, inside which NumPy and SciPy multiply on the calling thread.

It holds for SciPy only if `scipy.linalg` was imported before this block, or an inner one, began.
"""


@cache
def _pools(api: str, has_scipy: bool = False) -> Any:
    """Finding the libraries takes milliseconds, and changing their limits microseconds."""
    return ThreadpoolController().select(user_api=api)
