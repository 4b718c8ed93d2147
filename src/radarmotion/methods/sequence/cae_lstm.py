"""Each frame through the encoder of a convolutional autoencoder, into an LSTM."""

import math

import numpy as np
from torch import Tensor, nn

from radarmotion.methods.sequence.frame_lstm import FrameLSTM, FrameMethod, frames_of
from radarmotion.methods.sequence.pictures import channels_of
from radarmotion.methods.sequence.single_action import Drawer
from radarmotion.model.method import Training
from radarmotion.nn.devices import device_of
from radarmotion.nn.weights import seeded

AUTOENCODER_SHARE = 0.3
CLIPS_A_BATCH = 8


class CAELSTM(FrameMethod):
    name = "cae-lstm"

    @property
    def _inner_shape(self) -> tuple[int, int, int]:
        """A frame after two convolutions of stride 2."""
        return 16 * self.scale, math.ceil(channels_of(self.kind) / 4), self.rows // 4

    def make_network(self) -> FrameLSTM:
        channels = self._inner_shape[0]
        encoder = nn.Sequential(
            nn.Conv2d(1, channels // 2, 3, stride=2, padding=1),
            nn.LeakyReLU(0.1),
            nn.Conv2d(channels // 2, channels, 3, stride=2, padding=1),
            nn.LeakyReLU(0.1),
            nn.Flatten(),
            nn.Linear(math.prod(self._inner_shape), self.code),
        )
        return self.around(encoder)

    def _make_decoder(self) -> nn.Module:
        channels = self._inner_shape[0]
        return nn.Sequential(
            nn.Linear(self.code, math.prod(self._inner_shape)),
            nn.Unflatten(1, self._inner_shape),
            nn.LeakyReLU(0.1),
            nn.ConvTranspose2d(channels, channels // 2, 4, stride=2, padding=1),
            nn.LeakyReLU(0.1),
            nn.ConvTranspose2d(channels // 2, 1, 4, stride=2, padding=1),
        )

    def learn(self, drawer: Drawer, training: Training, share: float = 1.0) -> None:
        with seeded(training.seed):
            autoencoder = nn.Sequential(self.network.encoder, self._make_decoder())
        autoencoder.to(device_of(self.network))

        def loss(rng: np.random.Generator) -> Tensor:
            frames = frames_of(self.pictures(drawer.draw(rng, CLIPS_A_BATCH)[0]))
            return nn.functional.mse_loss(autoencoder(frames)[:, :, : frames.shape[2]], frames)

        first_share = share * AUTOENCODER_SHARE
        self.fit_network("autoencoder", autoencoder, loss, drawer, training, first_share)
        super().learn(drawer, training, share - first_share)
