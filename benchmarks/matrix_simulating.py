"""Rows of the matrix: simulating many takes, and a long one."""

from functools import partial
from pathlib import Path

import matrix_inputs as made
import numpy as np
from matrix_case import Case

from radarmotion import Waveform
from radarmotion.simulate.plans import Design
from radarmotion.simulate.studies import simulate_study
from radarmotion.simulate.waveforms import PAPER2_WAVEFORM

PATHS = 128
"""A body's 96 scatterers, and the floor's echo of a third of them."""
PLAIN = "NumPy on ready paths and noise"


def plain_take(path: Path, waveform: Waveform, seconds: float) -> None:
    """The simulator's own algorithm. benchmarks/simulator.py has the far slower direct sum."""
    rng, loops = np.random.default_rng(0), waveform.loops
    phases = rng.uniform(0, 2 * np.pi, (loops + waveform.samples, PATHS)).astype(np.float32)
    noise = rng.standard_normal((loops, 2 * waveform.samples), np.float32)
    phasors = np.empty(phases.shape, np.complex64)
    with path.open("wb") as file:
        for _ in range(round(seconds / waveform.frame_period_s)):
            phasors.real, phasors.imag = np.cos(phases), np.sin(phases)
            echoes = (phasors[:loops] @ phasors[loops:].T).view(np.float32)
            file.write(np.rint(echoes + noise).astype("<i2"))


def many_takes(inputs: Path, size: int) -> Case:
    takes = 2 * size
    return Case(
        f"{takes} takes",
        PLAIN,
        lambda: [plain_take(Path(f"{take}.bin"), PAPER2_WAVEFORM, 3) for take in range(takes)],
        partial(simulate_study, "jump", "study", Design(takes=takes, duration_s=3)),
        ["simulate", "jump", "--takes", takes, "--seconds", 3, "--out", "study"],
    )


def long_take(inputs: Path, size: int) -> Case:
    config, source = made.raw_take(inputs, "small", made.SMALL, 100), f"walk:{360 * size}"
    return Case(
        f"{6 * size} min",
        PLAIN,
        partial(plain_take, Path("take.bin"), made.SMALL, 360 * size),
        partial(simulate_study, source, "study", Design(waveform=made.SMALL)),
        ["simulate", source, "--config", config.with_suffix(".json"), "--out", "study"],
    )


ROWS = {"simulate": many_takes, "simulate-long": long_take}
