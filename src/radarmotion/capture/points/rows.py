"""The numbers in a text file of points, in bounded chunks, with NaN for a blank cell."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.arrays import reading
from radarmotion._runtime.files import open_text
from radarmotion._runtime.tables import parse_number
from radarmotion.capture.points.headings import Headings, split_cells
from radarmotion.core.errors import DataError

Rows = NDArray[np.float64]
"""(row, column). What is no number is infinite, as is all of a row of the wrong length."""

_ROS_ROLES = ("time", "index", "x", "y", "z", "velocity", "intensity", "ros")
ROS_HEADINGS = Headings(
    0, "", (), {role: n for n, role in enumerate(_ROS_ROLES)}, {"time": 1.0, "intensity": 1.0}
)
"""Those that stand for the fields of `rostopic echo` on TI's `RadarScan` messages."""

_CHUNK_CHARACTERS = 1 << 20
_CLOCK = re.compile(r"(?<!\d)(?:(\d\d?):)?(\d\d?):(\d\d?)(?:[.,:](\d{1,9}))?")
_BLANKS = {"", "nan", "na", "n/a", "none", "null", "-"}
_ROS_FIELD = re.compile(r"^ *(\w+): *(\S+) *$", re.M)
_ROS_START = re.compile(r"^point_id: *\d+\s+x: ", re.M)


def is_ros_text(path: Path) -> bool:
    with open_text(path) as file:
        return bool(_ROS_START.search(file.read(2048)))


def read_rows(path: Path, headings: Headings) -> Iterator[Rows]:
    """A column for each of `headings.columns`, in that order."""
    with reading(path, DataError), open_text(path) as file:
        if headings is ROS_HEADINGS:
            yield from _ros_rows(file)
            return
        header = next(islice(file, headings.line, None), "").rstrip("\n")
        while text := file.read(_CHUNK_CHARACTERS):
            text += file.readline(_CHUNK_CHARACTERS)
            yield _table_rows(text, header, headings)


def _table_rows(text: str, header: str, headings: Headings) -> Rows:
    delimiter, width, used = headings.delimiter, len(headings.cells), [*headings.columns.values()]
    lines = [line for line in text.split("\n") if line and line != header and line[0] not in "#%"]
    gaps = len(text.split()) - len(lines) if delimiter == " " else text.count(delimiter)
    if gaps == len(lines) * (width - 1) > 0 and text.strip():
        clock: Any = {headings.columns["time"]: _number} if "time" in headings.columns else None
        plain = lines if delimiter == "," else [line.replace(",", ".") for line in lines]
        with suppress(ValueError):  # Then each row is read by itself.
            separator = delimiter.strip(" ") or None
            return np.loadtxt(plain, float, None, separator, clock, usecols=used, ndmin=2)
    rows, needed, blank = [], max(used) + 1, f'{delimiter} \t\x1a"'
    for cells in (split_cells(line, delimiter) for line in lines if line.strip(blank)):
        is_whole = len(cells) >= needed and not "".join(cells[width:]).strip()
        rows.append([_number(cells[n]) for n in used] if is_whole else [np.inf] * len(used))
    return np.array(rows).reshape(-1, len(used))


def _ros_rows(file: IO[str]) -> Iterator[Rows]:
    names, rest = ("secs", "nsecs", "point_id", "x", "y", "z", "velocity", "intensity"), ""
    for text in chain(iter(partial(file.read, _CHUNK_CHARACTERS), ""), ["---"]):
        *messages, rest = (rest[-4096:] + text).split("---")
        found = [fields for each in messages if (fields := dict(_ROS_FIELD.findall(each)))]
        rows = np.array([[_number(f.get(name, "inf")) for name in names] for f in found])
        rows = rows.reshape(-1, len(names))
        yield np.column_stack([rows[:, 0] + rows[:, 1] / 1e9, rows[:, 2:], np.zeros(len(rows))])


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return _spelled_number(cell)


@lru_cache(maxsize=256)
def _spelled_number(cell: str) -> float:
    """A number as a spreadsheet saves it, or the seconds since midnight of a time of day."""
    if (cell := cell.strip(' "\x1a')).lower() in _BLANKS:
        return np.nan
    if clock := _CLOCK.search(cell[:64]):
        hours, minutes, seconds, fraction = clock.groups("0")
        return 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")
    return np.inf if (number := parse_number(cell)) is None else number
