"""A stretch of rows pooled over time. `xp` is NumPy or PyTorch.

Rows count by how surely someone moves in them, and time runs by the same measure. So idle time
around a motion, or a lull in it, hardly matters.
"""

from typing import Any

import numpy as np

from radarmotion.methods.default.layers import MOMENTS

MIN_WEIGHT = 0.003


def row_weights(activity: Any) -> Any:
    return activity * activity + MIN_WEIGHT


def cosine_terms(weights: Any, xp: Any = np) -> Any:
    """(stretch, moment, row), for (stretch, row) weights that are zero outside each stretch."""
    shares = weights / weights.sum(-1)[..., None]
    phase = np.pi * (xp.cumsum(shares, -1) - shares / 2)
    return xp.stack([shares, *(shares * xp.cos(k * phase) for k in range(1, MOMENTS))], axis=-2)


def describe(weights: Any, rows: Any, xp: Any = np) -> Any:
    """What the network for stretches reads: the moments of (row, feature) `rows`, and a length."""
    terms = cosine_terms(weights, xp)
    moments = terms.reshape(*terms.shape[:-3], -1, terms.shape[-1]) @ rows
    moments = moments.reshape(*terms.shape[:-1], -1)
    # The root evens out a feature that is rarely on against one that always is.
    moments = moments / xp.sqrt(moments[..., :1, :].clip(0) + 0.1)
    length = xp.log(weights.sum(-1).clip(0, 100) + 1)[..., None] - 2
    return xp.concatenate([moments.reshape(*weights.shape[:-1], -1), 3 * length], axis=-1)
