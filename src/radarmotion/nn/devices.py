"""Where a network runs, and in what precision."""

import os

import torch
from torch import nn

from radarmotion._runtime.launch import process_count
from radarmotion.core.errors import RadarMotionError
from radarmotion.model.device import requested_device


def pick_device(name: str = "auto") -> torch.device:
    """The device called `name`; `auto` is a CUDA GPU if there is one, or else the CPU."""
    name = requested_device(name).lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.startswith("cuda") and process_count() > 1 and torch.cuda.is_available():
        # A method's networks and batches must lie together, so each process builds on its own GPU.
        name = f"cuda:{int(os.environ.get('LOCAL_RANK', '0')) % torch.cuda.device_count()}"
    try:
        return torch.empty(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise RadarMotionError(
            f"PyTorch cannot use the device {name!r} here. Choose auto, cpu, or a GPU that this "
            "build of PyTorch supports, such as cuda or cuda:1."
        ) from None


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def is_quicker_in_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def precision(device: torch.device, mixed: bool) -> torch.autocast:
    """A block that runs in bfloat16, if `mixed` allows it and the hardware makes it quicker."""
    enabled = mixed and is_quicker_in_bfloat16(device)
    return torch.autocast(device.type if enabled else "cpu", torch.bfloat16, enabled=enabled)
