"""Simulated takes of many motions, each by several people in several rooms."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from improvise import improvise
from safetensors import safe_open
from safetensors.numpy import save_file

from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Kind
from radarmotion.core.timeline import IDLE, Event
from radarmotion.data.dataset import Dataset
from radarmotion.methods.default.layers import RANGE_BINS, VELOCITY_BINS
from radarmotion.preprocess.preprocessing import RANGE_WINDOW_M, Preprocessing
from radarmotion.simulate.acting import Motion
from radarmotion.simulate.mocap import read_motion
from radarmotion.simulate.motions import MOTIONS
from radarmotion.simulate.people import Person
from radarmotion.simulate.room import Room
from radarmotion.simulate.takes import simulate_take
from radarmotion.sources.readers import open_source
from radarmotion.waveform import SPEED_OF_LIGHT_M_S, Waveform

STEP_S = 0.05
TAKES = 4
BUILT_IN_SETTINGS = 3
"""Each built-in motion is recorded this many times over, with another radar and aspect."""
RANGE_DOPPLER_EVERY = 3
"""Range-Doppler maps are large, so only some motions keep them."""


@dataclass(frozen=True)
class Source:
    """A motion, and the name of the file that holds its takes."""

    key: str
    motion: Motion
    seed: tuple[int, ...]
    names: tuple[str, ...] = ()
    """Those by which it can be left out."""


def list_sources(improvised: int, pool: Path | None) -> list[Source]:
    sources = [
        Source(f"improvised-{i}", improvise(np.random.default_rng([0, i])), (1, i))
        for i in range(improvised)
    ]
    for i, (name, motion) in enumerate(MOTIONS.items()):
        settings = range(0 if name == IDLE else BUILT_IN_SETTINGS)
        sources += [Source(f"{name}-{k}", motion, (2, k, i), ("built-in", name)) for k in settings]
    for i, entry in enumerate(Dataset.open(pool) if pool else ()):
        names = (entry.path.stem, entry.columns.get("person", ""), entry.label or "")
        sources.append(Source(entry.path.stem, read_motion(entry.path), (3, i), names))
    return sources


def simulate(source: Source, folder: Path) -> None:
    """Put the takes of one motion in `folder`, unless they are there."""
    path = folder / f"{source.key}.safetensors"
    if not path.exists():
        save_file(_simulate(source), path.with_suffix(".partial"))
        path.with_suffix(".partial").replace(path)


def read_takes(source: Source, kind: Kind, folder: Path) -> list[Example]:
    """The takes of one motion, with levels as bytes."""
    if kind is Kind.RANGE_DOPPLER and not _keeps_range(source):
        return []
    with safe_open(folder / f"{source.key}.safetensors", "numpy") as file:
        return [
            Example(
                Clip({kind: file.get_tensor(f"{take}/{kind}")}, STEP_S),
                source.key,
                (Event(*file.get_tensor(f"{take}/span_s").tolist(), source.key),),
            )
            for take in range(TAKES)
        ]


def _keeps_range(source: Source) -> bool:
    return source.seed[-1] % RANGE_DOPPLER_EVERY == 0


def _simulate(source: Source) -> dict[str, np.ndarray]:
    # Walking out of view is part of the variety.
    logging.getLogger("radarmotion.simulate").setLevel(logging.ERROR)
    rng = np.random.default_rng(source.seed)
    kinds = (Kind.MICRO_DOPPLER, Kind.RANGE_DOPPLER)[: 1 + _keeps_range(source)]
    top_speed_m_s = float(np.exp(rng.uniform(np.log(2.2), np.log(6))))
    preprocessing = Preprocessing(
        inputs=kinds,
        time_step_s=STEP_S,
        velocity_bins=VELOCITY_BINS,
        max_velocity_m_s=top_speed_m_s * 0.97,
        range_bins=RANGE_BINS,
        range_span_m=RANGE_WINDOW_M,
        follows_person=True,
    )
    usual_aspect_deg, height_m = rng.normal(0, 18), rng.uniform(0.7, 1.5)
    arrays = {}
    for take in range(TAKES):
        # The last take looks from the side, so that the encoder meets every aspect.
        aspect_deg = rng.uniform(-90, 90) if take == TAKES - 1 else rng.normal(usual_aspect_deg, 12)
        recording = simulate_take(
            source.motion,
            draw_waveform(rng, top_speed_m_s, _keeps_range(source)),
            person=Person.random(rng),
            aspect_deg=aspect_deg,
            distance_m=rng.uniform(1.1, 3.2),
            room=Room(
                radar_height_m=height_m * rng.uniform(0.9, 1.1),
                snr_db=rng.uniform(58, 72),
                floor_reflection=rng.uniform(0.05, 0.35),
            ),
            margin_s=(0.4, 0.7) if source.motion.starts else None,
            seed=int(rng.integers(2**31)),
        )
        for kind, levels in preprocessing.clip(open_source(recording)).levels.items():
            arrays[f"{take}/{kind}"] = np.round(255 * levels).astype(np.uint8, order="C")
        events = recording.events
        arrays[f"{take}/span_s"] = np.array([events[0].start_s, events[-1].end_s], float)
    return arrays


def draw_waveform(rng: np.random.Generator, top_speed_m_s: float, fine_range: bool) -> Waveform:
    frequency_hz, loops = rng.choice([60e9, 77e9]), int(rng.choice([64, 96, 128]))
    samples, resolution_m = (64, rng.uniform(0.09, 0.14)) if fine_range else (32, 0.28)
    bandwidth_hz, ramp_s = SPEED_OF_LIGHT_M_S / (2 * resolution_m), 40e-6
    loop_period_s = SPEED_OF_LIGHT_M_S / (frequency_hz + bandwidth_hz / 2) / (4 * top_speed_m_s)
    return Waveform(
        start_frequency_hz=frequency_hz,
        slope_hz_per_s=bandwidth_hz / ramp_s,
        sample_rate_hz=samples / ramp_s,
        samples=samples,
        loops=loops,
        loop_period_s=loop_period_s,
        frame_period_s=max(rng.choice([0.033, 0.05, 0.05]), loops * loop_period_s),
    )
