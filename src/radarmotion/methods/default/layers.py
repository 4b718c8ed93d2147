"""The encoder's one definition. NumPy runs it, PyTorch trains it, and `export` writes it as ONNX.

A motion may shift in time but not in velocity, so features are laid out by velocity band and
pooled only over time. Every convolution is causal: a stream can be encoded block by block.
"""

from typing import NamedTuple

from radarmotion.core.maps import Kind
from radarmotion.methods.default.planes import PLANES, WARPED_BINS

STRIDE = 2
"""Input steps for each row of features."""
RECEPTIVE_FIELD = 76
"""Input steps before a row that its features depend on, rounded up to `STRIDE`."""
LAG_ROWS = 2
"""The encoder sees only the past, so its features trail the motion by about this much."""
WIDTH = 160
"""Of the last stage."""
MOMENTS = 4
"""The cosine terms over time by which a stretch is described."""
EMBEDDINGS = (128, 128, 64)
"""Of a motion at its aspect, of a motion at any aspect, and of the kind of activity."""


class Layer(NamedTuple):
    """A convolution over (time, velocity), a batch norm and a ReLU.

    A layer with more `inputs` than it is given channels takes all velocities as its channels.
    """

    stored_as: str
    stage: int
    inputs: int
    outputs: int
    size: tuple[int, int]
    stride: tuple[int, int] = (1, 1)
    dilation: int = 1
    is_residual: bool = False

    @property
    def past(self) -> int:
        """How many earlier rows of its input it reads."""
        return (self.size[0] - 1) * self.dilation

    @property
    def margin(self) -> int:
        """The zeros at each end of the velocity axis."""
        return self.size[1] // 2


class Dense(NamedTuple):
    """A matrix, then a batch norm or a bias, and a ReLU unless it is the last of its network."""

    stored_as: str
    inputs: int
    outputs: int
    has_norm: bool = True
    is_last: bool = False


POINT_LAYERS = (
    Dense("point.0", PLANES[Kind.POINTS], 32, has_norm=False),
    Dense("point.1", 32, 64, has_norm=False),
)
"""For each point alone. A step keeps the largest of each feature, and its mean."""
ACTIVITY_LAYERS = (Dense("activity", WIDTH, 1, has_norm=False, is_last=True),)
"""For each row: the log-odds that someone moves."""
STRETCH_LAYERS = (
    Dense("stretch.0", MOMENTS * WIDTH + 1, 384),
    Dense("stretch.1", 384, 384),
    Dense("stretch.2", 384, sum(EMBEDDINGS), is_last=True),
)
"""From the moments of a stretch to its embeddings."""
WHOLENESS_LAYERS = (Dense("wholeness", 384, 1, has_norm=False, is_last=True),)
"""From the last hidden layer: the log-odds that a stretch is one whole motion."""


def layers(kind: Kind) -> list[Layer]:
    """The layers in order. The last one of each stage gives that stage's features."""
    if kind is Kind.POINTS:
        bands = [
            Layer("texture.0", 1, 2 * POINT_LAYERS[-1].outputs, WIDTH, (2, 1), stride=(STRIDE, 1)),
            Layer("shape.0", 2, WIDTH, WIDTH, (3, 1)),
            Layer("mix", 3, WIDTH, WIDTH, (3, 1), is_residual=True),
        ]
    else:
        bands = [
            Layer("texture.0", 1, PLANES[kind], 16, (4, 5), stride=(STRIDE, 2)),
            Layer("texture.1", 1, 16, 32, (3, 3), stride=(1, 2)),
            Layer("shape.0", 2, 32, 48, (3, 3)),
            Layer("shape.1", 2, 48, 64, (3, 3), stride=(1, 2), dilation=2),
            Layer("mix", 3, 64 * WARPED_BINS // 8, WIDTH, (1, 1)),
        ]
    return bands + [
        Layer(f"rhythm.{index}", 3, WIDTH, WIDTH, (3, 1), dilation=2 << index, is_residual=True)
        for index in range(3)
    ]
