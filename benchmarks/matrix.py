"""Every feature through each interface, at a usual size and at ten times that. Linux only.

    python benchmarks/matrix.py [--list] [--through python,command,page] [--sizes 1,10] [ROW ...]

A ROW may hold wildcards, as in "train-*". Each figure comes from a process of its own, with an
empty feature cache. `python`, `page` and the baseline start with the libraries loaded, and their
memory is what they add. `command` includes start-up, and its memory is the whole process's. The
ratio is the time over the baseline's at the largest size, so less is better. Times are CPU seconds,
or with --wall the seconds that a user waits. A row that fails, whose output differs from its
baseline's, or that grows faster than its job is named at the end, and the exit status is 1.
"""

import argparse
import gc
import multiprocessing
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatch
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import matrix_inputs as made
import numpy as np
from matrix_case import Limit
from threadpoolctl import threadpool_limits

import radarmotion as rm
from radarmotion._runtime.parallel import thread_count

JOBS = "reading", "maps", "simulating", "learning", "recognising", "capturing"
ROWS = {name: row for job in JOBS for name, row in import_module(f"matrix_{job}").ROWS.items()}
HEADER = "Row", "Sizes", "Through", "Time (s)", "Memory (MB)", "Baseline", "Its time (s)", "Ratio"

GROWTH_ALLOWED = 1.3
"""Over the growth of the job. Timings scatter, and a larger job fits the caches less well."""
MIN_S, MIN_MB = 0.05, 10
"""Smaller figures are too coarse to judge growth by."""

# The peak in `getrusage` would include that of the process that started the command.
COMMAND = """
import atexit, sys
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
from radarmotion.cli import main
main()
"""


class Figure(NamedTuple):
    seconds: float
    megabytes: float
    output: object


def megabytes(status: str, field: str) -> float:
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1e3


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def run_command(arguments: list, clock: Callable) -> Figure:
    command, start = [sys.executable, "-c", COMMAND, *map(str, arguments)], clock()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.rpartition("Name:")[0] or done.stderr)
    return Figure(clock() - start, megabytes(done.stderr, "VmHWM"), Path.cwd())


def run_function(work: Callable, clock: Callable) -> Figure:
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    status = Path("/proc/self/status")
    before, start = megabytes(status.read_text(), "VmRSS"), clock()
    output = work()
    return Figure(clock() - start, megabytes(status.read_text(), "VmHWM") - before, output)


def measure(row: str, size: int, through: str, options, scratch: str) -> Figure:
    os.chdir(tempfile.mkdtemp(dir=scratch))
    os.environ["RADARMOTION_CACHE"] = str(Path("cache").absolute())
    case, clock = (
        ROWS[row](options.inputs, size),
        time.perf_counter if options.wall else cpu_seconds,
    )
    work = getattr(case, through)
    if isinstance(work, Limit):
        return Figure(work.seconds(clock), 0, None)
    if through == "baseline":
        # After this, glibc keeps freed arrays. Else plain code would pay page faults for each.
        np.empty(31 << 20, np.uint8)
    with case.beside():
        return run_command(work, clock) if through == "command" else run_function(work, clock)


def describe(row: str, options) -> tuple[list[str], list[str], str, str | None, int]:
    """Makes the inputs, and returns what a case holds besides its work."""
    cases = [ROWS[row](options.inputs, size) for size in options.sizes]
    case, sizes = cases[-1], list(dict.fromkeys(case.size for case in cases))
    offered = [through for through in options.through if getattr(case, through)]
    return sizes, offered, case.baseline_name, case.agree and case.checked, case.power


def check(row: str, options, ours: object, plain: object) -> None:
    ROWS[row](options.inputs, options.sizes[-1]).agree(ours, plain)


def in_child(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def show(row: str, options, scratch: str) -> Iterator[str]:
    """Prints the row's lines of the table, and yields its faults."""
    names, offered, baseline_name, checked, power = in_child(describe, row, options)
    if not offered:
        return
    sizes = options.sizes[-len(names) :]
    baseline = in_child(measure, row, sizes[-1], "baseline", options, scratch)
    figures = {
        through: [in_child(measure, row, size, through, options, scratch) for size in sizes]
        for through in offered
    }
    if checked in figures:
        in_child(check, row, options, figures[checked][-1].output, baseline.output)
        baseline_name += " (outputs agree)"
    about, beside = [f"`{row}`", " → ".join(names)], [baseline_name, f"{baseline.seconds:.3g}"]
    for through, own in figures.items():
        seconds = " → ".join(f"{figure.seconds:.2f}" for figure in own)
        memory = " → ".join(f"{figure.megabytes:.0f}" for figure in own)
        ratio = own[-1].seconds / baseline.seconds
        print_line([*about, through, seconds, memory, *beside, f"{ratio:.{1 + (ratio < 1)}f}"])
        about = beside = ["", ""]
        allowed = GROWTH_ALLOWED * (sizes[-1] / sizes[0]) ** power
        if own[-1].seconds > allowed * max(own[0].seconds, MIN_S):
            yield f"{row}: through {through}, time grows faster than the job."
        if own[-1].megabytes > allowed * max(own[0].megabytes, MIN_MB):
            yield f"{row}: through {through}, memory grows faster than the job."


def print_line(cells) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def warm_up() -> None:
    """Load the libraries and kernels, on one thread: thread pools do not survive a fork."""
    for module in "xarray", "h5netcdf", "torch._dynamo", "radarmotion.methods.default.method":
        import_module(module)
    with threadpool_limits(1):
        rm.micro_doppler(rm.simulate_take("jump", made.SMALL))
    gc.freeze()  # Or a collection in a forked child would copy every library's pages.


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", default=["*"])
    parser.add_argument("--list", action="store_true", help="name the rows")
    parser.add_argument("--through", default="python,command,page", type=lambda s: s.split(","))
    parser.add_argument("--sizes", default="1,10", type=lambda s: sorted(map(int, s.split(","))))
    parser.add_argument("--wall", action="store_true")
    parser.add_argument("--inputs", type=Path, help="keep the inputs in this folder between runs")
    options = parser.parse_args()
    options.rows = [row for row in ROWS if any(fnmatch(row, each) for each in options.rows)]
    if options.list or not options.rows:
        print(*ROWS, sep="\n")
        sys.exit(None if options.rows else "No row has such a name.")
    return options


def main() -> None:
    options, faults = parse_options(), []
    with tempfile.TemporaryDirectory() as folder:
        options.inputs = (options.inputs or Path(folder)).absolute()
        options.inputs.mkdir(exist_ok=True)
        os.environ["RADARMOTION_CACHE"] = str(Path(folder, "cache"))
        warm_up()
        print(f"{'Wall' if options.wall else 'CPU'} time, with {thread_count()} thread(s).\n")
        print_line(HEADER)
        print("|---" * len(HEADER) + "|")
        for row in options.rows:
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    faults += show(row, options, scratch)
                except Exception:
                    faults.append(f"{row} failed: {traceback.format_exc()}")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
