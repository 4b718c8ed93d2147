"""A second device for machines that have none. It computes on the CPU, under a GPU's rules.

Its tensors cannot meet those of the CPU or become NumPy arrays. It finds a misplaced tensor, and
says nothing of a GPU's own kernels, rounding or memory, nor of a backward pass.
"""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("mps", 0)
MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type"}


class StandIn(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        if name == "__get__":
            return _attribute(function, args[0])
        if name in ("to", "cpu"):
            return _moved(*args, **kwargs) if name == "to" else _moved(args[0], "cpu")
        if name in ("numpy", "__array__") and is_there(args[0]) and not kwargs.get("force"):
            raise TypeError("A tensor on the GPU was taken for a NumPy array.")
        given = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        there = any(map(is_there, given))
        # Indices, and the lengths of CTC, may stay on the CPU.
        bound = given[: {"__getitem__": 1, "ctc_loss": 2}.get(name)]
        if there and name not in MAY_MIX and any(t.ndim and not is_there(t) for t in bound):
            raise RuntimeError(f"{name} got tensors on both the GPU and the CPU.")
        if kwargs.get("device") is not None and name != "_parse_to":
            there, kwargs["device"] = torch.device(kwargs["device"]).type == DEVICE.type, "cpu"
        result = function(*args, **kwargs)
        return _mark(result) if there and name != "copy_" else result


def is_there(tensor):
    return hasattr(tensor.untyped_storage(), "is_on_stand_in")


def _mark(result):
    for leaf in tree_leaves(result):
        if isinstance(leaf, Tensor):
            leaf.untyped_storage().is_on_stand_in = True
    return result


def _attribute(getter, tensor):
    if not is_there(tensor):
        return getter(tensor)
    return {"device": DEVICE, "is_cpu": False}.get(getter.__self__.__name__, _mark(getter(tensor)))


def _moved(tensor, *args, copy=False, **kwargs):
    device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
    there = is_there(tensor) if device is None else device.type == DEVICE.type
    moved = tensor.to(dtype or tensor.dtype, copy=copy or there != is_there(tensor))
    return _mark(moved) if there else moved
