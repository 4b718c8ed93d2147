"""channel-DN4 in plain PyTorch, as the paper writes it: the reference for values and gradients."""

import torch
from torch import nn


class DenseEncoder(nn.Module):
    def __init__(self, poolings):
        super().__init__()
        layers = []
        for block in range(4):
            convolution = nn.Conv2d(64 if block else 1, 64, 3, padding=1, bias=False)
            layers += [convolution, nn.BatchNorm2d(64), nn.LeakyReLU(0.2, inplace=True)]
            layers += [nn.MaxPool2d(2)] * (block < poolings)
        self.blocks = nn.Sequential(*layers)
        self.excite = nn.Sequential(
            nn.Linear(64, 4, bias=False), nn.ReLU(), nn.Linear(4, 64, bias=False), nn.Sigmoid()
        )

    @classmethod
    def like(cls, method):
        """With the weights of a channel-DN4, whose layers come in the same order."""
        encoder = cls(method.settings.poolings)
        weights = method.network.state_dict().values()
        encoder.load_state_dict(dict(zip(encoder.state_dict(), weights, strict=True)))
        return encoder

    def forward(self, pictures):
        maps = self.blocks(pictures)
        maps = maps * self.excite(maps.mean((2, 3)))[:, :, None, None]
        return nn.functional.normalize(maps.flatten(2).transpose(1, 2), dim=2)


def dense_scores(encoder, pictures, ways, shots):
    """(query, class). The supports come first in `pictures`, class after class."""
    descriptors = encoder(pictures)
    supports, queries = descriptors[: ways * shots], descriptors[ways * shots :]
    similarities = queries @ supports.flatten(0, 1).T
    return similarities.unflatten(2, (ways, -1)).topk(3).values.sum((1, 3))


def dense_match(queries, supports, bounds):
    similarities = (queries @ supports.T).tensor_split(bounds, dim=1)[1:-1]
    return torch.stack([group.topk(3).values.sum(1) for group in similarities])
