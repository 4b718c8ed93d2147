"""The paper's feature encoding layer: a picture in, one feature vector for each step out."""

import torch
from torch import Tensor, nn

from radarmotion.core.maps import Kind
from radarmotion.methods.sequence.settings import InceptionStage, SequenceSettings, channels_of
from radarmotion.nn.devices import precision


class InceptionBlock(nn.Module):
    """1x1, 3x3 and 5x5 convolutions side by side, the larger two behind 1x1 reductions."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        quarter = outputs // 4
        self.branches = nn.ModuleList(
            [
                nn.Conv2d(inputs, quarter, 1, bias=False),
                _reduced(inputs, quarter, 2 * quarter, 3),
                _reduced(inputs, quarter // 2, quarter, 5),
            ]
        )

    def forward(self, pictures: Tensor) -> Tensor:
        return torch.cat([branch(pictures) for branch in self.branches], dim=1)


class InceptionEncoder(nn.Module):
    """(clip, channel, rows, columns) to (clip, step, width): 256 x 608 x 3 to 37 x 512."""

    def __init__(self, settings: SequenceSettings, kind: Kind) -> None:
        super().__init__()
        self.is_coloured = settings.is_coloured and kind != Kind.RANGE_DOPPLER
        stride = (settings.stride * picture_rows(settings, kind) // settings.rows, settings.stride)
        channels = 3 if self.is_coloured else channels_of(kind)
        layers: list[nn.Module] = []
        for stage in settings.convolutions:
            layers += [nn.Conv2d(channels, stage.channels, 3, stride, 1, bias=False)]
            layers += _pooled(stage)
            channels, stride = stage.channels, (1, 1)
        for stage in settings.blocks:
            layers += [InceptionBlock(channels, stage.channels), *_pooled(stage)]
            channels = stage.channels
        self.layers = nn.Sequential(*layers, nn.Conv2d(channels, settings.width, 2))
        self.norm = nn.LayerNorm(settings.width)

    def forward(self, pictures: Tensor) -> Tensor:
        # Only the convolutions train in bfloat16: attention over 40 steps is slower in it.
        with precision(pictures.device, mixed=self.training):
            features = self.layers(_in_colour(pictures) if self.is_coloured else pictures)
        return self.norm(features.float().squeeze(2).transpose(1, 2))


def picture_rows(settings: SequenceSettings, kind: Kind) -> int:
    """Range-Doppler frames are large, so they come with fewer rows and no stride across them."""
    return settings.rows // settings.stride if kind == Kind.RANGE_DOPPLER else settings.rows


def step_times(features: Tensor, slots: int) -> Tensor:
    """Where the encoder's steps lie, in slots. Its last convolution centres them on the seams."""
    steps = features.shape[1]
    return torch.arange(1, steps + 1, device=features.device) * slots / (steps + 1)


def slot_times(slots: int, device: torch.device) -> Tensor:
    return torch.arange(slots, device=device) + 0.5


def _in_colour(pictures: Tensor) -> Tensor:
    """One channel of levels as red, green and blue, from blue for noise to red for the peak."""
    peaks = pictures.new_tensor([3.0, 2.0, 1.0]).view(1, 3, 1, 1)
    return (1.5 - (4 * pictures - peaks).abs()).clamp(0, 1)


def _reduced(inputs: int, reduced: int, outputs: int, kernel: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, reduced, 1),
        nn.ReLU(inplace=True),
        nn.Conv2d(reduced, outputs, kernel, padding=kernel // 2, bias=False),
    )


def _pooled(stage: InceptionStage) -> list[nn.Module]:
    # Pooling first leaves the other two a half or a quarter of the work.
    return [nn.MaxPool2d(stage.pooling), nn.BatchNorm2d(stage.channels), nn.ReLU(inplace=True)]
