"""Recordings that are a stream of 16-bit words, as a DCA1000 writes them."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from radarmotion.capture import hsi, loss
from radarmotion.capture.appearance import looks_offset_binary, other_kind_of_file
from radarmotion.capture.byte_ranges import ByteRange
from radarmotion.capture.config import ConfigLike, RadarConfig, beside_saved, config_for, read_notes
from radarmotion.capture.packet_file import PacketFile, PacketFormat
from radarmotion.capture.parts import JoinedFiles, find_parts
from radarmotion.capture.recording import Recording
from radarmotion.capture.sizes import count_frames
from radarmotion.core.errors import ConfigError, RecordingError
from radarmotion.core.frames import Frames

log = logging.getLogger(__name__)

_HEAD_BYTES = 1 << 16
_HEADER_SEARCH_BYTES = 1 << 18


class Stream(Protocol):
    paths: tuple[Path, ...]
    size: int

    def read(self, start: int, stop: int) -> tuple[NDArray[np.uint8], list[ByteRange]]:
        """The bytes from `start` to `stop` or the end, and the ranges among them that were lost."""


class StreamRecording(Recording):
    """Frames found by counting bytes from the start of a stream."""

    def __init__(
        self,
        stream: Stream,
        config: RadarConfig,
        name: str,
        lost_bytes: Sequence[ByteRange] = (),
    ) -> None:
        config.require_decodable()
        config = hsi.with_headers(config, stream.read(0, _HEADER_SEARCH_BYTES)[0].tobytes(), name)
        config.require_decodable()
        frames, problems = count_frames(stream.size, config, name)
        super().__init__(config, frames, name)
        self.stream, self.files, self.path = stream, stream.paths, stream.paths[0]
        self.problems = tuple(problems)
        self.known_lost = tuple(lost_bytes)
        self._known_lost = np.array(lost_bytes, np.int64).reshape(-1, 2)

    def read(self, start: int, stop: int) -> Frames:
        first, last = start * self.config.frame_bytes, stop * self.config.frame_bytes
        # A margin shows runs of fill that only just reach into these frames.
        before = min(first, loss.MIN_FILL_BYTES)
        data, lost = self.stream.read(first - before, last + loss.MIN_FILL_BYTES)
        raw = data[before : before + last - first]
        lost = [(a - before, b - before) for a, b in lost]
        known = self._known_lost
        lost += map(tuple, (known[(known[:, 1] > first) & (known[:, 0] < last)] - first).tolist())
        frames = self.config.layout.decode(raw, self.waveform, start, lost)
        if self.config.has_hsi_headers:
            hsi.check_headers(raw.view("<i2"), self.config, first, self.name)
        return self._without_fill(frames, data[: len(data) // 2 * 2].view("<i2"), before)

    def with_config(self, config: RadarConfig) -> Recording:
        return StreamRecording(self.stream, config, self.name, self.known_lost)

    def _without_fill(self, frames: Frames, words: NDArray[np.int16], before: int) -> Frames:
        """Mark the chirps that hold fill: zeros for a lost packet, or any other one word."""
        if not len(runs := loss.filled_runs(words)):
            return frames
        extents = self.config.layout.extents(self.waveform, len(frames))
        return loss.with_lost(frames, loss.filled_chirps(runs - before, *extents))


def open_stream(path: Path, given: ConfigLike) -> StreamRecording:
    head, notes = _head(path), None
    try:
        # A config may be given in place of damaged notes. Zeros still show the loss.
        with suppress(ConfigError):
            notes = read_notes(path)
        config = config_for(path, given, notes)
    except ConfigError as error:
        if looks_offset_binary(head[: len(head) // 2 * 2].view("<i2")):
            raise ConfigError(
                f"{error} Its words look like offset binary, as a TSW1400 card writes them: state "
                "`offset_binary = true` under [layout] in a radar.toml (see docs/formats.md)."
            ) from None
        raise
    config.require_decodable()
    files = JoinedFiles(find_parts(path, config.frame_bytes))
    if len(files.paths) > 1:
        log.info("Joining %d parts, from %s on.", len(files.paths), files.paths[0].name)
    name = files.paths[0].name
    head = head if files.paths[0] == path else files.read(0, _HEAD_BYTES)[0]
    if packets := PacketFormat.detect(head):
        # The capture tool saves packets as they came, whatever its settings ask for.
        if config.takes_capture_json:
            config = config.with_layout(reordered=False, offset_binary=False)
        return StreamRecording(PacketFile(files, packets), config, name)
    if notes is None:
        return StreamRecording(files, config, name)
    config, conflicts = beside_saved(config, notes.config)
    recording = StreamRecording(files, config, name, notes.lost_bytes)
    recording.problems = (*conflicts, *recording.problems)
    return recording


def _head(path: Path) -> NDArray[np.uint8]:
    head, _ = JoinedFiles([path]).read(0, _HEAD_BYTES)
    if not len(head):
        raise RecordingError(
            f"{path} is empty. Check that raw streaming was on, and that the card was started "
            "before the radar."
        )
    if kind := other_kind_of_file(head.tobytes()):
        raise RecordingError(
            f"Expected raw ADC samples as 16-bit words in {path}, but it looks like {kind}."
        )
    return head
