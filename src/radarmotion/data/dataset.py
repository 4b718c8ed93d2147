"""A data set: takes with their labels and their columns."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, overload

from radarmotion._runtime.files import PathLike
from radarmotion._runtime.progress import track
from radarmotion._runtime.tables import parse_number, write_table
from radarmotion.core.annotations import Annotations
from radarmotion.core.errors import DataError, Problem, RadarMotionError
from radarmotion.core.maps import Kind
from radarmotion.core.notebook import html_table
from radarmotion.core.timeline import Event
from radarmotion.data import arrangement, entries
from radarmotion.data.cache import FeatureCache
from radarmotion.data.columns import select, tidy, usual_spellings
from radarmotion.data.entries import Columns, Rows
from radarmotion.data.patterns import add_pattern_columns
from radarmotion.dsp.scene import Scene
from radarmotion.events.labels import read_labels, split_order
from radarmotion.sources.readers import open_source
from radarmotion.sources.source import KINDS, Source, shared_kinds

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry(Annotations):
    """One take."""

    path: Path
    label: str | None = None
    events: tuple[Event, ...] | None = None
    """These win over `label`, and time that they leave out is idle."""
    order: tuple[str, ...] | None = None
    config: Any = None
    columns: Mapping[str, str] = field(default_factory=dict)
    scene: Scene | None = None
    """That of the model that reads it."""

    def open(self) -> Source:
        return open_source(self.path, self.config, kept=self.scene)

    @cached_property
    def source(self) -> Source:
        """The take as it was first opened, in the light form that every take may keep."""
        return self.without_values(self.open())

    def without_values(self, opened: Source) -> Source:
        """The opened take, but one that opens its files again whenever it is read."""
        again = partial(self._read_again, (opened.settings, opened.all_axes, opened.all_steps))
        return replace(
            opened,
            read=partial(again, Source.blocks),
            read_tracks=partial(again, Source.tracks),
            recording=None,
            points=None,
            digest=self._fingerprint,
        )

    def _read_again(
        self, as_before: object, read: Callable[..., Iterator[Any]], kinds: Sequence[Kind]
    ) -> Iterator[Any]:
        opened = self.open()
        if (opened.settings, opened.all_axes, opened.all_steps) != as_before:
            raise DataError(f"{self.path} or its axes have changed. Open the data set again.")
        return read(opened, kinds)

    def _fingerprint(self) -> str:
        return self.open().fingerprint()


class Dataset(Sequence[Entry]):
    """Takes with their labels and columns, as a sequence. Make one with `Dataset.open`."""

    def __init__(
        self, takes: Iterable[Entry], name: str = "the data", problems: Iterable[Problem] = ()
    ) -> None:
        self._entries, self.name = tuple(takes), name
        self.problems = tuple(problems)
        """What was noticed while opening it."""
        self.index_file: Path | None = None
        """The folder's own index, if these are all of its takes."""

    @classmethod
    def open(
        cls,
        path: PathLike,
        where: Iterable[str] | str = (),
        config: Any = None,
        pattern: str | None = None,
    ) -> Self:
        """Open an index, a folder with an `index.csv`, or a folder with one subfolder a class.

        Args:
            path: The index or the folder.
            where: Conditions that takes must meet, such as `person=p10,p14`.
            config: The radar's config. It wins over the takes' own.
            pattern: Reads columns from file names, as in `{label}_{take}_{person}`.
        """
        path = Path(path)
        if not path.exists():
            raise DataError(f"There is no folder or index {path}. Check the path.")
        index = entries.find_index(path)
        rows = list(entries.index_rows(index) if index else entries.folder_rows(path, config))
        is_by_folder = not index and "{label}" not in (pattern or "").lower()
        if is_by_folder:
            rows = _drop_strays(rows)
        if pattern:
            add_pattern_columns(rows, pattern)
        if not rows:
            raise DataError(
                f"Expected recordings, points, arrays or pictures in {path}, but found none. "
                "Give a folder with one subfolder a class, or an index.csv with a path column. "
                "I/Q series in tables or WAV files need carrier_hz in an axes.json."
            )
        every_row = [columns for columns, _ in rows]
        tidy(every_row)
        every_label = [columns.get("label") for columns, _ in rows]
        for condition in [where] if isinstance(where, str) else where:
            rows = select(rows, condition)
        folder = index.parent if index else path
        takes, problems = _respell([_entry(*row, folder, config) for row in rows], every_label)
        if index:
            problems += arrangement.merged_cells(index, every_row)
        else:
            problems += arrangement.unused_indexes(path, every_row)
        if is_by_folder:
            problems += arrangement.two_levels(path, every_row)
        if not (index or where or pattern):
            problems += arrangement.empty_classes(path)
        for problem in problems:
            if not problem.spoils_results:
                log.warning("%s", problem)
        dataset = cls(takes, str(path), problems)
        if index and index.name.lower() == entries.INDEX_NAME and not where:
            dataset.index_file = index
        return dataset

    @classmethod
    def of(cls, data: "Dataset | PathLike") -> "Dataset":
        return data if isinstance(data, Dataset) else cls.open(data)

    def require_sound(self) -> None:
        """Refuse to go on if opening it showed that results would be wrong."""
        for problem in self.problems:
            if problem.spoils_results:
                raise DataError(str(problem))

    @overload
    def __getitem__(self, index: int) -> Entry: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Entry | Self:
        if isinstance(index, slice):
            return self.subset(range(len(self))[index])
        return self._entries[index]

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {len(self)} takes, {len(self.classes)} classes>"

    def _repr_html_(self) -> str:
        examples = Counter(label for entry in self for label in entry.labels)
        pairs = {(label, entry.columns.get("person")) for entry in self for label in entry.labels}
        people = Counter(label for label, person in pairs if person)
        caption = f"{self.name}: {len(self)} takes, with the columns {', '.join(self.columns)}"
        rows = ((name, examples[name], people[name] or "") for name in self.classes)
        return html_table(caption, ("class", "examples", "people"), rows)

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        """The kinds of map that every take offers."""
        sources = []
        for entry in track(self, "Opening takes"):
            with suppress(RadarMotionError):  # Loading reports all such takes together.
                sources.append(entry.source)
        return shared_kinds(sources) if sources else KINDS

    @cached_property
    def classes(self) -> list[str]:
        """Every label of its takes, sorted."""
        return sorted({label for entry in self for label in entry.labels})

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The names of its takes' columns, such as `person`."""
        return tuple(dict.fromkeys(name for entry in self for name in entry.columns))

    def in_scene(self, scene: Scene) -> Self:
        """The same takes, as a model that keeps this scene reads them."""
        if scene == Scene():
            return self
        return type(self)((replace(entry, scene=scene) for entry in self), self.name)

    def of_track(self, track: int | None) -> Self:
        """The same takes, with this performer wherever several people are in view.

        Args:
            track: It gives way to a take's own `track` column. None leaves the choice open.
        """
        if track is None:
            return self
        chosen = ({**e.columns, "track": e.columns.get("track") or str(track)} for e in self)
        entries = (replace(e, columns=columns) for e, columns in zip(self, chosen, strict=True))
        return type(self)(entries, self.name, self.problems)

    def subset(self, indices: Iterable[int]) -> Self:
        """A data set of some of its takes.

        Args:
            indices: The positions of the takes, in the order wanted.
        """
        return type(self)((self._entries[index] for index in indices), self.name)

    def fingerprints(self) -> list[str]:
        """One for each take, equal for takes with the same values."""
        cache = FeatureCache()
        return [cache.fingerprint(entry.source) for entry in track(self, "Comparing takes")]


def write_index(path: PathLike, rows: Iterable[Mapping[str, object]], force: bool = False) -> None:
    """Write an index with a column for each key of the rows."""
    rows = [{k: v.as_posix() if isinstance(v, Path) else v for k, v in r.items()} for r in rows]
    header = list(dict.fromkeys(["path", *(name for row in rows for name in row)]))
    write_table(path, header, ([row.get(name) for name in header] for row in rows), force)


def _drop_strays(rows: Rows) -> Rows:
    """A file that lies beside the class folders belongs to no class."""
    kept = [row for row in rows if row[0].keys() & {"label", "events"}]
    strays = [place for columns, place in rows if not columns.keys() & {"label", "events"}]
    if kept and strays:
        log.warning("Left out %d file(s) in no class folder, such as %s.", len(strays), strays[0])
    return kept or rows


def _respell(
    takes: Sequence[Entry], every_label: Iterable[str | None]
) -> tuple[list[Entry], list[Problem]]:
    """Rows that `where` left out vote too, so that every part of the data spells alike."""
    usual = usual_spellings(filter(None, [*every_label, *(n for t in takes for n in t.labels)]))
    problems = [
        Problem(
            "class-spelling",
            f"The class {name!r} is also spelled {other!r}, and both are read as {name!r}.",
            "If they are two classes, give them names that differ in more than case or spacing.",
        )
        for other, name in usual.items()
        if other != name
    ]

    def respelled(take: Entry) -> Entry:
        label = take.label and usual[take.label]
        return replace(
            take,
            label=label,
            events=take.events and tuple(replace(e, label=usual[e.label]) for e in take.events),
            order=take.order and tuple(usual[name] for name in take.order),
            columns={**take.columns, "label": label} if label else take.columns,
        )

    return list(map(respelled, takes) if problems else takes), problems


def _entry(columns: Columns, place: str, folder: Path, config: Any) -> Entry:
    files = {}
    for name in entries.FILE_COLUMNS:
        if columns.get(name) and not (name == "config" and config is not None):
            files[name] = entries.locate(columns[name], folder)
            if files[name] is None:
                raise DataError(
                    f"{place}: there is no file {columns[name]!r} in {folder}. Correct the "
                    f"{name} column; paths are counted from the index's folder."
                )
    path = files["path"] or folder
    label_file = files.get("events") or entries.label_file_beside(path)
    labels = read_labels(label_file) if label_file else None
    listed = split_order(columns.get("order", ""))
    # A column of numbers called "order" counts the takes; it does not name actions.
    is_count = len(listed) == 1 and parse_number(listed[0]) is not None
    return Entry(
        path,
        columns.get("label") or None,
        labels.events if labels else None,
        labels.order if labels else None if is_count else listed or None,
        files.get("config", config),
        columns,
    )
