"""A file of JSON lines that grows by whole lines, so that a kill loses none that was written."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any


def append_line(path: Path, record: dict[str, Any]) -> None:
    """The file is opened each time, so that it may be moved away or deleted meanwhile."""
    line = json.dumps(record).encode() + b"\n"
    with path.open("a+b", buffering=0) as file:
        if size := file.seek(0, os.SEEK_END):
            file.seek(size - 1)
            line = b"\n" * (file.read(1) != b"\n") + line  # A power cut may have torn the last.
        if file.write(line) != len(line):
            file.truncate(size)
            raise OSError(None, "No space left on device")


def read_lines(path: Path) -> list[Any]:
    """Every whole line."""
    records = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError):
            records.append(json.loads(line))
    return records
