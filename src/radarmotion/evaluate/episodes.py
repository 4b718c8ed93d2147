"""Drawing support and query samples that share no performance."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]

ATTEMPTS = 50


class Impossible(Exception):
    """These takes cannot give such an episode. The message says why."""


@dataclass(frozen=True, order=True)
class Item:
    """One sample: a whole take, one of its pieces, or one of its events."""

    take: int
    label: str
    """Empty for a take of several motions."""
    piece: int = 0
    event: int = -1


@dataclass(frozen=True, eq=False)
class Draw:
    """One episode, as indices of items."""

    support: Indices
    query: Indices


@dataclass(frozen=True)
class Pool:
    """The items that episodes may draw from, by class."""

    support: Mapping[str, Indices]
    query: Mapping[str, Indices]
    ties: Indices
    """For every item, a number that its support and query may not share."""

    @classmethod
    def of(
        cls, items: Sequence[Item], support: Sequence[int], query: Sequence[int], ties: Indices
    ) -> "Pool":
        return cls(_by_class(items, support), _by_class(items, query), ties)

    def most_shots(self, label: str) -> int:
        """The most examples of a class that still leave it a query."""
        if label not in self.support or label not in self.query:
            return 0
        support = self.ties[self.support[label]]
        queries = np.unique(self.ties[self.query[label]])
        tied = np.bincount(support, minlength=queries[-1] + 1)[queries]
        return len(support) - int(tied.min())

    def classes(self, shots: int) -> list[str]:
        return [label for label in self.query if self.most_shots(label) >= shots]

    def draw(
        self,
        enrolled: Sequence[str],
        asked: Sequence[str],
        shots: int,
        queries: int | None,
        rng: np.random.Generator,
    ) -> Draw:
        """`shots` examples of each enrolled class, and queries of each class that is asked for."""
        for _ in range(ATTEMPTS):
            # All classes follow one order, so that a recording that holds several of them is
            # spent on the support only once.
            rank = rng.permutation(self.ties.max() + 1)
            chosen = [self._examples(label, shots, rank, rng) for label in enrolled]
            support = np.concatenate(chosen)
            is_spent = np.bincount(self.ties[support], minlength=len(rank)) > 0
            free = [self.query[label][~is_spent[self.ties[self.query[label]]]] for label in asked]
            if len(support) == shots * len(enrolled) and all(map(len, free)):
                query = [np.sort(rng.permutation(items)[:queries]) for items in free]
                return Draw(support, np.concatenate([support[:0], *query]))
        raise Impossible("every choice of support shares a recording with all queries of a class")

    def _examples(self, label: str, shots: int, rank: Indices, rng: np.random.Generator) -> Indices:
        """Spread over the first few performances. The last one with a query is kept back."""
        items = rng.permutation(self.support[label])
        ranks = rank[self.ties[items]]
        if label in self.query:
            is_free = ranks != rank[self.ties[self.query[label]]].max()
            items, ranks = items[is_free], ranks[is_free]
        order = np.argsort(ranks, kind="stable")
        turn = np.arange(len(order)) - np.searchsorted(ranks[order], ranks[order])
        return np.sort(items[order[np.argsort(turn, kind="stable")[:shots]]])


def _by_class(items: Sequence[Item], indices: Sequence[int]) -> dict[str, Indices]:
    found = defaultdict(list)
    for index in indices:
        found[items[index].label].append(index)
    return {label: np.array(found[label], np.intp) for label in sorted(found)}
