"""Bytes kept on disk under a key, for any number of processes at once, within one size limit.

A file ends in a checksum, so one that is still being written counts as missing. The cache only
saves time: when it cannot be read or written, the work is done afresh.
"""

import hashlib
import logging
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from io import BufferedWriter, FileIO
from pathlib import Path

from platformdirs import user_cache_path

from radarmotion._runtime.tables import parse_number
from radarmotion.core.errors import DataError

DEFAULT_LIMIT_GB = 4.0
KEPT_SHARE = 0.9
"""Of the limit, after a trim. The room that this leaves keeps trims rare."""
BLOCK_BYTES = 4096
_SUFFIX = ".cached"
_OUR_FILES = f"*/{'[0-9a-f]' * 64}*{_SUFFIX}"
_CHECKSUM_BYTES = 4
_is_caching = ContextVar("is_caching", default=True)

log = logging.getLogger(__name__)


@contextmanager
def caching(is_on: bool) -> Iterator[None]:
    """With False, every cache that this thread makes meanwhile is off. A job enters it itself."""
    token = _is_caching.set(is_on and _is_caching.get())
    try:
        yield
    finally:
        _is_caching.reset(token)


def key_of(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def digest_file(path: Path) -> str:
    with path.open("rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size < 1 << 20:  # Before `file_digest` has a buffer.
            return hashlib.sha256(file.readall()).hexdigest()
        return hashlib.file_digest(file, "sha256").hexdigest()


class DiskCache:
    """One folder of the user's cache. Past the limit, which all share, the longest unused go."""

    def __init__(self, name: str, is_on: bool = True) -> None:
        self._root = Path(os.environ.get("RADARMOTION_CACHE") or user_cache_path("radarmotion"))
        self.folder = self._root / name
        self._max_blocks = _limit_bytes() / BLOCK_BYTES
        self.is_on = is_on and _is_caching.get() and self._max_blocks > 0
        # It grows by a byte for each block written, so its size tells the cache's at a glance.
        self._tally = self._root / "tally"

    def path(self, key: str) -> Path:
        """A key begins with a SHA-256 in hexadecimal, such as `key_of` gives."""
        return Path(self._file(key))

    def _file(self, key: str) -> str:
        """Making a `Path` costs more than looking for its file."""
        return f"{self.folder}{os.sep}{key}{_SUFFIX}"

    def read(self, key: str) -> bytes:
        """What was written under the key, or nothing if it is missing or damaged."""
        content = b""
        if self.is_on:
            with suppress(OSError), FileIO(path := self._file(key)) as file:
                content = file.readall()
                os.utime(path)
        content, checksum = content[:-_CHECKSUM_BYTES], content[-_CHECKSUM_BYTES:]
        return content if checksum == _checksum(key, content) else b""

    def write(self, key: str, content: bytes) -> None:
        blocks = _blocks(len(content) + _CHECKSUM_BYTES)
        if not self.is_on or blocks > KEPT_SHARE * self._max_blocks:
            return
        try:
            if not self.folder.is_dir():
                self.folder.mkdir(parents=True, exist_ok=True)
            with BufferedWriter(FileIO(self._file(key), "w")) as file:
                file.write(content + _checksum(key, content))
            self._count(blocks)
        except OSError as failure:
            log.debug("Not cached in %s: %s", self.folder, failure)
            with suppress(OSError):
                self.path(key).unlink()

    def _count(self, blocks: int) -> None:
        with self._tally.open("ab", buffering=0) as tally:
            is_new = not tally.tell()
            tally.write(bytes(blocks))
            if not is_new and tally.tell() <= self._max_blocks:
                return
        from filelock import FileLock

        with FileLock(self._root / "tally.lock"):
            before = self._tally.stat().st_size
            if is_new or before > self._max_blocks:  # Unless another process has just trimmed.
                kept = self._trim()
                os.truncate(self._tally, kept + self._tally.stat().st_size - before)

    def _trim(self) -> int:
        """Delete all but the most recently used files, and count their blocks."""
        files = []
        for path in self._root.glob(_OUR_FILES):
            with suppress(OSError):
                status = path.stat()
                files.append((status.st_mtime_ns, _blocks(status.st_size), path))
        kept = 0
        for _, blocks, path in sorted(files, reverse=True):
            if kept + blocks <= KEPT_SHARE * self._max_blocks:
                kept += blocks
            else:
                with suppress(OSError):  # Windows keeps a file that another process is reading.
                    path.unlink()
        return kept


def _checksum(key: str, content: bytes) -> bytes:
    """It covers the key, so that one entry's bytes do not pass for another's."""
    return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(_CHECKSUM_BYTES)


def _blocks(size_bytes: int) -> int:
    return max(-(-size_bytes // BLOCK_BYTES), 1)


def _limit_bytes() -> float:
    text = os.environ.get("RADARMOTION_CACHE_GB") or str(DEFAULT_LIMIT_GB)
    gigabytes = parse_number(text)
    if gigabytes is None or gigabytes < 0:
        raise DataError(f"Expected a number in RADARMOTION_CACHE_GB, but found {text!r}.")
    return gigabytes * 1e9
