"""The sizes on which the encoder and the heads agree."""

from radarmotion.core.maps import Kind

VELOCITY_BINS = 96
RANGE_BINS = 16
STRIDE = 2
"""Input steps for each row of features."""
MEMORY = 76
"""Input steps before a row that its features depend on, rounded up to `STRIDE`."""
GLIMPSE_ROWS = 8


def step_shape(kind: Kind) -> list[int]:
    """The shape of one step of levels."""
    return [{"velocity": VELOCITY_BINS, "range": RANGE_BINS}[dim] for dim in kind.dims[1:]]
