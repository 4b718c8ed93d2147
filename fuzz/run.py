"""Fuzz one parser with atheris. From the repository's root:

    pip install atheris
    python -m fuzz.run TARGET -max_total_time=600

With no target it lists them. Later arguments go to libFuzzer. An input that fails is saved as
crash-*, timeout-* or oom-* in the current folder; `python -m fuzz.run TARGET FILE` repeats it.
"""

import logging
import sys
import tempfile
from pathlib import Path

import atheris

# Numba cannot compile instrumented code.
COMPILED = ["radarmotion.capture.rdif", "radarmotion.dsp", "radarmotion.events.viterbi_kernel"]
# Under atheris a process can grow by a kilobyte a run, so the tight limit is on one allocation.
LIMITS = ["-timeout=20", "-malloc_limit_mb=2048", "-rss_limit_mb=6144", "-max_len=8192"]

with atheris.instrument_imports(include=["radarmotion"], exclude=COMPILED):
    from fuzz.targets import TARGETS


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
    atheris.Setup([sys.argv[0], *LIMITS, *arguments], lambda data: target.run(data, folder))
    atheris.Fuzz()


if __name__ == "__main__":
    main()
