"""The one way to run many jobs: here, or on the workers of a Dask scheduler.

Workers see the same files under the same paths, so a job holds absolute paths and little else.
A job runs again when its worker dies, so it must not mind what an earlier attempt left behind.
"""

import logging
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

from radarmotion.core.errors import RadarMotionError, require_extra

if TYPE_CHECKING:
    from distributed import Client

Job = TypeVar("Job")
Result = TypeVar("Result")

CONNECT_S = 10
JOBS_AHEAD = 2000
"""Enough to keep a large cluster busy, while the scheduler's memory stays flat."""

log = logging.getLogger(__name__)
_one_job_at_a_time = threading.Lock()
"""PyTorch's random state belongs to a process, so two jobs in one would disturb each other."""


def map_jobs(
    function: Callable[[Job], Result],
    jobs: Iterable[Job],
    *,
    scheduler: str | None = None,
    threads: int = 1,
    if_lost: Callable[[str], Result] | None = None,
) -> Generator[Result, None, None]:
    """Yield `function(job)` in order: from the workers of `scheduler`, or else from `threads` here.

    A job that kills every worker that tries it gives `if_lost(message)`, or else an error.
    Closing the iterator cancels the jobs that have not begun.
    """
    if scheduler is not None:
        with _connected(scheduler) as client:
            yield from _map_on_workers(client, function, iter(jobs), if_lost)
    elif threads > 1:
        with ThreadPoolExecutor(threads) as pool:
            yield from pool.map(function, jobs)
    else:
        yield from map(function, jobs)


def require_shared(path: Path) -> None:
    """For a job to call on a path that is known to exist where the job was made."""
    if not path.exists():
        raise RadarMotionError(
            f"A worker cannot see {path}. Put the inputs and the outputs on a disk that every "
            "machine mounts under the same path."
        )


@contextmanager
def _connected(address: str) -> Iterator["Client"]:
    require_extra("cluster", "--scheduler", "distributed")
    from distributed import Client

    # Dask would take an empty address as an order to start a cluster of its own.
    if not address.strip():
        raise RadarMotionError("Expected a scheduler such as tcp://HOST:8786, but found no text.")
    try:
        client = Client(address.strip(), timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as failure:
        raise RadarMotionError(
            f"Cannot reach a Dask scheduler at {address!r} ({failure}). Start one with "
            "`dask scheduler`, and give the address that it prints, such as tcp://HOST:8786."
        ) from None
    with client:
        if not client.nthreads():
            log.warning("Waiting for a worker. Start one with `dask worker %s`.", address)
        try:
            yield client
        except CancelledError:
            raise RadarMotionError(
                f"The scheduler at {address} stopped or cancelled the work. Check its log, and "
                "run the command again."
            ) from None
        except KeyboardInterrupt:
            log.warning("The workers finish the jobs that they have begun before they take others.")
            raise
        except (RuntimeError, ImportError) as failure:
            if isinstance(failure, RuntimeError) and "deserialization" not in str(failure):
                raise
            raise RadarMotionError(
                f"The cluster cannot load the job ({failure.__cause__ or failure}). Give the "
                "scheduler and the workers this release of radarmotion, and put the module of "
                "your own method on their PYTHONPATH."
            ) from None


def _map_on_workers(
    client: "Client",
    function: Callable[[Job], Result],
    jobs: Iterator[Job],
    if_lost: Callable[[str], Result] | None,
) -> Iterator[Result]:
    from distributed import KilledWorker

    def submit(job: Job) -> Any:
        # Inside a partial, Dask does not search the job for tasks of its own.
        call = partial(_run_capturing_logs, function, job)
        return client.submit(call, key=f"radarmotion-{uuid4().hex}")

    def outcome(job: Job, future: Any) -> Any:
        with suppress(KilledWorker):
            return future.result()
        # Dask also blames the jobs that only waited on a dying worker, so try this one alone.
        for _, other in pending:
            other.exception()
        return submit(job).result()

    pending: deque[tuple[Job, Any]] = deque()
    while True:
        pending.extend((job, submit(job)) for job in islice(jobs, JOBS_AHEAD - len(pending)))
        if not pending:
            return
        try:
            result, records = outcome(*pending.popleft())
        except KilledWorker:
            message = "Every worker that tried this job died. Give the workers more memory."
            if if_lost is None:
                raise RadarMotionError(message) from None
            result, records = if_lost(message), []
        for name, level, text in records:
            logging.getLogger(name).log(level, "%s", text)
        yield result


def _run_capturing_logs(
    function: Callable[[Job], Result], job: Job
) -> tuple[Result, list[tuple[str, int, str]]]:
    """Warnings, as of lost chirps, must reach the user and not only a worker's log."""
    logger, handler = logging.getLogger("radarmotion"), BufferingHandler(capacity=1 << 62)
    with _one_job_at_a_time:
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        try:
            result = function(job)
        finally:
            logger.removeHandler(handler)
    return result, [(record.name, record.levelno, record.getMessage()) for record in handler.buffer]
