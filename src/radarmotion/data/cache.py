"""Clips and fingerprints kept on disk, under a key made of all that they depend on."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load, save

from radarmotion._runtime.arrays import reading
from radarmotion._runtime.disk_cache import DiskCache, digest_file, key_of
from radarmotion._runtime.files import change_stamp
from radarmotion._runtime.source_digest import source_digest
from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip
from radarmotion.preprocess.performer import Seen
from radarmotion.preprocess.preprocessing import Preprocessing
from radarmotion.sources.source import Source

LARGE_FILE_BYTES = 8 << 20
"""The digest of a file this large is remembered until the file changes."""

_text_of = lru_cache(maxsize=1)(repr)


class FeatureCache(DiskCache):
    def __init__(self) -> None:
        super().__init__("features")

    def tracks(self, source: Source, preprocessing: Preprocessing) -> dict[int, Seen]:
        """As `Preprocessing.tracks`. Only takes of one person are kept, without their place."""
        if not source.files or not self.is_on:
            return preprocessing.tracks(source)
        key = self._key(source, _text_of(preprocessing))
        if content := self.read(key):
            with suppress(SafetensorError, KeyError):
                stored = load(content)
                levels = {kind: stored[kind] for kind in preprocessing.inputs}
                return {0: Seen(Clip(levels, preprocessing.time_step_s))}
        tracks = preprocessing.tracks(source)
        if len(tracks) == 1:
            self.write(key, save({str(k): levels for k, levels in tracks[0].clip.levels.items()}))
        return tracks

    def fingerprint(self, source: Source) -> str:
        if not source.files or not self.is_on:
            return source.fingerprint()
        return self._remembered(self._key(source, "fingerprint"), source.fingerprint)

    def _key(self, source: Source, product: str) -> str:
        contents = map(self._file_digest, source.files)
        return key_of([source_digest("**/*.py"), *contents, source.settings, product])

    def _file_digest(self, path: Path) -> str:
        with reading(path, DataError):
            if path.stat().st_size < LARGE_FILE_BYTES or not (stamp := change_stamp(path)):
                return digest_file(path)
            key = key_of([repr((path.resolve(), stamp))])
            return self._remembered(key, lambda: digest_file(path))

    def _remembered(self, key: str, compute_digest: Callable[[], str]) -> str:
        if len(digest := self.read(key).hex()) != len(key):
            self.write(key, bytes.fromhex(digest := compute_digest()))
        return digest
