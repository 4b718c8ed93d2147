"""Fine-tuning the default method's encoders on a user's own takes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.default.encoders import Encoders
from radarmotion.methods.default.layers import STRIDE
from radarmotion.methods.default.network import Batch, Learner, MotionEncoder
from radarmotion.model.method import Training
from radarmotion.nn.loop import fit
from radarmotion.nn.weights import seeded
from radarmotion.preprocess.activity import with_events
from radarmotion.preprocess.augment import Augmentation, transform

DEFAULT_STEPS = 300
LEARNING_RATE = 1e-3
CLASSES_PER_BATCH = 12
TAKES_PER_BATCH = 36
MAX_CROP_STEPS = 200


def fine_tune(
    encoders: Encoders, motions: Sequence[Example], training: Training
) -> tuple[Encoders, dict[str, list[float]]]:
    """Train each input's encoder in turn, and return the new encoders and the losses."""
    timed = [with_events(motion) for motion in motions]
    by_class = [[m for m in timed if m.label == c] for c in sorted({str(m.label) for m in timed})]
    usual = np.quantile([len(motion.clip) for motion in motions], 0.75)
    steps = STRIDE * round(np.clip(usual, 16, MAX_CROP_STEPS) / STRIDE)
    share = replace(training, minutes=training.minutes and training.minutes / len(encoders.inputs))
    weights: dict[str, NDArray[Any]] = {}
    losses = {}
    for kind in encoders.inputs:
        network = MotionEncoder.from_weights(kind, encoders.weights)
        with seeded(training.seed):
            learner = Learner(network, len(by_class))
        losses[str(kind)] = _fit(learner, by_class, kind, steps, share)
        weights |= network.weights()
    return Encoders(encoders.inputs, weights), losses


def _fit(
    learner: Learner, by_class: list[list[Example]], kind: Kind, steps: int, training: Training
) -> list[float]:
    def loss(rng: np.random.Generator) -> torch.Tensor:
        chosen = rng.permutation(len(by_class))[:CLASSES_PER_BATCH]
        classes = np.repeat(chosen, TAKES_PER_BATCH // len(chosen))
        takes = [by_class[index][rng.integers(len(by_class[index]))] for index in classes]
        crops = [crop(take, kind, Augmentation.draw(rng), steps, rng) for take in takes]
        levels, spans = zip(*crops, strict=True)
        labels = torch.from_numpy(classes)
        batch = Batch(np.stack(levels), np.array(spans), labels, labels)
        value: torch.Tensor = learner(batch, rng)
        return value

    return fit(
        learner,
        loss,
        training,
        usual_steps=DEFAULT_STEPS,
        learning_rate=LEARNING_RATE,
        weight_decay=0.03,
        name=str(kind),
        mixed_precision=True,
        examples=[take for takes in by_class for take in takes],
    )


def crop(
    take: Example, kind: Kind, variation: Augmentation, steps: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """`steps` varied steps that hold as much of the motion as fits, and its span among them."""
    step_s = take.clip.nominal_step_s
    span = np.array([0, len(take.clip)], np.float32)
    if take.events:
        span[:] = take.events[0].start_s / step_s, take.events[-1].end_s / step_s
    start = rng.uniform(*sorted([span[0] - 4, span[1] + 12 - steps * variation.tempo]))
    clip = Clip({kind: take.clip.levels[kind]}, take.clip.step_s)
    levels = transform(clip, variation, rng, start, steps).levels[kind]
    return levels, np.clip((span - start) / variation.tempo, 0, steps)
