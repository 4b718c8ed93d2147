"""Fuzz one parser with atheris. From the repository's root:

    pip install atheris
    python -m fuzz.run TARGET -max_total_time=600

With no target it lists them. Later arguments go to libFuzzer. An input that fails is saved as
crash-*, timeout-* or oom-* in the current folder; `python -m fuzz.run TARGET FILE` repeats it.
"""

import logging
import operator
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import atheris
import numpy as np

# Numba cannot compile instrumented code.
COMPILED = ["radarmotion.capture.rdif", "radarmotion.events.viterbi_kernel"]
LIMITS = ["-timeout=20", "-malloc_limit_mb=2048", "-rss_limit_mb=4096", "-max_len=8192"]
COMPARISONS = (operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge)

with atheris.instrument_imports(include=["radarmotion"], exclude=COMPILED):
    from fuzz.targets import TARGETS


@cache
def leave_arrays_untraced() -> None:
    """Atheris 3.0 never frees a comparison's result, and for an array that is another array.

    `atheris.Fuzz` installs its tracer anew, so this must be called from inside it.
    """
    trace = atheris._trace_cmp

    def compare(left: Any, right: Any, comparison: int, place: int, is_constant: bool) -> Any:
        if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
            return COMPARISONS[comparison](left, right)
        return trace(left, right, comparison, place, is_constant)

    atheris._trace_cmp = compare


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"Name a target: {' '.join(TARGETS)}")
    target, arguments = TARGETS[sys.argv[1]], sys.argv[2:]
    logging.disable()
    # libFuzzer ends the process itself, so the folder is reused instead of being removed.
    folder = Path(tempfile.gettempdir(), "radarmotion-fuzz", sys.argv[1])
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seed_bytes):
        (corpus / f"seed-{number}").write_bytes(seed)
    if all(argument.startswith("-") for argument in arguments):
        arguments.append(str(corpus))

    def run(data: bytes) -> None:
        leave_arrays_untraced()
        target.run(data, folder)

    atheris.Setup([sys.argv[0], *LIMITS, *arguments], run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
