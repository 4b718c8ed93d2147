"""The default method's networks in PyTorch."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from importlib.resources import files
from typing import Any

import torch
from numpy.typing import NDArray
from safetensors.numpy import load
from torch import nn

from radarmotion.fewshot.default.encoding import Encoding, features_by_clip
from radarmotion.fewshot.default.features import Features, Projection
from radarmotion.fewshot.default.network import MotionEncoder
from radarmotion.maps import Floats, Kind
from radarmotion.nn.devices import device_of, pick_device
from radarmotion.nn.weights import count_parameters, load_arrays, seeded, to_arrays
from radarmotion.thread_pools import one_torch_thread

STEPS_WORTH_THREADS = 512


def shipped_weights(kind: Kind) -> dict[str, NDArray[Any]]:
    # A range-time map is a picture over time too, so it borrows the spectrogram's encoder.
    name = kind if kind is Kind.RANGE_DOPPLER else Kind.MICRO_DOPPLER
    return load(files(__package__).joinpath("shipped", f"{name}.safetensors").read_bytes())


class Encoders(Encoding):
    def __init__(self, inputs: Sequence[Kind]) -> None:
        self.inputs = tuple(inputs)
        with seeded(0):
            self.networks = nn.ModuleDict({kind: MotionEncoder(kind) for kind in inputs}).eval()
        for kind in inputs:
            load_arrays(self.networks[kind], shipped_weights(kind))
        self.networks.to(pick_device())
        self.parameter_count = count_parameters(self.networks)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return to_arrays(self.networks, "encoder.")

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        load_arrays(self.networks, arrays, "encoder.")

    def trainable(self) -> "Encoders":
        return self

    def export(self) -> bytes:
        from radarmotion.fewshot.default.onnx_export import export_graph

        return export_graph(self)

    @torch.inference_mode()
    def projections(self, kind: Kind) -> tuple[Projection, Projection]:
        return _folded(self.networks[kind].whole), _folded(self.networks[kind].glimpse)

    @torch.inference_mode()
    def run(self, levels: Mapping[Kind, Floats]) -> list[list[Features]]:
        by_input = []
        for kind in self.inputs:
            network, projections = self.networks[kind], self.projections(kind)
            batch = torch.from_numpy(levels[kind]).to(device_of(network))
            is_small = batch.shape[0] * batch.shape[1] < STEPS_WORTH_THREADS
            with one_torch_thread() if is_small else nullcontext():
                depths = [depth.numpy(force=True) for depth in network(batch)]
            by_input.append(features_by_clip(depths, *projections))
        return by_input


def _folded(projection: Any) -> Projection:
    norm, linear = projection
    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
    shift = norm.bias - norm.running_mean * scale
    return Projection(*(part.numpy(force=True) for part in (scale, shift, linear.weight.T)))
