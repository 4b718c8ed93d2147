"""The best path through a graph of states, found as the evidence arrives.

Each state keeps its best path as a chain of stretches, not of steps. Stretches that no surviving
path uses are dropped, and those that all share are handed out, so memory stays flat.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

NO_COLUMN = -1


class Graph:
    """States that each read one column of evidence for a step, and junctions that take no time.

    Paths lead from the junction `start` to the junction `finish`. A junction may draw on any
    state, and on junctions that were added before it. Of equally good arcs, the first wins.
    """

    def __init__(self) -> None:
        self.columns: list[int] = []
        self.arcs: list[list[tuple[int, float]]] = []
        self.start = self.finish = NO_COLUMN

    def add(self, column: int = NO_COLUMN) -> int:
        """A new state that reads `column`, or a new junction."""
        self.columns.append(column)
        self.arcs.append([])
        return len(self.columns) - 1

    def link(self, sources: Iterable[int], target: int, cost: float = 0.0) -> None:
        self.arcs[target].extend((source, cost) for source in sources)


@dataclass(frozen=True)
class Stretch:
    """The steps from `start` up to `stop`, which a path spends on one column."""

    column: int
    start: int
    stop: int
    mean_share: float


class Viterbi:
    """A streaming search. A path that falls `beam` behind the best is given up.

    With a `lag`, the best path settles whether a stretch ended that many steps ago, and which.
    Paths that disagree are given up. Stretches of `rest_column` are not settled in this way, so
    the start of whatever follows one stays open until that ends.
    """

    def __init__(
        self, graph: Graph, beam: float = np.inf, lag: int = 0, rest_column: int = NO_COLUMN
    ) -> None:
        columns = np.array(graph.columns, np.int64)
        order = np.argsort(columns == NO_COLUMN, kind="stable")
        places = np.argsort(order).astype(np.int64)
        arcs = [arc for state in order for arc in graph.arcs[state]]
        self._tables = (
            columns[columns != NO_COLUMN],
            np.cumsum([0, *(len(graph.arcs[state]) for state in order)], dtype=np.int64),
            places[[source for source, _ in arcs]],
            np.array([cost for _, cost in arcs], np.float64),
        )
        self._rules = (float(beam), int(lag), int(rest_column))
        self._lag = lag
        self._finish = int(places[graph.finish])
        self._scores = np.full((2, len(order)), -np.inf)
        self._scores[0, places[graph.start]] = 0.0
        self._heads = np.zeros((2, len(order)), np.int64)
        self._totals = np.zeros((2, len(order)))
        self._nodes = np.empty((32 * len(order), 3), np.int64)
        self._parent_totals = np.zeros(len(self._nodes))
        self._nodes[0] = (NO_COLUMN, 0, -1)
        self._used = 1
        self._settled = 0
        self.steps = 0

    def push(self, gains: NDArray[np.floating], shares: NDArray[np.floating]) -> list[Stretch]:
        """Take (step, column) gains, and return the stretches that have become final.

        `shares` does not steer the search: each stretch reports its mean.
        """
        from radarmotion.events.viterbi_kernel import advance  # Numba is slow to import.

        gains = np.ascontiguousarray(gains, np.float64)
        shares = np.ascontiguousarray(shares, np.float64)
        final = []
        while len(gains):
            paths: tuple[Any, Any, Any, Any, Any] = (
                self._scores,
                self._heads,
                self._totals,
                self._nodes,
                self._parent_totals,
            )
            done, self._used = advance(
                gains, shares, self.steps, *self._tables, *paths, self._used, *self._rules
            )
            self.steps += done
            gains, shares = gains[done:], shares[done:]
            final += self._settle()
        return final

    def flush(self) -> list[Stretch]:
        """The rest of the best path that reaches the finish."""
        return self._hand_out(self._path(self._finish), self.steps)

    @property
    def latest(self) -> Stretch | None:
        """The stretch that the best path is in now. Later evidence may change it."""
        return self._path(self._best_state())[-1] if self.steps else None

    def _best_state(self) -> int:
        return int(self._scores[self.steps % 2].argmax())

    def _path(self, state: int) -> list[Stretch]:
        node, total = self._heads[self.steps % 2, state], self._totals[self.steps % 2, state]
        path, stop = [], self.steps
        while node >= 0:
            column, start, parent = self._nodes[node].tolist()
            if column != NO_COLUMN:
                path.append(Stretch(column, start, stop, float(total) / (stop - start)))
            node, total, stop = parent, self._parent_totals[node], start
        return path[::-1]

    def _hand_out(self, path: list[Stretch], until: int) -> list[Stretch]:
        final = [stretch for stretch in path if self._settled < stretch.stop <= until]
        self._settled = max(self._settled, until)
        return final

    def _settle(self) -> list[Stretch]:
        from radarmotion.events.viterbi_kernel import PARENT, START, add_up_paths

        heads = self._heads[self.steps % 2]
        alive = heads[self._scores[self.steps % 2] > -np.inf]
        paths = np.bincount(alive, minlength=self._used).astype(np.int64)
        add_up_paths(paths, self._nodes)
        root = int(np.flatnonzero(paths == len(alive))[-1])
        until = self.steps - self._lag if self._lag else int(self._nodes[root, START])
        path = self._path(self._best_state())
        if self._lag:
            # A stretch that all paths have left, and that is younger than the lag, must wait.
            while root > 0 and self._nodes[root, START] > until:
                root = int(self._nodes[root, PARENT])
        self._keep(root + np.flatnonzero(paths[root:]))
        return self._hand_out(path, until)

    def _keep(self, kept: NDArray[np.intp]) -> None:
        """Move the nodes `kept` to the front. The first is the ancestor of them all."""
        from radarmotion.events.viterbi_kernel import PARENT

        places = np.zeros(self._used, np.int64)
        places[kept] = np.arange(len(kept))
        self._used = len(kept)
        self._nodes[: self._used] = self._nodes[kept]
        self._parent_totals[: self._used] = self._parent_totals[kept]
        self._nodes[1 : self._used, PARENT] = places[self._nodes[1 : self._used, PARENT]]
        self._nodes[0, PARENT] = -1
        self._heads[self.steps % 2] = places[self._heads[self.steps % 2]]
        if 2 * self._used > len(self._nodes):
            self._nodes = np.concatenate([self._nodes, self._nodes])
            self._parent_totals = np.concatenate([self._parent_totals, self._parent_totals])
