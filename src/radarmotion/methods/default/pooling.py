"""A clip pooled over time: what the head for whole clips sees."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.fft import rfft, rfftfreq

from radarmotion.core.examples import Clip
from radarmotion.core.maps import Floats
from radarmotion.methods.default.encoders import Encoders, root, unit
from radarmotion.methods.default.layers import STRIDE
from radarmotion.preprocess.activity import active_span, motion_energy

GROUPS = 5
"""How many groups of features each input gives."""
_CADENCES = np.geomspace(0.004, 0.35, 14)
"""The centres of the cadence bands, in cycles a step."""
_LAG_ROWS = 4
"""The encoder sees only the past, so its features trail the motion by about this much."""


class PooledFeatures(NamedTuple):
    groups: list[Floats]
    """Unit vectors, from the raw levels to the deepest features."""
    embedding: Floats
    """A unit vector that is nearly the same for whoever does the motion."""
    pretrained: Sequence[Floats] = ()
    """The spectrogram's groups by the encoder before any fine-tuning, for the side head."""


def join(rows: Sequence[Sequence[Floats]]) -> Floats:
    """A matrix in which each row holds its groups side by side."""
    return np.concatenate([group for groups in rows for group in groups]).reshape(len(rows), -1)


def pool(clip: Clip, encoders: Encoders) -> PooledFeatures:
    """Steps count by how much moves in them, so idle time around a motion hardly matters."""
    clip = Clip({kind: clip.levels[kind] for kind in encoders.inputs}, clip.step_s)
    energy = motion_energy(clip)
    by_row = energy[::STRIDE]
    weights = np.convolve(by_row, np.ones(_LAG_ROWS, np.float32))[: len(by_row)] + 1e-4
    weights /= weights.sum()
    late = weights * (np.cumsum(weights) - weights / 2)
    active = active_span(energy)
    rows = slice(active.start // STRIDE, active.stop // STRIDE + _LAG_ROWS)
    groups, embeddings = [], []
    for (kind, levels), features in zip(clip.levels.items(), encoders.encode(clip), strict=True):
        deep = features.deep
        stages = features.stage1, features.stage2, features.stage3
        groups += [root(np.sqrt(weights @ np.square(stage))) for stage in stages]
        groups += [root(2 * np.concatenate([(weights - late) @ deep, late @ deep]))]
        groups += [_cadence(kind.over_time(levels), np.repeat(weights, STRIDE)[: len(levels)])]
        moments = deep[rows].mean(0), np.square(deep[rows]).mean(0)
        embeddings.append(features.clip_projection(*moments))
    return PooledFeatures([unit(group) for group in groups], unit(np.concatenate(embeddings)))


def _cadence(levels: Floats, weights: Floats) -> Floats:
    """For each pair of velocity bins: mean, spread, peak and the rhythms at which it pulses."""
    rows, weights = levels[:, 0::2] + levels[:, 1::2], weights / weights.sum()
    mean = weights @ rows
    size = max(256, len(rows))
    power = np.abs(rfft((rows - mean) * np.sqrt(weights)[:, None], size, axis=0)[1:]) ** 2
    bands = _cadence_bands(size) @ power
    spread = np.sqrt(weights @ np.square(rows - mean))
    parts = mean, spread, rows.max(0), np.sqrt(2 * np.sqrt(bands)).ravel()
    return np.concatenate(parts, dtype=np.float32)


@lru_cache(maxsize=64)
def _cadence_bands(size: int) -> Floats:
    """(cadence, frequency): triangles that fall to zero half an octave from each cadence."""
    half_octaves = 2 * np.log2(rfftfreq(size)[1:] / _CADENCES[:, None])
    return (np.maximum(1 - np.abs(half_octaves), 0) / size).astype(np.float32)
