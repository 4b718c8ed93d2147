"""The spectrogram as a time series, into a 1D CNN and an LSTM: the paper's comparison [16]."""

from torch import nn

from radarmotion.methods.sequence.single_action import LSTMClassifier, SingleActionMethod


class CNNLSTM(SingleActionMethod):
    name = "cnn-lstm"
    columns = 64

    def make_network(self) -> nn.Module:
        width = 64 * self.scale
        return nn.Sequential(
            nn.Flatten(1, 2),
            nn.Conv1d(self.channels * self.rows, width, 5, padding=2, bias=False),
            nn.MaxPool1d(2),
            nn.BatchNorm1d(width),
            nn.ReLU(),
            nn.Conv1d(width, width, 3, padding=1),
            nn.MaxPool1d(2),
            nn.ReLU(),
            LSTMClassifier(width, width, len(self.classes)),
        )
