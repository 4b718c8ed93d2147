"""What the paper's comparisons on single actions share: one label for one picture."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.sequence.pictures import FRAME_VELOCITY_BINS, RANGE_BINS, as_pictures
from radarmotion.methods.sequence.trained import TrainedMethod, share_of
from radarmotion.model.method import Training
from radarmotion.nn.devices import device_of
from radarmotion.nn.loop import Loss, fit
from radarmotion.preprocess.activity import active_steps
from radarmotion.preprocess.augment import augment
from radarmotion.preprocess.preprocessing import Preprocessing

BATCH = 32
MARGIN_SHARE = 0.2


class Drawer:
    """Draws varied clips, each class as often as any other."""

    def __init__(self, examples: Sequence[Example], classes: Sequence[str]) -> None:
        self.examples = examples
        self._by_class = [[e for e in examples if e.label == label] for label in classes]

    def draw(self, rng: np.random.Generator, count: int) -> tuple[list[Clip], Tensor]:
        """Clips, and the number of each one's class."""
        labels = rng.permutation(max(count, len(self._by_class)))[:count] + rng.integers(2**16)
        labels %= len(self._by_class)
        groups = (self._by_class[label] for label in labels)
        clips = [augment(group[rng.integers(len(group))], rng).clip for group in groups]
        return clips, torch.from_numpy(labels)


class SingleActionMethod(TrainedMethod):
    """A network from a picture to logits. The `paper` preset doubles the pictures and layers."""

    columns: ClassVar[int] = 48
    """The steps that a clip is stretched to, in the `small` preset."""
    usual_steps: ClassVar[int] = 2000

    @property
    def scale(self) -> int:
        return 2 if self.preset == "paper" else 1

    @property
    def rows(self) -> int:
        return FRAME_VELOCITY_BINS * self.scale * (1 if self.kind == Kind.RANGE_DOPPLER else 2)

    @property
    def grid(self) -> Preprocessing:
        return Preprocessing(inputs=self.inputs, velocity_bins=self.rows, range_bins=RANGE_BINS)

    def pictures(self, clips: Sequence[Clip]) -> Tensor:
        motions = [_motion_of(clip) for clip in clips]
        pictures = as_pictures(motions, self.kind, self.rows, self.columns * self.scale)
        return pictures.to(device_of(self.network))

    def sample(self, drawer: Drawer, rng: np.random.Generator, count: int) -> tuple[Tensor, Tensor]:
        """The pictures and class numbers of many varied clips."""
        batches = (drawer.draw(rng, BATCH) for _ in range(count // BATCH))
        pictures, labels = zip(*((self.pictures(c), n) for c, n in batches), strict=True)
        return torch.cat(pictures), torch.cat(labels)

    def train(self, examples: Sequence[Example], training: Training) -> None:
        self.begin_training({e.label for e in examples if e.label is not None}, training)
        self.learn(Drawer(examples, self.classes), training)

    def learn(self, drawer: Drawer, training: Training, share: float = 1.0) -> None:
        def loss(rng: np.random.Generator) -> Tensor:
            clips, labels = drawer.draw(rng, BATCH)
            logits = self.network(self.pictures(clips))
            return nn.functional.cross_entropy(
                logits, labels.to(logits.device), label_smoothing=0.05
            )

        self.fit_network(self.name, self.network, loss, drawer, training, share)

    def fit_network(
        self,
        name: str,
        network: nn.Module,
        loss: Loss,
        drawer: Drawer,
        training: Training,
        share: float,
    ) -> None:
        self.losses[name] = fit(
            network,
            loss,
            share_of(training, share, self.usual_steps),
            usual_steps=self.usual_steps,
            learning_rate=2e-3,
            weight_decay=0.02,
            name=name,
            max_gradient_norm=1.0,
            examples=drawer.examples,
        )

    @torch.no_grad()
    def score(self, clips: Sequence[Clip]) -> Floats:
        logits = [np.empty((0, len(self.classes)), np.float32)]
        for start in range(0, len(clips), BATCH):
            logits.append(self.network(self.pictures(clips[start : start + BATCH])).cpu().numpy())
        return np.concatenate(logits)


def _motion_of(clip: Clip) -> Clip:
    """The part that moves, so that a whole take looks like the cut clips of training."""
    active = active_steps(clip)
    margin = round(MARGIN_SHARE * (active.stop - active.start))
    return clip[max(active.start - margin, 0) : active.stop + margin]
