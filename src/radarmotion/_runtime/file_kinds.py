"""What an existing file is, as far as is needed to refuse to overwrite it with something else."""

import re
from codecs import BOM_UTF8
from pathlib import Path
from typing import NamedTuple

NPY_TRAILER = b"\nradarmotion axes "
"""Begins the description that follows the values in our .npy files. NumPy ignores it."""

_HEAD_BYTES = 1 << 14
_MAX_HEADER_BYTES = 100_000_000


class FileKind(NamedTuple):
    name: str
    suffixes: tuple[str, ...] = ()
    """A file whose content says nothing, as when it is damaged, is of this kind by its name."""


MODEL = FileKind("a model", (".safetensors", ".onnx"))
RECORDING = FileKind("a recording", (".bin", ".raw", ".dat"))
NOTES = FileKind("a take's notes", (".json",))
MAP = FileKind("a map", (".nc", ".npy"))
PICTURE = FileKind("a picture", (".png", ".pdf", ".svg", ".jpg", ".jpeg"))
INDEX = FileKind("an index", (".csv",))
LABELS = FileKind("a label file", (".csv", ".txt"))
POINTS = FileKind("a table of points", (".csv",))
RESULTS = FileKind("a table of results", (".csv",))
LATEX = FileKind("LaTeX tables", (".tex",))
PAGE = FileKind("a web page", (".html", ".htm"))


def _column(names: bytes) -> bytes:
    """A pattern for a first line in which one cell is one of the names."""
    return rb'(?i:(?:[^\n]*[,;\t])?[ "]*(?:%b)[ "]*[,;\t\r\n])' % names


# The first that matches the start of a file tells its kind.
_BINARY_SIGNATURES = (
    (rb"\x89HDF\r\n", MAP),
    (rb"\x93NUMPY|MATLAB \d|PK\x03\x04|RIFF....WAVE", FileKind("another program's array")),
    (rb"\x89PNG\r\n|%PDF-", PICTURE),
)
_TEXT_SIGNATURES = (
    (rb"<\?xml.{,400}<svg", PICTURE),
    (rb"(?i:\s*<!doctype html)", PAGE),
    (rb'\s*\{\s*"format": "radarmotion-take"', NOTES),
    (rb'\s*(\{\s*"|<\?xml)', FileKind("settings")),
    (rb"% Needs \\usepackage", LATEX),
    (rb"frame,(time_s,)?x_m,y_m,z_m,", POINTS),
    (_column(rb"held_out"), RESULTS),
    (_column(rb"path|file(_?name|_?path)?"), INDEX),
    (_column(rb"(start|begin|onset)[^,;\t\n]*"), LABELS),
    (rb"\Z|([\d.]+[,;]){2}[^\W\d]|([\d.]+\t){2}[^\t\n]*\n", LABELS),  # With no heading.
    (rb".*?(channelCfg|profileCfg|API:)", FileKind("a radar's config")),
    (rb".*?->", FileKind("a grammar or an order of actions")),
    (rb"([^\n,;\t]*[,;\t][^\n]*\n){2}", FileKind("a table")),
)


def kind_of(path: Path) -> FileKind | None:
    """The kind that a file's content shows, if it shows one. Raw samples have no signature."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        size = int.from_bytes(head[:8], "little")
        if head[8:10] == b'{"' and size < _MAX_HEADER_BYTES:  # The header of a safetensors file.
            header = head + file.read(size)
            if b'"radarmotion-model"' in header:
                return MODEL
            return FileKind("another file of weights") if len(header) > size else None
        if head.startswith(b"\x93NUMPY"):  # Its shape cannot tell a map from samples.
            file.seek(max(path.stat().st_size - 1024, 0))
            if NPY_TRAILER in file.read():
                return MAP
    is_text = not re.search(rb"[\x00-\x08\x0e-\x1f]", head)
    signatures = _BINARY_SIGNATURES + _TEXT_SIGNATURES * is_text
    head = head.removeprefix(BOM_UTF8)
    return next((kind for pattern, kind in signatures if re.match(pattern, head, re.S)), None)
