"""The sizes of the sequence methods. `paper` follows the text; `small` trains on two cores."""

from dataclasses import dataclass
from typing import NamedTuple

from radarmotion.core.maps import Kind

SLOTS = 40
MAX_WINDOW_S = 12.0
RANGE_BINS = 16


def channels_of(kind: Kind) -> int:
    """The range bins of a range-Doppler map are the channels of its picture."""
    return RANGE_BINS if kind == Kind.RANGE_DOPPLER else 1


class InceptionStage(NamedTuple):
    """A convolution or an Inception block, and the (velocity, time) pooling after it."""

    channels: int
    pooling: tuple[int, int] = (2, 2)


@dataclass(frozen=True, kw_only=True)
class SequenceSettings:
    """The defaults are the `paper` preset."""

    rows: int = 256
    columns: int = 608
    """The picture of one window: velocity by time."""
    is_coloured: bool = True
    time_step_s: float = 0.02
    stride: int = 1
    """The stride of the first convolution."""
    convolutions: tuple[InceptionStage, ...] = (InceptionStage(32), InceptionStage(64))
    blocks: tuple[InceptionStage, ...] = (
        *map(InceptionStage, (128, 256)),
        *[InceptionStage(512, (2, 1))] * 3,
    )
    width: int = 512
    heads: int = 8
    encoder_layers: int = 6
    decoder_layers: int = 6
    lstm_cells: int = 256
    dropout: float = 0.1
    local_attention: bool = False
    """Whether attention favours steps near in time, and the BiLSTM has a shortcut around it."""
    batch: int = 16
    learning_rate: float = 1e-4
    is_rate_constant: bool = True
    steps: int = 98_500
    """For all of a method's networks together: the paper's 150 and 800 passes over 1660 takes."""


PRESETS = {
    "small": SequenceSettings(
        rows=64,
        columns=160,
        is_coloured=False,
        time_step_s=0.05,
        stride=2,
        convolutions=(InceptionStage(16, (2, 1)), InceptionStage(24, (2, 2))),
        blocks=(InceptionStage(48, (2, 1)), InceptionStage(64, (2, 1))),
        width=64,
        heads=4,
        encoder_layers=2,
        decoder_layers=2,
        lstm_cells=64,
        dropout=0.0,
        local_attention=True,
        learning_rate=2e-3,
        is_rate_constant=False,
        steps=4000,
    ),
    "paper": SequenceSettings(),
}
