"""The presets of the seven methods that the channel-DN4 paper compares."""

from pydantic import BaseModel, Field


class Settings(BaseModel, frozen=True, extra="forbid"):
    """A model file stores these. The defaults are the `paper` preset."""

    side: int = Field(84, ge=32, le=256)
    """Every map is resized to a square picture of this many pixels."""
    poolings: int = Field(2, ge=1, le=3)
    """How many blocks halve the picture, for the methods that compare local descriptors."""
    attention_after: int = Field(4, ge=1, le=4)
    """The block that channel-DN4's attention follows."""
    frames: int = Field(8, ge=0, le=64)
    """How many single range-Doppler frames score a take. With 0, it is read as one sequence."""
    ways: int = Field(9, ge=2)
    shots: int = Field(5, ge=1)
    queries: int = Field(15, ge=1)
    """For each class of a training episode."""
    steps: int = Field(10_000, ge=0)
    learning_rate: float = Field(1e-3, gt=0)
    mixed_precision: bool = False


PRESETS = {
    "small": Settings(
        side=80, poolings=3, frames=0, ways=5, queries=5, steps=1500, mixed_precision=True
    ),
    "paper": Settings(),
}
