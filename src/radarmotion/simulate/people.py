"""Who performs."""

from dataclasses import dataclass
from typing import Self
from zlib import crc32

import numpy as np

from radarmotion.simulate.settings import require_within


@dataclass(frozen=True, kw_only=True)
class Person:
    """A body and its habits. Tempo, amplitude and girth are relative to an average adult."""

    name: str = "average"
    height_m: float = 1.75
    tempo: float = 1.0
    amplitude: float = 1.0
    girth: float = 1.0
    style: int = 0
    """Seeds the ways in which this person always does a motion differently from others."""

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
        tempo, amplitude, girth = np.exp(rng.uniform(-0.2, 0.2, 3)).tolist()
        drawn_height_m = rng.uniform(1.55, 1.92)
        return cls(
            name=name,
            height_m=drawn_height_m if height_m is None else height_m,
            tempo=tempo,
            amplitude=amplitude,
            girth=girth,
            style=int(rng.integers(2**31)),
        )

    def habits(self, topic: str) -> np.random.Generator:
        """Draws that are the same in each of this person's takes."""
        return np.random.default_rng([self.style, crc32(topic.encode())])
