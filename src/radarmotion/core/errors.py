"""The errors that users see. A message says what was expected, what was found and what to do."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from importlib.util import find_spec


class RadarMotionError(Exception):
    """Bad input or a failed run. The command line prints the message and exits with 1."""


class ConfigError(RadarMotionError):
    """A radar configuration is missing, malformed or impossible."""


class RecordingError(RadarMotionError):
    """A recording cannot be read as its configuration says."""


class DataError(RadarMotionError):
    """A data set, sample, label file or grammar cannot be used."""


class ModelError(RadarMotionError):
    """A model is damaged, or cannot do what was asked of it."""


class DeviceError(RadarMotionError):
    """The radar or its capture card does not answer as it should."""


@dataclass(frozen=True)
class Problem:
    """Something wrong with an input that could still be read."""

    code: str
    message: str
    fix: str
    spoils_results: bool = False
    """Whether maps or labels computed from the input would be wrong."""

    def __str__(self) -> str:
        return f"{self.message} {self.fix}"


def require_extra(extra: str, feature: str, *modules: str) -> None:
    """Name the command that installs an optional part, unless its modules are there."""
    if not all(map(find_spec, modules)):
        # By their own names, so that it works however radarmotion itself was installed.
        python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
        names = " ".join(modules).replace("sklearn", "scikit-learn").replace("paho", "paho-mqtt")
        raise RadarMotionError(
            f'{feature} needs the `{extra}` extra. In a clone, run pip install ".[{extra}]"; '
            f"or from anywhere: {python} -m pip install {names}"
        )


def suggest(name: str, choices: Iterable[str]) -> str:
    """The sentence that follows a complaint about an unknown name."""
    choices = list(map(str, choices))
    close = get_close_matches(name, choices, n=1)
    guess = f"Did you mean {close[0]!r}? " if close else ""
    more = ", ..." if len(choices) > 30 else ""
    return f"{guess}Choose from: {', '.join(choices[:30])}{more}."
