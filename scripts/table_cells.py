"""Filling a table's cells in parallel processes. Each is written as soon as it is done.

A cell that is in `--out` is not computed again. Delete its file to train it for longer.
"""

import json
import multiprocessing
import os
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from radarmotion._runtime.disk_cache import key_of
from radarmotion._runtime.files import atomic_output
from radarmotion._runtime.parallel import thread_count

OVERHEAD_S = 12
"""What a cell is allowed for loading and testing, out of its share of `--total-minutes`."""
MIN_TRAINING_S = 3
SHORT = "*"
TRAINING_NOTE = (
    "Each of the papers' networks trains until its loss on a held-back fifth of the training data "
    f"stops falling. {SHORT} marks a run that was too short: it met its limit first."
)


class Cell(NamedTuple):
    name: str
    data: Callable
    """Makes the data, or finds it made. Cells with the same one share it."""
    score: Callable
    """From that data and the options of training to JSON values."""
    weight: float = 1.0
    """Its claim on `--total-minutes`."""


def add_options(parser):
    add = parser.add_argument
    add("--workers", type=int, default=1, help="processes; several can share one GPU")
    add("--total-minutes", type=float, help="shared out among the cells; 0 prints those done")


def steps_text(row):
    steps = row["training_steps"]
    return (f"{steps:,}" if steps else "-") + mark(row)


def mark(row):
    return SHORT * (row["reached_plateau"] is False)


def fill(arguments, cells, settings):
    """The result of each cell that could be had, by name. Results depend on `settings`."""
    key = key_of([repr((settings, arguments.steps, arguments.seed, arguments.base))])[:8]
    paths = {cell.name: arguments.out / "cells" / f"{cell.name}-{key}.json" for cell in cells}
    (arguments.out / "cells").mkdir(exist_ok=True)
    if arguments.total_minutes != 0:
        _compute(arguments, [cell for cell in cells if not paths[cell.name].exists()], paths)
    if missing := [name for name, path in paths.items() if not path.exists()]:
        print(f"Not done: {', '.join(missing)}.", file=sys.stderr)
    return {name: json.loads(p.read_bytes()) for name, p in paths.items() if name not in missing}


def _compute(arguments, cells, paths):
    workers, total = arguments.workers, arguments.total_minutes
    deadline_s = total and time.time() + 60 * total
    made = cache(lambda data: data())
    if workers > 1:
        context, threads = multiprocessing.get_context("spawn"), max(1, thread_count() // workers)
        pool = ProcessPoolExecutor(workers, context, _use_threads, (threads,))
    else:
        pool = ThreadPoolExecutor(1)
    with pool:
        futures = []
        for place, cell in enumerate(cells):
            # When it starts, the cells that are under way are half done, on average.
            under_way = sum(other.weight for other in cells[:place][::-1][: workers - 1]) / 2
            to_do = under_way + sum(other.weight for other in cells[place:])
            share = min(1.0, workers * cell.weight / to_do)
            work = arguments, cell, made(cell.data), paths[cell.name], deadline_s, share
            futures.append(pool.submit(_score, *work))
        try:
            for future in futures:
                future.result()
        finally:
            pool.shutdown(cancel_futures=True)


def _use_threads(count):
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(count)
    threadpool_limits(count)


def _score(arguments, cell, data, path, deadline_s, share):
    import torch

    # On a GPU, products then round as convolutions already do.
    torch.backends.cuda.matmul.allow_tf32 = True
    started_s, minutes = time.time(), arguments.minutes
    if deadline_s:
        if started_s > deadline_s:
            return
        allowed = max(share * (deadline_s - started_s) - OVERHEAD_S, MIN_TRAINING_S) / 60
        minutes = min(minutes or allowed, allowed)
    training = {name: getattr(arguments, name) for name in ("steps", "seed", "device")}
    try:
        result = cell.score(data, training | {"minutes": minutes, "until_plateau": True})
    except Exception:  # One cell's failure loses no other.
        print(f"{cell.name} failed.\n{traceback.format_exc()}", file=sys.stderr)
        return
    with atomic_output(path, force=True) as scratch:
        scratch.write_text(json.dumps(result), encoding="utf-8")
    print(f"{cell.name} took {time.time() - started_s:.0f} s.", file=sys.stderr)
