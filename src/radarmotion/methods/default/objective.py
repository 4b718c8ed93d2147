"""What training asks of the encoder, in pretraining and on a user's own takes alike."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from radarmotion.methods.default.network import EMBEDDING, MotionEncoder
from radarmotion.methods.default.shapes import GLIMPSE_ROWS, STRIDE

MATCH_SHARPNESS = 12.0
NAME_SHARPNESS = 16.0


@dataclass(frozen=True)
class Batch:
    levels: Tensor
    """(take, step, ...)"""
    spans: NDArray[np.floating]
    """(take, 2): the first and last step of each motion."""
    classes: Tensor
    """(take,): equal for takes that should match. Each has at least one partner."""
    names: Tensor
    """(take,): which of all the motions in the data each one is."""


class Learner(nn.Module):
    """An encoder with its loss.

    Takes of a class must match as whole clips, which serves `classify`, and a glimpse of one must
    match the whole of another, which serves `recognize`. Naming the motion among all those in
    the data gives more rivals than a batch holds.
    """

    def __init__(self, encoder: MotionEncoder, motions: int) -> None:
        super().__init__()
        self.encoder, self.naming = encoder, encoder.projection()
        self.names = nn.Parameter(0.1 * torch.randn(motions, EMBEDDING))

    def forward(self, batch: Batch, rng: np.random.Generator) -> Tensor:
        device = self.names.device
        _, shape, rhythm = self.encoder(batch.levels.to(device))
        features = torch.cat([shape, rhythm], 2)
        first, last = (batch.spans / STRIDE).T
        ends = np.minimum(rng.uniform(np.minimum(first + 5, last), last) + 3, features.shape[1])
        rows = (ends.astype(int)[:, None] - 1 - np.arange(GLIMPSE_ROWS)).clip(0)
        glimpses = features[np.arange(len(rows))[:, None], rows]
        with torch.autocast(device.type, enabled=False):
            pooled, classes = _pool(features), batch.classes.to(device)
            whole = functional.normalize(self.encoder.whole(pooled))
            glimpse = functional.normalize(self.encoder.glimpse(_pool(glimpses)))
            names = functional.normalize(self.naming(pooled)) @ functional.normalize(self.names).T
            naming = functional.cross_entropy(NAME_SHARPNESS * names, batch.names.to(device))
            matching = _matching(whole, whole, classes) + 0.5 * _matching(glimpse, whole, classes)
            return matching + 0.3 * naming


def _pool(features: Tensor) -> Tensor:
    mean, mean_square = features.mean(1).float(), features.square().mean(1).float()
    return (torch.cat([mean, (mean_square + 1e-4).sqrt()], 1) + 1e-2).sqrt()


def _matching(ours: Tensor, theirs: Tensor, classes: Tensor) -> Tensor:
    """Each take must pick the other takes of its class out of the batch."""
    itself = torch.eye(len(ours), dtype=torch.bool, device=ours.device)
    partners = ((classes[:, None] == classes) & ~itself).float()
    logits = (MATCH_SHARPNESS * ours @ theirs.T).masked_fill(itself, -1e4)
    return functional.cross_entropy(logits, partners / partners.sum(1, keepdim=True))
