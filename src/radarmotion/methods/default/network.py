"""The encoder in PyTorch, and its loss in pretraining and on a user's own takes alike."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.default import layers
from radarmotion.methods.default.encoders import Arrays
from radarmotion.nn.weights import load_arrays, seeded, to_arrays

CONTRASTIVE_INVERSE_TEMPERATURE = 12.0
CLASSIFIER_INVERSE_TEMPERATURE = 16.0


class CausalBlock(nn.Module):
    def __init__(self, layer: layers.Layer) -> None:
        super().__init__()
        # Padding both ends and cutting the future off saves a copy of the input.
        geometry = layer.size, layer.stride, (layer.past, layer.margin), (layer.dilation, 1)
        self.convolution = nn.Conv2d(layer.inputs, layer.outputs, *geometry, bias=False)
        self.norm, self.layer = nn.BatchNorm2d(layer.outputs), layer

    def forward(self, maps: Tensor) -> Tensor:
        """Maps are (clip, row, velocity, channel), which is also how they lie in memory."""
        maps = maps.reshape(*maps.shape[:2], -1, self.layer.inputs)
        output = self.norm(self.convolution(maps.permute(0, 3, 1, 2))).relu_()
        output = output.permute(0, 2, 3, 1)[:, : maps.shape[1] // self.layer.stride[0]]
        return maps + output if self.layer.is_residual else output


class MotionEncoder(nn.Module):
    """Takes `planes` of levels to the features of each stage, as (clip, row, feature)."""

    def __init__(self, kind: Kind) -> None:
        super().__init__()
        self.kind, table = kind, layers.layers(kind)
        self.blocks = nn.ModuleList(map(CausalBlock, table))
        self.clip_projection, self.window_projection = _projection(), _projection()
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        stored = {layer.stored_as: block for layer, block in zip(table, self.blocks, strict=True)}
        self._stored = stored | {v: getattr(self, k) for k, v in layers.STORED_PROJECTIONS.items()}

    @classmethod
    def from_weights(cls, kind: Kind, weights: Arrays) -> Self:
        with seeded(0):  # Leaves the caller's random state as it was.
            encoder = cls(kind)
        for name, module in encoder._stored.items():
            load_arrays(module, weights, f"{kind}.{name}.")
        return encoder

    def weights(self) -> Arrays:
        """A copy of the weights, under the names that model files give them."""
        parts = (to_arrays(module, f"{self.kind}.{name}.") for name, module in self._stored.items())
        return {name: data for part in parts for name, data in part.items()}

    def planes(self, levels: Floats) -> Tensor:
        """The input for levels of shape (clip, step, ...). Nothing is learnt before this point."""
        return torch.from_numpy(np.stack([layers.input_planes(clip, self.kind) for clip in levels]))

    def forward(self, maps: Tensor) -> list[Tensor]:
        stages = {}
        for layer, block in zip(layers.layers(self.kind), self.blocks, strict=True):
            maps = stages[layer.stage] = block(maps)
        return [features.flatten(2) for features in stages.values()]


def _projection() -> nn.Sequential:
    width = 2 * layers.DEEP_FEATURES
    return nn.Sequential(nn.BatchNorm1d(width), nn.Linear(width, layers.EMBEDDING, bias=False))


@dataclass(frozen=True)
class Batch:
    levels: Floats
    """(take, step, ...)"""
    spans: NDArray[np.floating]
    """(take, 2): the first and last step of each motion."""
    groups: Tensor
    """(take,): equal for takes that should match. Each has at least one partner."""
    classes: Tensor
    """(take,): which of all the motions in the data each one is."""


class Learner(nn.Module):
    """An encoder with its loss.

    Takes of a class must match as whole clips, which serves `classify`, and a window of one must
    match the whole of another, which serves `recognize`. A cosine classifier of all the motions in
    the data gives more negatives than a batch holds.
    """

    def __init__(self, encoder: MotionEncoder, motions: int) -> None:
        super().__init__()
        self.encoder, self.class_projection = encoder, _projection()
        self.class_weights = nn.Parameter(0.1 * torch.randn(motions, layers.EMBEDDING))

    def forward(self, batch: Batch, rng: np.random.Generator) -> Tensor:
        device = self.class_weights.device
        features = torch.cat(self.encoder(self.encoder.planes(batch.levels).to(device))[1:], 2)
        first, last = (batch.spans / layers.STRIDE).T
        ends = np.minimum(rng.uniform(np.minimum(first + 5, last), last) + 3, features.shape[1])
        rows = (ends.astype(int)[:, None] - 1 - np.arange(layers.WINDOW_ROWS)).clip(0)
        windowed = features[np.arange(len(rows))[:, None], rows]
        with torch.autocast(device.type, enabled=False):
            pooled, groups, unit = _pool(features), batch.groups.to(device), functional.normalize
            clips = unit(self.encoder.clip_projection(pooled))
            windows = unit(self.encoder.window_projection(_pool(windowed)))
            cosines = unit(self.class_projection(pooled)) @ unit(self.class_weights).T
            logits = CLASSIFIER_INVERSE_TEMPERATURE * cosines
            loss = _contrastive(clips, clips, groups) + 0.5 * _contrastive(windows, clips, groups)
            return loss + 0.3 * functional.cross_entropy(logits, batch.classes.to(device))


def _pool(features: Tensor) -> Tensor:
    mean, mean_square = features.mean(1).float(), features.square().mean(1).float()
    return (torch.cat([mean, (mean_square + 1e-4).sqrt()], 1) + 1e-2).sqrt()


def _contrastive(anchors: Tensor, others: Tensor, groups: Tensor) -> Tensor:
    """Each take must pick the other takes of its group out of the batch."""
    itself = torch.eye(len(anchors), dtype=torch.bool, device=anchors.device)
    positives = ((groups[:, None] == groups) & ~itself).float()
    logits = (CONTRASTIVE_INVERSE_TEMPERATURE * anchors @ others.T).masked_fill(itself, -1e4)
    return functional.cross_entropy(logits, positives / positives.sum(1, keepdim=True))
