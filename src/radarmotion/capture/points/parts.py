"""Telling the files that hold a board's packets, and the folders of a visualiser's parts."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from radarmotion._runtime.arrays import reading
from radarmotion.capture.points import replay
from radarmotion.capture.points.table import is_table
from radarmotion.capture.points.uart import MAGIC, Packet, PacketParser
from radarmotion.core.errors import DataError

SUFFIXES = (".dat", ".bin", ".raw", ".json")

_READ_BYTES = 1 << 17
_PART = re.compile(r"(replay|phistbytes)_(\d{1,9})\.(json|bin)", re.I)
_MAX_PART_FRAMES = 1000

Parser = PacketParser | replay.ReplayParser


def is_replay(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def holds_packets(path: Path) -> bool:
    """A stream may begin in the middle of a packet, and the largest hold heat maps."""
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        return False
    with path.open("rb") as file:
        return (replay.MARK if is_replay(path) else MAGIC) in file.read(_READ_BYTES)


def read_packets(path: Path, parser: Parser) -> Iterator[Packet]:
    with reading(path, DataError), path.open("rb") as file:
        while data := file.read(_READ_BYTES):
            yield from parser.push(data)
    yield from parser.flush()


def parts_in(folder: Path) -> tuple[Path, ...]:
    """The numbered files of one recording, in order; none if the folder holds anything else.

    Some editions repeat all earlier frames in each part, and then the last is enough.
    """
    children = [child for child in folder.iterdir() if not child.name.startswith(".")]
    numbered = {
        child: int(found[2]) for child in children if (found := _PART.fullmatch(child.name))
    }
    others = (child for child in children if child not in numbered)
    if not numbered or any(c.is_dir() or holds_packets(c) or is_table(c) for c in others):
        return ()
    # Where both were saved, the replays have the config too.
    files = sorted([*filter(is_replay, numbered)] or numbered, key=numbered.__getitem__)
    firsts = [(file, first) for file in files if (first := _first_packet(file))]
    parts = [file for file, _ in firsts[:1]]
    for (before, old), (file, new) in pairwise(firsts):
        if (old.frame, old.time_s) == (new.frame, new.time_s) and _repeats(old, new):
            parts[-1] = max(parts[-1], file, key=lambda part: part.stat().st_size)
        elif 0 < new.frame - old.frame <= _MAX_PART_FRAMES * (numbered[file] - numbered[before]):
            parts.append(file)
        else:
            return ()
    return tuple(parts)


def _repeats(old: Packet, new: Packet) -> bool:
    return old.data == new.data and np.array_equal(old.points, new.points)


def _first_packet(path: Path) -> Packet | None:
    parser = replay.ReplayParser() if is_replay(path) else PacketParser()
    return next(read_packets(path, parser), None) if holds_packets(path) else None
