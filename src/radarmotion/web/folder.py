"""The one folder that the page may read and write, and the takes in it."""

import os
from collections.abc import Iterator
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any

from radarmotion._runtime.disk_cache import digest_file
from radarmotion._runtime.files import PathLike
from radarmotion.core.errors import DataError
from radarmotion.data import entries
from radarmotion.sources.readers import SUFFIXES, reader_for

MAX_LISTED_TAKES = 50_000
MAX_LISTED_FOLDERS = 20_000
_COMPANION_SUFFIXES = (*SUFFIXES, ".cfg", ".csv", ".json", ".txt", ".xml")


def version_of(path: Path) -> str | None:
    return digest_file(path) if path.is_file() else None


class Folder:
    def __init__(self, root: PathLike) -> None:
        self.root = Path(root).resolve()
        if not self.root.is_dir():
            raise DataError(f"There is no folder {root}. Create it, or name another.")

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

    def take(self, name: PathLike) -> Path:
        """A take's file or folder, once it is known that opening it follows no link out."""
        path = self.inside(name)
        if not path.exists():
            raise DataError(f"There is no take {name} in the folder. Reload the page.")
        # Opening a take reads its other parts and looks for a config beside it.
        parents = {path.parent, path.resolve().parent} if path != self.root else ()
        for parent in (*parents, *path.glob("**/")):
            for entry in list(os.scandir(parent)):
                if entry.is_symlink() and (
                    parent == path or entry.name.lower().endswith(_COMPANION_SUFFIXES)
                ):
                    self.inside(self.name_of(Path(entry)))
        return path

    def listing(self, config: Any = None) -> tuple[list[str], list[Path], bool]:
        """The takes that a data set would find, every index, and whether that is all there is."""
        names: list[str] = []
        indexes = []
        walk = self._walk("")
        for prefix, files in islice(walk, MAX_LISTED_FOLDERS):
            if files is None:
                names.append(prefix.removesuffix("/"))
                continue
            folder = self.root / prefix
            names += [prefix + take.name for take in entries.takes_among(folder, files, config)]
            indexes += [folder / name for name in files if name.lower() == entries.INDEX_NAME]
            if len(names) > MAX_LISTED_TAKES:
                return names[:MAX_LISTED_TAKES], indexes, False
        return names, indexes, next(walk, None) is None

    def _walk(self, prefix: str) -> Iterator[tuple[str, list[str] | None]]:
        """Each folder with the names of its files, or with None if it is itself one take."""
        try:
            found = sorted(os.scandir(self.root / prefix), key=attrgetter("name"))
        except OSError:
            return
        visible = [e for e in found if not (e.name.startswith(entries.HIDDEN) or e.is_symlink())]
        yield prefix, [entry.name for entry in visible if not entry.is_dir()]
        for entry in filter(os.DirEntry.is_dir, visible):
            inner = f"{prefix}{entry.name}/"
            yield from [(inner, None)] if reader_for(Path(entry)) else self._walk(inner)
