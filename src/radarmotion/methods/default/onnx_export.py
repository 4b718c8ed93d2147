"""Turning the default method's networks into one ONNX graph, for any number of clips and steps."""

import copy
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn

from radarmotion.core.errors import require_extra
from radarmotion.methods.default.onnx_runtime import input_names, output_names
from radarmotion.methods.default.shapes import STRIDE, step_shape
from radarmotion.methods.default.torch_runtime import ResumingEncoder

OPSET = 18


class _SideBySide(nn.ModuleList):
    def forward(self, levels: list[Tensor], pasts: list[Tensor]) -> list[Tensor]:
        given = zip(self, levels, pasts, strict=True)
        return [output for network, *own in given for output in network(*own)]


def export_graph(networks: Sequence[ResumingEncoder]) -> bytes:
    require_extra("export", "Writing an .onnx model", "onnx", "onnxscript")
    kinds = [network.encoder.kind for network in networks]
    levels = [torch.zeros(3, 60, *step_shape(kind)) for kind in kinds]
    pasts = [torch.zeros(3, network.past_size) for network in networks]
    clips, steps = torch.export.Dim("clips"), STRIDE * torch.export.Dim("rows")
    with _quietly():
        program = torch.onnx.export(
            _SideBySide(copy.deepcopy(networks)).cpu().eval(),
            (levels, pasts),
            input_names=input_names(kinds),
            output_names=output_names(kinds),
            dynamic_shapes=([{0: clips, 1: steps}] * len(kinds), [{0: clips}] * len(kinds)),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # Stack traces, with the paths of this machine.
    return bytes(model.SerializeToString())


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter remarks on its own insides, which users can do nothing about."""
    with ExitStack() as stack, warnings.catch_warnings(action="ignore"):
        for logger in map(logging.getLogger, ("torch.onnx", "onnx_ir", "onnxscript")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        yield
