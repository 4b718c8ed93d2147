"""Text tables of numbers: an I/Q series is read line by line, and anything else is named."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from radarmotion._runtime.arrays import reading
from radarmotion._runtime.files import open_text
from radarmotion._runtime.tables import MAX_ROWS_ABOVE_HEADER, column_name, parse_number
from radarmotion.core.errors import DataError
from radarmotion.dsp.scene import Scene
from radarmotion.dsp.stft import Series
from radarmotion.sources import iq_series
from radarmotion.sources.axes_file import find_description
from radarmotion.sources.source import Source

SUFFIXES = (".csv", ".tsv", ".txt")
HEAD_CHARACTERS = 1 << 16
_DELIMITERS = "\t;|, "
"""A comma comes late, because it may be a decimal mark."""
_TIMES = re.compile(r"start|begin|onset")
_PATHS = re.compile(r"(file_?)?(path|name)|file")
_POINTS = re.compile(r"(^|_)(pos)?x(_|$)|azimuth|range")


class _Head(NamedTuple):
    """The start of a table whose rows are mostly numbers."""

    delimiter: str
    names: list[str]
    first_row: int
    rows: list[list[complex | None]]


def is_signal_table(path: Path, config: object = None) -> bool:
    """Whether a text file is a table of numbers, and so neither an index nor a config."""
    return _head(path) is not None


def is_listed(path: Path, config: object) -> bool:
    return iq_series.is_described(path, config) and is_signal_table(path)


def open_table(path: Path, config: object, scene: Scene) -> Source:
    if (head := _head(path)) is None:
        raise DataError(f"Expected rows of numbers in {path}, but found none.")
    columns = _iq_columns(head, path)

    def rows() -> Iterator[tuple[int, list[str]]]:
        with reading(path, DataError), open_text(path) as file:
            reader = csv.reader(file, delimiter=head.delimiter, skipinitialspace=True)
            for cells in reader:
                is_row = "".join(cells).strip(" \x1a") and not cells[0].startswith(("#", "%"))
                if is_row and reader.line_num > head.first_row:
                    yield reader.line_num, cells

    def sample(line: int, cells: list[str]) -> list[complex | None]:
        values = [_number(cells[column]) if column < len(cells) else None for column in columns]
        if None in values or (len(values) == 2 and complex in map(type, values)):
            raise DataError(
                f"{path}, line {line}: expected I and Q, but found "
                f"{head.delimiter.join(cells)[:60]!r}. Correct the row, or delete it."
            )
        return values

    def chunks() -> Iterator[Series]:
        samples = (sample(*row) for row in rows())
        while chunk := list(islice(samples, iq_series.CHUNK_SAMPLES)):
            yield iq_series.as_series(np.array(chunk))

    count = sum(1 for _ in rows())
    return iq_series.series_source(path, count, chunks, find_description(path), scene)


def _iq_columns(head: _Head, path: Path) -> tuple[int, ...]:
    """The column of complex values, or those of I and Q."""
    if pair := iq_series.iq_pair(head.names):
        return pair
    if any(map(_POINTS.search, head.names)):
        raise DataError(
            f"{path} seems to be a table of points ({', '.join(head.names[:8])}), but it lacks a "
            "column. Head them frame or time; x and y, or range and azimuth; and velocity."
        )
    width = min(map(len, head.rows))
    columns = [[row[column] for row in head.rows] for column in range(width)]
    numeric = [n for n, column in enumerate(columns) if column.count(None) < len(column) / 2]
    if len(with_q := [n for n in numeric if complex in map(type, columns[n])]) == 1:
        return (with_q[0],)
    # A column that rises all the way is the time, or a count of the rows.
    signals = [n for n in numeric if not _rises(columns[n]) or len(head.rows) < 8]
    if len(signals) == 1:
        raise iq_series.one_channel(path, "one column of values")
    if len(signals) != 2 or with_q:
        raise DataError(
            f"{path} seems to be a map or a table of features, with {width} columns of numbers. "
            "Save a map as an array, such as .npy. In an I/Q series, head two columns I and Q."
        )
    return tuple(signals)


def _rises(column: list[complex | None]) -> bool:
    steps = np.diff([value.real for value in column if value is not None])
    return bool((steps >= 0).all() and steps.any())


def _head(path: Path) -> _Head | None:
    try:
        with open_text(path) as file:
            text = file.read(HEAD_CHARACTERS)
    except OSError:
        return None
    lines = text.split("\n")
    lines = lines[: -1 if len(text) == HEAD_CHARACTERS and len(lines) > 1 else None][:250]
    # The last rows show the delimiter, since a title above the table may hold any.
    filled = [line for line in lines if line.strip(_DELIMITERS + "\x1a")][-3:]
    delimiter = next((d for d in _DELIMITERS if all(d in line.strip() for line in filled)), ",")
    try:
        table = [next(csv.reader([n], delimiter=delimiter, skipinitialspace=True)) for n in lines]
    except csv.Error:
        return None
    numbers = [[_number(cell) for cell in cells if cell.strip()] for cells in table]
    is_numeric = [bool(row) and row.count(None) <= (len(row) - 1) // 2 for row in numbers]
    if True not in is_numeric[:MAX_ROWS_ABOVE_HEADER]:
        return None
    # A line such as `Sample rate,2000,1` may stand above the headings.
    above = [n for n in range(len(table[:MAX_ROWS_ABOVE_HEADER])) if numbers[n]]
    above = [n for n in above if not is_numeric[n] and True in is_numeric[n:]]
    heading = next((n for n in reversed(above) if not any(numbers[n])), -1)
    names = [column_name(cell) for cell in table[heading]] if heading >= 0 else []
    first = is_numeric.index(True, heading + 1)
    rows = [list(map(_number, table[n])) for n in range(first, len(table)) if is_numeric[n]]
    is_ours = any(_PATHS.fullmatch(name) or _TIMES.match(name) for name in names)
    is_long = len(rows) >= iq_series.MIN_SAMPLES or len(rows[0]) >= iq_series.MIN_SAMPLES
    is_signal = is_long or any(map(_POINTS.search, names))
    return _Head(delimiter, names, first, rows) if is_signal and not is_ours else None


def _number(cell: str) -> complex | None:
    """A real number, or a complex one as Python or MATLAB writes it."""
    try:
        return float(cell)
    except ValueError:
        if (number := parse_number(cell)) is not None or not re.search(r"\d[ij]\)?\s*$", cell):
            return number
    try:
        return complex(cell.replace(" ", "").replace("i", "j").replace("+-", "-"))
    except ValueError:
        return None
