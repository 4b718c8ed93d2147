"""DN4 (Li et al., CVPR 2019): local descriptors vote by their nearest neighbours in each class."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from radarmotion.core.maps import Floats
from radarmotion.methods.fewshot.base import FewShotMethod
from radarmotion.methods.fewshot.embedding import Embedded
from radarmotion.methods.fewshot.matching import match
from radarmotion.methods.fewshot.pair_cache import saves_work, score_from_pairs
from radarmotion.model.method import Episode
from radarmotion.nn.conv64f import conv64f

Pools = tuple[Tensor, list[int]]
"""All support descriptors, class after class, and where each class starts and ends."""


class DN4(FewShotMethod[Pools]):
    name = "dn4"

    def make_encoder(self) -> nn.Module:
        return conv64f(self.settings.poolings)

    def embed(self, pictures: Tensor) -> Tensor:
        """(picture, descriptor, channel), of unit length."""
        descriptors = self.network["encoder"](pictures).permute(0, 2, 3, 1).flatten(1, 2).float()
        return descriptors * descriptors.norm(dim=2, keepdim=True).clamp_min(1e-12).reciprocal()

    def remember(self, features: Tensor, labels: Tensor) -> Pools:
        ends = torch.bincount(labels).cumsum(0) * features.shape[1]
        in_order = features.index_select(0, labels.argsort(stable=True))
        return in_order.flatten(0, 1), [0, *ends.tolist()]

    def compare(self, memory: Pools, features: Tensor) -> Tensor:
        return match(features.flatten(0, 1), *memory).unflatten(1, features.shape[:2]).sum(2).T

    def score_episodes(
        self, embedded: Embedded, episodes: Sequence[Episode], labels: Sequence[list[int]]
    ) -> Iterator[Floats]:
        if self.device.type != "cpu" or not saves_work(embedded, episodes):
            yield from super().score_episodes(embedded, episodes, labels)
            return
        for episode, scores in zip(
            episodes, score_from_pairs(embedded, episodes, labels), strict=True
        ):
            yield self.pool_views(scores, [len(embedded.views[i]) for i in episode.query])
