"""The one factor that turns a method's raw scores into log-probabilities."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

DOUBT = 0.08
"""The share of belief spread over all classes. Training takes are often told apart without
error, and would otherwise ask for a certainty that new takes do not bear out."""


def fit_sharpness(scores: Sequence[Tensor], labels: Sequence[Tensor]) -> float:
    """The factor on (query, class) `scores` that makes their mean confidence their accuracy."""
    joined, truth = torch.cat(list(scores)).cpu(), torch.cat(list(labels)).cpu()
    joined = joined - joined.mean(dim=1, keepdim=True)
    accuracy = (joined.argmax(dim=1) == truth).float().mean().item()
    wanted = (1 - DOUBT) * accuracy + DOUBT / joined.shape[1]
    factors = np.geomspace(0.01, 1000, 200) / max(joined.std().item(), 1e-9)
    confidences = [(factor * joined).softmax(dim=1).amax(dim=1).mean() for factor in factors]
    return float(factors[np.abs(np.array(confidences) - wanted).argmin()])
