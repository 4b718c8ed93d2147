"""Range-Doppler frames as a video: each is encoded, and an LSTM reads the codes. The paper's [17].

Where the data has only a spectrogram, each of its columns stands for a frame.
"""

import math
from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from radarmotion.core.examples import Example
from radarmotion.core.maps import Kind
from radarmotion.methods.sequence.pca_svm import PCAProjection
from radarmotion.methods.sequence.single_action import (
    LSTMClassifier,
    SingleActionMethod,
    augmenting,
    on_samples,
)
from radarmotion.model.method import Training
from radarmotion.nn.sampling import BalancedSampler
from radarmotion.nn.weights import seeded

PCA_SAMPLES = 256
AUTOENCODER_SHARE = 0.3
AUTOENCODER_BATCH_SIZE = 8


def _frames_of(pictures: Tensor) -> Tensor:
    """(clip, range, velocity, time) as (clip x time, 1, range, velocity)."""
    return pictures.permute(0, 3, 1, 2).flatten(0, 1)[:, None]


class FrameLSTM(nn.Module):
    def __init__(self, encoder: nn.Module, latent_size: int, cells: int, classes: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.classifier = LSTMClassifier(latent_size, cells, classes)

    def forward(self, pictures: Tensor) -> Tensor:
        # The encoder was fitted beforehand, without labels.
        codes = self.encoder(_frames_of(pictures)).detach()
        return self.classifier(codes.unflatten(0, (len(pictures), -1)).transpose(1, 2))


class FrameMethod(SingleActionMethod):
    input_choices = (Kind.RANGE_DOPPLER, Kind.MICRO_DOPPLER)
    columns = 32
    network: FrameLSTM

    @property
    def latent_size(self) -> int:
        """The length of a frame's code."""
        return 32 * self.scale

    def with_encoder(self, encoder: nn.Module) -> FrameLSTM:
        return FrameLSTM(encoder, self.latent_size, 64 * self.scale, len(self.classes))


class PCALSTM(FrameMethod):
    """The code of a frame is its principal components."""

    name = "pca-lstm"

    def make_network(self) -> FrameLSTM:
        self._components = PCAProjection(self.channels * self.rows, self.latent_size)
        return self.with_encoder(nn.Sequential(nn.Flatten(), self._components))

    def learn(self, examples: Sequence[Example], training: Training, share: float = 1.0) -> None:
        rng = np.random.default_rng(training.seed)
        pictures, _ = self.draw(augmenting(examples), rng, PCA_SAMPLES)
        self._components.fit(_frames_of(pictures).flatten(1), training.seed)
        super().learn(examples, training, share)


class CAELSTM(FrameMethod):
    """The code of a frame comes from a convolutional autoencoder."""

    name = "cae-lstm"

    @property
    def _inner_shape(self) -> tuple[int, int, int]:
        """A frame after two convolutions of stride 2."""
        return 16 * self.scale, math.ceil(self.channels / 4), self.rows // 4

    def make_network(self) -> FrameLSTM:
        channels = self._inner_shape[0]
        encoder = nn.Sequential(
            nn.Conv2d(1, channels // 2, 3, stride=2, padding=1),
            nn.LeakyReLU(0.1),
            nn.Conv2d(channels // 2, channels, 3, stride=2, padding=1),
            nn.LeakyReLU(0.1),
            nn.Flatten(),
            nn.Linear(math.prod(self._inner_shape), self.latent_size),
        )
        return self.with_encoder(encoder)

    def _make_decoder(self) -> nn.Module:
        channels = self._inner_shape[0]
        return nn.Sequential(
            nn.Linear(self.latent_size, math.prod(self._inner_shape)),
            nn.Unflatten(1, self._inner_shape),
            nn.LeakyReLU(0.1),
            nn.ConvTranspose2d(channels, channels // 2, 4, stride=2, padding=1),
            nn.LeakyReLU(0.1),
            nn.ConvTranspose2d(channels // 2, 1, 4, stride=2, padding=1),
        )

    def learn(self, examples: Sequence[Example], training: Training, share: float = 1.0) -> None:
        with seeded(training.seed):
            autoencoder = nn.Sequential(self.network.encoder, self._make_decoder())
        autoencoder.to(self.device)

        def loss(sampler: BalancedSampler, rng: np.random.Generator) -> Tensor:
            frames = _frames_of(self.draw(sampler, rng, AUTOENCODER_BATCH_SIZE)[0])
            return nn.functional.mse_loss(autoencoder(frames)[:, :, : frames.shape[2]], frames)

        first_share = share * AUTOENCODER_SHARE
        self.fit_network(
            "autoencoder", autoencoder, on_samples(loss), examples, training, first_share
        )
        super().learn(examples, training, share - first_share)
