"""Running compiled kernels on all cores.

Kernels are compiled with `nogil=True` and run on plain threads. Numba's own `prange` is not
used: its threading layers either abort when two Python threads enter them, or load a second
OpenMP runtime beside PyTorch's.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")

_MAX_AHEAD = 8
_WORKER_NAME = "radarmotion-kernel"


def thread_count() -> int:
    """NUMBA_NUM_THREADS if that is set, or else the cores that this process may use."""
    from numba import config

    return max(1, config.NUMBA_NUM_THREADS)


def run_split(function: Callable[[int, int], object], count: int, at_least: int = 1) -> None:
    """Call `function(start, stop)` on consecutive shares of `range(count)`, one a thread.

    A share holds `at_least` items, so that work too small to repay waking a thread stays on
    the caller's. Returns, or raises a share's error, once every share has ended.
    """
    shares = max(1, min(_usable_threads(), count // max(1, at_least)))
    edges = [count * share // shares for share in range(shares + 1)]
    others = [_pool(os.getpid()).submit(function, *edges[i : i + 2]) for i in range(1, shares)]
    try:
        if count:
            function(0, edges[1])
    finally:
        wait(others)
    for other in others:
        other.result()


def map_ahead(function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """Like `map`, but other threads work on the next few items while the caller uses a result."""
    threads = _usable_threads()
    if threads == 1:
        yield from map(function, items)
        return
    pending: deque[Future[U]] = deque()
    for item in items:
        pending.append(_pool(os.getpid()).submit(function, item))
        if len(pending) > min(threads, _MAX_AHEAD):
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _usable_threads() -> int:
    # A worker that waited for other workers could wait for ever.
    return 1 if threading.current_thread().name.startswith(_WORKER_NAME) else thread_count()


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool a process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(thread_count(), _WORKER_NAME)
