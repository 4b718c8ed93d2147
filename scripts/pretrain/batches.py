"""Batches in which one motion looks as different radars and authors would show it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from corpus import STEP_S
from scipy.ndimage import uniform_filter1d
from torch import Tensor

from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Kind
from radarmotion.dsp.levels import FULL_SCALE_DB
from radarmotion.methods.default.network import Batch
from radarmotion.methods.default.tuning import crop
from radarmotion.preprocess.augment import Augmentation

STEPS = 112
MIRRORINGS = 4
"""A motion played backwards, or facing away, is a real motion too, but another class."""


def draw_batch(
    corpus: Sequence[Sequence[Example]], kind: Kind, classes: int, rng: np.random.Generator
) -> Batch:
    """A class is a motion at one scale of time and velocity, so that scale stays a cue."""
    levels, spans, identities = [], [], []
    present = [motion for motion, takes in enumerate(corpus) if takes]
    for motion in rng.choice(present, min(classes, len(present)), replace=False):
        mirroring = int(rng.choice(MIRRORINGS, p=[0.45, 0.25, 0.15, 0.15]))
        tempo = np.exp(rng.uniform(np.log(0.8), np.log(2.8 if rng.random() < 0.45 else 1.3)))
        speed = np.exp(rng.uniform(-0.3, 0.9 if rng.random() < 0.3 else 0.35))
        for take in rng.choice(4, 2, replace=False, p=[0.3, 0.3, 0.3, 0.1]):
            clip, span = _crop(corpus[motion][take], kind, tempo, speed, rng)
            if mirroring % 2:
                clip = np.flip(clip, tuple(range(1, clip.ndim)))
            if mirroring // 2:
                clip, span = clip[::-1, ::-1], STEPS - span[::-1]
            levels.append(clip)
            spans.append(span)
            identities.append(motion * MIRRORINGS + mirroring)
    stacked = torch.from_numpy(np.stack(levels))
    with torch.autocast("cpu", enabled=False):
        rendered = _render(stacked) if kind is Kind.MICRO_DOPPLER else _fade(stacked)
    pairs = torch.arange(len(levels)) // 2
    return Batch(rendered.numpy(), np.array(spans), pairs, torch.tensor(identities))


def _crop(
    example: Example, kind: Kind, tempo: float, speed: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    own = Augmentation.draw(rng, 0.6)
    scales = {"tempo": own.tempo * tempo, "aspect_scale": own.aspect_scale * speed / tempo}
    variation = replace(own, **scales, noise=0.0)
    levels = example.clip.levels[kind] * np.float32(1 / 255)
    if tempo > 1.5 and rng.random() < 0.7:  # A long step usually comes from a long window.
        levels = uniform_filter1d(levels**3, round(tempo), axis=0).clip(0) ** (1 / 3)
    return crop(replace(example, clip=Clip({kind: levels}, STEP_S)), kind, variation, STEPS, rng)


def _each(count: int, low: float, high: float, share: float = 1.0, otherwise: float = 0) -> Tensor:
    """A draw for each of `count` clips, of which only a `share` is affected."""
    drawn = low + (high - low) * torch.rand(count, 1, 1)
    return torch.where(torch.rand(count, 1, 1) < share, drawn, otherwise)


def _render(levels: Tensor) -> Tensor:
    """Add what real spectrograms have: leakage, a line at zero, speckle and a clipped floor."""
    count, steps, bins = levels.shape
    nepers = FULL_SCALE_DB * np.log(10) / 10
    peak = levels.amax(2).topk(10).values.mean(1)[:, None, None]
    gain = (_each(count, 0.55, 1.0) - peak).clamp(max=0.03)
    power = torch.exp(nepers * (levels + gain))
    offsets = torch.arange(bins) - (bins - 1) / 2

    # Plain windows and gaps between frames smear a strong step over all velocities.
    skirt = 1 / (1 + (offsets[:, None] - offsets).abs()) ** 1.6
    streaks = torch.exp(torch.randn(count, steps, 1) * _each(count, 0, 1.5))
    power = power + (power @ skirt) * streaks * 10 ** _each(count, -3.5, -1.3, 0.6, -9)
    power = power * (1 - torch.exp(-((offsets / _each(count, 0.5, 2, 0.25, 0.01)) ** 2)))
    line = torch.exp(-((offsets / _each(count, 0.35, 1.1)) ** 2))
    power = power + line * 10 ** _each(count, 2, 5.5, 0.55, -9)

    speckle = -torch.log(torch.rand(levels.shape).clamp(1e-6))
    mix = _each(count, 0, 0.9, 0.6)
    levels = torch.log((power + 1) * (1 - mix + mix * speckle)) / nepers
    levels = (levels - _each(count, 0.02, 0.22, 0.45) * (peak + gain)) * _each(count, 0.65, 1.4)
    return levels.clamp(0, 1)


def _fade(levels: Tensor) -> Tensor:
    count = len(levels)
    floor, contrast = _each(count, 0, 0.25, 0.6)[..., None], _each(count, 0.7, 1.4)[..., None]
    return ((levels - floor) * contrast).clamp(0, 1)
