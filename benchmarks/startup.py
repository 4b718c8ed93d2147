"""`recognize` and `classify` as whole processes, beside another installed release.

python benchmarks/startup.py OTHER/bin/radarmotion [ROUNDS]
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import radarmotion as rm
from radarmotion.capture.take import write_take
from radarmotion.devices.device import choose_config

CLASSES = "walk", "squat", "stand_up", "jump"
TAKE_S = 26


def make_takes() -> None:
    config = choose_config("whole-body-60ghz")
    for label in CLASSES:
        Path("examples", label).mkdir(parents=True)
        for seed in range(3):
            write_take(f"examples/{label}/{seed}.bin", rm.simulate_take(label, config, seed=seed))
    take = rm.simulate_take(CLASSES * 3, config, seed=9)
    take.frames = round(TAKE_S / config.waveform.frame_period_s)
    write_take("take.bin", take)


def seconds(*command: str) -> tuple[float, float]:
    """The wall time and the CPU time."""
    start, before = time.perf_counter(), os.times()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])


def main(other: str, rounds: str = "3") -> None:
    programs = {"other": [str(Path(other).absolute())]}
    programs["ours"] = [sys.executable, "-m", "radarmotion"]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        # Both get the bytecode that an installed package has.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        make_takes()
        for name, program in programs.items():
            seconds(*program, "enroll", "examples", "--out", f"{name}.safetensors")
        for command, path in ("recognize", "take.bin"), ("classify", "examples/walk/0.bin"):
            runs: dict[str, list[tuple[float, float]]] = {name: [] for name in programs}
            for _ in range(int(rounds)):
                for name, program in programs.items():
                    runs[name].append(seconds(*program, command, f"{name}.safetensors", path))
            for clock, title in enumerate(("wall", "CPU")):
                theirs, ours = (min(run[clock] for run in runs[name]) for name in programs)
                print(f"{command}, {title}: {ours:.2f} s to {theirs:.2f} s, {theirs / ours:.1f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
