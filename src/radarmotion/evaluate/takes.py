"""What planning needs to know of each take."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from radarmotion._runtime.progress import track
from radarmotion.core.timeline import IDLE
from radarmotion.data.dataset import Dataset, Entry
from radarmotion.evaluate.lookalikes import Pair, PerceptualHash, find_lookalikes
from radarmotion.model.file import HASH_DIGITS


@dataclass(frozen=True)
class Take:
    path: str
    motions: tuple[str, ...]
    """In order, and without idle."""
    timed: bool
    """Whether the start and end of its motions are known."""
    columns: Mapping[str, str]
    fingerprint: str
    performance: int
    """Equal for copies, for overlapping cuts, and for takes that share a `recording`."""

    @property
    def label(self) -> str | None:
        """The class of the whole take; None if it holds several motions."""
        return None if len(self.motions) > 1 else (*self.motions, IDLE)[0]


def describe_takes(dataset: Dataset, idle: Collection[str] = ()) -> list[Take]:
    fingerprints, hashes = zip(*map(identify, track(dataset, "Comparing takes")), strict=True)
    recordings = [entry.columns.get("recording") for entry in dataset]
    lookalikes = find_lookalikes(hashes, [entry.labels for entry in dataset])
    performances = _link(len(dataset), [*_equal(fingerprints), *_equal(recordings), *lookalikes])
    return [
        Take(
            str(entry.path),
            entry.motions(idle),
            entry.events is not None,
            entry.columns,
            fingerprints[row],
            performances[row],
        )
        for row, entry in enumerate(dataset)
    ]


def identify(entry: Entry) -> tuple[str, PerceptualHash | None]:
    """A raw recording needs no perceptual hash, since it is never saved with loss."""
    sample = entry.open()
    return sample.fingerprint(), None if sample.recording else PerceptualHash.of(sample)


def trained_performances(takes: Sequence[Take], trained_on: Collection[str]) -> set[int]:
    """Those of which a take is among a model's hashes of its training takes."""
    return {take.performance for take in takes if take.fingerprint[:HASH_DIGITS] in trained_on}


def _equal(values: Iterable[Hashable]) -> Iterator[Pair]:
    """Each row that has a value, with the first row that has the same."""
    first: dict[Hashable, int] = {}
    return ((row, first.setdefault(value, row)) for row, value in enumerate(values) if value)


def _link(count: int, pairs: Sequence[Pair]) -> list[int]:
    """A number for each row, equal for rows that a chain of pairs joins."""
    graph = coo_array((np.ones(len(pairs)), tuple(np.array(pairs).T)), (count, count))
    return connected_components(graph, directed=False)[1].tolist()
