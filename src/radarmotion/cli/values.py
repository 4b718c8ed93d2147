"""What an option may hold: the same names complete it in the shell and check it before any work.

A value that could never be right is wrong usage, whatever error the library has for it.
"""

from collections.abc import Callable, Iterable
from pkgutil import resolve_name
from typing import Any

from typer import BadParameter, Context

from radarmotion.core.errors import RadarMotionError, suggest

PRESETS = ("small", "paper")
PROTOCOLS = ("adapt", "cross", "paper", "supervised")
DEVICES = ("auto", "cpu", "cuda", "mps", "xpu")


def split_list(text: str | None) -> list[str]:
    """The items of a comma-separated option."""
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def offering(names: Iterable[str] | str) -> Callable[[str], list[str]]:
    """Completes the last item of a list. `module:NAME` is imported only when Tab is pressed."""

    def complete(incomplete: str) -> list[str]:
        found = resolve_name(f"radarmotion.{names}") if isinstance(names, str) else names
        earlier, comma, last = incomplete.rpartition(",")
        return [f"{earlier}{comma}{name}" for name in found if name.startswith(last)]

    return complete


def offering_besides_files(names: Iterable[str] | str) -> Callable[[str], list[str]]:
    """A shell offers files only where we offer nothing, so a name has to be begun first."""
    complete = offering(names)
    return lambda incomplete: complete(incomplete) if len(incomplete) > 1 else []


def _checks(check: Callable[[Any, Context], object]) -> Callable[[Context, Any], Any]:
    def callback(context: Context, value: Any) -> Any:
        if value and not context.resilient_parsing:
            try:
                check(value, context)
            except RadarMotionError as failure:
                raise BadParameter(str(failure)) from None
        return value

    return callback


@_checks
def check_methods(text: str, _: Context) -> None:
    from radarmotion.model.registry import METHODS

    for name in split_list(text):
        if name not in METHODS and ":" not in name:
            raise BadParameter(f"There is no method {name!r}. {suggest(name, METHODS)}")


@_checks
def check_preset(name: str, context: Context) -> None:
    """A user's own method may have presets of its own."""
    if name not in PRESETS and ":" not in (context.params.get("method") or ""):
        raise BadParameter(f"There is no preset {name!r}. {suggest(name, PRESETS)}")


@_checks
def check_protocols(text: str, _: Context) -> None:
    from radarmotion.evaluate.request import Protocol

    for name in split_list(text):
        Protocol.parse(name)


@_checks
def check_format(name: str, _: Context) -> None:
    from radarmotion.feature_files import FORMATS

    if name.lower().lstrip(".") not in FORMATS:
        raise BadParameter(f"Cannot write {name!r}. {suggest(name, FORMATS)}")


@_checks
def check_conditions(conditions: list[str], _: Context) -> None:
    for condition in conditions:
        if not split_list(condition.partition("=")[2]):
            raise BadParameter(f"Expected a condition such as person=p1,p2, not {condition!r}.")


@_checks
def check_pattern(pattern: str, _: Context) -> None:
    from radarmotion.data.entries import compile_pattern

    compile_pattern(pattern)


@_checks
def check_card(address: str, _: Context) -> None:
    from radarmotion.devices.dca1000.address import CardAddress

    CardAddress.parse(address)


@_checks
def check_device(name: str, _: Context) -> None:
    """Whether this computer has the device is found out later, with PyTorch."""
    kind, colon, number = name.lower().partition(":")
    if kind not in DEVICES or (colon and not number.isdecimal()):
        raise BadParameter(f"There is no device {name!r}. {suggest(name, DEVICES)}")
