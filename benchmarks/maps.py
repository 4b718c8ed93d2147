"""Raw file to maps, against xwr, OpenRadar and plain NumPy with SciPy.

    pip install xwr jax openradar
    python benchmarks/maps.py [range-doppler] [micro-doppler] [SHAPE ...]

Each peer gets the same cores, and the batch size and number of threads that suit it best.
"""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from map_peers import micro_doppler_peers, range_doppler_peers
from timing import best_seconds

from radarmotion import Waveform
from radarmotion._runtime.parallel import thread_count
from radarmotion.capture.opening import open_recording
from radarmotion.core.maps import Kind
from radarmotion.dsp.gate import REACH_M
from radarmotion.dsp.stream import stream_maps

STANDARD = Waveform(
    start_frequency_hz=77e9,
    slope_hz_per_s=60e12,
    sample_rate_hz=5e6,
    samples=256,
    loops=128,
    loop_period_s=200e-6,
    frame_period_s=0.06,
    rx=4,
)
SHAPES = {
    "standard": STANDARD,
    "3-tx": replace(STANDARD, loops=64, tx_masks=(1, 2, 4)),
    "odd": replace(STANDARD, loops=255, samples=250),
    "prime": replace(STANDARD, loops=127, samples=202),
    "real": replace(STANDARD, is_complex=False),
    "2-loops": replace(STANDARD, loops=2, tx_masks=(1, 2, 4)),
    "small": replace(STANDARD, loops=64, samples=64, rx=1),
}
FILE_BYTES = 512 << 20
"""A minute of standard frames. The system may take 10 ms to spread threads over idle cores."""
TRIAL_BYTES = 8 << 20
BATCH_BYTES = (1 << 19, 1 << 21, 1 << 22)


def write_take(path: Path, waveform: Waveform) -> slice:
    """A mover in noise, as two lanes with I first. Returns the range bins around it."""
    rng = np.random.default_rng(0)
    loop, _, sample = np.ogrid[: waveform.loops, : waveform.slots * waveform.rx, : waveform.samples]
    range_bin, doppler_bin = waveform.samples // 4, max(1, waveform.loops // 5)
    turns = range_bin * sample / waveform.samples + doppler_bin * loop / waveform.loops
    noise = rng.normal(0, 50, (4, waveform.loops, waveform.slots * waveform.rx, sample.size, 2))
    cube = 300 * np.exp(2j * np.pi * turns) + noise.view(complex)[..., 0]
    pairs = cube.reshape(-1, 1, 2)
    words = np.hstack([pairs.real, pairs.imag]) if waveform.is_complex else cube.real
    four_frames = words.astype("<i2").tobytes()
    with path.open("wb") as file:
        file.writelines([four_frames] * (FILE_BYTES // len(four_frames)))
        os.fsync(file.fileno())  # Or the system would write it out on one of the timed cores.
    reach = round(REACH_M / waveform.range_resolution_m)
    return slice(range_bin - reach, range_bin + reach + 1)


def run_ours(path: Path, waveform: Waveform, kind: Kind) -> np.ndarray:
    for maps in stream_maps(open_recording(path, waveform), [kind]):
        last = maps[kind].power_db[-1]
    return last


def run_peer(path: Path, waveform: Waveform, workers: list, batch: int, frames: int) -> np.ndarray:
    """Each worker takes every n-th batch, straight from the page cache."""
    words = np.asarray(np.memmap(path, "<i2", "c").reshape(-1, waveform.frame_bytes // 2))
    starts = range(frames % batch, frames, batch)

    def work(index: int) -> np.ndarray | None:
        last = None
        for start in starts[index :: len(workers)]:
            last = workers[index](words[start : start + batch])[-1]
        return last

    with ThreadPoolExecutor(len(workers)) as pool:
        return list(pool.map(work, range(len(workers))))[(len(starts) - 1) % len(workers)]


def tuned(path: Path, waveform: Waveform, make, threads: int = 0) -> partial:
    """The peer with its best batch size and number of threads."""
    workers = [make() for _ in range(threads or thread_count())]
    trials = {
        (count, batch): partial(run_peer, path, waveform, workers[:count], batch)
        for count in {1, len(workers)}
        for batch in {max(1, size // waveform.frame_bytes) for size in BATCH_BYTES}
    }
    frames = {key: key[1] * (TRIAL_BYTES // waveform.frame_bytes // key[1]) for key in trials}
    seconds = best_seconds({key: partial(trials[key], frames[key]) for key in trials}, rounds=2)
    return trials[min(trials, key=lambda key: seconds[key] / frames[key])]


def check_agreement(name: str, ours: np.ndarray, theirs: np.ndarray) -> None:
    """The same peak, and the same noise under it cell by cell, away from zero velocity.

    The peers' scale is another and their Hann windows end a sample sooner or later. OpenRadar
    also averages its channels in decibels, which makes its noise differ by about one.
    """
    moving = abs(np.arange(len(ours)) - len(ours) // 2) > (len(ours) > 2)
    ours, theirs = ours[moving], theirs[..., : ours.shape[-1]][moving]
    difference = np.median(abs((ours - ours.max()) - (theirs - theirs.max())))
    if ours.argmax() != theirs.argmax() or difference > (2.5 if name == "openradar" else 0.5):
        sys.exit(f"{name} disagrees: the median cell differs by {difference:.2f} dB.")


def compare(path: Path, shape: str, kind: Kind, peers: dict) -> None:
    waveform = SHAPES[shape]
    frames = path.stat().st_size // waveform.frame_bytes
    runs = {name: partial(tuned(path, waveform, make), frames) for name, make in peers.items()}
    if kind == Kind.MICRO_DOPPLER:
        runs["the same on one thread"] = partial(tuned(path, waveform, *peers.values(), 1), frames)
    ours = run_ours(path, waveform, kind)
    for name, run in runs.items():
        check_agreement(name, ours, run())
    runs["radarmotion"] = partial(run_ours, path, waveform, kind)
    seconds = best_seconds(runs, rounds=3, warm_up=False)
    each = ", ".join(f"{name} {1e6 * value / frames:.1f}" for name, value in seconds.items())
    ratio = min(seconds[name] for name in runs if name != "radarmotion") / seconds["radarmotion"]
    print(f"{shape:9}{kind:14}{ratio:5.1f}x the fastest peer (us a frame: {each})", flush=True)


def main() -> None:
    print(f"{thread_count()} threads")
    both = Kind.RANGE_DOPPLER, Kind.MICRO_DOPPLER
    kinds = [kind for kind in both if kind in sys.argv] or both
    for shape in [name for name in sys.argv[1:] if name not in both] or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            path, waveform = Path(folder, "take.bin"), SHAPES[shape]
            gate = write_take(path, waveform)
            peers = range_doppler_peers(waveform), micro_doppler_peers(waveform, gate)
            for kind in kinds:
                compare(path, shape, kind, peers[both.index(kind)])


if __name__ == "__main__":
    main()
