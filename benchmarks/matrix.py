"""Every feature through each interface, at a usual size and at ten times that. Linux only.

    python benchmarks/matrix.py [--list] [--through python,command,page] [--sizes 1,10] [ROW ...]

A ROW may hold wildcards, as in "train-*". Each figure comes from a process of its own, with an
empty feature cache. `python` and `page` start with the libraries loaded, and their memory is what
they add. `command` includes start-up, and its memory is the whole process's. The last column is
the time as a multiple of the baseline's at the largest size. Times are CPU seconds, or with
--wall the seconds that a user waits.
"""

import argparse
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from matrix_rows import ROWS, Case, warm_up

# The peak in `getrusage` would include that of the process that started the command.
COMMAND = """
import atexit, sys
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
from radarmotion.cli import main
main()
"""


def megabytes(status: str, field: str) -> float:
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1e3


def run_command(arguments: list) -> float:
    command = [sys.executable, "-c", COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return megabytes(done.stderr, "VmHWM")


def cpu_seconds() -> float:
    import resource

    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure(row: str, inputs: Path, size: int, through: str, clock) -> tuple | None:
    """The row's description, seconds and megabytes; None if it has no such interface."""
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["RADARMOTION_CACHE"] = str(Path(scratch, "cache"))
        case: Case = ROWS[row](inputs, size)
        if not (work := getattr(case, through)):
            return None
        if through == "baseline" and case.baseline_is_limit:
            return case.baseline_name, work(clock), 0.0
        if through == "command":
            start, peak = clock(), run_command(work)
            return case.size, clock() - start, peak
        Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
        status = Path("/proc/self/status")
        before, start = megabytes(status.read_text(), "VmRSS"), clock()
        work()
        seconds, added = clock() - start, megabytes(status.read_text(), "VmHWM") - before
        return case.baseline_name if through == "baseline" else case.size, seconds, added


def in_child(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def prepare(row: str, inputs: Path, sizes: list[int]) -> None:
    for size in sizes:
        ROWS[row](inputs, size)


def show(row: str, inputs: Path, sizes: list[int], interfaces: list[str], clock) -> None:
    in_child(prepare, row, inputs, sizes)
    run = partial(in_child, measure, row, inputs)
    baseline, baseline_s, _ = run(sizes[-1], "baseline", clock)
    print(f"{row} (beside {baseline}: {baseline_s:.3g} s)", flush=True)
    for through in interfaces:
        if all(figures := [run(size, through, clock) for size in sizes]):
            cells = "".join(f"{name:>16}{s:7.2f} s{mb:6.0f} MB" for name, s, mb in figures)
            print(f"  {through:8}{cells}{figures[-1][1] / baseline_s:8.1f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", default=["*"])
    parser.add_argument("--list", action="store_true", help="name the rows")
    parser.add_argument("--through", default="python,command,page")
    parser.add_argument("--sizes", default="1,10")
    parser.add_argument("--wall", action="store_true")
    parser.add_argument("--inputs", type=Path, help="keep the inputs in this folder between runs")
    options = parser.parse_args()
    rows = [row for row in ROWS if any(fnmatch(row, pattern) for pattern in options.rows)]
    if options.list or not rows:
        parser.exit(int(not rows), "\n".join(ROWS) + "\n")
    sizes = [int(size) for size in options.sizes.split(",")]
    clock = time.perf_counter if options.wall else cpu_seconds
    with tempfile.TemporaryDirectory() as scratch:
        inputs = (options.inputs or Path(scratch)).absolute()
        inputs.mkdir(exist_ok=True)
        os.environ["RADARMOTION_CACHE"] = str(Path(scratch, "cache"))
        warm_up()
        for row in rows:
            show(row, inputs, sizes, options.through.split(","), clock)


if __name__ == "__main__":
    main()
