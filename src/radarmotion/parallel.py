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
V = TypeVar("V")

_MAX_AHEAD = 8
"""Items are drawn one at a time, so more threads than this would only hold memory."""
_SHARE, _AHEAD = "radarmotion-share", "radarmotion-ahead"


def thread_count() -> int:
    """NUMBA_NUM_THREADS if that is set, or else the cores that this process may use."""
    from numba import config

    return max(1, config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def run_split(function: Callable[[int, int], object], count: int, at_least: int = 1) -> None:
    """Call `function(start, stop)` on consecutive shares of `range(count)`, one a thread.

    A share holds `at_least` items, so that work too small to repay waking a thread stays on
    the caller's. Returns, or raises a share's error, once every share has ended.
    """
    shares = max(1, min(_usable_threads(), count // max(1, at_least)))
    edges = [count * share // shares for share in range(shares + 1)]
    pool = _pool(_SHARE, os.getpid())
    others = [pool.submit(function, *edges[i : i + 2]) for i in range(1, shares)]
    try:
        if count:
            function(0, edges[1])
    finally:
        wait(others)
    for other in others:
        other.result()


def pipeline(items: Iterable[T], begin: Callable[[T], U], finish: Callable[[U], V]) -> Iterator[V]:
    """Yield `finish(begin(item))` in order, working a few items ahead of the caller.

    Only `begin` runs for several items at once: `items` and `finish` may keep state. One thread
    draws, begins and finishes an item, so its data stays in one core's cache.
    """
    threads, items = min(_usable_threads(), _MAX_AHEAD), iter(items)
    if threads == 1 or threading.current_thread().name.startswith(_AHEAD):
        yield from map(finish, map(begin, items))
        return

    def work(before: _Turn, own: _Turn) -> list[V]:
        try:
            before.drawn.wait()
            one_or_none = list(islice(items, 1))
            own.drawn.set()
            begun = [begin(item) for item in one_or_none]
            before.finished.wait()
            return [finish(each) for each in begun]
        finally:
            own.drawn.set()
            before.finished.wait()
            own.finished.set()

    pool, turn = _pool(_AHEAD, os.getpid()), _Turn()
    turn.drawn.set()
    turn.finished.set()
    pending: deque[Future[list[V]]] = deque()
    while True:
        while len(pending) < 2 * threads:
            pending.append(pool.submit(work, turn, turn := _Turn()))
        if not (results := pending.popleft().result()):
            return
        yield results[0]


class _Turn:
    def __init__(self) -> None:
        self.drawn, self.finished = threading.Event(), threading.Event()


def _usable_threads() -> int:
    # A thread that waited for others of its own pool could wait for ever.
    return 1 if threading.current_thread().name.startswith(_SHARE) else thread_count()


@cache
def _pool(name: str, process_id: int) -> ThreadPoolExecutor:
    """Pools belong to a process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(thread_count(), name)
