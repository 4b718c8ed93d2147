"""What commands print: results on stdout; progress, notes and errors on stderr."""

import json
import logging
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from radarmotion._runtime import progress
from radarmotion._runtime.launch import is_first_process
from radarmotion.core.errors import RadarMotionError

if TYPE_CHECKING:
    from rich.progress import Progress

_FLAGS = {
    "inputs": "input",
    "methods": "method",
    "piece_s": "piece_seconds",
    "protocols": "protocol",
    "zone_m": "zone",
    "height_m": "height",
    "tilt_deg": "tilt",
}
"""The flags that are not named after their Python argument."""


def plain(text: object) -> str:
    """Users' text with the control characters that a terminal would obey made visible."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda m: ascii(m[0])[1:-1], str(text))


def say(text: object = "") -> None:
    try:
        sys.stdout.write(f"{plain(text)}\n")
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as failure:
        # Or Python would fail to flush it again as it exits, and say so with another status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise RadarMotionError(f"Cannot write the standard output: {failure.strerror}.") from None


def say_json(result: dict[str, Any]) -> None:
    say(json.dumps(result, allow_nan=False))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns that are never cut or wrapped, so that they can be piped."""
    from rich.cells import cell_len

    lines = [[_as_shown(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (w - cell_len(cell)) for cell, w in zip(line, widths, strict=True))
        say("  ".join(cells).rstrip())


def _as_shown(text: object) -> str:
    """With an escape for each character that the console's code page lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    return plain(text).encode(encoding, "backslashreplace").decode(encoding)


def with_flags(message: str) -> str:
    """The library's message, with each Python argument in it, as `hold_out=takes`, as a flag."""

    def flag(found: re.Match[str]) -> str:
        name = _FLAGS.get(found[1], found[1]).replace("_", "-")
        return f"--{name} {found[2]}".removesuffix(" True").rstrip()

    return re.sub(r"`([a-z_]+)=([^`]*)`", flag, message)


def note(message: str) -> None:
    sys.stderr.write(f"{plain(with_flags(message))}\n")


def fail(message: str) -> None:
    note(f"error: {message}")


class _Notes(logging.Handler):
    """Writes each note once: every take of a data set may find the same config."""

    _last = ""

    def emit(self, record: logging.LogRecord) -> None:
        is_news = record.levelno >= logging.WARNING or getattr(record, "may_repeat", False)
        if not is_news and record.getMessage() == self._last:
            return
        self._last = record.getMessage()
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        note(f"{prefix}{record.getMessage()}")


class _Bars:
    """Progress bars that share one display and vanish when their work is done."""

    def __init__(self) -> None:
        self._display: Progress | None = None

    @contextmanager
    def __call__(self, description: str, total: float | None) -> Iterator[progress.Advance]:
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        display = self._display = self._display or Progress(
            console=Console(stderr=True), transient=True, redirect_stdout=False
        )
        display.start()
        bar = display.add_task(escape(plain(description)), total=total)
        try:
            yield lambda amount: display.advance(bar, amount)
        finally:
            display.remove_task(bar)
            if not display.tasks:
                display.stop()


@contextmanager
def reporting() -> Iterator[None]:
    """Show the library's notes, warnings and progress while a command runs."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger, notes = logging.getLogger("radarmotion"), _Notes()
    logger.setLevel(logging.INFO if is_first_process() else logging.ERROR)
    logger.addHandler(notes)
    try:
        bars = _Bars() if sys.stderr.isatty() and is_first_process() else None
        with _silencing_libraries(), progress.listening(bars):
            yield
    finally:
        logger.removeHandler(notes)


@contextmanager
def _silencing_libraries() -> Iterator[None]:
    """Hide what other libraries log or warn of, unless PYTHONWARNINGS or `-W` asks for warnings."""
    # Without any handler, Python would print their logs as they are.
    logging.getLogger().addHandler(silent := logging.NullHandler())
    try:
        with warnings.catch_warnings():
            if not sys.warnoptions:
                # A filter would not do: many libraries put their own in front as they load.
                warnings.showwarning = lambda *args, **kwargs: None
            yield
    finally:
        logging.getLogger().removeHandler(silent)
