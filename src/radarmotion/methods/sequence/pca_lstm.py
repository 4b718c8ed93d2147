"""Principal components of each frame, into an LSTM."""

import numpy as np
from torch import nn

from radarmotion.methods.sequence.components import Components
from radarmotion.methods.sequence.frame_lstm import FrameLSTM, FrameMethod, frames_of
from radarmotion.methods.sequence.pictures import channels_of
from radarmotion.methods.sequence.single_action import BATCH, Drawer
from radarmotion.model.method import Training


class PCALSTM(FrameMethod):
    name = "pca-lstm"

    def make_network(self) -> FrameLSTM:
        self._components = Components(channels_of(self.kind) * self.rows, self.code)
        return self.around(nn.Sequential(nn.Flatten(), self._components))

    def learn(self, drawer: Drawer, training: Training, share: float = 1.0) -> None:
        pictures, _ = self.sample(drawer, np.random.default_rng(training.seed), 8 * BATCH)
        self._components.fit(frames_of(pictures).flatten(1), training.seed)
        super().learn(drawer, training, share)
