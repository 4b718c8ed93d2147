"""What methods learn from: maps on a model's grid, with their labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from radarmotion.core.maps import Floats, Kind
from radarmotion.core.timeline import Event


@dataclass(frozen=True, kw_only=True)
class Grid:
    """The input that a method asks for. `Preprocessing.fit` turns it into physical units."""

    inputs: tuple[Kind, ...]
    velocity_bins: int = 64
    """Zero velocity lies midway between the first bin and the last."""
    range_bins: int = 32
    time_step_s: float = 0.05
    """The finest step wanted. Coarser data keeps its own."""
    relative_steps: int = 128
    """The steps that a sample with no time scale is stretched to."""
    scaling: Literal["above-floor", "paper"] = "above-floor"
    """Decibels above the noise floor, or (X - min) / max of each step's magnitudes."""


@dataclass(frozen=True, eq=False)
class Clip:
    """Maps of one stretch of time on one grid: levels from 0 (noise) to 1, time first."""

    levels: Mapping[Kind, Floats]
    step_s: float | None

    def __len__(self) -> int:
        return len(next(iter(self.levels.values())))

    def __getitem__(self, steps: slice) -> Self:
        return type(self)({kind: data[steps] for kind, data in self.levels.items()}, self.step_s)

    @classmethod
    def join(cls, clips: Sequence[Self]) -> Self:
        """The clips end to end."""
        levels = {k: np.concatenate([c.levels[k] for c in clips]) for k in clips[0].levels}
        return cls(levels, clips[0].step_s)


@dataclass(frozen=True, eq=False)
class Example:
    """A take with what is known of it: its class, its events, or only their order."""

    clip: Clip
    label: str | None = None
    events: tuple[Event, ...] | None = None
    """These win over `label`, and time that they leave out is idle."""
    order: tuple[str, ...] | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The take's row of the index: person, aspect_deg, recording and so on."""
