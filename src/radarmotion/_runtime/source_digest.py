"""A digest of source code, so that a cache needs no version number for anyone to remember."""

from functools import cache
from hashlib import sha256
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


@cache
def source_digest(*patterns: str, root: Path = _PACKAGE) -> str:
    """The SHA-256 of the files under `root` that match the glob patterns, read once a process."""
    paths = sorted({path for pattern in patterns for path in root.glob(pattern)})
    return sha256(b"".join(sha256(path.read_bytes()).digest() for path in paths)).hexdigest()
