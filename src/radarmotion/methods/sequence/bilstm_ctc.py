"""The paper's comparison: its Inception encoder, a two-layer BiLSTM and CTC."""

from torch import Tensor, nn

from radarmotion.core.maps import Kind
from radarmotion.methods.sequence.ctc import CTCMethod, Labeller
from radarmotion.methods.sequence.inception import InceptionEncoder
from radarmotion.methods.sequence.settings import SequenceSettings


class BiLSTM(nn.Module):
    def __init__(self, settings: SequenceSettings) -> None:
        super().__init__()
        self.has_shortcut = settings.local_attention
        self.lstm = nn.LSTM(
            settings.width, settings.lstm_cells, 2, batch_first=True, bidirectional=True
        )

    def forward(self, features: Tensor, slots: int) -> Tensor:
        context = self.lstm(features)[0]
        # Without the shortcut, CTC long fails to tell the classes apart through two LSTM layers.
        return context + features.repeat(1, 1, 2) if self.has_shortcut else context


def bilstm_labeller(settings: SequenceSettings, kind: Kind, classes: int) -> Labeller:
    head = nn.Linear(2 * settings.lstm_cells, classes + 1)
    return Labeller(InceptionEncoder(settings, kind), BiLSTM(settings), head)


class BiLSTMCTC(CTCMethod):
    name = "bilstm-ctc"

    def make_network(self) -> Labeller:
        return bilstm_labeller(self.settings, self.kind, len(self.classes))
