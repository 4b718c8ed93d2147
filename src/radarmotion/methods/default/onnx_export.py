"""Writing the default method's encoders as one ONNX graph, for any number of clips and steps."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from radarmotion.core.maps import Kind
from radarmotion.methods.default import layers
from radarmotion.methods.default.encoders import Convolution, Encoders

OPSET = 18
STORED_STAGES = {1: "texture", 2: "shape", 3: "rhythm"}
"""What the graph's outputs are called."""


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, and give the name of its result. An input is such a name, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def takes(self, name: str, *shape: int | str) -> None:
        self.inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))

    def gives(self, name: str, value: str, *shape: int | str) -> None:
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        self.outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))


def export_graph(encoders: Encoders) -> bytes:
    graph = _Graph()
    for kind in encoders.inputs:
        graph.takes(str(kind), "clips", "steps", *layers.step_shape(kind))
    for kind, convolutions in encoders.convolutions.items():
        _add_encoder(graph, kind, convolutions)
    body = helper.make_graph(graph.nodes, "encoders", graph.inputs, graph.outputs, graph.constants)
    model = helper.make_model_gen_version(body, opset_imports=[helper.make_opsetid("", OPSET)])
    return bytes(model.SerializeToString())


def _add_encoder(graph: _Graph, kind: Kind, convolutions: list[Convolution]) -> None:
    """Maps are (clip, row, velocity, channel). The past is the layers' last rows, end to end."""
    planes = _range_bands(graph) if kind is Kind.RANGE_DOPPLER else graph("Unsqueeze", kind, [3])
    maps = graph("MatMul", layers.WARPS[kind].T, planes)
    width, carried, kept, stages = layers.WARPED_BINS * convolutions[0].layer.inputs, 0, [], {}
    for convolution in convolutions:
        layer, bins = convolution.layer, width // convolution.layer.inputs
        rows = maps = graph("Reshape", maps, [0, 0, bins, layer.inputs])
        if layer.past:
            past = graph("Slice", f"{kind}.past", [carried], [carried + layer.past * width], [1])
            rows = graph(
                "Concat", graph("Reshape", past, [0, -1, bins, layer.inputs]), maps, axis=1
            )
            kept.append(graph("Flatten", graph("Slice", rows, [-layer.past], [2**31], [1])))
            carried += layer.past * width
        output = graph(
            "Conv",
            graph("Transpose", rows, perm=[0, 3, 1, 2]),
            convolution.kernel.transpose(3, 2, 0, 1),
            convolution.bias,
            strides=layer.stride,
            pads=[0, layer.margin] * 2,
            dilations=[layer.dilation, 1],
        )
        output = graph("Transpose", graph("Relu", output), perm=[0, 2, 3, 1])
        maps = graph("Add", maps, output) if layer.is_residual else output
        width = bins // layer.stride[1] * layer.outputs
        stages[STORED_STAGES[layer.stage]] = maps, width
    for name, (maps, width) in stages.items():
        graph.gives(f"{kind}.{name}", graph("Reshape", maps, [0, 0, width]), "clips", "rows", width)
    graph.takes(f"{kind}.past", "clips", carried)
    graph.gives(f"{kind}.next_past", graph("Concat", *kept, axis=1), "clips", carried)


def _range_bands(graph: _Graph) -> str:
    """The planes that `layers.input_planes` makes of range-Doppler frames."""
    levels, ranges = Kind.RANGE_DOPPLER, np.arange(layers.RANGE_BINS, dtype=float)[:, None]
    weight = graph("Add", graph("ReduceSumSquare", graph("Mul", levels, levels), [2]), 1e-6)
    centre = graph("Div", graph("MatMul", weight, ranges), graph("ReduceSum", weight, [3]))
    distances = graph("Abs", graph("Sub", ranges - layers.BAND_OFFSETS, centre))
    triangles = graph("Relu", graph("Sub", layers.BAND_SPACING, distances))
    bands = graph("MatMul", levels, graph("Div", triangles, layers.BAND_SPACING**2))
    return graph("Concat", graph("ReduceMax", levels, [3]), bands, axis=3)
