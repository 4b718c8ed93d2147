"""RelationNet (Sung et al., CVPR 2018): a small network learns to compare query and class.

It trains with cross-entropy, as in Chen et al. (ICLR 2019). The original's squared error on a
sigmoid can settle on one answer for every pair.
"""

import torch
from torch import Tensor, nn

from radarmotion.methods.fewshot.base import FewShotMethod, class_means
from radarmotion.nn.conv64f import ConvBlock, conv64f
from radarmotion.nn.first_block import CHANNELS, LEAK

HIDDEN = 8


class Relation(nn.Module):
    """Two blocks and two linear layers over the stacked maps of each pair."""

    def __init__(self, side: int, inputs: int) -> None:
        super().__init__()
        self.pair = nn.Conv2d(2 * CHANNELS, CHANNELS, 3, padding=1, bias=False)
        self.rest = nn.Sequential(
            nn.BatchNorm2d(CHANNELS),
            nn.MaxPool2d(2),
            nn.LeakyReLU(LEAK),
            ConvBlock(CHANNELS, pools=True),
            nn.Flatten(),
            nn.Linear(CHANNELS * (side // 4) * (side * inputs // 4), HIDDEN),
            nn.LeakyReLU(LEAK),
            nn.Linear(HIDDEN, 1),
        )

    def forward(self, classes: Tensor, queries: Tensor) -> Tensor:
        # A convolution of two stacked maps is the sum of one of each, which no pair need repeat.
        own, other = (
            nn.functional.conv2d(maps, half, padding=1).permute(0, 2, 3, 1)
            for maps, half in zip((queries, classes), self.pair.weight.chunk(2, dim=1), strict=True)
        )
        pairs = (own[:, None] + other).flatten(0, 1).permute(0, 3, 1, 2)
        return self.rest(pairs).view(len(queries), len(classes))


class RelationNet(FewShotMethod[Tensor]):
    name = "relationnet"
    step_cost = 1.2
    learns_its_scale = True

    def make_encoder(self) -> nn.Module:
        return conv64f(self.settings.poolings)

    def make_network(self) -> nn.ModuleDict:
        network, side = super().make_network(), self.settings.side >> self.settings.poolings
        network["relation"] = Relation(side, len(self.inputs))
        return network

    def embed(self, pictures: Tensor) -> Tensor:
        return self.network["encoder"](pictures).float()

    def fit_support(self, features: Tensor, labels: Tensor) -> Tensor:
        return class_means(features, labels).contiguous(memory_format=torch.channels_last)

    def score_queries(self, prototypes: Tensor, features: Tensor) -> Tensor:
        return self.network["relation"](prototypes, features)
