"""DN4 (Li et al., CVPR 2019): local descriptors vote by their nearest neighbours in each class."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from radarmotion.core.maps import Floats
from radarmotion.methods.fewshot.base import FewShotMethod
from radarmotion.methods.fewshot.matching import NEIGHBOURS, match, merge_nearest, nearest
from radarmotion.model.method import Episode
from radarmotion.nn.conv64f import conv64f
from radarmotion.nn.devices import send

CACHED_VALUES = 1 << 22
"""Queries are taken in groups, so that the cache of pairs holds no more similarities than this."""

Pools = tuple[Tensor, list[int]]
"""All support descriptors, class after class, and where each class starts and ends."""


class DN4(FewShotMethod[Pools]):
    name = "dn4"

    def make_encoder(self) -> nn.Module:
        return conv64f(self.settings.poolings)

    def embed(self, pictures: Tensor) -> Tensor:
        """The (picture, descriptor, channel) local descriptors, of unit length."""
        descriptors = self.network["encoder"](pictures).permute(0, 2, 3, 1).flatten(1, 2).float()
        return descriptors * descriptors.norm(dim=2, keepdim=True).clamp_min(1e-12).reciprocal()

    def fit_support(self, features: Tensor, labels: Tensor) -> Pools:
        ends = torch.bincount(labels).cumsum(0) * features.shape[1]
        in_order = features.index_select(0, send(labels.argsort(stable=True), features.device))
        return in_order.flatten(0, 1), [0, *ends.tolist()]

    def score_queries(self, pools: Pools, features: Tensor) -> Tensor:
        return match(features.flatten(0, 1), *pools).unflatten(1, features.shape[:2]).sum(2).T

    def score_episodes(
        self,
        shots: Mapping[int, Tensor],
        views: Mapping[int, Tensor],
        episodes: Sequence[Episode],
        labels: Sequence[list[int]],
    ) -> Iterable[Floats]:
        """Where episodes share their pairs of query and support, each pair is matched only once."""
        pairs = sum(len(episode.query) * len(episode.support) for episode in episodes)
        if self.device.type != "cpu" or pairs <= len(views) * len(shots):
            return super().score_episodes(shots, views, episodes, labels)
        supports, queries = torch.stack([*shots.values()]), torch.cat([*views.values()])
        column_of = {example: column for column, example in enumerate(shots)}
        ends = np.cumsum([len(view) for view in views.values()])
        rows_of = {i: range(end - len(views[i]), end) for i, end in zip(views, ends, strict=True)}
        plans = [
            (
                np.array([row for example in episode.query for row in rows_of[example]], np.intp),
                np.array([column_of[example] for example in episode.support]),
                np.array(numbers),
            )
            for episode, numbers in zip(episodes, labels, strict=True)
        ]
        scores = [np.empty((len(rows), ways.max() + 1), np.float32) for rows, _, ways in plans]
        descriptors = supports.shape[1]
        bounds = range(0, (len(supports) + 1) * descriptors, descriptors)
        group = max(1, CACHED_VALUES // (len(supports) * NEIGHBOURS * descriptors))
        for start in range(0, len(queries), group):
            some = queries[start : start + group]
            values, _ = nearest(some.flatten(0, 1), supports.flatten(0, 1), bounds)
            cache = values.unflatten(2, some.shape[:2]).numpy()
            for (rows, columns, ways), out in zip(plans, scores, strict=True):
                inside = np.flatnonzero((start <= rows) & (rows < start + group))
                found = np.empty((len(inside), out.shape[1]), np.float32)
                merge_nearest(cache, rows[inside] - start, columns, ways, found)
                out[inside] = found
        return scores


class ChannelDN4(DN4):
    """DN4 with squeeze-and-excitation over the channels (arXiv 2501.11028)."""

    name = "channel-dn4"

    def make_encoder(self) -> nn.Module:
        return conv64f(self.settings.poolings, self.settings.attention_after)
