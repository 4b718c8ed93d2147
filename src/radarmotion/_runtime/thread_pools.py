"""Keeping the thread pools of other libraries from fighting.

After each call, the threads of BLAS and of PyTorch's OpenMP spin for a while in case more work
comes. Where small calls to the two take turns, each pool spins on the cores that the other needs.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """The limit of BLAS holds for the whole process, so the last thread to leave lifts it."""

    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                with _leaving_no_owner():
                    self._limit = _pools("blas").limit(limits=1)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    with _leaving_no_owner():
                        self._limit.restore_original_limits()


def _leaving_no_owner() -> AbstractContextManager[Any]:
    """A limit on no library, around a change that another thread may have to undo.

    Newer threadpoolctl heeds only the thread that set a limit, until that thread leaves a block.
    """
    return _pools("none").limit(limits=1)


one_blas_thread = _SharedLimit().held
"""A block, or a decorator, inside which NumPy and SciPy multiply on the calling thread."""


@cache
def _pools(api: str) -> Any:
    """Finding the libraries takes milliseconds, and changing their limits microseconds."""
    import_module("scipy.linalg")  # SciPy loads a BLAS of its own.
    return ThreadpoolController().select(user_api=api)
