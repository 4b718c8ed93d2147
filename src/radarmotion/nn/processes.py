"""The processes that share a training run, as started by `torchrun` or `accelerate launch`."""

import atexit
from collections.abc import Sequence

import torch
from torch import Tensor

from radarmotion._runtime.launch import process_count
from radarmotion.nn.devices import pick_device


class Processes:
    """This process's place among them. Without a launcher it is the only one."""

    def __init__(self, device: str) -> None:
        self.device = pick_device(device)
        self.index, self.count = 0, 1
        # Accelerate's state is global, and would pin one device for every later run.
        if process_count() > 1:
            from accelerate import PartialState

            state = PartialState(cpu=self.device.type == "cpu")
            self.index, self.count = state.process_index, state.num_processes
            atexit.register(_leave_the_group)

    def average(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor with its mean over the processes, in one exchange."""
        if self.count == 1 or not tensors:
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

    def copy_from_first(self, tensors: Sequence[Tensor]) -> None:
        if self.count > 1:
            from accelerate.utils import broadcast

            for tensor in tensors:
                tensor.copy_(broadcast(tensor.contiguous()))


def _leave_the_group() -> None:
    """A thread of the group that frees a tensor while Python shuts down aborts the process."""
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
