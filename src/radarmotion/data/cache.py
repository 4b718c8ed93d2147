"""Clips kept on disk, under a key made of all that they depend on.

A file appears by renaming, so writers need no lock, and a reader sees all of it or nothing.
The cache only saves time: when it cannot be read or written, the work is done afresh.
"""

import hashlib
import logging
import os
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.numpy import load, save

from radarmotion.arrays import reading
from radarmotion.data.examples import Clip
from radarmotion.data.preprocessing import Preprocessing
from radarmotion.data.sample import Sample
from radarmotion.errors import DataError
from radarmotion.tables import parse_number

USUAL_LIMIT_GB = 4.0
LARGE_FILE_BYTES = 8 << 20
"""The digest of a file this large is remembered until the file changes."""
_SETTLED_S = 2.0
"""The coarsest clock of any file system: a file younger than this may change unnoticed."""
_BLOCK_BYTES = 4096
_SUFFIX = ".cached"

log = logging.getLogger(__name__)


class FeatureCache:
    """Drops what was used longest ago once it passes its limit. Close it to apply the limit."""

    def __init__(self, folder: Path | None = None, limit_bytes: float | None = None) -> None:
        root = folder or Path(os.environ.get("RADARMOTION_CACHE") or user_cache_path("radarmotion"))
        self.folder = root / "features"
        self.limit_bytes = _limit_from_environment() if limit_bytes is None else limit_bytes
        self._written_bytes = 0

    def clip(self, sample: Sample, preprocessing: Preprocessing) -> Clip:
        if not sample.files or not self.limit_bytes:
            return preprocessing.clip(sample)
        packages = ("data", "capture", "dsp") if sample.recording else ("data",)
        parts = [*map(_code_digest, packages), *map(self._file_digest, sample.files)]
        key = _digest([*parts, sample.settings, preprocessing.model_dump_json()])
        with suppress(SafetensorError, KeyError):
            stored = load(self._read(key))
            return Clip({k: stored[k] for k in preprocessing.inputs}, preprocessing.time_step_s)
        clip = preprocessing.clip(sample)
        self._write(key, save({str(kind): levels for kind, levels in clip.levels.items()}))
        return clip

    def close(self) -> None:
        if self._written_bytes:
            self._trim()

    def _file_digest(self, path: Path) -> str:
        with reading(path, DataError), path.open("rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size < LARGE_FILE_BYTES or time.time() - status.st_mtime < _SETTLED_S:
                return hashlib.file_digest(file, "sha256").hexdigest()
            stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            key = _digest([repr((path.resolve(), stamp))])
            digest = self._read(key).hex()
            if len(digest) != len(key):
                digest = hashlib.file_digest(file, "sha256").hexdigest()
                self._write(key, bytes.fromhex(digest))
            return digest

    def _read(self, key: str) -> bytes:
        path, content = self.folder / (key + _SUFFIX), b""
        with suppress(OSError):
            content = path.read_bytes()
            os.utime(path)
        return content

    def _write(self, key: str, content: bytes) -> None:
        scratch = self.folder / f"{uuid.uuid4().hex}{_SUFFIX}"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            scratch.write_bytes(content)
            scratch.replace(self.folder / (key + _SUFFIX))
        except OSError as failure:
            log.debug("Not cached in %s: %s", self.folder, failure)
            with suppress(OSError):
                scratch.unlink()
            return
        self._written_bytes += len(content)
        if self._written_bytes > self.limit_bytes / 10:
            self._trim()

    def _trim(self) -> None:
        self._written_bytes, files = 0, []
        for path in self.folder.glob(f"*{_SUFFIX}"):
            with suppress(OSError):  # Another process may be trimming too.
                status = path.stat()
                files.append((status.st_mtime_ns, max(status.st_size, _BLOCK_BYTES), path))
        total_bytes = 0
        for _, size, path in sorted(files, reverse=True):
            total_bytes += size
            if total_bytes > self.limit_bytes:
                with suppress(OSError):
                    path.unlink()


def _limit_from_environment() -> float:
    text = os.environ.get("RADARMOTION_CACHE_GB") or str(USUAL_LIMIT_GB)
    gigabytes = parse_number(text)
    if gigabytes is None or gigabytes < 0:
        raise DataError(f"Expected a number in RADARMOTION_CACHE_GB, but found {text!r}.")
    return gigabytes * 1e9


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


@cache
def _code_digest(package: str) -> str:
    """Any change to the code that makes features retires them, with no version to remember."""
    sources = sorted((Path(__file__).parents[1] / package).rglob("*.py"))
    return _digest(hashlib.sha256(source.read_bytes()).hexdigest() for source in sources)
