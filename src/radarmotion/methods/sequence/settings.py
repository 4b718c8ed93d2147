"""The sizes of the sequence methods. `paper` follows the text; `small` trains on two cores."""

from dataclasses import dataclass

from radarmotion.core.maps import Kind

SLOTS = 40
MAX_WINDOW_S = 12.0
RANGE_BINS = 16


def channels_of(kind: Kind) -> int:
    """The range bins of a range-Doppler map are the channels of its picture."""
    return RANGE_BINS if kind == Kind.RANGE_DOPPLER else 1


@dataclass(frozen=True)
class InceptionStage:
    """A convolution or an Inception block, and the (velocity, time) pooling after it."""

    channels: int
    pooling: tuple[int, int]


@dataclass(frozen=True, kw_only=True)
class SequenceSettings:
    rows: int
    columns: int
    """The picture of one window: velocity by time."""
    is_coloured: bool
    time_step_s: float
    stride: int
    """The stride of the first convolution."""
    convolutions: tuple[InceptionStage, ...]
    blocks: tuple[InceptionStage, ...]
    width: int
    heads: int
    encoder_layers: int
    decoder_layers: int
    lstm_cells: int
    dropout: float
    local_attention: bool
    """Whether attention favours steps near in time, and the BiLSTM has a shortcut around it."""
    label_smoothing: float = 0.1
    batch: int = 16
    learning_rate: float
    is_rate_constant: bool
    mixed_precision: bool = True
    """For training the convolutions. Attention over 40 steps is slower in bfloat16."""
    steps: int
    """The usual number, for all of a method's networks together."""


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
    "paper": SequenceSettings(
        rows=256,
        columns=608,
        is_coloured=True,
        time_step_s=0.02,
        stride=1,
        convolutions=(InceptionStage(32, (2, 2)), InceptionStage(64, (2, 2))),
        blocks=(
            *[InceptionStage(c, (2, 2)) for c in (128, 256)],
            *[InceptionStage(512, (2, 1))] * 3,
        ),
        width=512,
        heads=8,
        encoder_layers=6,
        decoder_layers=6,
        lstm_cells=256,
        dropout=0.1,
        local_attention=False,
        learning_rate=1e-4,
        is_rate_constant=True,
        # 150 and 800 passes over 1660 takes.
        steps=98_500,
    ),
}
