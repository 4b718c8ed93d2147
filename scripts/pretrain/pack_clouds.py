"""Pack public point clouds of real people for pretraining. See docs/model-card.md."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from clouds import RATE_HZ, UNITS
from numpy.typing import NDArray

GESTURES = ("CR", "KO", "PL", "PS", "UP")
GESTURE_FRAMES = (8, 45)
WINDOW_FRAMES = (12, 40)
EVERYDAY_CUTS = 4
GESTURE, EXERCISE, EVERYDAY = range(3)

Take = tuple[NDArray, str, int]
"""Rows of frame, x, y, z, velocity and linear intensity; its class; its source."""


def table(path: Path) -> NDArray:
    """A file of mTransSee or mHomeGes, up to where its frame numbers step back."""
    rows = pd.read_csv(path, on_bad_lines="skip").apply(pd.to_numeric, errors="coerce").dropna()
    rows = rows.to_numpy(float)[:, [0, 2, 3, 4, 5, 6]]
    rows = rows[(abs(rows[:, 1:5]).max(1) < 7) & (rows[:, 5] > 0)]
    steps = np.diff(rows[:, 0])
    runs = np.split(rows, np.flatnonzero((steps < 0) | (steps > 600)) + 1)
    return max(runs, key=len)


def exercises(mars: Path, radhar: Path) -> Iterator[Take]:
    for path in sorted(mars.glob("*/radar_data[0-9]*.mat")):
        with h5py.File(path) as file:
            (name,) = (name for name in file if not name.startswith("#"))
            yield file[name][()].T[:, [0, 2, 3, 4, 5, 6]], path.stem, EXERCISE
    fields = (
        rb"point_id: (.+)\nx: (.+)\ny: (.+)\nz: (.+)\n.*\nvelocity: (.+)\n.*\n.*\nintensity: (.+)"
    )
    for path in sorted(radhar.glob("*/*.txt")):
        number, ahead, left, up, speed, db = np.array(
            re.findall(fields, path.read_bytes()), float
        ).T
        # Three of its frames make one step.
        rows = [np.cumsum(number == 0) // 3, -left, ahead, up, speed, 10 ** (db / 10)]
        yield np.stack(rows, 1), path.parent.name, EXERCISE


def spans(counts: NDArray, source: int, rng: np.random.Generator) -> NDArray:
    """Gestures lie between empty frames. Anything else is cut at random."""
    if source != GESTURE:
        edges = np.cumsum(rng.integers(*WINDOW_FRAMES, len(counts)))
        found = np.stack([edges[:-1], edges[1:]], 1)
        found = found[found[:, 1] < len(counts)]
        return found[[counts[a:b].mean() > 3 for a, b in found]]
    busy = np.flatnonzero(counts > 2)
    bursts = np.split(busy, np.flatnonzero(np.diff(busy) > 0.5 * RATE_HZ) + 1)
    found = np.array([(b[0], b[-1] + 1) for b in bursts if len(b) >= GESTURE_FRAMES[0]]).reshape(
        -1, 2
    )
    lengths = np.diff(found)[:, 0]
    usual = np.median(lengths) if len(lengths) else 1
    return found[(lengths < min(1.5 * usual, GESTURE_FRAMES[1])) & (lengths > 0.6 * usual)]


def pack(takes: list[Take], rng: np.random.Generator) -> dict[str, NDArray]:
    families = {name: index for index, name in enumerate(sorted({take[1] for take in takes}))}
    values, every_count, events, first = [], [], [], 0
    for rows, name, source in takes:
        rows = rows[rng.permutation(len(rows))]
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        frames = (rows[:, 0] - rows[0, 0]).astype(int) + 3
        is_kept = np.arange(len(rows)) - np.searchsorted(frames, frames) < 64
        rows, frames = rows[is_kept, 1:], frames[is_kept]
        rows[:, 4] = 10 * np.log10(rows[:, 4].clip(1))
        counts = np.bincount(frames, minlength=frames[-1] + 4)
        stored = (rows / UNITS + [128, 0, 128, 128, 0]).round().clip(0, 255).astype(np.uint8)
        values.append(stored[np.lexsort((stored[:, 1], stored[:, 3], frames))])
        every_count.append(counts)
        for start, stop in spans(counts, source, rng) + first:
            # No two stretches of everyday movement are alike.
            identity = len(families) + len(events) if source == EVERYDAY else families[name]
            events.append(
                (start, stop, first, first + len(counts), identity, families[name], source)
            )
        first += len(counts)
    changes = np.diff(np.concatenate(values).T, axis=1, prepend=np.uint8(0))
    counts = np.concatenate(every_count).astype(np.uint8)
    return {"changes": changes, "counts": counts, "events": np.array(events, np.int32)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--mtranssee", type=Path, required=True, help="its repository")
    parser.add_argument("--mars", type=Path, required=True, help="synced_data/woutlier")
    parser.add_argument("--radhar", type=Path, required=True, help="Data/Train")
    parser.add_argument("--everyday", type=Path, nargs="+", required=True, help="of mHomeGes")
    parser.add_argument("--every", type=int, default=1, help="use every Nth take of mTransSee")
    args = parser.parse_args()
    paths = [path for name in GESTURES for path in sorted(args.mtranssee.rglob(f"*_{name}.csv"))]
    takes = [(table(path), path.stem[-2:], GESTURE) for path in paths[:: args.every]]
    takes += exercises(args.mars, args.radhar)
    takes += [(table(path), "everyday", EVERYDAY) for path in args.everyday] * EVERYDAY_CUTS
    packed = pack([take for take in takes if len(take[0])], np.random.default_rng(0))
    np.savez_compressed(args.out, **packed)
    print("Gestures, exercises and everyday stretches:", *np.bincount(packed["events"][:, -1]))


if __name__ == "__main__":
    main()
