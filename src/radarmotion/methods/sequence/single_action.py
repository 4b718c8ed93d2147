"""What the paper's comparisons on single actions share: one label for one picture."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.sequence.settings import RANGE_BINS, channels_of
from radarmotion.model.method import Training
from radarmotion.nn.method import NetworkMethod
from radarmotion.nn.pictures import spectrograms
from radarmotion.nn.plateau import Loss
from radarmotion.nn.sampling import BalancedSampler, number_classes
from radarmotion.preprocess.activity import active_steps
from radarmotion.preprocess.augment import augment
from radarmotion.preprocess.preprocessing import Preprocessing

BATCH_SIZE = 32
MARGIN_SHARE = 0.2


class SingleActionMethod(NetworkMethod):
    """A network from a picture to logits. The `paper` preset doubles the pictures and layers."""

    columns: ClassVar[int] = 48
    """The steps that a clip is stretched to, in the `small` preset."""

    def __init__(self, preset: str | None = None, inputs: Sequence[Kind] | None = None) -> None:
        super().__init__(preset, inputs)
        self.kind, self.scale = self.inputs[0], 2 if self.preset == "paper" else 1
        self.channels = channels_of(self.kind)
        self.rows = self.scale * (32 if self.kind == Kind.RANGE_DOPPLER else 64)

    @property
    def grid(self) -> Preprocessing:
        return Preprocessing(inputs=self.inputs, velocity_bins=self.rows, range_bins=RANGE_BINS)

    def fit_options(self) -> dict[str, Any]:
        return {
            "usual_steps": 2000,
            "learning_rate": 2e-3,
            "weight_decay": 0.02,
            "max_gradient_norm": 1.0,
        }

    def pictures(self, clips: Sequence[Clip]) -> Tensor:
        motions = (_motion_of(clip).levels[self.kind] for clip in clips)
        return spectrograms(motions, self.rows, self.columns * self.scale).to(self.device)

    def draw(
        self, sampler: BalancedSampler, rng: np.random.Generator, count: int
    ) -> tuple[Tensor, Tensor]:
        """The pictures and class numbers of `count` augmented clips, made a batch at a time."""
        size = min(count, BATCH_SIZE)
        batches = (sampler.batch(size, rng, stratified=True) for _ in range(count // size))
        pictures, labels = zip(*((self.pictures(c), n) for c, n in batches), strict=True)
        return torch.cat(pictures), torch.cat(labels)

    def train(self, examples: Sequence[Example], training: Training) -> None:
        self.classes = number_classes(examples)[0]
        self.begin_training(training)
        self.learn(examples, training)

    def learn(self, examples: Sequence[Example], training: Training, share: float = 1.0) -> None:
        def loss(sampler: BalancedSampler, rng: np.random.Generator) -> Tensor:
            pictures, labels = self.draw(sampler, rng, BATCH_SIZE)
            logits, labels = self.network(pictures), labels.to(self.device)
            return nn.functional.cross_entropy(logits, labels, label_smoothing=0.05)

        self.fit_network(self.name, self.network, on_samples(loss), examples, training, share)

    @torch.no_grad()
    def score(self, clips: Sequence[Clip]) -> Floats:
        logits = [np.empty((0, len(self.classes)), np.float32)]
        for start in range(0, len(clips), BATCH_SIZE):
            pictures = self.pictures(clips[start : start + BATCH_SIZE])
            logits.append(self.network(pictures).cpu().numpy())
        return np.concatenate(logits)


class LSTMClassifier(nn.Module):
    """Turns (clip, feature, time) into (clip, class) logits. It ends three of the networks."""

    def __init__(self, features: int, cells: int, classes: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(features, momentum=0.3)
        self.lstm = nn.LSTM(features, cells, batch_first=True)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(cells, classes))

    def forward(self, features: Tensor) -> Tensor:
        outputs, _ = self.lstm(self.norm(features).transpose(1, 2))
        # The mean over time keeps an action that idle time follows from being forgotten.
        return self.head(outputs.mean(dim=1))


def augmenting(examples: Sequence[Example]) -> BalancedSampler[Clip]:
    return BalancedSampler(examples, lambda rng, example, _: augment(example, rng).clip)


def on_samples(loss: Callable[..., Tensor]) -> Callable[[Sequence[Example]], Loss]:
    """A loss of a sampler and a generator, in the form that `fit_network` takes."""
    return lambda examples: partial(loss, augmenting(examples))


def _motion_of(clip: Clip) -> Clip:
    """The part that moves, so that a whole take looks like the cut clips of training."""
    active = active_steps(clip)
    margin = round(MARGIN_SHARE * (active.stop - active.start))
    return clip[max(active.start - margin, 0) : active.stop + margin]
