"""What `enroll` would know of a take in the folder, and saving its labels where `enroll` looks."""

import os
import shutil
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from threading import Lock

from radarmotion._runtime.files import atomic_output, until_changed
from radarmotion._runtime.tables import write_table
from radarmotion.core.errors import DataError
from radarmotion.core.timeline import Event
from radarmotion.data import entries
from radarmotion.events.labels import Labels, NotLabelsError, read_labels, write_labels
from radarmotion.sources.readers import is_take
from radarmotion.web.folder import Folder, version_of

_saving = Lock()


class ChangedMeanwhile(DataError):
    """A file is no longer the one that was edited."""


@dataclass(frozen=True)
class LabelledTake:
    """A take, with its row of an index if it has one."""

    folder: Folder
    path: Path
    index: Path | None = None
    """The index that lists it, or else the nearest one above it."""
    row: Mapping[str, str] = field(default_factory=dict)
    has_seconds: bool = True
    """Without a time scale it has no events, and its label file holds one label."""

    @classmethod
    def find(cls, folder: Folder, path: Path) -> "LabelledTake":
        places = (p / entries.INDEX_NAME for p in path.parents if p.is_relative_to(folder.root))
        indexes = [folder.inside(index) for index in places if index.is_file()]
        listed = [cls(folder, p, i, row) for i in indexes for p, row in _rows_of(path, i)]
        unlisted = cls(folder, path, next(iter(indexes), None))
        return max(listed, key=lambda take: bool(take.row.get("events")), default=unlisted)

    def named_file(self, column: str) -> Path | None:
        """The file that its row names in a column, though it may not exist yet."""
        if not (self.index and (text := self.row.get(column))):
            return None
        found = entries.locate(text, self.index.parent)
        return self.folder.inside(found or self.index.parent / text.replace("\\", "/"))

    @cached_property
    def labels_path(self) -> Path:
        """The label file that a data set reads for it, or would read if it held true labels."""
        if named := self.named_file("events"):
            return named
        stem = self.path.parent / entries.take_name(self.path)
        own, plain = (self.folder.inside(f"{stem}{end}") for end in (".labels.csv", ".csv"))
        if not self.has_seconds:
            return own
        suffixes = (".csv",) if self.row else (".csv", ".txt")
        if found := entries.label_file_beside(self.path, suffixes):
            return self.folder.inside(found)
        return own if own.exists() or plain == self.path or _holds_other_data(plain) else plain

    @cached_property
    def labels(self) -> Labels | None:
        path = self.labels_path
        return read_labels(path) if path.is_file() and path.stat().st_size else None

    @property
    def whole_label(self) -> str | None:
        """The one label that its label file or its row gives it, with no times."""
        is_read = self.row.get("events") or self.labels_path.name.endswith(".labels.csv")
        if is_read and self.labels and self.labels.events is None and len(self.labels.order) == 1:
            return self.labels.order[0]
        return self.row.get("label") or None

    @property
    def state(self) -> str:
        """`done`, `guessed` by a model, labelled as a `whole`, or `open`."""
        if self.labels and self.labels.events is not None:
            return "guessed" if self.labels.is_guessed else "done"
        return "whole" if self.whole_label else "open"

    @property
    def label(self) -> str | None:
        """The class that it counts as while it has no events: its row's, or its folder's."""
        parts = self.path.relative_to(self.folder.root).parts
        return self.whole_label or (parts[0] if len(parts) > 1 and not self.index else None)

    @property
    def warning(self) -> str:
        if self.row or not self.index:
            return ""
        return (
            f"{self.folder.name_of(self.index)} does not list this take, so enroll and train "
            "leave it out. To use it, add a row with the path "
            f"{self.path.relative_to(self.index.parent).as_posix()}."
        )

    def notes(self) -> Iterator[str]:
        """What else is said of it, and what saving does to that."""
        name, state = self.labels_path.name, self.state
        if self.warning:
            yield self.warning
        if self.index and (said := self.row.get("label") or self.row.get("order")):
            index = self.folder.name_of(self.index)
            yield f"{index} labels the whole take “{said}”. What you save counts in its place."
        elif self.label and state not in ("done", "whole"):
            yield f"Until labels are saved, its folder's name labels it “{self.label}”."
        if state == "guessed":
            yield f"{name} holds a model's guesses. Correct them, and save to accept them."
        elif self.labels and self.labels.events is None and self.labels.order != (self.label,):
            order = ", ".join(self.labels.order[:30])
            yield f"{name} gives an order ({order}) but no times. Saving replaces it, with a .bak."

    def save(
        self,
        events: Sequence[Event],
        columns: Sequence[Mapping[str, str]],
        edited: str | None,
        overrides: bool,
    ) -> str | None:
        """Replace the version that was `edited`, or any if it `overrides`. Gives the new one."""
        path = self.labels_path
        with _saving:
            is_other = (version := version_of(path)) != edited
            if is_other and not overrides:
                raise ChangedMeanwhile(
                    f"{self.folder.name_of(path)} was changed in another tab or program after you "
                    "opened it, so nothing was saved."
                )
            backups = (path.with_name(f"{path.name}.bak{n if n > 1 else ''}") for n in count(1))
            backup = next(free for free in backups if not os.path.lexists(free))
            # The first version may hold comments that the page does not show.
            if version and (is_other or backup.suffix == ".bak"):
                with atomic_output(backup) as scratch:
                    shutil.copyfile(path, scratch)
            with atomic_output(path, updates=version is not None) as draft:
                if self.has_seconds:
                    write_labels(draft, events, scores=False, columns=columns)
                else:
                    write_table(draft, ["label"], [[event.label] for event in events])
            return version_of(path)


def _holds_other_data(file: Path) -> bool:
    if file.name.lower() == entries.INDEX_NAME or is_take(file):
        return True
    try:
        if file.exists() and file.stat().st_size:
            read_labels(file)
    except NotLabelsError:
        return True
    return False


def listed_takes(folder: Folder, index: Path) -> Iterator[Path]:
    """The takes in the folder that an index names, whatever their suffix."""
    for row, _ in entries.index_rows(index):
        with suppress(DataError):
            if found := entries.locate(row["path"], index.parent):
                yield folder.inside(found)


def _rows_of(take: Path, index: Path) -> Iterator[tuple[Path, entries.Columns]]:
    """The rows that mean this take. One that is a folder may be named by what lies inside it."""
    rows = _rows_by_name(index)
    for path in (take, *(take.rglob("*") if take.is_dir() else ())):
        parent = None if path.parent == index.parent else _spelling(path.parent)
        for row in rows.get((parent, _spelling(path)), ()):
            found = entries.locate(row["path"], index.parent)
            if found and found.parent.samefile(path.parent):
                yield path, row


@until_changed
def _rows_by_name(index: Path) -> dict[tuple[str | None, str], list[entries.Columns]]:
    """By the names of a row's folder and file, and by its file's alone."""
    rows = defaultdict(list)
    for row, _ in entries.index_rows(index):
        path = Path(os.path.normpath(row["path"].replace("\\", "/")))
        for parent in (None, _spelling(path.parent)):
            rows[parent, _spelling(path)].append(row)
    return dict(rows)


def _spelling(file: Path) -> str:
    return unicodedata.normalize("NFC", entries.take_key(file) + file.suffix).casefold()
