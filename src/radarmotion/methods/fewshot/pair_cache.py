"""DN4's scores for many episodes, matching each query with each support only once."""

from collections.abc import Sequence

import numpy as np
import torch

from radarmotion.core.maps import Floats
from radarmotion.methods.fewshot.embedding import Embedded
from radarmotion.methods.fewshot.matching import nearest
from radarmotion.methods.fewshot.matching_kernels import NEIGHBOURS, merge_nearest
from radarmotion.model.method import Episode

CACHED_VALUES = 1 << 22
"""The queries are taken in groups, so that the cache holds no more similarities than this."""


def saves_work(embedded: Embedded, episodes: Sequence[Episode]) -> bool:
    """Whether the episodes hold more pairs than there are distinct ones."""
    pairs = sum(len(episode.query) * len(episode.support) for episode in episodes)
    return pairs > len(embedded.views) * len(embedded.shots)


def score_from_pairs(
    embedded: Embedded, episodes: Sequence[Episode], labels: Sequence[list[int]]
) -> list[Floats]:
    """For each episode, the (picture, class) scores of its queries' pictures."""
    supports = torch.stack(list(embedded.shots.values()))
    queries = torch.cat(list(embedded.views.values()))
    descriptors = supports.shape[1]
    bounds = range(0, (len(supports) + 1) * descriptors, descriptors)
    plans = _plan(embedded, episodes, labels)
    scores = [np.empty((len(rows), ways.max() + 1), np.float32) for rows, _, ways in plans]
    group = max(1, CACHED_VALUES // (len(supports) * NEIGHBOURS * descriptors))
    for start in range(0, len(queries), group):
        some = queries[start : start + group]
        values, _ = nearest(some.flatten(0, 1), supports.flatten(0, 1), bounds)
        cache = values.unflatten(2, some.shape[:2]).numpy()
        for (rows, shots, ways), out in zip(plans, scores, strict=True):
            inside = np.flatnonzero((start <= rows) & (rows < start + group))
            found = np.empty((len(inside), out.shape[1]), np.float32)
            merge_nearest(cache, rows[inside] - start, shots, ways, found)
            out[inside] = found
    return scores


def _plan(
    embedded: Embedded, episodes: Sequence[Episode], labels: Sequence[list[int]]
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each episode as places among all query pictures, places among all supports, and classes."""
    shots = {example: place for place, example in enumerate(embedded.shots)}
    rows, first = {}, 0
    for example, views in embedded.views.items():
        rows[example] = range(first, first + len(views))
        first += len(views)
    return [
        (
            np.array([row for example in episode.query for row in rows[example]], np.intp),
            np.array([shots[example] for example in episode.support]),
            np.array(numbers),
        )
        for episode, numbers in zip(episodes, labels, strict=True)
    ]
