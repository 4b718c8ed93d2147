"""Tables of text, read as people and spreadsheets save them, and written safe to open in one."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from radarmotion._runtime.files import PathLike, atomic_output, read_text
from radarmotion.core.errors import DataError

DELIMITERS = ",;\t|"
MAX_ROWS_ABOVE_HEADER = 50
MAX_COLUMNS = 20_000

_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods", ".numbers"}
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?\d{1,3}([., '\u202f])\d{3}(\1\d{3})*(?!\1)[.,]\d+")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\x1a")) | {0xA0: " "}


@dataclass(frozen=True)
class Row:
    line: int
    cells: Mapping[str, str]
    """By column name. Every column is present, if only as an empty string."""


@dataclass(frozen=True)
class CsvTable:
    header: tuple[str, ...]
    rows: tuple[Row, ...]
    headings: tuple[str, ...] = ()
    """The header as it is written."""


def column_name(text: str) -> str:
    """The one spelling of a heading: `Start (s)` and `START_S` are both `start_s`."""
    return "_".join(re.findall(r"[^\W_]+", text.casefold().replace("°", " deg")))


def parse_number(text: str) -> float | None:
    """The finite number that `text` spells, with a decimal point or comma; else None."""
    text = text.strip().replace("\u2212", "-")
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    if len(text) > 64 or not _NUMBER.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None


def read_table(
    path: PathLike, required: Collection[str], aliases: Mapping[str, str] | None = None
) -> CsvTable:
    """The table under the first row that names the `required` columns.

    Headings are spelled by `column_name`, then renamed by `aliases`.
    """
    text = read_table_text(path)
    table = find_table(text, path, required, aliases)
    if table is None:
        first_line = text.strip().partition("\n")[0][:80]
        found = f"it begins with {first_line!r}" if first_line else "it is empty"
        raise DataError(
            f"Expected a header row that names {', '.join(required)} in {path}, but {found}. "
            "Add that row above the data."
        )
    return table


def read_table_text(path: PathLike, error: type[DataError] = DataError) -> str:
    """A file's text, with one kind of line end and one spelling of each accent."""
    if Path(path).suffix.lower() in _WORKBOOKS:
        raise error(f"Expected CSV, but {path} is a workbook. Save its sheet as CSV.")
    text = read_text(path, error).translate(_INVISIBLE)
    return unicodedata.normalize("NFC", re.sub(r"\r*\n|\r", "\n", text + "\n"))


def find_table(
    text: str, path: PathLike, required: Collection[str], aliases: Mapping[str, str] | None = None
) -> CsvTable | None:
    """As `read_table`, on text; None if no row is such a header."""
    candidates = []
    for delimiter in DELIMITERS:
        # Read loosely: quotes are only well formed under the right delimiter.
        rows = split_rows(text, delimiter, path, strict=False)
        for line, cells in islice(rows, MAX_ROWS_ABOVE_HEADER):
            names = _heading_names(cells, aliases or {})
            if set(required) <= set(names):
                candidates.append((line, delimiter, cells, names))
    if not candidates:
        return None
    # A title may be the very word that is sought, but a header has more cells.
    first_line, delimiter, headings, names = max(candidates, key=lambda c: sum(map(bool, c[3])))
    header = tuple(name for name in names if name)
    if len(set(header)) < len(header):
        twice = next(name for i, name in enumerate(header) if name in header[:i])
        raise DataError(f"{path}, line {first_line}: two columns mean {twice!r}. Rename one.")
    return CsvTable(
        header,
        tuple(
            _name_cells(line, cells, names, path)
            for line, cells in split_rows(text, delimiter, path, after_line=first_line)
            if cells != headings and not is_comment(cells, len(header))
        ),
        tuple(heading for heading, name in zip(headings, names, strict=True) if name),
    )


def split_rows(
    text: str, delimiter: str, path: PathLike, *, strict: bool = True, after_line: int = 0
) -> Iterator[tuple[int, list[str]]]:
    """The line number and the trimmed cells of each row that is not empty."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if strict and line > after_line:
                _require_closed_quotes(cells, delimiter, path, line)
            if line > after_line and any(cell.strip() for cell in cells):
                yield line, [_unguard(cell.strip()) for cell in cells]
            if len(cells) > MAX_COLUMNS:
                raise csv.Error(f"over {MAX_COLUMNS:,} columns")
            line = reader.line_num + 1
    except csv.Error as failure:
        if strict:
            raise DataError(f"{path}, line {line}: not a table row ({failure}).") from None


def write_table(
    path: PathLike, header: Sequence[str], rows: Iterable[Sequence[object]], force: bool = False
) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with (
        atomic_output(path, force) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_guard, header))
        writer.writerows(map(_guard, row) for row in rows)


def _heading_names(cells: Sequence[str], aliases: Mapping[str, str]) -> list[str]:
    names = [column_name(cell) for cell in cells]
    present = set(names)
    # A column that has the proper name keeps it, and its look-alike stays the user's own.
    return [name if aliases.get(name) in present else aliases.get(name, name) for name in names]


def is_comment(cells: Sequence[str], columns: int) -> bool:
    """A note, but not a row that begins with `#N/A` or with a file called `#1`."""
    filled = sum(map(bool, cells))
    return cells[0].startswith("# ") or (cells[0].startswith("#") and filled == 1 < columns)


def _require_closed_quotes(cells: Sequence[str], delimiter: str, path: PathLike, line: int) -> None:
    # An open quote swallows the rows below it, which then look like rows inside one cell.
    for cell in cells:
        if cell.endswith("\n") and delimiter in cell.partition("\n")[2]:
            raise DataError(f"{path}, line {line}: a quotation mark is never closed. Close it.")


def _name_cells(line: int, cells: Sequence[str], names: Sequence[str], path: PathLike) -> Row:
    if any(cells[len(names) :]):
        raise DataError(
            f"{path}, line {line}: expected {len(names)} cells, but found {len(cells)}. "
            "Put quotes around any cell that holds the separator, such as a decimal comma."
        )
    padded = [*cells, *[""] * (len(names) - len(cells))]
    return Row(line, {name: cell for name, cell in zip(names, padded, strict=False) if name})


def _guard(value: object) -> str:
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA.match(text.lstrip(" ")) and parse_number(text) is None else text


def _unguard(cell: str) -> str:
    if cell.startswith('="') and cell.endswith('"'):  # How exports keep leading zeros.
        return cell[2:-1]
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:].lstrip(" ")) else cell
