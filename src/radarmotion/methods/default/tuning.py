"""Fine-tuning the default method's encoders on a user's own takes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.default.encoders import Trunk
from radarmotion.methods.default.layers import STRIDE, WIDTH
from radarmotion.methods.default.network import TrunkNetwork, is_inside
from radarmotion.model.method import Training
from radarmotion.nn.devices import device_of
from radarmotion.nn.loop import fit
from radarmotion.nn.weights import seeded
from radarmotion.preprocess.activity import with_events
from radarmotion.preprocess.augment import Augmentation, transform

DEFAULT_STEPS = 300
LEARNING_RATE = 1e-3
CLASSES_PER_BATCH = 12
TAKES_PER_BATCH = 36
MAX_CROP_STEPS = 200
EMBEDDING = 128
INVERSE_TEMPERATURE = 12.0


class Learner(nn.Module):
    """Takes of a class must match each other, and a cosine classifier must name them."""

    def __init__(self, encoder: TrunkNetwork, classes: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.projection = nn.Sequential(nn.BatchNorm1d(2 * WIDTH), nn.Linear(2 * WIDTH, EMBEDDING))
        self.classes = nn.Parameter(0.1 * torch.randn(classes, EMBEDDING))

    def forward(self, levels: Tensor, spans: Tensor, classes: Tensor) -> Tensor:
        rows = self.encoder.rows(levels)
        with torch.autocast(levels.device.type, enabled=False):
            shares = functional.normalize(is_inside(spans, rows) + 1e-3, p=1)[:, None]
            mean, mean_square = (shares @ each for each in (rows.float(), rows.float().square()))
            pooled = (torch.cat([mean, (mean_square + 1e-4).sqrt()], 2)[:, 0] + 1e-2).sqrt()
            units = functional.normalize(self.projection(pooled))
            itself = torch.eye(len(units), dtype=torch.bool, device=units.device)
            matches = functional.normalize(((classes[:, None] == classes) & ~itself).float(), p=1)
            pairs = (INVERSE_TEMPERATURE * units @ units.T).masked_fill(itself, -1e4)
            named = INVERSE_TEMPERATURE * units @ functional.normalize(self.classes).T
            entropy = functional.cross_entropy
            return entropy(pairs, matches) + 0.5 * entropy(named, classes, label_smoothing=0.1)


def fine_tune(
    trunks: Sequence[Trunk], motions: Sequence[Example], training: Training
) -> tuple[tuple[Trunk, ...], dict[str, list[float]]]:
    """Train each input's trunk in turn, and return the new trunks and the losses."""
    timed = [with_events(motion) for motion in motions]
    by_class = [[m for m in timed if m.label == c] for c in sorted({str(m.label) for m in timed})]
    usual = np.quantile([len(motion.clip) for motion in motions], 0.75)
    steps = STRIDE * round(np.clip(usual, 16, MAX_CROP_STEPS) / STRIDE)
    share = replace(training, minutes=training.minutes and training.minutes / len(trunks))
    tuned, losses = [], {}
    for trunk in trunks:
        network = TrunkNetwork.from_weights(trunk.kind, trunk.weights)
        with seeded(training.seed):
            learner = Learner(network, len(by_class))
        losses[str(trunk.kind)] = _fit(learner, by_class, trunk.kind, steps, share)
        tuned.append(Trunk(trunk.kind, network.weights()))
    return tuple(tuned), losses


def _fit(
    learner: Learner, by_class: list[list[Example]], kind: Kind, steps: int, training: Training
) -> list[float]:
    def loss(rng: np.random.Generator) -> Tensor:
        chosen = rng.permutation(len(by_class))[:CLASSES_PER_BATCH]
        classes = np.repeat(chosen, TAKES_PER_BATCH // len(chosen))
        takes = [by_class[index][rng.integers(len(by_class[index]))] for index in classes]
        crops = [crop(take, kind, Augmentation.draw(rng), steps, rng) for take in takes]
        batch = *map(np.stack, zip(*crops, strict=True)), classes
        value: Tensor = learner(*(torch.from_numpy(each).to(device_of(learner)) for each in batch))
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
