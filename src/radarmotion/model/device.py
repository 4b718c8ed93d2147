"""What can be said of PyTorch without importing it: whether it is there, and on which device."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from radarmotion.core.errors import require_extra

_requested: ContextVar[str] = ContextVar("requested_device", default="auto")


def require_pytorch(feature: str) -> None:
    """Name the command that installs PyTorch and its companions, unless they are there."""
    require_extra("train", feature, "torch", "accelerate", "sklearn")


@contextmanager
def on_device(name: str) -> Iterator[None]:
    """Networks that are built or restored inside the block go to this device, and stay there."""
    token = _requested.set(requested_device(name))
    try:
        yield
    finally:
        _requested.reset(token)


def requested_device(name: str = "auto") -> str:
    """`name`, or for `auto` whatever an enclosing `on_device` names."""
    return _requested.get() if name == "auto" else name
