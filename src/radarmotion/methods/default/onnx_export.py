"""Writing the default method's encoders as one ONNX graph, for any number of clips and steps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from radarmotion.core.maps import Kind
from radarmotion.methods.default import planes
from radarmotion.methods.default.encoders import Trunk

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


def export_graph(trunks: Sequence[Trunk]) -> bytes:
    graph = _Graph()
    inputs = [
        _pooled_points(graph, t) if t.each_point.layers else _planes(graph, t.kind) for t in trunks
    ]
    for trunk, maps in zip(trunks, inputs, strict=True):
        _add_trunk(graph, trunk, maps)
    body = helper.make_graph(graph.nodes, "encoders", graph.inputs, graph.outputs, graph.constants)
    model = helper.make_model_gen_version(body, opset_imports=[helper.make_opsetid("", OPSET)])
    return bytes(model.SerializeToString())


def _planes(graph: _Graph, kind: Kind) -> str:
    """What `planes.map_planes` gives."""
    graph.takes(str(kind), "clips", "steps", *planes.step_shape(kind))
    bands = _range_bands(graph) if kind is Kind.RANGE_DOPPLER else graph("Unsqueeze", kind, [3])
    warped = graph("MatMul", planes.WARPS[planes.step_shape(kind)[0]].T, bands)
    first = graph("Slice", warped, [0], [1], [3])
    faint = graph("Div", graph("Mul", first, 3.0), graph("Add", first, 3 * planes.FAINT))
    return graph("Concat", warped, faint, axis=3)


def _pooled_points(graph: _Graph, trunk: Trunk) -> str:
    """The graph starts from what `planes.point_planes` gives."""
    name = each = f"{trunk.kind}.planes"
    graph.takes(name, "clips", "steps", planes.step_shape(trunk.kind)[0], planes.PLANES[trunk.kind])
    for matrix, bias, _ in trunk.each_point.layers:
        each = graph("Relu", graph("Add", graph("MatMul", each, matrix), bias))
    each = graph("Mul", each, graph("Slice", name, [0], [1], [3]))
    return graph("Concat", graph("ReduceMax", each, [2]), graph("ReduceMean", each, [2]), axis=3)


def _add_trunk(graph: _Graph, trunk: Trunk, maps: str) -> None:
    """Maps are (clip, row, velocity, channel). The past is the layers' last rows, end to end."""
    kind, carried, kept, stages = trunk.kind, 0, [], {}
    width = trunk.convolutions[0].layer.inputs * (1 if kind is Kind.POINTS else planes.WARPED_BINS)
    for convolution in trunk.convolutions:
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
    """The spectrograms that `planes.map_planes` makes of range-Doppler frames."""
    levels, ranges = Kind.RANGE_DOPPLER, np.arange(planes.RANGE_BINS, dtype=float)[:, None]
    weight = graph("Add", graph("ReduceSumSquare", graph("Mul", levels, levels), [2]), 1e-6)
    centre = graph("Div", graph("MatMul", weight, ranges), graph("ReduceSum", weight, [3]))
    distances = graph("Abs", graph("Sub", ranges - planes.BAND_OFFSETS, centre))
    triangles = graph("Relu", graph("Sub", planes.BAND_SPACING, distances))
    bands = graph("MatMul", levels, graph("Div", triangles, planes.BAND_SPACING**2))
    return graph("Concat", graph("ReduceMax", levels, [3]), bands, axis=3)
