"""Running the default method's networks in ONNX Runtime, without PyTorch."""

import os
from collections.abc import Sequence

from radarmotion._runtime.parallel import thread_count
from radarmotion.core.errors import ModelError, require_extra
from radarmotion.core.maps import Floats, Kind
from radarmotion.model.device import requested_device

# ONNX Runtime reports its use over the network unless this is set before it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

OUTPUTS = ("texture", "shape", "rhythm", "next_past")


def input_names(kinds: Sequence[Kind]) -> list[str]:
    return [*map(str, kinds), *(f"{kind}.past" for kind in kinds)]


def output_names(kinds: Sequence[Kind]) -> list[str]:
    return [f"{kind}.{name}" for kind in kinds for name in OUTPUTS]


class OnnxRuntime:
    def __init__(self, inputs: Sequence[Kind], graph: bytes) -> None:
        if (device := requested_device()) not in ("auto", "cpu"):
            raise ModelError(
                f"An exported model runs on the CPU, not on {device!r}. Leave out --device, or "
                "use the .safetensors model."
            )
        require_extra("edge", "An .onnx model", "onnxruntime")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count()
        # Idle threads that spin would take the cores from the signal chain and the heads.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as failure:  # Its errors share no narrower class.
            raise ModelError(
                f"ONNX Runtime {onnxruntime.__version__} cannot run this model ({failure}). "
                "Upgrade it, or export the model again."
            ) from None
        self._session, self._graph = session, graph
        self._given, self._wanted = input_names(inputs), output_names(inputs)
        self.past_sizes: Sequence[int] = [i.shape[1] for i in session.get_inputs()[len(inputs) :]]

    def run(self, levels: Sequence[Floats], pasts: Sequence[Floats]) -> list[list[Floats]]:
        given = dict(zip(self._given, [*levels, *pasts], strict=True))
        outputs = self._session.run(self._wanted, given)
        return [outputs[i : i + len(OUTPUTS)] for i in range(0, len(outputs), len(OUTPUTS))]

    def export(self) -> bytes:
        return self._graph
