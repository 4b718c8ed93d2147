"""The compiled inner loops of the Viterbi search. Plain loops keep compilation short."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from radarmotion._runtime.kernel_cache import cached

Ints = NDArray[np.int64]
Doubles = NDArray[np.float64]

COLUMN, START, PARENT = range(3)
"""The fields of a node: one stretch of one column on some path, and the node before it."""


@cached
@njit(nogil=True)
def advance(
    gains: Doubles,
    shares: Doubles,
    first_step: int,
    columns: Ints,
    first_arcs: Ints,
    sources: Ints,
    costs: Doubles,
    scores: Doubles,
    heads: Ints,
    totals: Doubles,
    nodes: Ints,
    parent_totals: Doubles,
    used: int,
    beam: float,
    lag: int,
    rest_column: int,
) -> tuple[int, int]:
    """Extend the best path to each state until the steps, or the room for nodes, run out.

    `scores`, `heads` (a path's last node) and `totals` (the sum of `shares` over that node) are
    (2, state): their rows take turns as the previous step. Returns steps done and nodes used.
    """
    emitting = len(columns)
    endings = np.empty(emitting, np.int64)
    for row in range(len(gains)):
        if used + emitting > len(nodes):
            return row, used
        step = first_step + row
        old, new = step % 2, 1 - step % 2
        best = 0
        for state in range(scores.shape[1]):
            if state == emitting:
                # Prune before the junctions, which then choose among the survivors.
                floor, cut = scores[new, best] - beam, step + 1 - lag
                for other in range(emitting):
                    endings[other] = -1
                    if scores[new, other] < floor:
                        scores[new, other] = -np.inf
                    elif lag > 0:
                        node = heads[new, other]
                        while nodes[node, START] > cut and nodes[node, PARENT] >= 0:
                            node = nodes[node, PARENT]
                        parent = nodes[node, PARENT]
                        ends_here = parent >= 0 and nodes[node, START] == cut
                        if ends_here and nodes[parent, COLUMN] != rest_column:
                            endings[other] = parent
                for other in range(emitting):
                    if endings[other] != endings[best]:
                        scores[new, other] = -np.inf
            side = old if state < emitting else new
            score, source = -np.inf, 0
            for arc in range(first_arcs[state], first_arcs[state + 1]):
                candidate = scores[side, sources[arc]] - costs[arc]
                if candidate > score:
                    score, source = candidate, sources[arc]
            head, total = heads[side, source], totals[side, source]
            if state < emitting and score > -np.inf:
                column = columns[state]
                if column != nodes[head, COLUMN]:
                    nodes[used, COLUMN] = column
                    nodes[used, START] = step
                    nodes[used, PARENT] = head
                    parent_totals[used] = total
                    head, total = used, 0.0
                    used += 1
                score += gains[row, column]
                total += shares[row, column]
                if score > scores[new, best]:
                    best = state
            scores[new, state], heads[new, state], totals[new, state] = score, head, total
    return len(gains), used


@cached
@njit(nogil=True)
def add_up_paths(paths: Ints, nodes: Ints) -> None:
    """Turn the count of paths that end at each node into the count that pass through it."""
    for node in range(len(paths) - 1, 0, -1):
        paths[nodes[node, PARENT]] += paths[node]
