"""A network's weights: drawn from a seed, and moved to and from plain arrays."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from radarmotion.core.errors import ModelError


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Inside the block PyTorch draws from `seed`; afterwards its random state is as before."""
    gpus = [device] if device is not None and device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus, device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu.index].manual_seed(seed)
        yield


def to_arrays(module: nn.Module, prefix: str = "") -> dict[str, NDArray[Any]]:
    """A copy of every weight and buffer, each name starting with `prefix`."""
    return {
        prefix + name: np.array(tensor.cpu().numpy(), order="C")
        for name, tensor in module.state_dict().items()
    }


def load_arrays(module: nn.Module, arrays: Mapping[str, NDArray[Any]], prefix: str = "") -> None:
    """Fill `module` from what `to_arrays` gave. Other arrays are ignored."""
    tensors = {}
    for name, wanted in module.state_dict().items():
        found = arrays.get(prefix + name)
        shape = tuple(wanted.shape)
        if found is None or found.shape != shape or not np.isfinite(found).all():
            seen = "none" if found is None else f"{found.shape}"
            raise ModelError(
                f"Expected finite weights {prefix + name!r} of shape {shape} in the model, but "
                f"found {seen}. The file is damaged or from another version: train it again."
            )
        tensors[name] = torch.tensor(found)
    module.load_state_dict(tensors)
