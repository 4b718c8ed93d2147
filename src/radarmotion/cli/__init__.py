"""The command line: a thin interface with no logic of its own."""

import atexit
import gc
import pkgutil
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import typer

from radarmotion._runtime.files import protecting
from radarmotion.cli import commands
from radarmotion.cli.headings import GroupedCommand
from radarmotion.cli.output import fail, reporting, say
from radarmotion.cli.values import option
from radarmotion.core.errors import RadarMotionError

_INPUTS = "background base config data empty_room grammar model path paths replay source sources"
"""The parameters that name what a command reads."""


def _say_version(_: bool) -> None:
    from importlib.metadata import version

    say(f"radarmotion {version('radarmotion')}")
    raise typer.Exit


def _common_options(
    version: Annotated[bool, option("--version", "Show the version.", _say_version)] = False,
) -> None:
    """Recognise human motion with an FMCW radar. Start with `radarmotion demo`."""


def _sparing_inputs(module: ModuleType) -> Callable[..., None]:
    """The module's command, whose outputs replace none of its inputs but those in `MAY_REPLACE`."""

    @wraps(module.command)
    def command(**given: Any) -> None:
        names = set(_INPUTS.split()).difference(getattr(module, "MAY_REPLACE", ()))
        values = filter(None, map(given.get, names))
        paths = [p for value in values for p in (value if isinstance(value, list) else [value])]
        with protecting([*paths, *(Path(path, "index.csv") for path in paths)]):
            module.command(**given)

    return command


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_common_options,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in pkgutil.iter_modules(commands.__path__):
        command = _sparing_inputs(import_module(f"{commands.__name__}.{module.name}"))
        # Left to itself, the list of commands cuts each summary off at the end of the line.
        summary = (command.__doc__ or "").partition("\n")[0]
        app.command(module.name, cls=GroupedCommand, short_help=summary)(command)
    return app


def main(args: list[str] | None = None) -> None:
    """Run a command. Exits with 0 when done, 1 on bad input or a failed run, 2 on wrong usage."""
    atexit.register(gc.freeze)  # Or Python takes a tenth of a second to collect its modules.
    try:
        with reporting():
            build_app()(args, prog_name="radarmotion")
    except RadarMotionError as error:
        fail(str(error))
        sys.exit(1)
    except OSError as error:
        fail(f"{error.strerror}: {error.filename}" if error.filename else str(error))
        sys.exit(1)
