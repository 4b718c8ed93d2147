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
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")

_MAX_AHEAD = 8
"""Items are drawn one at a time, so more threads than this would only hold memory."""
_SHARE, _AHEAD = "radarmotion-share", "radarmotion-ahead"


def thread_count() -> int:
    """NUMBA_NUM_THREADS, or else OMP_NUM_THREADS, or else the cores that this process may use.

    Launchers that start several processes on a machine, as Dask and torchrun do, set the second.
    """
    for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
        outermost = os.environ.get(name, "").split(",")[0].strip()
        if outermost.isdecimal():
            return max(1, int(outermost))
    from numba import config

    return int(config.NUMBA_DEFAULT_NUM_THREADS)  # type: ignore[attr-defined]


def run_split(function: Callable[[int, int], object], count: int, at_least: int = 1) -> None:
    """Call `function(start, stop)` on consecutive shares of `range(count)`, one a thread.

    A share holds `at_least` items, so that work too small to repay waking a thread stays on
    the caller's. Returns, or raises a share's error, once every share has ended.
    """
    shares = min(_usable_threads(), count // at_least) if count >= 2 * at_least else 1
    if shares == 1:
        if count:
            function(0, count)
        return
    edges = [count * share // shares for share in range(shares + 1)]
    pool = _pool(_SHARE, thread_count(), os.getpid())
    others = [pool.submit(function, *edges[i : i + 2]) for i in range(1, shares)]
    try:
        function(0, edges[1])
    finally:
        wait(others)
    for other in others:
        other.result()


def map_ahead(function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """`map`, working a few items ahead of the caller.

    Items are drawn one at a time and in order, each by the thread that then works on it, so that
    its data stays in one core's cache. The caller works too instead of waiting: threads that often
    wake each other tend to be put on one core.
    """
    threads, items = min(_usable_threads(), _MAX_AHEAD), iter(items)
    if threads == 1:
        yield from map(function, items)
        return
    pending: deque[Future[list[U]]] = deque()
    unclaimed, drawing = pending.copy(), threading.Lock()

    def work() -> None:
        with drawing:
            if not unclaimed:
                return
            result = unclaimed.popleft()
            try:
                one_or_none = list(islice(items, 1))
            except Exception as error:
                result.set_exception(error)
                return
        try:
            result.set_result([function(item) for item in one_or_none])
        except Exception as error:
            result.set_exception(error)

    pool = _pool(_AHEAD, threads - 1, os.getpid())
    while True:
        while len(pending) < 2 * threads:
            pending.append(Future())
            unclaimed.append(pending[-1])
            pool.submit(work)
        while unclaimed and not pending[0].done():
            work()
        if not (results := pending.popleft().result()):
            return
        yield results[0]


def _usable_threads() -> int:
    # A thread that waited for others of its own pool could wait for ever.
    return 1 if threading.current_thread().name.startswith(_SHARE) else thread_count()


@cache
def _pool(name: str, threads: int, process_id: int) -> ThreadPoolExecutor:
    """Pools belong to a process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(threads, name)
