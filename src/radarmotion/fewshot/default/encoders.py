"""The default method's networks, one for each input, behind an interface of NumPy arrays."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import load
from torch import nn

from radarmotion.data.examples import Clip
from radarmotion.fewshot.default.features import Features, Projection
from radarmotion.fewshot.default.network import MotionEncoder
from radarmotion.fewshot.default.shapes import STRIDE
from radarmotion.maps import Kind
from radarmotion.nn.weights import load_arrays, seeded, to_arrays

STEPS_PER_BATCH = 1024
"""About what keeps a batch's activations in the processor's cache."""


def shipped_weights(kind: Kind) -> dict[str, NDArray[Any]]:
    # A range-time map is a picture over time too, so it borrows the spectrogram's encoder.
    name = kind if kind is Kind.RANGE_DOPPLER else Kind.MICRO_DOPPLER
    return load(files(__package__).joinpath("shipped", f"{name}.safetensors").read_bytes())


class Encoders:
    def __init__(self, inputs: Sequence[Kind]) -> None:
        with seeded(0):
            self.networks = nn.ModuleDict({kind: MotionEncoder(kind) for kind in inputs}).eval()
        for kind in inputs:
            load_arrays(self.networks[kind], shipped_weights(kind))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return to_arrays(self.networks, "encoder.")

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        load_arrays(self.networks, arrays, "encoder.")

    def encode(self, clips: Sequence[Clip]) -> list[list[Features]]:
        """For each clip, the features of each input. A batch-mate never changes them."""
        by_length = defaultdict(list)
        for index, clip in enumerate(clips):
            by_length[len(clip)].append(index)
        found = {}
        for steps, indices in by_length.items():
            size = max(STEPS_PER_BATCH // steps, 1)
            for first in range(0, len(indices), size):
                batch = indices[first : first + size]
                found.update(zip(batch, self._encode([clips[i] for i in batch]), strict=True))
        return [found[index] for index in range(len(clips))]

    @torch.inference_mode()
    def _encode(self, clips: Sequence[Clip]) -> list[list[Features]]:
        by_input = []
        for kind, network in self.networks.items():
            levels = np.stack([clip.levels[Kind(kind)] for clip in clips])
            if levels.shape[1] % STRIDE:
                levels = np.concatenate([levels, levels[:, -1:]], axis=1)
            depths = [depth.numpy() for depth in network(torch.from_numpy(levels))]
            projections = _folded(network.whole), _folded(network.glimpse)
            by_input.append([Features(*own, *projections) for own in zip(*depths, strict=True)])
        return [list(features) for features in zip(*by_input, strict=True)]


def _folded(projection: Any) -> Projection:
    norm, linear = projection
    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
    shift = norm.bias - norm.running_mean * scale
    return Projection(scale.numpy(), shift.numpy(), linear.weight.detach().numpy().T)
