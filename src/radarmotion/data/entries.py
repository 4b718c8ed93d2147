"""The takes of a data set, found from an index or from class folders."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

from radarmotion._runtime.arrays import reading
from radarmotion._runtime.files import until_changed
from radarmotion._runtime.tables import column_name, read_table
from radarmotion.capture.config import read_notes
from radarmotion.capture.opening import (
    STREAM_SUFFIXES,
    open_recording,
)
from radarmotion.core.errors import DataError, RadarMotionError
from radarmotion.events.labels import LABEL_ALIASES, NotLabelsError, read_labels
from radarmotion.sources.point_files import is_point_file
from radarmotion.sources.readers import SUFFIXES, is_take, reader_for

INDEX_NAME = "index.csv"
FILE_COLUMNS = ("path", "events", "config")
MAX_FILES = 1_000_000

HIDDEN = (".", "__", "~$", "@")
"""How the files and folders begin that systems, archivers and office programs leave behind."""
ALIASES = LABEL_ALIASES | {"aspect": "aspect_deg", "distance": "distance_m"}
ALIASES |= dict.fromkeys(("file", "filename", "file_name", "filepath", "file_path"), "path")

_RECORDED = (*STREAM_SUFFIXES, ".dat")
_KIND_ENDING = re.compile(r"\.(micro-doppler|range-doppler|range-time|points)$")
TOOL_ENDINGS = re.compile(rf"_Raw(_\d+)?$|{_KIND_ENDING.pattern}")

Columns = dict[str, str]
Rows = list[tuple[Columns, str]]
"""Each take's columns, and where it was named, for messages."""


def find_index(path: Path) -> Path | None:
    if path.is_file() and (reader := reader_for(path)):
        raise DataError(
            f"Expected a folder or an index, but {path} seems to be one {reader.holds}. Put each "
            "take in a folder named after its class, and name the folder above those."
        )
    return locate(INDEX_NAME, path) if path.is_dir() else path


def index_rows(index: Path) -> Iterator[tuple[Columns, str]]:
    """Each row's cells, and where it stands."""
    for row in read_table(index, ["path"], ALIASES).rows:
        place = f"{index}, line {row.line}"
        if not row.cells["path"]:
            raise DataError(f"{place}: the row has no path. Fill it in, or delete the row.")
        yield dict(row.cells), place


def folder_rows(root: Path, config: Any = None) -> Iterator[tuple[Columns, str]]:
    """A row for each take under `root`, labelled by the subfolder that holds it."""
    for path in _takes_under(root, config, set()):
        parts = path.relative_to(root).parts
        columns = {"path": "/".join(parts)}
        if len(parts) > 1 or (path.is_dir() and is_point_file(path)):
            columns["label"] = unicodedata.normalize("NFC", parts[0]).strip()
        if label_file := label_file_beside(path, (".csv", ".txt")):
            columns["events"] = label_file.relative_to(root).as_posix()
        yield _saved_details(path) | columns, str(path)


def _saved_details(take: Path) -> Columns:
    """The person, aspect and so on that `record` wrote beside the take."""
    notes = read_notes(take) if take.suffix.lower() in _RECORDED else None
    details = {column_name(k): v for k, v in notes.details.items()} if notes else {}
    return {k: str(v) for k, v in details.items() if v is not None and k not in FILE_COLUMNS}


def locate(text: str, folder: Path) -> Path | None:
    """The file that an index in `folder` means, though it was written on another machine."""
    # On Windows, merely looking at a network path logs in to the machine that it names.
    if not re.match(r"[\\/][\\/?]", text) and _exists(path := folder / text):
        return path
    written = PureWindowsPath(text)
    parts = written.parts[1:] if written.anchor else written.parts
    # The data set has moved since an absolute path was written, so its tail is what counts.
    for first in range(len(parts) if written.anchor else 1):
        found: Path | None = folder
        for part in parts[first:]:
            found = found and _child(found, part)
        if found:
            return found
    return None


def _exists(path: Path | str) -> bool:
    return os.access(path, os.F_OK) if "\0" not in str(path) else False


def _child(folder: Path, name: str) -> Path | None:
    if _exists(folder / name):
        return folder / name
    matches = _names_by_spelling(folder).get(_spelling(name), []) if folder.is_dir() else []
    return folder / matches[0] if len(matches) == 1 else None


@until_changed
def _names_by_spelling(folder: Path) -> Mapping[str, list[str]]:
    names: dict[str, list[str]] = {}
    for child in _children(folder):
        names.setdefault(_spelling(child.name), []).append(child.name)
    return names


def _spelling(name: str) -> str:
    """Windows and macOS ignore case, and macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", name).casefold()


def _children(folder: Path) -> list[Path]:
    with reading(folder, DataError):
        return sorted(folder.iterdir(), key=lambda child: child.name)


def visible(folder: Path) -> list[Path]:
    return [child for child in _children(folder) if not child.name.startswith(HIDDEN)]


def _takes_under(folder: Path, config: Any, seen: set[Path]) -> Iterator[Path]:
    if folder.resolve() in seen:  # A link back to a folder above.
        return
    seen.add(folder.resolve())
    children = visible(folder)
    yield from takes_among(folder, [child.name for child in children], config)
    for child in children:
        if child.is_dir():
            yield from [child] if reader_for(child) else _takes_under(child, config, seen)


def takes_among(folder: Path, names: list[str], config: Any) -> list[Path]:
    """One file a take: not its later parts, its other kinds of map, or pictures made from it."""
    # A stream's notes are passed over by their name, since opening each would take longest.
    notes = {name[:-4] + ".json" for name in names if name.endswith(".bin")}
    paths = (folder / n for n in names if n.lower().endswith(SUFFIXES) and n not in notes)
    files = [path for path in paths if is_take(path, config)]
    if len(files) > MAX_FILES:
        raise DataError(f"{folder} holds over {MAX_FILES:,} takes, the limit for a folder.")
    later_parts = {part.name for file in files for part in _later_parts(file, config)}
    takes: dict[str, Path] = {}
    for file in sorted(files, key=lambda f: SUFFIXES.index(f.suffix.lower())):
        namesake = takes.get(take_name(file))
        is_made_from_it = namesake and namesake.suffix.lower() in _RECORDED
        if file.name not in later_parts and not is_made_from_it:
            takes.setdefault(take_key(file), file)
    return sorted(takes.values(), key=lambda take: take.name)


def _later_parts(file: Path, config: Any) -> tuple[Path, ...]:
    """Only the recording can tell whether `a_1.bin` continues `a_0.bin` or is another take."""
    is_first = file.name.lower().endswith("_0.bin")
    if is_first and file.with_stem(f"{file.stem[:-1]}1").is_file():
        with suppress(RadarMotionError):  # The fault is reported when the take is opened.
            return open_recording(file, config).files[1:]
    return ()


def take_key(file: Path) -> str:
    """Equal for the files of one take. Only raw streams come in numbered parts."""
    is_stream = file.suffix.lower() in STREAM_SUFFIXES
    return take_name(file) if is_stream else _KIND_ENDING.sub("", file.stem)


def take_name(file: Path) -> str:
    """A file's name without its suffix, and without the endings that tools add."""
    return TOOL_ENDINGS.sub("", file.stem)


def label_file_beside(take: Path, suffixes: tuple[str, ...] = (".csv",)) -> Path | None:
    """The label file that has the take's name, if there is one."""
    # Most takes have none, and making a `Path` takes longer than finding that out.
    stem = str(take).removesuffix(take.name) + take_name(take)
    for file in map(Path, filter(_exists, (stem + end for end in (".labels.csv", *suffixes)))):
        try:
            is_filled = file != take and file.is_file() and file.stat().st_size
            labels = read_labels(file) if is_filled and not is_point_file(file) else None
        except NotLabelsError:
            continue
        # Any note reads as an order of actions, so one with no times must be named for it.
        is_meant = labels and (labels.events is not None or file.name.endswith(".labels.csv"))
        if labels and is_meant and not labels.is_guessed:
            return file
    return None
