"""The file that lets a stopped training run resume. It holds each named network of the run."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from torch import nn

from radarmotion._runtime.files import atomic_output, check_output
from radarmotion.core.errors import ModelError
from radarmotion.nn.weights import load_arrays, to_arrays

_RECORDS_KEY = "radarmotion_checkpoint"


@dataclass
class History:
    """How far the training of one network has come."""

    losses: list[float] = field(default_factory=list)
    elapsed_s: float = 0.0
    checks: list[float] = field(default_factory=list)
    """The validation losses, if it trains to a plateau."""


@dataclass(frozen=True)
class Checkpoint:
    """One network's part of a checkpoint file."""

    path: Path
    name: str
    identity: Mapping[str, Any]
    """JSON values that a run must share with the file to resume from it."""
    network: nn.Module
    optimizer: torch.optim.Optimizer

    def resume(self) -> History:
        """Bring the network and its optimizer to the saved step, if there is one."""
        check_output(self.path, force=True)
        records, arrays = self._read()
        if self.name not in records:
            return History()
        record = records[self.name]
        for key, value in self.identity.items():
            if not _agree(value, record["identity"].get(key)):
                raise self._refusal(f"is from another training run (not the same {key})")
        load_arrays(self.network, arrays, f"{self.name}/weights/")
        moments: dict[int, dict[str, torch.Tensor]] = {}
        prefix = f"{self.name}/optimizer/"
        for key in (key for key in arrays if key.startswith(prefix)):
            index, moment = key.removeprefix(prefix).split("/")
            moments.setdefault(int(index), {})[moment] = torch.tensor(arrays[key])
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        losses = arrays[f"{self.name}/losses"].tolist()
        return History(losses, record["elapsed_s"], record.get("checks", []))

    def save(self, history: History) -> None:
        records, arrays = self._read()
        records[self.name] = {
            "identity": self.identity,
            "elapsed_s": history.elapsed_s,
            "checks": history.checks,
        }
        arrays |= to_arrays(self.network, f"{self.name}/weights/")
        arrays[f"{self.name}/losses"] = np.array(history.losses)
        for index, moments in self.optimizer.state_dict()["state"].items():
            for moment, tensor in moments.items():
                key = f"{self.name}/optimizer/{index}/{moment}"
                arrays[key] = tensor.cpu().contiguous().numpy()
        with atomic_output(self.path, force=True) as scratch:
            scratch.write_bytes(save(arrays, {_RECORDS_KEY: json.dumps(records)}))

    def _read(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        if not self.path.exists():
            return {}, {}
        try:
            with safe_open(self.path, "numpy") as file:
                records = json.loads((file.metadata() or {})[_RECORDS_KEY])
                return records, {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        except (SafetensorError, OSError, KeyError, ValueError):
            raise self._refusal("is damaged, or is not a training checkpoint") from None

    def _refusal(self, fault: str) -> ModelError:
        return ModelError(f"{self.path} {fault}. Move or delete it to start training afresh.")


def _agree(ours: object, saved: object) -> bool:
    if isinstance(ours, float) and isinstance(saved, float):
        # A loss differs in its last digits with the number of threads.
        return math.isclose(ours, saved, rel_tol=1e-4)
    return ours == saved
