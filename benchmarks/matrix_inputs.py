"""The inputs of the matrix. Each is made once, and found again by its name."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from radarmotion import Event, Recognizer, Waveform
from radarmotion.capture.config import RadarConfig
from radarmotion.capture.take import TakeWriter, write_take
from radarmotion.data.dataset import write_index
from radarmotion.events.labels import write_labels
from radarmotion.simulate.motions import CONTINUOUS_MOTIONS
from radarmotion.simulate.takes import simulate_take
from radarmotion.simulate.waveforms import PAPER2_WAVEFORM

SMALL = replace(PAPER2_WAVEFORM, samples=32, loops=64, slope_hz_per_s=100e12, frame_period_s=0.04)
CLIP_STEPS, CLIP_BINS, STEP_S = 75, 64, 0.04
SCRIPT = ["walk", "jump", "squat", "stand_up", "run"]
DISTANCE_M = 2.0


def raw_take(inputs: Path, name: str, waveform: Waveform, frames: int) -> Path:
    """A short simulated take, over and over, alone in its folder."""
    path = inputs / f"take-{name}-{frames}" / "take.bin"
    if not path.exists():
        path.parent.mkdir()
        config = RadarConfig.for_waveform(waveform)
        take = simulate_take(SCRIPT, waveform, distance_m=DISTANCE_M, margin_s=0.2)
        part = min(take.frames, frames, (32 << 20) // waveform.frame_bytes)
        raw = config.layout.encode(take.read(0, part), waveform)
        with TakeWriter(path, config) as writer:
            for first in range(0, frames, part):
                writer.write(raw[: (frames - first) * config.frame_bytes])
    return path


def ordered_take(inputs: Path, frames: int) -> tuple[Path, Path]:
    """An index that gives only the order of a long take's actions, and that take."""
    take, index = raw_take(inputs, "small", SMALL, frames), inputs / f"order-{frames}.csv"
    if not index.exists():
        once = simulate_take(SCRIPT, SMALL, margin_s=0.2).frames
        order = index.with_suffix(".txt")
        order.write_text("\n".join(SCRIPT * round(frames / once)))
        write_index(index, [{"path": take.relative_to(inputs).as_posix(), "events": order.name}])
    return index, take


def label_file(inputs: Path, count: int) -> Path:
    """Legal but for a few swaps."""
    path = inputs / f"labels-{count}.csv"
    if not path.exists():
        labels = (SCRIPT[(n + (n % 100 == 2)) % len(SCRIPT)] for n in range(count))
        write_labels(path, [Event(2 * n, 2 * n + 1.5, label) for n, label in enumerate(labels)])
    return path


def many_raw_takes(inputs: Path, count: int) -> list[Path]:
    folder = inputs / f"takes-{count}"
    paths = [folder / f"take{number}.bin" for number in range(count)]
    if not folder.exists():
        folder.mkdir()
        source = raw_take(inputs, "small", SMALL, CLIP_STEPS)
        for path in paths:
            for suffix in ".bin", ".json":
                path.with_suffix(suffix).hardlink_to(source.with_suffix(suffix))
    return paths


def clips(inputs: Path, classes: int, takes: int, people: int = 1) -> Path:
    """Spectrograms of 3 s, in which each class swings with its own speed and rhythm."""
    folder = inputs / f"clips-{classes}-{takes}-{people}"
    if folder.exists():
        return folder
    folder.mkdir()
    axes = {"dims": ["time", "velocity"], "time_step_s": STEP_S, "velocity_step_m_s": 0.15}
    (folder / "axes.json").write_text(json.dumps({**axes, "scale": "db"}))
    rng, rows = np.random.default_rng(0), []
    moving = np.arange(CLIP_STEPS - 30)[:, None]
    for label, person, _ in np.ndindex(classes, people, takes):
        swing = (4 + 2 * (label % 10)) * np.sin(moving * (0.1 + 0.05 * (label // 10)))
        power_db = rng.normal(0, 1, (CLIP_STEPS, CLIP_BINS))
        power_db[15:-15] += 35 * np.exp(-((np.arange(CLIP_BINS) - 32 - swing) ** 2) / 8)
        rows.append({"path": f"{len(rows)}.npy", "label": f"c{label}", "person": f"p{person}"})
        np.save(folder / rows[-1]["path"], power_db.astype(np.float32))
    write_index(folder / "index.csv", rows)
    return folder


def model(inputs: Path, suffix: str = ".safetensors") -> Path:
    """Enrolled with three simulated takes of each of five motions."""
    path = inputs / f"model{suffix}"
    if not path.exists() and suffix == ".onnx":
        Recognizer.load(model(inputs)).export(path)
    elif not path.exists():
        for number, label in enumerate([*CONTINUOUS_MOTIONS] * 3):
            (folder := inputs / "examples" / label).mkdir(parents=True, exist_ok=True)
            write_take(folder / f"{number}.bin", simulate_take(label, SMALL, seed=number))
        Recognizer.enroll(inputs / "examples").save(path)
    return path


def model_of_clips(inputs: Path, classes: int) -> Path:
    path = inputs / f"model-{classes}.safetensors"
    if not path.exists():
        Recognizer.enroll(clips(inputs, classes, 5)).save(path)
    return path
