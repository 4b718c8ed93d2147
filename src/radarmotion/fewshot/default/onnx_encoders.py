"""The default method's networks in ONNX Runtime. Nothing here imports PyTorch to run them."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from radarmotion.errors import ModelError, require_extra
from radarmotion.fewshot.default.encoding import Encoding, features_by_clip
from radarmotion.fewshot.default.features import Features, Projection
from radarmotion.fewshot.default.shapes import STRIDE
from radarmotion.maps import Floats, Kind
from radarmotion.model.device import requested_device
from radarmotion.parallel import thread_count

if TYPE_CHECKING:
    from radarmotion.fewshot.default.encoders import Encoders

# ONNX Runtime reports its use over the network unless this is set before it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

DEPTHS = ("texture", "shape", "rhythm")
PROJECTIONS = ("whole", "glimpse")


def output_names(kind: Kind) -> list[str]:
    """The graph's outputs for one input: the depths, then the constants of the projections."""
    constants = [f"{name}.{part}" for name in PROJECTIONS for part in Projection._fields]
    return [f"{kind}.{name}" for name in (*DEPTHS, *constants)]


class OnnxEncoders(Encoding):
    graph: bytes

    def __init__(self, inputs: Sequence[Kind], graph: bytes) -> None:
        if (device := requested_device()) not in ("auto", "cpu"):
            raise ModelError(
                f"An exported model runs on the CPU, not on {device!r}. Leave out --device, or "
                "use the .safetensors model."
            )
        self.inputs, self.graph = tuple(inputs), graph
        self._session = _start_session(graph)
        self._weights: dict[str, NDArray[Any]] = {}
        described = self._session.get_modelmeta().custom_metadata_map
        self.parameter_count = int(described["radarmotion.parameters"])
        silence = {
            each.name: np.zeros((1, STRIDE, *each.shape[2:]), np.float32)
            for each in self._session.get_inputs()
        }
        self._projections = {}
        for kind in self.inputs:
            parts = self._session.run(output_names(kind)[len(DEPTHS) :], silence)
            self._projections[kind] = Projection(*parts[:3]), Projection(*parts[3:])

    def __deepcopy__(self, memo: object) -> "OnnxEncoders":
        """A session cannot be copied, and need not be: it never changes."""
        return self

    def arrays(self) -> dict[str, NDArray[Any]]:
        return dict(self._weights)

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """The graph has its own copy of the weights. These are kept to save or to train."""
        self._weights = {name: data for name, data in arrays.items() if name.startswith("encoder.")}

    def trainable(self) -> "Encoders":
        from radarmotion.fewshot.default.encoders import Encoders

        encoders = Encoders(self.inputs)
        encoders.restore(self._weights)
        return encoders

    def export(self) -> bytes:
        return self.graph

    def run(self, levels: Mapping[Kind, Floats]) -> list[list[Features]]:
        names = [name for kind in self.inputs for name in output_names(kind)[: len(DEPTHS)]]
        outputs = iter(self._session.run(names, {str(kind): levels[kind] for kind in self.inputs}))
        by_input = []
        for kind in self.inputs:
            depths = [next(outputs) for _ in DEPTHS]
            by_input.append(features_by_clip(depths, *self._projections[kind]))
        return by_input


def _start_session(graph: bytes) -> Any:
    require_extra("edge", "An .onnx model", "onnxruntime")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    # Idle threads that spin would take the cores from the signal chain and the heads.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as failure:  # Its errors share no narrower class.
        raise ModelError(
            f"ONNX Runtime {onnxruntime.__version__} cannot run this model ({failure}). "
            "Upgrade it, or export the model again."
        ) from None
