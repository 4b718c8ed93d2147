"""The takes that we write: a plain DCA1000 .bin, with a JSON file beside it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np

from radarmotion._runtime import file_kinds
from radarmotion._runtime.files import (
    PathLike,
    atomic_output,
    check_output,
    protecting,
    require_replaceable,
)
from radarmotion.capture.byte_ranges import ByteRange, merge
from radarmotion.capture.dialects.take_json import TakeNotes, notes_path
from radarmotion.capture.layout import Bytes
from radarmotion.capture.recording import Recording
from radarmotion.capture.settings import INFERRED_FAULTS, RadarConfig
from radarmotion.core.errors import RecordingError
from radarmotion.core.frames import Frames


class TakeWriter:
    """Writes a take as its bytes arrive, so that a kill loses nothing that was written.

    No file is touched before the first write: a capture that never starts leaves nothing, and
    spares the take that it would have replaced.
    """

    def __init__(
        self,
        path: PathLike,
        config: RadarConfig,
        details: Mapping[str, Any] | None = None,
        force: bool = False,
    ) -> None:
        self.path, self.config, self.details = Path(path), config, dict(details or {})
        self.bytes_written = 0
        self._lost: list[ByteRange] = []
        self._file: BinaryIO | None = None
        if notes_path(self.path) == self.path:
            raise RecordingError(f"A take's notes go in {self.path}. Name the take itself .bin.")
        _check_places(self.path, force)

    @property
    def frames(self) -> int:
        return self.bytes_written // self.config.frame_bytes

    def write(self, raw_bytes: Bytes, lost_bytes: Sequence[ByteRange] = ()) -> None:
        """Append bytes. `lost_bytes` are the zero-filled ranges among them."""
        if self._file is None:
            self._write_notes(frames=None)
            self._file = self.path.open("wb")
        start = self.bytes_written
        self._lost += [(start + int(first), start + int(stop)) for first, stop in lost_bytes]
        self.bytes_written += self._file.write(np.frombuffer(raw_bytes, np.uint8).data)
        self._file.flush()

    def close(self) -> None:
        if self._file is not None and not self._file.closed:
            self._file.close()
            self._write_notes(self.frames)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _write_notes(self, frames: int | None) -> None:
        config = replace(self.config, planned_frames=frames)
        notes = TakeNotes(config, merge(self._lost), self.details)
        with atomic_output(notes_path(self.path), force=True) as scratch:
            scratch.write_text(json.dumps(notes.to_json(), indent=1) + "\n", encoding="utf-8")


class PacketWriter(TakeWriter):
    """Writes a board's packets as they came. Their numbers show which frames were lost."""

    def write(self, raw_bytes: Bytes, lost_bytes: Sequence[ByteRange] = ()) -> None:
        if len(raw_bytes):
            super().write(raw_bytes)

    def _write_notes(self, frames: int | None) -> None:
        super()._write_notes(None)


def write_take(
    path: PathLike,
    recording: Recording,
    details: Mapping[str, Any] | None = None,
    force: bool = False,
) -> None:
    """Save a recording as a take, or leave nothing if that fails."""
    path, config = Path(path), _storable(recording.config)
    with protecting([*recording.files, recording.config.source]):
        _check_places(path, force)
    with (
        atomic_output(path, force) as scratch,
        atomic_output(notes_path(path), force) as scratch_notes,
    ):
        if not recording.frames:
            raise RecordingError(f"{recording.name} has no frames to save.")
        with TakeWriter(scratch, config, details) as writer:
            for block in recording.blocks():
                _require_counts(block, recording.name)
                writer.write(config.layout.encode(block, config.waveform), _lost(block, config))
        notes_path(scratch).replace(scratch_notes)


def _check_places(take: Path, force: bool) -> None:
    check_output(take, force, file_kinds.RECORDING)
    require_replaceable(notes_path(take), force, file_kinds.NOTES)


def _storable(config: RadarConfig) -> RadarConfig:
    """The config without what only its original file had. We lay out the words, so it is right."""
    if config.layout.axes or any(problem.spoils_results for problem in config.problems):
        return RadarConfig.for_waveform(config.waveform)
    plain = config.with_layout(header_bytes=0, leading_bytes=0, trailing_bytes=0)
    return replace(plain, has_hsi_headers=False, ignored=INFERRED_FAULTS)


def _require_counts(block: Frames, name: str) -> None:
    if block.words.dtype != np.int16 and 0 < np.abs(block.words).max() <= 1:
        raise RecordingError(
            f"The samples of {name} lie within 1 of zero, and would vanish as 16-bit words. "
            "Scale them to ADC counts first."
        )


def _lost(block: Frames, config: RadarConfig) -> list[ByteRange]:
    if block.lost is None:
        return []
    starts, stops = config.layout.extents(config.waveform, len(block))
    return list(zip(starts[block.lost].ravel(), stops[block.lost].ravel(), strict=True))
