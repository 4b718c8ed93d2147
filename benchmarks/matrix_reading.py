"""Rows of the matrix: starting up, and opening and checking files."""

import csv
import hashlib
import subprocess
import sys
from functools import partial
from itertools import pairwise
from pathlib import Path

import matrix_inputs as made
import numpy as np
from map_peers import plain_map
from maps import STANDARD
from matrix_case import Case, equal, page

import radarmotion as rm
from radarmotion.checks.recording import SCANNED_BYTES, check_recording
from radarmotion.core.maps import Kind
from radarmotion.data.dataset_checks import check_dataset
from radarmotion.data.loading import fit_preprocessing, load_examples
from radarmotion.events.labels import read_labels
from radarmotion.preprocess.preprocessing import Preprocessing


def start_up(arguments: list, modules: str, inputs: Path, size: int) -> Case:
    plain = partial(subprocess.run, [sys.executable, "-c", f"import {modules}"], check=True)
    return Case("once", f"Importing {modules}", plain, command=arguments)


def look_at(path: Path, count: int) -> None:
    """Plain maps of some frames from all over a take."""
    compute = plain_map(STANDARD, Kind.RANGE_DOPPLER, slice(None))
    frames = np.memmap(path, "<i2", "r").reshape(-1, 1, STANDARD.frame_bytes // 2)
    for index in np.linspace(0, len(frames) - 1, count).astype(int):
        compute(np.asarray(frames[index]))


def open_take(inputs: Path, size: int) -> Case:
    path = made.raw_take(inputs, "standard", STANDARD, 50 * size)
    plain = partial(look_at, path, 3)
    return Case(f"{50 * size} frames", "Plain maps of 3 frames", plain, lambda: rm.open(path).name)


def inspect_take(inputs: Path, size: int) -> Case:
    path = made.raw_take(inputs, "standard", STANDARD, 50 * size)

    def plain() -> None:
        look_at(path, 16)
        # As much as `inspect` searches for lost packets.
        scanned = (
            path.stat().st_size if path.stat().st_size <= SCANNED_BYTES else SCANNED_BYTES // 4
        )
        for offset in range(0, scanned, 1 << 20):
            np.count_nonzero(np.fromfile(path, "<i2", 1 << 19, offset=offset))

    return Case(
        f"{50 * size} frames",
        "Plain maps of 16 frames, and a search for zeros",
        plain,
        lambda: check_recording(rm.open(path)),
        ["inspect", path],
    )


def inspect_files(inputs: Path, size: int) -> Case:
    folder = made.clips(inputs, 10, 100 * size)

    def plain() -> None:
        for path in folder.glob("*.npy"):
            power_db = np.load(path)
            hashlib.sha256(power_db), np.isfinite(power_db).all()

    return Case(
        f"{1000 * size:,} files",
        "NumPy: load, hash and test each",
        plain,
        lambda: check_dataset(rm.Dataset.open(folder)),
        ["inspect", folder],
    )


def load_files(inputs: Path, size: int) -> Case:
    folder = made.clips(inputs, 10, 100 * size)

    def plain() -> None:
        for path in folder.glob("*.npy"):
            power_db = np.load(path)
            levels = np.clip(power_db - np.median(power_db), 0, 40) / 40
            np.save(hashlib.sha256(power_db).hexdigest(), levels)

    def load() -> None:
        dataset = rm.Dataset.open(folder)
        load_examples(
            dataset, fit_preprocessing(dataset, Preprocessing(inputs=(Kind.MICRO_DOPPLER,)))
        )

    return Case(f"{1000 * size:,} files", "NumPy: load, scale and cache each", plain, load)


def list_files(inputs: Path, size: int) -> Case:
    folder = made.many_raw_takes(inputs, 200 * size)[0].parent
    return Case(
        f"{200 * size:,} takes",
        "`Path.rglob`",
        lambda: sorted(path.name for path in folder.rglob("*.bin")),
        page=page(folder, None, "GET", "recordings"),
        agree=lambda ours, plain: equal(sorted(ours["paths"]), plain),
        checked="page",
    )


def grammar(inputs: Path, size: int) -> Case:
    path = made.label_file(inputs, 5000 * size)

    def plain() -> list[float]:
        with path.open(encoding="utf-8-sig") as file:
            events = sorted((float(row["start_s"]), row["label"]) for row in csv.DictReader(file))
        pairs = pairwise(events)
        return [at_s for (_, a), (at_s, b) in pairs if (a == "squat") != (b == "stand_up")]

    def python() -> list[float]:
        return [fault.time_s for fault in rm.Grammar.load("paper").check(read_labels(path).events)]

    command = ["grammar", "paper", path, "--json"]
    return Case(f"{5000 * size:,} events", "`csv` and a loop", plain, python, command, agree=equal)


_CONFIG = Path(rm.__file__).parent / "capture/configs/whole-body-77ghz.cfg"

ROWS = {
    "help": partial(start_up, ["--help"], "typer"),
    "inspect-config": partial(start_up, ["inspect", _CONFIG], "typer, numpy"),
    "open": open_take,
    "inspect-take": inspect_take,
    "inspect-files": inspect_files,
    "load-files": load_files,
    "list-files": list_files,
    "grammar": grammar,
}
