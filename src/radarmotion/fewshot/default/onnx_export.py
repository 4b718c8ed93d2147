"""Turning the default method's networks into one ONNX graph, for any number of clips and steps."""

import copy
import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn

from radarmotion.errors import require_extra
from radarmotion.fewshot.default.encoders import Encoders
from radarmotion.fewshot.default.onnx_encoders import output_names
from radarmotion.fewshot.default.shapes import RANGE_BINS, STRIDE, VELOCITY_BINS

OPSET = 18
_BINS = {"velocity": VELOCITY_BINS, "range": RANGE_BINS}


class _Exported(nn.Module):
    def __init__(self, encoders: Encoders) -> None:
        super().__init__()
        self.networks = nn.ModuleList(copy.deepcopy(encoders.networks).cpu().values())
        self.constants = [
            [torch.tensor(part) for projection in encoders.projections(kind) for part in projection]
            for kind in encoders.inputs
        ]

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        outputs: list[Tensor] = []
        for network, own, constants in zip(self.networks, levels, self.constants, strict=True):
            outputs += [*network(own), *(constant.clone() for constant in constants)]
        return outputs


def export_graph(encoders: Encoders) -> bytes:
    require_extra("export", "Writing an .onnx model", "onnx", "onnxscript")
    kinds = encoders.inputs
    examples = [torch.zeros(3, 20, *(_BINS[dim] for dim in kind.dims[1:])) for kind in kinds]
    sizes = {0: torch.export.Dim("clips"), 1: STRIDE * torch.export.Dim("rows")}
    with _quietly():
        program = torch.onnx.export(
            _Exported(encoders).eval(),
            (examples,),
            input_names=list(map(str, kinds)),
            output_names=[name for kind in kinds for name in output_names(kind)],
            dynamic_shapes=([sizes] * len(kinds),),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # Stack traces, with the paths of this machine.
    model.metadata_props.add(key="radarmotion.parameters", value=str(encoders.parameter_count))
    return bytes(model.SerializeToString())


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter remarks on its own insides, which users can do nothing about."""
    with ExitStack() as stack, warnings.catch_warnings(action="ignore"):
        for logger in map(logging.getLogger, ("torch.onnx", "onnx_ir", "onnxscript")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        yield
