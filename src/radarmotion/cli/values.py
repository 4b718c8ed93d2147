"""What an option may hold: the same names complete it in the shell and check it before any work.

A value that could never be right is wrong usage, whatever error the library has for it.
"""

from collections.abc import Callable, Collection, Iterable
from pkgutil import resolve_name
from typing import Any

from typer import BadParameter, Context, Option

from radarmotion.core.errors import RadarMotionError, suggest

PRESETS = ("small", "paper")
PROTOCOLS = ("adapt", "cross", "paper", "supervised", "unlabelled")
DEVICES = ("auto", "cpu", "cuda", "mps", "xpu")

Completer = Callable[[str], list[str]]


def option(
    usage: str,
    text: str,
    check: Callable[[Any], object] | None = None,
    offers: Completer | None = None,
    **more: Any,
) -> Any:
    """An option as its help shows it: `--flag` or `--flag METAVAR`, and a text."""

    def checked(context: Context, value: Any) -> Any:
        if check and value and not context.resilient_parsing:
            try:
                check(value)
            except RadarMotionError as failure:
                raise BadParameter(str(failure)) from None
        return value

    flag, _, metavar = usage.partition(" ")
    more = {"callback": checked, **more} if check else more
    return Option(flag, metavar=metavar or None, help=text, autocompletion=offers, **more)


def split_list(text: str | None) -> list[str]:
    """The items of a comma-separated option."""
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def offering(names: Iterable[str] | str, besides_files: bool = False) -> Completer:
    """Completes the last item of a list. `module:NAME` is imported only when Tab is pressed."""

    def complete(incomplete: str) -> list[str]:
        # A shell offers files only where we offer nothing, so a name has to be begun first.
        if besides_files and len(incomplete) < 2:
            return []
        found = resolve_name(f"radarmotion.{names}") if isinstance(names, str) else names
        earlier, comma, last = incomplete.rpartition(",")
        return [f"{earlier}{comma}{name}" for name in found if name.startswith(last)]

    return complete


def _require_known(what: str, name: str, choices: Collection[str]) -> None:
    if name not in choices:
        raise BadParameter(f"There is no {what} {name!r}. {suggest(name, choices)}")


def check_methods(text: str) -> None:
    from radarmotion.model.registry import METHODS

    for name in split_list(text):
        if ":" not in name:
            _require_known("method", name, METHODS)


def check_preset(context: Context, name: str | None) -> str | None:
    """A user's own method may have presets of its own."""
    if name and ":" not in (context.params.get("method") or "") and not context.resilient_parsing:
        _require_known("preset", name, PRESETS)
    return name


def check_protocols(text: str) -> None:
    from radarmotion.evaluate.request import Protocol

    for name in split_list(text):
        Protocol.parse(name)


def check_format(name: str) -> None:
    from radarmotion.feature_files import FORMATS

    _require_known("format", name.lower().lstrip("."), FORMATS)


def check_conditions(conditions: list[str]) -> None:
    for condition in conditions:
        if not split_list(condition.partition("=")[2]):
            raise BadParameter(f"Expected a condition such as person=p1,p2, not {condition!r}.")


def check_pattern(pattern: str) -> None:
    from radarmotion.data.patterns import compile_pattern

    compile_pattern(pattern)


def check_card(address: str) -> None:
    from radarmotion.devices.dca1000.address import CardAddress

    CardAddress.parse(address)


def check_device(name: str) -> None:
    """Whether this computer has the device is found out later, when a network is put on it."""
    kind, _, number = name.lower().partition(":")
    _require_known("device", kind if number.isdecimal() else name.lower(), DEVICES)
