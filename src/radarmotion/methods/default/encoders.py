"""The default method's encoders, whichever library runs them. Nothing here imports PyTorch."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load

from radarmotion.core.examples import Clip
from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.default.features import Features, Projection
from radarmotion.methods.default.shapes import STRIDE

Arrays = Mapping[str, NDArray[Any]]

STEPS_PER_BATCH = 1024
"""About what keeps a batch's activations in the processor's cache."""
LENGTH_UNIT = 16
"""Clips are padded to a multiple of this, since PyTorch prepares each new shape anew."""


class Runtime(Protocol):
    past_sizes: Sequence[int]
    """For each input, how many numbers its network carries from one block to the next."""

    def run(self, levels: Sequence[Floats], pasts: Sequence[Floats]) -> Sequence[Sequence[Floats]]:
        """For each input: texture, shape and rhythm as (clip, row, feature), then its new past."""

    def export(self) -> bytes:
        """The same networks as an ONNX graph."""


def shipped(name: str) -> dict[str, NDArray[Any]]:
    return load(files(__package__).joinpath("shipped", f"{name}.safetensors").read_bytes())


class Encoders:
    """A network for each input, with `weights` named `KIND.NAME`. They never change.

    With `graph` they run in ONNX Runtime, and otherwise in PyTorch.
    """

    def __init__(self, inputs: Sequence[Kind], weights: Arrays, graph: bytes | None = None) -> None:
        self.inputs = tuple(inputs)
        self.weights = {k: v for k, v in weights.items() if k.partition(".")[0] in self.inputs}
        self.runtime: Runtime
        if graph:
            from radarmotion.methods.default.onnx_runtime import OnnxRuntime

            self.runtime = OnnxRuntime(inputs, graph)
        else:
            from radarmotion.methods.default.torch_runtime import TorchRuntime

            self.runtime = TorchRuntime(inputs, weights)
        self._projections = [
            [Projection.from_weights(weights, f"{kind}.{name}") for name in ("whole", "glimpse")]
            for kind in inputs
        ]

    @classmethod
    def pretrained(cls, inputs: Sequence[Kind]) -> Self:
        weights: dict[str, NDArray[Any]] = {}
        for kind in inputs:
            # A range-time map is a picture over time too, so it borrows the spectrogram's encoder.
            own = shipped(kind if kind is Kind.RANGE_DOPPLER else Kind.MICRO_DOPPLER)
            weights |= {f"{kind}.{name}": data for name, data in own.items()}
        return cls(inputs, weights)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @property
    def parameter_count(self) -> int:
        learnt = (data for name, data in self.weights.items() if name.endswith(("weight", "bias")))
        return sum(data.size for data in learnt)

    def encode(self, clips: Sequence[Clip]) -> list[list[Features]]:
        """For each clip, the features of each input. A batch-mate never changes them."""
        by_length = defaultdict(list)
        for index, clip in enumerate(clips):
            by_length[len(clip) + -len(clip) % LENGTH_UNIT].append(index)
        found: dict[int, list[Features]] = {}
        for steps, indices in by_length.items():
            size = max(STEPS_PER_BATCH // steps, 1)
            for first in range(0, len(indices), size):
                batch = indices[first : first + size]
                features, _ = self._run([clips[index] for index in batch], steps, None)
                found.update(zip(batch, features, strict=True))
        return [found[index] for index in range(len(clips))]

    def resume(self, block: Clip, past: list[Floats] | None) -> tuple[list[Features], list[Floats]]:
        """The features of a stream's next whole rows, and the `past` to pass with those after."""
        [features], past = self._run([block], len(block) + -len(block) % STRIDE, past)
        return features, past

    def _run(
        self, clips: Sequence[Clip], steps: int, pasts: list[Floats] | None
    ) -> tuple[list[list[Features]], list[Floats]]:
        levels = [_padded([clip.levels[kind] for clip in clips], steps) for kind in self.inputs]
        pasts = pasts or [np.zeros((len(clips), n), np.float32) for n in self.runtime.past_sizes]
        outputs = self.runtime.run(levels, pasts)
        by_clip = []
        for index, clip in enumerate(clips):
            own = index, slice(-(-len(clip) // STRIDE))
            pairs = zip(outputs, self._projections, strict=True)
            by_clip.append([Features(t[own], s[own], r[own], *p) for (t, s, r, _), p in pairs])
        return by_clip, [past for *_, past in outputs]


def _padded(maps: Sequence[Floats], steps: int) -> Floats:
    """The networks see only the past, so what follows a clip changes none of its rows."""
    batch = np.zeros((len(maps), steps, *maps[0].shape[1:]), np.float32)
    for place, levels in zip(batch, maps, strict=True):
        place[: len(levels)] = levels
    return batch
