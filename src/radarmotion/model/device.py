"""The device that the user asked for, known to every network that is built meanwhile."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_requested: ContextVar[str] = ContextVar("requested_device", default="auto")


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
