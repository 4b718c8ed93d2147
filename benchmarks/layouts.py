"""File to range-Doppler maps in each byte layout, against the plain one; and opening 10 GB.

    python benchmarks/layouts.py

The files are written by the tests' own writers, and all layouts must give the same maps.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from timing import best_seconds

from radarmotion.capture.opening import open_recording
from radarmotion.core.maps import Kind
from radarmotion.dsp.stream import stream_maps
from radarmotion.sources.recordings import open as open_checked

sys.path.append(str(Path(__file__).parents[1]))
from tests.capture import files

SHAPE = (8, 128, 1, 4, 256)
REPEATS = 12
LARGE_BYTES = 10**10

REAL_TOML = files.TOML.replace("128", "256").replace("= 16\n", "= 128\n").replace("1, 4", "1")
REAL_TOML += "is_complex = false\n[layout]\nbits = 12\ninterleaved = true\nscrambled = true\n"


def write_layouts(root: Path) -> dict[str, tuple[Path, str]]:
    """Each layout's file, and the plain layout that it is compared with."""
    cube, paths = files.scene(SHAPE), {}

    def folder(name: str) -> Path:
        (root / name).mkdir()
        return root / name

    for name, (write, changes, capture) in files.LAYOUTS.items():
        words = write(cube)
        data = write(np.tile(cube, (REPEATS, 1, 1, 1, 1))) if "packets" in name else None
        config = files.cfg_for(cube, **changes)
        data = data or np.tile(words, REPEATS)
        paths[name] = files.save(folder(name), data, config, capture=capture), "two lanes"
    data, parts = paths["two lanes"][0].read_bytes(), folder("parts")
    files.save(parts, data[14_560_000:], files.cfg_for(cube), "a_Raw_1.bin")
    first = files.save(parts, data[:14_560_000], files.cfg_for(cube), "a_Raw_0.bin")
    paths["split parts"] = first, "two lanes"
    np.save(parts / "cube.npy", np.tile(cube.astype(np.complex64), (REPEATS, 1, 1, 1, 1)))
    paths["complex64 cube"] = parts / "cube.npy", "two lanes"
    words = np.tile(cube.real.astype("<i2").ravel(), REPEATS)
    paths["real"] = files.save(folder("real"), words, files.cfg_for(cube.real)), "real"
    words = np.tile(files.rdif(cube.real), REPEATS)
    paths["real, scrambled"] = files.save(folder("scrambled"), words, REAL_TOML), "real"
    return paths


def first_maps(path: Path) -> np.ndarray:
    """Runs through the whole file, and gives the maps of its first frames."""
    first = []
    for maps in stream_maps(open_recording(path), [Kind.RANGE_DOPPLER]):
        if len(first) < SHAPE[0]:
            first += list(maps[Kind.RANGE_DOPPLER].power_db)
    return np.array(first[: SHAPE[0]])


def time_large_file(folder: Path) -> None:
    """A sparse file, with samples in the frames that opening looks at."""
    cube = files.scene((1, *SHAPE[1:]))
    frame = files.two_lanes(cube).tobytes()
    path, frames = files.save(folder, b"", files.cfg_for(cube)), LARGE_BYTES // len(frame) + 1
    with path.open("r+b") as file:
        for number in (0, (frames - 1) // 2, frames - 1):
            file.seek(number * len(frame))
            file.write(frame)
    seconds = best_seconds({"open": partial(open_checked, path)})["open"]
    print(f"Opening and checking {path.stat().st_size / 1e9:.1f} GB: {seconds * 1e3:.0f} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        layouts = write_layouts(Path(name))
        maps = {layout: first_maps(path) for layout, (path, _) in layouts.items()}
        runs = {layout: partial(first_maps, path) for layout, (path, _) in layouts.items()}
        seconds = best_seconds(runs, warm_up=False)
        print(f"{'layout':20} ms a frame  against plain")
        for layout, (_, plain) in layouts.items():
            np.testing.assert_allclose(maps[layout], maps[plain], atol=0.01)
            frame_ms = seconds[layout] / (SHAPE[0] * REPEATS) * 1e3
            print(f"{layout:20} {frame_ms:10.3f}  {seconds[layout] / seconds[plain]:12.2f}x")
        time_large_file(Path(name))


if __name__ == "__main__":
    main()
