"""Clips kept on disk, under a key made of all that they depend on."""

import hashlib
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load, save

from radarmotion._runtime.arrays import reading
from radarmotion._runtime.disk_cache import DiskCache, key_of
from radarmotion._runtime.files import change_stamp
from radarmotion._runtime.source_digest import source_digest
from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip
from radarmotion.preprocess.preprocessing import Preprocessing
from radarmotion.sources.source import Source

LARGE_FILE_BYTES = 8 << 20
"""The digest of a file this large is remembered until the file changes."""

_MAP_CODE = ("core/*.py", "dsp/*.py", "preprocess/*.py", "sources/*.py", "_runtime/arrays.py")
_RECORDING_CODE = (*_MAP_CODE, "capture/**/*.py", "dsp/_simd/*.py", "waveform.py")


class FeatureCache:
    def __init__(self) -> None:
        self._disk = DiskCache("features")

    def clip(self, sample: Source, preprocessing: Preprocessing) -> Clip:
        if not sample.files or not self._disk.is_on:
            return preprocessing.clip(sample)
        code = source_digest(*(_RECORDING_CODE if sample.recording else _MAP_CODE))
        contents = map(self._file_digest, sample.files)
        key = key_of([code, *contents, sample.settings, repr(preprocessing)])
        if content := self._disk.read(key):
            with suppress(SafetensorError, KeyError):
                stored = load(content)
                return Clip({k: stored[k] for k in preprocessing.inputs}, preprocessing.time_step_s)
        clip = preprocessing.clip(sample)
        self._disk.write(key, save({str(kind): levels for kind, levels in clip.levels.items()}))
        return clip

    def _file_digest(self, path: Path) -> str:
        with reading(path, DataError):
            if path.stat().st_size < LARGE_FILE_BYTES:
                return hashlib.sha256(path.read_bytes()).hexdigest()
            stamp = change_stamp(path)
            key = key_of([repr((path.resolve(), stamp))])
            digest = self._disk.read(key).hex() if stamp else ""
            if len(digest) != len(key):
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
                if stamp:
                    self._disk.write(key, bytes.fromhex(digest))
            return digest
