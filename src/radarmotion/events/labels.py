"""Label files: CSV, Audacity label tracks, and lists that give only the order of actions."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from radarmotion._runtime.files import PathLike, atomic_output, require_known_version
from radarmotion._runtime.tables import (
    DELIMITERS,
    CsvTable,
    Row,
    column_name,
    find_table,
    is_comment,
    parse_number,
    read_table_text,
    split_rows,
    write_table,
)
from radarmotion.core.errors import DataError, RadarMotionError
from radarmotion.core.timeline import Event

VERSION = 1
"""A file is of version 1 unless it has a `format_version` column."""
MAX_TIME_S = 1e8
LABEL_ALIASES = dict.fromkeys(("labels", "class", "activity", "action", "motion"), "label")

_TIME_WORDS = {
    "start": ("start", "begin", "onset", "from"),
    "end": ("end", "stop", "offset", "to"),
    "duration": ("duration", "length"),
}
_UNITS = {"": "s", "_s": "s", "_sec": "s", "_seconds": "s", "_ms": "ms"}
_ALIASES = LABEL_ALIASES | {
    f"{word}{time}{spelling}": f"{meaning}_{unit}"
    for meaning, words in _TIME_WORDS.items()
    for word in words
    for time in ("", "_time", "time")
    for spelling, unit in _UNITS.items()
    if f"{word}{time}{spelling}" != f"{meaning}_{unit}"
}
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_HEADER = ("start_s", "end_s", "label")
_OWN = (*_HEADER, "start_ms", "end_ms", "score", "format_version")
_NOT_LABELS = ("score", "duration_s", "duration_ms", "format_version")
_FORMS = "Give the columns start_s,end_s,label, an Audacity label track, or one label a line."
# Audacity writes six decimals, so a seventh marks a model's track until someone has edited it.
_GUESSED_TIME = re.compile(r"\d+[.,]\d{7}")
_TRACK_IN_LABEL = re.compile(r" \(track (\d{1,6})\)$")


class NotLabelsError(DataError):
    """The file holds something else, as opposed to holding faulty labels."""


@dataclass(frozen=True)
class Labels:
    """What a label file says of a take."""

    events: tuple[Event, ...] | None
    """In order of time; None where the file gives only the order."""
    order: tuple[str, ...]
    is_guessed: bool = False
    """Whether it is the output of a model."""
    columns: tuple[Mapping[str, str], ...] = field(default=(), compare=False)
    """For each event, the other cells of its row, by their headings as written."""


def read_labels(path: PathLike) -> Labels:
    text = read_table_text(path, NotLabelsError)
    headed = find_table(text, path, ["label"], _ALIASES)
    table = headed or _headerless(text, path)
    if table is None:
        return Labels(None, _plain_order(text, path))
    for row in table.rows if "format_version" in table.header else ():
        version = parse_number(row.cells["format_version"]) or VERSION
        require_known_version(version, VERSION, path, DataError)
    if not {"start_s", "start_ms"} & set(table.header):
        return Labels(None, _order_column(table, path))
    _require_one_decimal_mark(table, path)
    found = [(_event(row, f"{path}, line {row.line}"), row) for row in table.rows]
    found.sort(key=lambda pair: pair[0])
    events = [event for event, _ in found]
    order = tuple(event.label for event in events)
    points = [event for event in events if event.duration_s == 0]
    if events and len(points) == len(events):
        return Labels(None, order)
    if points:
        raise DataError(
            f"{path}: {points[0].label!r} at {points[0].start_s:g} s has no length, while other "
            "labels have one. Give it an end, or delete it."
        )
    is_guessed = "score" in table.header if headed else _has_guessed_times(table)
    others = _other_headings(table)
    columns = ({heading: row.cells[name] for name, heading in others.items()} for _, row in found)
    return Labels(tuple(events), order, is_guessed, tuple(columns))


def _other_headings(table: CsvTable) -> dict[str, str]:
    has_ends = {"end_s", "end_ms"} & set(table.header)
    own = _OWN if has_ends else (*_OWN, "duration_s", "duration_ms")
    return {n: h for n, h in zip(table.header, table.headings, strict=False) if n not in own}


def write_labels(
    path: PathLike,
    events: Iterable[Event],
    force: bool = False,
    scores: bool = True,
    columns: Sequence[Mapping[str, str]] = (),
) -> None:
    """Write an Audacity label track if the name ends in .txt, and CSV otherwise.

    Write true labels with `scores=False`: a data set does not take up a model's guesses unasked.
    Tracks, positions and zones are written once there is a second track or a zone. `columns`
    are those that `read_labels` gave, which CSV keeps.
    """
    events = list(events)
    has_tracks = any(e.track for e in events)
    if Path(path).suffix.lower() == ".txt":
        form = "{:.7f}\t{:.7f}\t{}" if scores else "{:.6f}\t{:.6f}\t{}"
        form += " (track {})\n" if has_tracks else "\n"
        lines = (
            form.format(e.start_s, e.end_s, " ".join(e.label.split()), e.track) for e in events
        )
        with atomic_output(path, force) as scratch:
            scratch.write_text("".join(lines), encoding="utf-8")
        return
    header = [*_HEADER, *["score"] * scores]
    if has_tracks or any(e.zone for e in events):
        header += ["track", "x_m", "y_m", "zone"]
    headings = {column_name(heading): heading for heading in chain(header, *columns)}
    rows = (_cells(event, kept or {}) for event, kept in zip_longest(events, columns))
    write_table(path, [*headings.values()], ([*map(row.get, headings)] for row in rows), force)


def _cells(event: Event, kept: Mapping[str, str]) -> dict[str, object]:
    times = {"start_s": round(event.start_s, 6), "end_s": round(event.end_s, 6)}
    position = dict(zip(("x_m", "y_m"), event.position_m or (), strict=False))
    others = {column_name(heading): cell for heading, cell in kept.items()}
    return vars(event) | position | others | times | {"score": round(event.score, 4)}


def require_not_marked(path: Path) -> None:
    """Refuse to write a model's guesses over times that someone has marked."""
    with suppress(DataError):
        if (labels := read_labels(path)).order and not labels.is_guessed:
            raise RadarMotionError(
                f"{path} holds marked labels, which a model's events never replace. Choose "
                "another name, or delete it first."
            )


def split_order(text: str) -> tuple[str, ...]:
    """The labels in a list such as `walk, squat, stand up` or `walk > squat`."""
    names = (name.strip(' "') for name in re.split(r"->|[,;|>\t\n\u2192]", text))
    return tuple(name for name in names if name)


def _headerless(text: str, path: PathLike) -> CsvTable | None:
    """Rows of start, end and label, as Audacity writes them."""
    if not text.strip():
        if Path(path).suffix.lower() != ".txt":
            raise NotLabelsError(f"{path} is empty. For no events, write the header alone.")
        return CsvTable(_HEADER, ())
    # A comma comes last, because it may be a decimal mark.
    for delimiter in "\t;|, ":
        rows = list(_track_rows(text, delimiter, path))
        first = next((i for i, (_, cells) in enumerate(rows) if _begins_with_times(cells)), None)
        if first is None:
            continue
        for _, cells in rows[:first]:
            _require_title(cells, delimiter, path)
        return CsvTable(_HEADER, tuple(_track_row(*row, delimiter, path) for row in rows[first:]))
    return None


def _has_guessed_times(track: CsvTable) -> bool:
    times = [row.cells[name] for row in track.rows for name in _HEADER[:2]]
    return bool(times) and all(map(_GUESSED_TIME.fullmatch, times))


def _track_rows(text: str, delimiter: str, path: PathLike) -> Iterator[tuple[int, list[str]]]:
    if delimiter == "\t":  # Audacity quotes nothing, so a label may hold a lone quotation mark.
        lines = enumerate(text.split("\n"), 1)
        rows = ((n, [_unquote(c.strip()) for c in line.split("\t")]) for n, line in lines)
    else:
        rows = (row for row in split_rows(text, delimiter, path, strict=False))
    for line, cells in rows:
        filled = [cell for cell in cells if cell]
        # A backslash starts the frequency range of the label above it.
        if filled and filled[0] != "\\" and not is_comment(filled, len(_HEADER)):
            yield line, filled


def _unquote(cell: str) -> str:
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def _begins_with_times(cells: Sequence[str]) -> bool:
    return len(cells) >= 2 and None not in (_seconds(cells[0]), _seconds(cells[1]))


def _require_title(cells: Sequence[str], delimiter: str, path: PathLike) -> None:
    """A line above the first event must not be a damaged event, or a header with other units."""
    names = [column_name(cell) for cell in cells]
    names = [_ALIASES.get(name, name) for name in names]
    if tuple(names[:2]) == _HEADER[:2] and len(names) == 3 and names[2] not in _NOT_LABELS:
        return
    if delimiter == " " or len(cells) > 2 or _seconds(cells[0]) is not None:
        # Notes may hold two numbers in a row, but hardly with tabs between them.
        raise (DataError if delimiter == "\t" else NotLabelsError)(
            f"Expected labels in {path}, but found {delimiter.join(cells)[:60]!r}. {_FORMS}"
        )


def _track_row(line: int, cells: Sequence[str], delimiter: str, path: PathLike) -> Row:
    if len(cells) > 3 and (delimiter != " " or _seconds(cells[2]) is not None):
        raise DataError(
            f"{path}, line {line}: expected a start, an end and a label, but found {len(cells)} "
            "cells. Add a header row, and put quotes around any decimal comma."
        )
    start, end = [*cells, ""][:2]
    return Row(line, {"start_s": start, "end_s": end, "label": " ".join(cells[2:])})


def _plain_order(text: str, path: PathLike) -> tuple[str, ...]:
    lines = [line for line in text.split("\n") if line.strip() and not line.startswith("#")]
    names = split_order("\n".join(lines))
    is_table = len(lines) > 1 and any(len(split_order(line)) > 1 for line in lines)
    has_times = any(_seconds(word) is not None and not word.isdigit() for word in text.split())
    is_header = any(_ALIASES.get(column_name(n), column_name(n)) in _HEADER[:2] for n in names[:2])
    if is_table or has_times or (is_header and len(lines) == 1 and set(DELIMITERS) & set(text)):
        raise NotLabelsError(
            f"Expected labels in {path}, but it begins {text.strip()[:60]!r}. {_FORMS}"
        )
    return names


def _order_column(table: CsvTable, path: PathLike) -> tuple[str, ...]:
    for name in table.header:
        if re.search("start|begin|end|stop|time|frame", name):
            raise DataError(f"{path} has a column {name!r}, but no start in seconds. {_FORMS}")
    return tuple(row.cells["label"] for row in table.rows if row.cells["label"])


def _require_one_decimal_mark(table: CsvTable, path: PathLike) -> None:
    """Among times with a decimal point, `1,200` may mean twenty minutes; and the reverse."""
    times = [(r.line, r.cells.get(name, "")) for r in table.rows for name in ("start_s", "end_s")]
    marks = {found[1] for _, text in times if (found := re.search(r"([.,])\d+$", text))}
    for line, text in times if len(marks) > 1 else ():
        if _MAYBE_THOUSANDS.fullmatch(text):
            raise DataError(
                f"{path}, line {line}: {text!r} may be thousands or a fraction, since the file has "
                "both decimal marks. Write all times with one mark, and no thousands separator."
            )


def _event(row: Row, place: str) -> Event:
    start_s, end_s = _time(row, "start", place), _time(row, "end", place)
    duration_s = _time(row, "duration", place) if end_s is None else None
    if start_s is not None and duration_s is not None:
        end_s = start_s + duration_s
    if start_s is None or end_s is None or not row.cells["label"]:
        missing = "start" if start_s is None else "end" if end_s is None else "label"
        raise DataError(f"{place}: the event has no {missing}. Fill it in, or delete the row.")
    if end_s < start_s:
        raise DataError(
            f"{place}: the event ends at {end_s:g} s, before its start at {start_s:g} s. "
            "Correct the times."
        )
    score = parse_number(row.cells.get("score", ""))
    return Event(start_s, end_s, score=1.0 if score is None else score, **_who_and_where(row))


def _who_and_where(row: Row) -> dict[str, Any]:
    """Cells that are no track or position may be the user's own, and are passed over."""
    label, track = row.cells["label"], row.cells.get("track", "")
    if named := _TRACK_IN_LABEL.search(label):
        label, track = label[: named.start()], named[1]
    number, x_m, y_m = map(parse_number, (track, *(row.cells.get(n, "") for n in ("x_m", "y_m"))))
    return {
        "label": label,
        "track": int(number) if number and 0 < number < 1e6 else 0,
        "position_m": None if x_m is None or y_m is None else (x_m, y_m),
        "zone": row.cells.get("zone") or None,
    }


def _time(row: Row, meaning: str, place: str) -> float | None:
    if text := row.cells.get(f"{meaning}_s"):
        seconds = _seconds(text)
    elif text := row.cells.get(f"{meaning}_ms"):
        if _MAYBE_THOUSANDS.fullmatch(text):
            raise DataError(f"{place}: {text!r} ms may or may not be thousands. Use seconds.")
        milliseconds = parse_number(text)
        seconds = None if milliseconds is None else milliseconds / 1000
    else:
        return None
    if seconds is None or not 0 <= seconds <= MAX_TIME_S:
        raise DataError(
            f"{place}: expected the {meaning} as time since the take began, such as 75.5 or "
            f"1:15.5, but found {text[:40]!r}."
        )
    return seconds


def _seconds(text: str) -> float | None:
    """Read `75.5`, `75,5 s`, `1:15.5` or `0:01:15.5`."""
    if ":" not in text:
        return parse_number(text.removesuffix("s"))
    parts = [parse_number(part) for part in text.removesuffix("s").split(":", 2)]
    numbers = [part for part in parts if part is not None]
    if len(numbers) < len(parts) or "-" in text:
        return None
    return sum(number * 60**power for power, number in enumerate(reversed(numbers)))
