"""The one folder that the page may read and write."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from threading import Lock

from radarmotion.capture.recording import is_recording
from radarmotion.data import entries
from radarmotion.errors import DataError
from radarmotion.events.labels import write_labels
from radarmotion.events.timeline import Event
from radarmotion.files import PathLike, atomic_output

MAX_LISTED_FILES = 50_000
_SAMPLE_SUFFIXES = {".bin", ".npy"}
_COMPANION_SUFFIXES = {*_SAMPLE_SUFFIXES, ".cfg", ".csv", ".json", ".txt", ".xml"}


class ChangedMeanwhile(DataError):
    """A file is no longer the one that was edited."""


def version_of(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
        takes: dict[Path, Path] = {}
        for file in files:
            if file.suffix.lower() in _SAMPLE_SUFFIXES and not file.is_symlink():
                takes.setdefault(file.with_name(entries.take_name(file) + file.suffix), file)
        names = [self.name_of(file) for file in takes.values() if is_recording(file)]
        return names, len(files) <= MAX_LISTED_FILES

    def _walk(self) -> Iterator[Path]:
        for parent, folders, files in os.walk(self.root):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))

    def recording(self, name: str) -> Path:
        path = self.inside(name)
        if not path.is_file():
            raise DataError(f"There is no recording {name} in the folder. Reload the page.")
        # Opening a recording reads its other parts and looks for a config beside it.
        for companion in {*path.parent.iterdir(), *path.resolve().parent.iterdir()}:
            if companion.suffix.lower() in _COMPANION_SUFFIXES and companion.is_symlink():
                self.inside(self.name_of(companion))
        return path

    def labels_of(self, take: Path) -> Path:
        """The label file that an index names for this take, or else the one beside it."""
        for parent in (each for each in take.parents if each.is_relative_to(self.root)):
            if (index := parent / entries.INDEX_NAME).is_file():
                for row, _ in entries.index_rows(self.inside(index)):
                    named = parent / row["path"].replace("\\", "/")
                    if row.get("events") and Path(os.path.normpath(named)) == take:
                        return self.inside(parent / row["events"].replace("\\", "/"))
        csv, track = (take.with_name(entries.take_name(take) + end) for end in (".csv", ".txt"))
        is_track = not csv.exists() and entries.label_file_beside(take) == track
        return self.inside(track if is_track else csv)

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
            write_labels(path, events, force=edited is not None, scores=False)
            return version_of(path)
