"""The presets of the seven methods that the channel-DN4 paper compares."""

from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError

from radarmotion.core.errors import ModelError


class FewShotSettings(BaseModel, frozen=True, extra="forbid"):
    """A model file stores these. The defaults are the `paper` preset."""

    side: int = Field(default=84, ge=32, le=256)
    """Every map is resized to a square picture of this many pixels."""
    poolings: int = Field(default=2, ge=1, le=3)
    """How many blocks halve the picture, for the methods that compare local descriptors."""
    attention_after: int = Field(default=4, ge=1, le=4)
    """The block that channel-DN4's attention follows."""
    frames: int = Field(default=8, ge=0, le=64)
    """How many single range-Doppler frames score a take. With 0, it is read as one sequence."""
    ways: int = Field(default=9, ge=2)
    shots: int = Field(default=5, ge=1)
    queries: int = Field(default=15, ge=1)
    """For each class of a training episode."""
    steps: int = Field(default=10_000, ge=0)
    learning_rate: float = Field(default=1e-3, gt=0)
    score_scale: float = Field(default=1.0, gt=0)
    """On the scores of DN4 and ProtoNet in training. Raw ones are so far apart that most
    queries give no gradient."""
    mixed_precision: bool = False

    @classmethod
    def checked(cls, values: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as failure:
            first = failure.errors()[0]
            raise ModelError(
                f"Cannot use the setting {first['loc'][0]}={first['input']!r}: {first['msg']}."
            ) from None


PRESETS = {
    "small": FewShotSettings(
        side=80,
        poolings=3,
        frames=0,
        ways=5,
        queries=5,
        steps=1500,
        score_scale=0.2,
        mixed_precision=True,
    ),
    "paper": FewShotSettings(),
}
