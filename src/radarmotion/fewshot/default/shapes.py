"""The sizes on which the encoder and the heads agree."""

VELOCITY_BINS = 96
RANGE_BINS = 16
STRIDE = 2
"""Input steps for each row of features."""
MEMORY = 76
"""Input steps before a row that its features depend on, rounded up to `STRIDE`."""
GLIMPSE_ROWS = 8
