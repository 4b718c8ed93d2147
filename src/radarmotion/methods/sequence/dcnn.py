"""A deep convolutional network on the whole picture: the paper's comparison [14]."""

from torch import nn

from radarmotion.methods.sequence.single_action import SingleActionMethod


class DCNN(SingleActionMethod):
    name = "dcnn"

    def make_network(self) -> nn.Module:
        layers: list[nn.Module] = []
        channels = self.channels
        for width in (16 * self.scale, 32 * self.scale, 32 * self.scale):
            layers += [nn.Conv2d(channels, width, 3, padding=1, bias=False), nn.MaxPool2d(2)]
            layers += [nn.BatchNorm2d(width), nn.ReLU()]
            channels = width
        features = channels * (self.rows // 8) * (self.columns * self.scale // 8)
        return nn.Sequential(
            *layers,
            nn.Flatten(),
            nn.Linear(features, 128 * self.scale),
            nn.ReLU(),
            nn.Dropout(0.3),
            nn.Linear(128 * self.scale, len(self.classes)),
        )
