"""Who performs."""

from dataclasses import dataclass
from typing import Self
from zlib import crc32

import numpy as np

from radarmotion.simulate.settings import require_within


@dataclass(frozen=True, kw_only=True)
class Person:
    """A body and its habits.

    Args:
        name: The `person` in the index of a study.
        height_m: Every limb scales with it.
        tempo: The speed of their motions, relative to an average adult's.
        amplitude: The size of their motions, likewise.
        girth: The width of their trunk, likewise.
        style: Seeds the ways in which they always do a motion differently from others.
    """

    name: str = "average"
    height_m: float = 1.75
    tempo: float = 1.0
    amplitude: float = 1.0
    girth: float = 1.0
    style: int = 0

    def __post_init__(self) -> None:
        require_within("height_m", self.height_m, 0.8, 2.5)
        require_within("tempo", self.tempo, 0.25, 4)
        require_within("amplitude", self.amplitude, 0.25, 2)
        require_within("girth", self.girth, 0.5, 2)
        require_within("style", self.style, 0, 2**63)

    @classmethod
    def random(
        cls, rng: np.random.Generator, name: str = "random", height_m: float | None = None
    ) -> Self:
        """An adult drawn with `rng`, who has this `name` and, if given, this `height_m`."""
        factors = np.exp(rng.uniform(-0.2, 0.2, 3)).tolist()
        relative = dict(zip(("tempo", "amplitude", "girth"), factors, strict=True))
        drawn_height_m, style = rng.uniform(1.55, 1.92), int(rng.integers(2**31))
        return cls(name=name, height_m=height_m or drawn_height_m, style=style, **relative)

    def habits(self, topic: str) -> np.random.Generator:
        """Draws that are the same in each of this person's takes."""
        return np.random.default_rng([self.style, crc32(topic.encode())])
