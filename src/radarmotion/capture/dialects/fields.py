"""Typed values out of config text and nested tables, with errors that name the field."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, Self

from radarmotion.core.errors import ConfigError

_DECIMAL = re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_HEXADECIMAL = re.compile(r"0[xX][0-9a-fA-F]{1,12}")
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_LIMIT = 1e18
_REQUIRED: Any = object()


def shown(value: object) -> str:
    """A value as an error message quotes it."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a table"
    return "a huge number" if isinstance(value, int) and abs(value) > _LIMIT else repr(value)[:60]


def to_number(value: object, name: str) -> float:
    """A number, also when written as text, in hexadecimal or with a decimal comma."""
    number: float = math.nan
    if isinstance(value, str) and len(text := value.strip().replace("\u2212", "-")) < 64:
        if _HEXADECIMAL.fullmatch(text):
            number = int(text, 16)
        elif _DECIMAL.fullmatch(text):
            number = float(text.replace(",", "."))
    elif isinstance(value, int | float) and not isinstance(value, bool):
        number = value
    if not abs(number) <= _LIMIT:
        raise ConfigError(f"Expected a number for {name}, but found {shown(value)}. Correct it.")
    return float(number)


def to_whole(value: object, name: str) -> int:
    number = to_number(value, name)
    if not number.is_integer() or re.fullmatch(r"[1-9]\d*,000", str(value)):
        raise ConfigError(
            f"Expected a whole number for {name}, but found {shown(value)}. "
            "Write it with digits only."
        )
    return int(number)


class Table:
    """A table of JSON, TOML or XML, whose keys match in any letter case."""

    def __init__(self, values: object, name: str = "") -> None:
        if not isinstance(values, Mapping):
            where = name or "the top of the file"
            raise ConfigError(f"Expected a table at {where}, but found {shown(values)}.")
        self.name, self.values = name, values
        self._folded = {key.strip().lower(): value for key, value in values.items()}

    def __contains__(self, key: str) -> bool:
        return key.lower() in self._folded

    def __iter__(self) -> Iterator[str]:
        return iter(self._folded)

    def path(self, key: str) -> str:
        return f"{self.name}.{key}" if self.name else key

    def get(self, key: str, default: Any = _REQUIRED) -> Any:
        if key in self:
            return self._folded[key.lower()]
        if default is _REQUIRED:
            raise ConfigError(f"{self.path(key)} is missing. Add it, or save the config again.")
        return default

    def number(self, key: str, default: Any = _REQUIRED) -> float:
        return to_number(self.get(key, default), self.path(key))

    def whole(self, key: str, default: Any = _REQUIRED) -> int:
        return to_whole(self.get(key, default), self.path(key))

    def text(self, key: str, default: Any = _REQUIRED) -> str:
        return self._typed(key, default, str, "text").strip()

    def flag(self, key: str, default: Any = _REQUIRED) -> bool:
        value = self.get(key, default)
        word = value.strip() if isinstance(value, str) else shown(value).removesuffix(".0")
        if word.lower() not in _TRUTHS:
            raise ConfigError(f"Expected true or false for {self.path(key)}, not {shown(value)}.")
        return _TRUTHS[word.lower()]

    def items(self, key: str, default: Any = _REQUIRED) -> list[Any]:
        return self._typed(key, default, list, "a list")

    def wholes(self, key: str, default: Any = _REQUIRED) -> list[int]:
        return [to_whole(item, self.path(key)) for item in self.items(key, default)]

    def table(self, key: str, default: Any = _REQUIRED) -> Self:
        return type(self)(self.get(key, default), self.path(key))

    def tables(self, key: str, default: Any = _REQUIRED) -> list[Self]:
        return [type(self)(item, self.path(key)) for item in self.items(key, default)]

    def _typed(self, key: str, default: Any, kind: type, expected: str) -> Any:
        if not isinstance(value := self.get(key, default), kind):
            raise ConfigError(f"Expected {expected} for {self.path(key)}, not {shown(value)}.")
        return value
