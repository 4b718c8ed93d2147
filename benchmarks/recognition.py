"""`recognize` from raw bytes against real time, its peak memory, and the time to enrol.

    python benchmarks/recognition.py [FOLDER_OF_PICTURES]

The takes are simulated: the continuous-recognition paper's waveform with 4 receivers. The long
one needs 5 GB of scratch space. Peak memory needs Linux.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import radarmotion as rm
from radarmotion.capture.take import write_take
from radarmotion.demo import SCRIPT, demo_recognizer
from radarmotion.simulate.takes import simulate_take
from radarmotion.simulate.waveforms import PAPER2_WAVEFORM


def recognize(model, take, config):
    """The command's result, its seconds and its peak memory in MB."""
    command = [sys.executable, "-m", "radarmotion", "recognize", model, take, "--json"]
    watch = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
    watch += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    started_s = time.perf_counter()
    lines = subprocess.check_output([sys.executable, "-c", watch, *command, "--config", config])
    result, peak_kb = lines.splitlines()
    return json.loads(result), time.perf_counter() - started_s, int(peak_kb) / 1024


def time_recognition(folder):
    model, short, long = folder / "model.safetensors", folder / "short.bin", folder / "long.bin"
    recognizer = demo_recognizer()
    recognizer.save(model)
    write_take(short, simulate_take(SCRIPT, replace(PAPER2_WAVEFORM, rx=4)))
    with long.open("wb") as joined:
        for _ in range(10):
            with short.open("rb") as part:
                shutil.copyfileobj(part, joined)
        os.fsync(joined.fileno())
    config = short.with_suffix(".json")
    recognizer.recognize(short)
    for take in short, long:
        result, command_s, peak_mb = recognize(model, take, config)
        started_s = time.perf_counter()
        recognizer.recognize(take, config=config)
        python_s, duration_s = time.perf_counter() - started_s, result["duration_s"]
        print(
            f"{duration_s:.0f} s, {len(result['events'])} events: {duration_s / python_s:.0f}x "
            f"real time in Python; the command takes {command_s:.1f} s and {peak_mb:.0f} MB"
        )


def time_enrolment(pictures):
    dataset = rm.Dataset.open(pictures)
    labels = np.array([entry.label for entry in dataset])
    five = dataset.subset([i for c in dataset.classes for i in np.flatnonzero(labels == c)[:5]])
    started_s = time.perf_counter()
    rm.Recognizer.enroll(five)
    print(f"Enrolling {len(five)} pictures takes {time.perf_counter() - started_s:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["RADARMOTION_CACHE"] = scratch
        time_recognition(Path(scratch))
        if sys.argv[1:]:
            time_enrolment(sys.argv[1])
