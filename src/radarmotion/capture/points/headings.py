"""Which columns of a table hold points, under the headings that people give them."""

import csv
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from radarmotion._runtime.files import open_text, until_changed
from radarmotion._runtime.tables import MAX_ROWS_ABOVE_HEADER, column_name

SUFFIXES = (".csv", ".tsv", ".txt")

_HEAD_CHARACTERS = 1 << 14
_OWNER = "(?:field|radar|sensor|point|pt|obj|object|det|detected|target|pc|raw)?"
_PLACE = "(?:pos|position|coord|coords|coordinate|loc|location|val|value)?"
_LENGTHS = {"m": 1, "meter": 1, "meters": 1, "metre": 1, "metres": 1, "cm": 0.01, "mm": 0.001}
_ANGLES = dict.fromkeys(("deg", "degree", "degrees"), math.pi / 180)
_ANGLES |= dict.fromkeys(("rad", "radian", "radians"), 1.0)
_SPEEDS = dict.fromkeys(("ms", "ms1", "mps", "mpers", "msec"), 1.0) | {"cms": 0.01, "mms": 0.001}
_SPEEDS |= dict.fromkeys(("kmh", "kph", "kmph"), 1 / 3.6)
_TIMES = dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0) | {"us": 1e-6, "\u03bcs": 1e-6}
_TIMES |= dict.fromkeys(("ms", "msec", "millis"), 1e-3) | {"ns": 1e-9}
LINEAR = 0.0
"""In place of the decibels in one unit, for a strength that is a ratio of powers."""
_STRENGTHS = {"db": 1, "01db": 0.1, "db10": 0.1, "dbx10": 0.1, "lin": LINEAR, "linear": LINEAR}

_ROLES: Mapping[str, tuple[str, Mapping[str, float]]] = {
    "frame": (
        "(?:num|no|n|id)?(?:frame|frm)s?(?:id|idx|index|no|nr|num|number|count|counter|cnt)?|fn",
        {},
    ),
    "time": (
        "(?:host|unix|epoch|rel|relative|system|sys|frame|wall|ros|header|date|utc|iso)?"
        "(?:time|timestamp|stamp|ts|t|posix|clock|elapsed|elapsedtime)(?:utc|iso|unix|epoch)?",
        _TIMES,
    ),
    "index": ("(?:point|pt|obj|object|det|detection)(?:id|idx|index)|detobj", {}),
    **{axis: (f"[ps]?{_PLACE}{axis}{_PLACE}", _LENGTHS) for axis in "xyz"},
    "range": (f"(?:range|rng|ran|r|distance|dist){_PLACE}", _LENGTHS),
    "azimuth": ("(?:azimuth|azim|azi|az|bearing|angle)(?:angle)?", _ANGLES),
    "elevation": ("(?:elevation|elev|ele|elv|el)(?:angle)?", _ANGLES),
    "velocity": (
        "(?:radial|rad|v)?(?:doppler|dopp|dop|velocity|vel|speed|v|rangerate)"
        "(?:radial|rad|r|velocity|vel|speed|val|value)?",
        _SPEEDS,
    ),
    "snr": ("snr|signaltonoise(?:ratio)?", _STRENGTHS),
    "intensity": (
        "(?:signal)?(?:intensity|peak|power|pwr|amplitude|amp|magnitude|mag|strength|energy)"
        "(?:val|value)?",
        _STRENGTHS,
    ),
    "height": ("radarheightm", {}),
    "tilt": ("radartiltdeg", {}),
    "ros": ("dopplerbin", {}),
    "other": ("(?:start|begin|onset).*|(?:file)?path", {}),
}
"""For each meaning, its names without their punctuation, and its units in ours."""
_PATTERNS = {
    role: re.compile(f"{_OWNER}(?:{names})(?:in)?({'|'.join(units)})?")
    for role, (names, units) in _ROLES.items()
}


@dataclass(frozen=True)
class Headings:
    """The header row of a table of points."""

    line: int
    """Counted from 0."""
    delimiter: str
    cells: tuple[str, ...]
    columns: Mapping[str, int]
    """By their meanings. `ros` is a heading of TI's ROS driver, whose axes are turned."""
    units: Mapping[str, float]
    """In metres, radians, seconds and decibels, where a heading names one."""


@until_changed
def find_headings(path: Path) -> Headings | None:
    """None for any other table, such as an index or a label file."""
    with open_text(path) as file:
        lines = file.read(_HEAD_CHARACTERS).split("\n")[:MAX_ROWS_ABOVE_HEADER]
    for number, line in enumerate(lines):
        if re.search("dop|v|speed|rate", line, re.I):
            for delimiter in "\t;|, ":
                if delimiter in line and (found := _headings(number, line, delimiter)):
                    return found
    return None


def split_cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return line.split()
    if '"' not in line:
        return line.split(delimiter)
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []


def _headings(number: int, line: str, delimiter: str) -> Headings | None:
    if delimiter == " ":
        line = re.sub(r" (?=[(\[#])", "", line.lstrip("#% "))
    cells = split_cells(line, delimiter)
    names = [column_name(cell).replace("_", "") for cell in cells]
    columns, units = {}, {}
    for role, pattern in _PATTERNS.items():
        if found := [(n, m) for n, name in enumerate(names) if (m := pattern.fullmatch(name))]:
            # `x` is the point's where `target_x` is a track's, and so is `doppler` beside `speed`.
            columns[role], match = min(found, key=lambda f: ("dop" not in f[1][0], len(f[1][0])))
            if match[1]:
                units[role] = _ROLES[role][1][match[1]]
    has_place = columns.keys() >= {"x", "y"} or columns.keys() >= {"range", "azimuth"}
    has_frames = "frame" in columns or ("time" in columns and "other" not in columns)
    if has_place and has_frames and "velocity" in columns:
        return Headings(number, delimiter, tuple(cells), columns, units)
    return None
