"""The one factor that turns a method's raw scores into log-probabilities."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

DOUBT = 0.1
"""The share of belief spread over all classes. Training takes are often told apart without
error, and would otherwise ask for a certainty that new takes do not bear out."""


def fit_sharpness(scores: Sequence[Tensor], labels: Sequence[Tensor]) -> float:
    """The factor on (query, class) `scores` that best predicts `labels`."""
    joined, truth = torch.cat(list(scores)).cpu(), torch.cat(list(labels)).cpu()
    joined = joined - joined.mean(dim=1, keepdim=True)
    factors = np.geomspace(0.01, 100, 200) / max(joined.std().item(), 1e-9)
    losses = [
        nn.functional.cross_entropy(factor * joined, truth, label_smoothing=DOUBT).item()
        for factor in factors
    ]
    return float(factors[np.argmin(losses)])
