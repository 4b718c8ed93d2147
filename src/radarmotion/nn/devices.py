"""Where a network runs: on which device, in what precision, and beside which other processes."""

import atexit
import os
from collections.abc import Sequence

import torch
from torch import Tensor, nn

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


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """Move a small tensor, without waiting for the work that a CUDA GPU has queued."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def is_quicker_in_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def precision(device: torch.device, mixed: bool) -> torch.autocast:
    """A block that runs in bfloat16, if `mixed` allows it and the hardware makes it quicker."""
    enabled = mixed and is_quicker_in_bfloat16(device)
    return torch.autocast(device.type if enabled else "cpu", torch.bfloat16, enabled=enabled)


class ProcessGroup:
    """The processes that `torchrun` or `accelerate launch` started, or else this one alone."""

    def __init__(self, device: str) -> None:
        self.device = pick_device(device)
        self.index, self.count = 0, 1
        # Accelerate's state is global, and would pin one device for every later run.
        if process_count() > 1:
            from accelerate import PartialState

            state = PartialState(cpu=self.device.type == "cpu")
            self.index, self.count = state.process_index, state.num_processes
            atexit.register(_destroy_process_group)

    def average(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor with its mean over the processes, in one exchange."""
        if self.count == 1:
            return
        from accelerate.utils import reduce

        mean = reduce(torch.cat([tensor.flatten() for tensor in tensors]), "mean")
        for tensor, part in zip(tensors, mean.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(part.view(tensor.shape))

    def agree_on(self, number: int) -> bool:
        """Whether every process gives the same number. Each waits here for the others."""
        if self.count == 1:
            return True
        from accelerate.utils import gather_object

        return set(gather_object([number])) == {number}

    def broadcast_from_first(self, tensors: Sequence[Tensor]) -> None:
        if self.count > 1:
            from accelerate.utils import broadcast

            for tensor in tensors:
                tensor.copy_(broadcast(tensor.contiguous()))


def _destroy_process_group() -> None:
    """A thread of the group that frees a tensor while Python shuts down aborts the process."""
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
