"""What the default method asks of its encoders, whichever library runs them."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from radarmotion.data.examples import Clip
from radarmotion.fewshot.default.features import Features, Projection
from radarmotion.fewshot.default.shapes import STRIDE
from radarmotion.maps import Floats, Kind

if TYPE_CHECKING:
    from radarmotion.fewshot.default.encoders import Encoders

STEPS_PER_BATCH = 1024
"""About what keeps a batch's activations in the processor's cache."""


class Encoding(ABC):
    """One network for each input, behind an interface of NumPy arrays."""

    inputs: tuple[Kind, ...]
    parameter_count: int
    graph: bytes | None = None
    """The ONNX graph that runs, if one does."""

    @abstractmethod
    def arrays(self) -> dict[str, NDArray[Any]]: ...

    @abstractmethod
    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None: ...

    @abstractmethod
    def trainable(self) -> "Encoders":
        """The same networks in PyTorch."""

    @abstractmethod
    def export(self) -> bytes:
        """The same networks in ONNX."""

    @abstractmethod
    def run(self, levels: Mapping[Kind, Floats]) -> list[list[Features]]:
        """(clip, step, ...) levels to the features of each clip, for each input."""

    def encode(self, clips: Sequence[Clip]) -> list[list[Features]]:
        """For each clip, the features of each input. A batch-mate never changes them."""
        by_length = defaultdict(list)
        for index, clip in enumerate(clips):
            by_length[len(clip)].append(index)
        found: dict[int, list[Features]] = {}
        for steps, indices in by_length.items():
            size = max(STEPS_PER_BATCH // steps, 1)
            for first in range(0, len(indices), size):
                batch = indices[first : first + size]
                levels = {kind: _stack([clips[i] for i in batch], kind) for kind in self.inputs}
                by_clip = map(list, zip(*self.run(levels), strict=True))
                found.update(zip(batch, by_clip, strict=True))
        return [found[index] for index in range(len(clips))]


def features_by_clip(
    depths: Sequence[Floats], whole: Projection, glimpse: Projection
) -> list[Features]:
    return [
        Features(texture, shape, rhythm, whole, glimpse)
        for texture, shape, rhythm in zip(*depths, strict=True)
    ]


def _stack(clips: Sequence[Clip], kind: Kind) -> Floats:
    levels = np.stack([clip.levels[kind] for clip in clips])
    if levels.shape[1] % STRIDE:
        levels = np.concatenate([levels, levels[:, -1:]], axis=1)
    return levels
