"""What planning needs to know of each take, without reading its maps."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from radarmotion.data.dataset import Dataset, Entry
from radarmotion.errors import DataError, suggest
from radarmotion.events.timeline import IDLE, UNKNOWN


@dataclass(frozen=True)
class Take:
    path: str
    motions: tuple[str, ...]
    """In order, and without idle."""
    timed: bool
    """Whether the start and end of its motions are known."""
    columns: Mapping[str, str]
    performance: int
    """Equal for duplicates, and for takes that share a `recording`."""

    @property
    def label(self) -> str | None:
        """The class of the whole take; None if it holds several motions."""
        return None if len(self.motions) > 1 else (*self.motions, IDLE)[0]


def describe_takes(dataset: Dataset, idle: Collection[str] = ()) -> list[Take]:
    recordings = [entry.columns.get("recording") for entry in dataset]
    performances = link(list(dataset.fingerprints()), recordings)
    return [
        Take(
            str(entry.path),
            tuple(name for name in _motions(entry) if not is_unreported(name, idle)),
            entry.events is not None,
            dict(entry.columns),
            performance,
        )
        for entry, performance in zip(dataset, performances, strict=True)
    ]


def is_unreported(label: str, idle: Collection[str]) -> bool:
    return label.lower() in (IDLE, UNKNOWN) or label in idle


def idle_labels(dataset: Dataset, asked: Collection[str]) -> tuple[str, ...]:
    """Those asked for, and the labels of takes whose label files say that nothing happens."""
    moving = {name for entry in dataset for name in _motions(entry)}
    still = {entry.label for entry in dataset if entry.label and entry.events == ()} - moving
    for label in asked:
        if label not in moving | still:
            raise DataError(f"There is no class {label!r} to be idle. {suggest(label, moving)}")
    return tuple(sorted({*asked, *still}))


def _motions(entry: Entry) -> Sequence[str]:
    if entry.events is not None:
        return [event.label for event in sorted(entry.events)]
    return entry.order or ([entry.label] if entry.label else [])


def link(*columns: Sequence[Hashable]) -> list[int]:
    """A number for each row, equal for rows that a chain of shared, non-empty values joins."""
    first_row: dict[Hashable, int] = {}
    edges = [
        (row, first_row.setdefault((number, value), row) if value else row)
        for number, column in enumerate(columns)
        for row, value in enumerate(column)
    ]
    graph = coo_array((np.ones(len(edges)), tuple(np.array(edges).T)), (len(columns[0]),) * 2)
    return connected_components(graph, directed=False)[1].tolist()
