"""A stream of bytes that the capture tool may have cut into numbered files."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.files import until_changed
from radarmotion.capture.byte_ranges import ByteRange
from radarmotion.capture.dialects.take_json import notes_path
from radarmotion.capture.packets import PAYLOAD_BYTES
from radarmotion.core.errors import RecordingError

_NUMBERED = re.compile(r"(?P<prefix>.*_)(?P<number>0|[1-9][0-9]{0,5})(?P<suffix>\.bin)", re.I)
_TOOL_PREFIXES = ("_raw_", "_hdr_0adc_")
_FULL_PART_BYTES = range((1 << 30) - 2 * PAYLOAD_BYTES, (1 << 30) + 1)


class JoinedFiles:
    """Files end to end. None is held open, so a recording can go to another process."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = tuple(paths)
        self._sizes = [path.stat().st_size for path in paths]
        self.size = sum(self._sizes)

    def read(self, start: int, stop: int) -> tuple[NDArray[np.uint8], list[ByteRange]]:
        """The bytes from `start` to `stop` or the end, and the ranges known to be lost: none."""
        count = max(min(stop, self.size) - start, 0)
        # Starting on a cache line keeps the signal chain's vector loads from straddling two.
        spare = np.empty(count + 63, np.uint8)
        data = spare[-spare.ctypes.data % 64 :][:count]
        rest = data.data
        for path, size in zip(self.paths, self._sizes, strict=True):
            if rest and start < size:
                wanted = min(len(rest), size - start)
                with path.open("rb") as file:
                    file.seek(start)
                    if file.readinto(rest[:wanted]) != wanted:
                        raise RecordingError(f"{path} shrank while it was read. Open it again.")
                rest = rest[wanted:]
            start = max(start - size, 0)
        return data, []


def find_parts(path: Path, frame_bytes: int) -> list[Path]:
    """All the parts, in order, of the recording that `path` belongs to.

    `walk_0.bin` and `walk_1.bin` may well be two takes. Files without the tool's `_Raw_` are
    joined only if the first is full, or if they hold whole frames together but not apart.
    """
    name = _NUMBERED.fullmatch(path.name)
    if name is None:
        return [path]
    prefix, suffix = name["prefix"], name["suffix"]
    if prefix.lower().endswith(_TOOL_PREFIXES):
        return _numbered(path, prefix, suffix)
    first = path.with_name(f"{prefix}0{suffix}")
    if not first.is_file() or notes_path(path).exists():
        return [path]
    if first.stat().st_size in _FULL_PART_BYTES:
        is_whole = first.stat().st_size % frame_bytes == 0
        return [path] if is_whole else _numbered(path, prefix, suffix)
    if first.stat().st_size % frame_bytes < PAYLOAD_BYTES:
        return [path]
    parts = [first]
    while (following := path.with_name(f"{prefix}{len(parts)}{suffix}")).is_file():
        parts.append(following)
    is_whole = sum(part.stat().st_size for part in parts) % frame_bytes == 0
    return parts if is_whole and path in parts else [path]


@until_changed
def _part_numbers(folder: Path) -> dict[str, set[int]]:
    """The numbers in a folder's file names, by the rest of the name in lower case."""
    numbers: dict[str, set[int]] = {}
    for name in filter(None, (_NUMBERED.fullmatch(path.name) for path in folder.iterdir())):
        rest = name["prefix"] + name["suffix"]
        numbers.setdefault(rest.lower(), set()).add(int(name["number"]))
    return numbers


def _numbered(path: Path, prefix: str, suffix: str) -> list[Path]:
    # Windows and macOS open a file under any letter case.
    numbers = _part_numbers(path.parent).get((prefix + suffix).lower(), set())
    if missing := set(range(len(numbers))) - numbers:
        raise RecordingError(
            f"{path} is part of a split recording, but {prefix}{min(missing)}{suffix} is missing, "
            "so the frames after it cannot be found. Put all the parts in one folder."
        )
    return [path.with_name(f"{prefix}{number}{suffix}") for number in sorted(numbers)]
