"""Raw file to points, against xwr and OpenRadar.

    pip install xwr jax openradar
    python benchmarks/points.py [SHAPE ...]

Each peer gets the same cores, and the batch size and number of threads that suit it best.
"""

import os
import sys
import tempfile
import tracemalloc
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from maps import tuned
from point_peers import point_peers
from timing import best_seconds

from radarmotion._runtime.parallel import thread_count
from radarmotion.capture.config import RadarConfig, read_config
from radarmotion.capture.opening import open_recording
from radarmotion.dsp.stream import stream_points
from radarmotion.simulate.takes import simulate_take

# xwr takes its transmitters to fire in this order.
ROOM = replace(read_config("room-60ghz").waveform, tx_masks=(1, 2, 4))
SHAPES = {"room-60ghz": ROOM, "256-samples": replace(ROOM, samples=256, sample_rate_hz=8e6)}
FILE_BYTES = 256 << 20


def write_take(path: Path, config: RadarConfig) -> None:
    """A second of a simulated walker, over and over."""
    take = simulate_take([("walk", 3.0)], config, azimuth_deg=20, margin_s=0)
    second = config.layout.encode(take.read(20, 40), config.waveform)
    with path.open("wb") as file:
        file.writelines([second] * (FILE_BYTES // len(second)))
        os.fsync(file.fileno())


def run_ours(path: Path, config: RadarConfig, blocks: int | None = None) -> np.ndarray:
    for points in islice(stream_points(open_recording(path, config)), blocks):
        last = points.values[len(points.values) - points.counts[-1] :]
    return last


def azimuth_deg(points: np.ndarray) -> float:
    return float(np.median(np.degrees(np.arctan2(points[:, 0], points[:, 1]))))


def peak_megabytes(run) -> float:
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def compare(path: Path, shape: str) -> None:
    config = RadarConfig.for_waveform(waveform := SHAPES[shape])
    write_take(path, config)
    frames, ours = path.stat().st_size // waveform.frame_bytes, run_ours(path, config)
    peers = point_peers(waveform).items()
    # The peers read a quarter of the file, and end on the same frame of the walk.
    fewer = frames // 80 * 20
    runs = {name: partial(tuned(path, waveform, make), fewer) for name, make in peers}
    for name, run in runs.items():
        if abs(azimuth_deg(theirs := run()) - azimuth_deg(ours)) > 4:
            sys.exit(f"{name} sees the walker at {azimuth_deg(theirs):.1f} degrees.")
    runs["radarmotion"] = partial(run_ours, path, config)
    seconds = best_seconds(runs, rounds=3, warm_up=False)
    seconds = {
        name: s / (frames if name == "radarmotion" else fewer) for name, s in seconds.items()
    }
    each = ", ".join(f"{name} {1e6 * value:.0f}" for name, value in seconds.items())
    ratio = min(seconds[name] for name in runs if name != "radarmotion") / seconds["radarmotion"]
    print(f"{shape:12}{ratio:5.1f}x the fastest peer (us a frame: {each})")
    tenth, whole = (peak_megabytes(partial(run_ours, path, config, n)) for n in (3, None))
    print(f"{'':12}peak memory: {tenth:.0f} MB for a tenth of the file, {whole:.0f} MB for all")


def main() -> None:
    print(f"{thread_count()} threads")
    for shape in sys.argv[1:] or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(folder, "take.bin"), shape)


if __name__ == "__main__":
    main()
