"""Drawing support and query samples that share no performance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from radarmotion.model.method import Episode

Indices = NDArray[np.intp]

ATTEMPTS = 50


class Impossible(Exception):
    """These takes cannot give such an episode. The message says why."""


@dataclass(frozen=True)
class Pool:
    """The samples that episodes may draw from, by class."""

    support: Mapping[str, Indices]
    query: Mapping[str, Indices]
    groups: Indices
    """For every sample, a number that a support set and its queries may not share."""

    @classmethod
    def of(cls, support: pd.DataFrame, query: pd.DataFrame, groups: Indices) -> "Pool":
        return cls(_by_class(support), _by_class(query), groups)

    def max_shots(self, label: str) -> int:
        """The most examples of a class that still leave it a query."""
        if label not in self.support or label not in self.query:
            return 0
        support = self.groups[self.support[label]]
        queries = np.unique(self.groups[self.query[label]])
        tied = np.bincount(support, minlength=queries[-1] + 1)[queries]
        return len(support) - int(tied.min())

    def classes(self, shots: int) -> list[str]:
        return [label for label in self.query if self.max_shots(label) >= shots]

    def draw(
        self,
        enrolled: Sequence[str],
        asked: Sequence[str],
        shots: int,
        queries: int | None,
        rng: np.random.Generator,
    ) -> Episode:
        """`shots` examples of each enrolled class, and queries of each class that is asked for."""
        for _ in range(ATTEMPTS):
            # All classes follow one order, so that a recording that holds several of them is
            # spent on the support only once.
            rank = rng.permutation(self.groups.max() + 1)
            chosen = [self._examples(label, shots, rank, rng) for label in enrolled]
            support = np.concatenate(chosen)
            is_spent = np.bincount(self.groups[support], minlength=len(rank)) > 0
            free = [self.query[label][~is_spent[self.groups[self.query[label]]]] for label in asked]
            if len(support) == shots * len(enrolled) and all(map(len, free)):
                query = [np.sort(rng.permutation(samples)[:queries]) for samples in free]
                return Episode(support.tolist(), np.concatenate([support[:0], *query]).tolist())
        raise Impossible("every choice of support shares a recording with all queries of a class")

    def _examples(self, label: str, shots: int, rank: Indices, rng: np.random.Generator) -> Indices:
        """Spread over the first few performances. The last one with a query is kept back."""
        samples = rng.permutation(self.support[label])
        ranks = rank[self.groups[samples]]
        if label in self.query:
            is_free = ranks != rank[self.groups[self.query[label]]].max()
            samples, ranks = samples[is_free], ranks[is_free]
        order = np.argsort(ranks, kind="stable")
        turn = np.arange(len(order)) - np.searchsorted(ranks[order], ranks[order])
        return np.sort(samples[order[np.argsort(turn, kind="stable")[:shots]]])


def _by_class(samples: pd.DataFrame) -> dict[str, Indices]:
    return {label: rows.to_numpy() for label, rows in samples.groupby("label").groups.items()}
