"""The one folder that the page may read and write."""

import hashlib
import os
import shutil
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import attrgetter
from pathlib import Path
from threading import Lock

from radarmotion._runtime.files import PathLike, atomic_output
from radarmotion.core.errors import DataError
from radarmotion.core.timeline import Event
from radarmotion.data import entries
from radarmotion.events.labels import write_labels
from radarmotion.sources.readers import READERS, SUFFIXES, reader_for

MAX_LISTED_FILES = 50_000
_RAW_SUFFIXES = tuple(
    s for reader in READERS if reader.holds == "recording" for s in reader.suffixes
)
_COMPANION_SUFFIXES = (*SUFFIXES, ".cfg", ".csv", ".json", ".txt", ".xml")


class ChangedMeanwhile(DataError):
    """A file is no longer the one that was edited."""


def version_of(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _rows_of(take: Path, index: Path) -> Iterator[entries.Columns]:
    """The rows that a data set would read as this take."""
    name = _spelling(take)
    for row, _ in entries.index_rows(index):
        if _spelling(Path(row["path"].replace("\\", "/"))) == name:
            found = entries.locate(row["path"], index.parent)
            if found and found.parent.samefile(take.parent):
                yield row


def _spelling(file: Path) -> str:
    return unicodedata.normalize("NFC", entries.take_key(file) + file.suffix).casefold()


class Folder:
    def __init__(self, root: PathLike) -> None:
        self.root = Path(root).resolve()
        if not self.root.is_dir():
            raise DataError(f"There is no folder {root}. Create it, or name another.")
        self._saving = Lock()

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def inside(self, name: PathLike) -> Path:
        """The place that `name` means, unless it or a link on the way leads out of the folder."""
        # Checked as text first: on Windows, to resolve \\host\share is to call that host.
        path = Path(os.path.normpath(self.root / name))
        try:
            if path.is_relative_to(self.root) and path.resolve().is_relative_to(self.root):
                return path
        except (OSError, RuntimeError, ValueError):
            pass
        raise DataError(f"{name} is outside the folder that is served. Copy it into that folder.")

    def recordings(self) -> tuple[list[str], bool]:
        """Their names, and whether the whole folder was searched."""
        files = list(islice(self._walk(), MAX_LISTED_FILES + 1))
        takes: dict[tuple[str, str, str], tuple[str, Path]] = {}
        for name, entry in files:
            if name.lower().endswith(_RAW_SUFFIXES) and not entry.is_symlink():
                file = Path(entry)
                take = name.removesuffix(entry.name), entries.take_name(file), file.suffix
                takes.setdefault(take, (name, file))
        readers = ((name, reader_for(file)) for name, file in takes.values())
        names = [name for name, reader in readers if reader and reader.holds == "recording"]
        return names, len(files) <= MAX_LISTED_FILES

    def _walk(self, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Each file with its name in the folder. A `Path` for each would take most of the time."""
        try:
            found = sorted(os.scandir(self.root / prefix), key=attrgetter("name"))
        except OSError:
            return
        visible = [entry for entry in found if not entry.name.startswith(".")]
        folders = {entry.name: entry for entry in visible if entry.is_dir(follow_symlinks=False)}
        yield from ((prefix + entry.name, entry) for entry in visible if entry.name not in folders)
        for name in folders:
            yield from self._walk(f"{prefix}{name}/")

    def recording(self, name: str) -> Path:
        path = self.inside(name)
        if not path.is_file():
            raise DataError(f"There is no recording {name} in the folder. Reload the page.")
        # Opening a recording reads its other parts and looks for a config beside it.
        for parent in {path.parent, path.resolve().parent}:
            for entry in list(os.scandir(parent)):
                if entry.is_symlink() and entry.name.lower().endswith(_COMPANION_SUFFIXES):
                    self.inside(self.name_of(Path(entry)))
        return path

    def labels_of(self, take: Path) -> Path:
        """The label file that an index names for this take, or else the one beside it."""
        for index in self._indexes_above(take):
            for row in _rows_of(take, index):
                if row.get("events"):
                    return self.inside(index.parent / row["events"].replace("\\", "/"))
        csv, track = (take.with_name(entries.take_name(take) + end) for end in (".csv", ".txt"))
        is_track = not csv.exists() and entries.label_file_beside(take) == track
        return self.inside(track if is_track else csv)

    def index_that_omits(self, take: Path) -> Path | None:
        """The nearest index above this take, unless some index lists the take."""
        indexes = self._indexes_above(take)
        is_listed = any(row for index in indexes for row in _rows_of(take, index))
        return indexes[0] if indexes and not is_listed else None

    def _indexes_above(self, take: Path) -> list[Path]:
        places = (p / entries.INDEX_NAME for p in take.parents if p.is_relative_to(self.root))
        return [self.inside(index) for index in places if index.is_file()]

    def save_labels(self, path: Path, events: Sequence[Event], edited: str | None) -> str | None:
        """Replace the version that was edited, and return the new one."""
        with self._saving:
            if version_of(path) != edited:
                raise ChangedMeanwhile(
                    f"{self.name_of(path)} was changed in another tab or program after you opened "
                    "it, so nothing was saved. Open the recording in a new tab to see that version."
                )
            # The first version may hold columns and notes that the page does not show.
            if edited and not os.path.lexists(backup := path.with_name(f"{path.name}.bak")):
                with atomic_output(backup) as scratch:
                    shutil.copyfile(path, scratch)
            with atomic_output(path, updates=edited is not None) as draft:
                write_labels(draft, events, scores=False)
            return version_of(path)
