"""Range-Doppler frames as a video: each is encoded, and an LSTM reads the codes. The paper's [17].

Where the data has only a spectrogram, each of its columns stands for a frame.
"""

from torch import Tensor, nn

from radarmotion.core.maps import Kind
from radarmotion.methods.sequence.recurrent import LSTMClassifier
from radarmotion.methods.sequence.single_action import SingleActionMethod


def frames_of(pictures: Tensor) -> Tensor:
    """(clip, range, velocity, time) as (clip x time, 1, range, velocity)."""
    return pictures.permute(0, 3, 1, 2).flatten(0, 1)[:, None]


class FrameLSTM(nn.Module):
    def __init__(self, encoder: nn.Module, code: int, cells: int, classes: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.classifier = LSTMClassifier(code, cells, classes)

    def forward(self, pictures: Tensor) -> Tensor:
        # The encoder was fitted beforehand, without labels.
        codes = self.encoder(frames_of(pictures)).detach()
        return self.classifier(codes.unflatten(0, (len(pictures), -1)).transpose(1, 2))


class FrameMethod(SingleActionMethod):
    input_choices = (Kind.RANGE_DOPPLER, Kind.MICRO_DOPPLER)
    columns = 32
    network: FrameLSTM

    @property
    def code(self) -> int:
        """The length of a frame's code."""
        return 32 * self.scale

    def around(self, encoder: nn.Module) -> FrameLSTM:
        return FrameLSTM(encoder, self.code, 64 * self.scale, len(self.classes))
