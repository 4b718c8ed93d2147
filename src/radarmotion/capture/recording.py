"""A recording: frames that are read only when they are asked for."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from radarmotion._runtime.arrays import StoredArray
from radarmotion.capture import loss
from radarmotion.capture.byte_ranges import ByteRange
from radarmotion.capture.cube_axes import choose_axes
from radarmotion.capture.layout import Layout
from radarmotion.capture.settings import RadarConfig
from radarmotion.core.errors import Problem, RecordingError
from radarmotion.core.frames import Frames
from radarmotion.core.notebook import html_table
from radarmotion.waveform import Row, Waveform

log = logging.getLogger(__name__)

BLOCK_BYTES = 4 << 20


class Recording:
    """Raw frames of one waveform, read only as they are asked for. Make one with `rm.open`.

    A subclass gives `config`, `frames` and `name`, and `read`.
    """

    path: Path | None = None
    files: tuple[Path, ...] = ()
    """Every file that holds its samples."""
    problems: tuple[Problem, ...] = ()
    """What opening it showed, before any sample was looked at."""
    known_lost: tuple[ByteRange, ...] = ()
    """The lost bytes that a take's JSON lists."""

    def __init__(self, config: RadarConfig, frames: int, name: str) -> None:
        self.config = config
        self.frames = frames
        self.name = name

    @staticmethod
    def from_cube(array: ArrayLike, waveform: Waveform, name: str = "array") -> "Recording":
        """Make a recording of samples that are in memory.

        Args:
            array: ADC samples as (frame, loop, slot, rx, sample).
            waveform: What the radar sent and sampled.
            name: What messages call the recording.
        """
        stored = StoredArray.of(np.asarray(array))
        return CubeRecording(stored, RadarConfig.for_waveform(waveform), name)

    @property
    def waveform(self) -> Waveform:
        return self.config.waveform

    @property
    def duration_s(self) -> float:
        return self.frames * self.waveform.frame_period_s

    def read(self, start: int, stop: int) -> Frames:
        """The frames from `start` up to `stop`, both within the recording."""
        raise NotImplementedError

    def with_config(self, config: RadarConfig) -> "Recording":
        """The same stored values, read as another config says."""
        raise RecordingError(f"{self.name} has no stored values to read in another way.")

    def blocks(
        self, frames_per_block: int | None = None, start: int = 0, stop: int | None = None
    ) -> Iterator[Frames]:
        """Read the frames in order, a block at a time.

        Args:
            frames_per_block: The length of a block. By default it holds a few megabytes.
            start: The first frame.
            stop: The frame before which to stop. By default, all are read.
        """
        step = frames_per_block or max(1, BLOCK_BYTES // self.config.frame_bytes)
        start, stop, _ = slice(start, stop).indices(self.frames)
        lost_chirps = 0
        spans = ((first, min(first + step, stop)) for first in range(start, stop, step))
        for block in self.without_stuck_frames(self.read(*span) for span in spans):
            lost_chirps += 0 if block.lost is None else int(block.lost.sum())
            yield block
        if lost_chirps:
            log.warning(
                "%s: %d chirps had lost bytes, and were left out.",
                self.name,
                lost_chirps,
            )

    def without_stuck_frames(self, blocks: Iterable[Frames]) -> Iterator[Frames]:
        """Consecutive blocks, with each frame marked as lost that holds no new samples."""
        last = None
        for block in blocks:
            words = block.words
            if last is None and block.first_frame:
                last = self.read(block.first_frame - 1, block.first_frame).words[0]
            # Noise changes nearly every word, so a few of them rule out nearly every frame.
            places = slice(words.shape[1] // 11, None, words.shape[1] // 5 | 1)
            probes = np.concatenate(
                [(words[0] if last is None else last)[None, places], words[:, places]]
            ).T
            may_repeat = (probes[:, 1:] == probes[:, :-1]).all(axis=0)
            may_repeat[0] &= last is not None
            stuck = [
                frame
                for frame in np.flatnonzero(
                    may_repeat | (probes[:, 1:] == probes[0, 1:]).all(axis=0)
                )
                if self._has_changing_frames
                and loss.is_stuck(block, int(frame), words[frame - 1] if frame else last)
            ]
            last = words[-1]
            if stuck:
                lost = np.zeros((len(block), *block.word_map.chirps.shape[:2]), bool)
                lost[stuck] = True
                block = loss.with_lost(block, lost)
            yield block

    @cached_property
    def _has_changing_frames(self) -> bool:
        """Whether three frames in a row differ somewhere. Made-up takes often repeat theirs."""
        for start in np.unique(np.linspace(0, self.frames - 3, 8 * (self.frames > 2), dtype=int)):
            words = self.read(int(start), int(start) + 3).words
            if (words[1:] != words[:-1]).any(axis=1).all():
                return True
        return False

    def summary(self) -> Iterator[Row]:
        """The recording in a few lines, as `inspect` and notebooks show it."""
        config, frames, files = self.config, self.frames, len(self.files)
        parts = f", in {files} parts" if files > 1 else ""
        yield "length", f"{frames:,} frame{'s' * (frames != 1)}, {self.duration_s:.4g} s{parts}"
        if config.source:
            yield "config", f"{config.source} ({config.dialect})"
        yield from config.radar_summary()

    def __repr__(self) -> str:
        return f"<Recording {self.name}: {self.frames} frames, {self.duration_s:.4g} s>"

    def _repr_html_(self) -> str:
        problems = (("problem", str(problem)) for problem in self.problems)
        return html_table(self.name, (), [*self.summary(), *problems])


class CubeRecording(Recording):
    """Frames along one axis of an array, whose other axes may be in any order."""

    def __init__(self, array: StoredArray, config: RadarConfig, name: str) -> None:
        self._array, self._axes = array, choose_axes(array, config, name)
        # Lanes, headers and the like belong to a radar's wire, not to an array made from it.
        wire = config.layout
        layout = Layout(
            lanes=1,
            axes=self._axes.names,
            variable=wire.variable,
            bits=wire.bits,
            unsigned=wire.unsigned,
            q_first=wire.q_first and "iq-order" in config.ignored,
            offset_binary=wire.offset_binary and not config.takes_capture_json,
        )
        super().__init__(replace(config, layout=layout), self._axes.frames, name)
        self._word_map = self._axes.word_map(self.waveform, layout.q_first)

    def read(self, start: int, stop: int) -> Frames:
        axis = self._axes.frame_axis
        if axis is None:
            values = self._array.read(0, 0, self._array.shape[0])[None][start:stop]
        else:
            step = self._array.shape[axis] // self.frames
            values = self._array.read(axis, start * step, stop * step)
            shape = (*values.shape[:axis], stop - start, step, *values.shape[axis + 1 :])
            values = np.moveaxis(values.reshape(shape), axis, 0)
        words = self._words(values)
        lost = self._lost(words)
        if lost is not None and words.dtype == np.float32:
            words = np.nan_to_num(words, nan=0, posinf=0, neginf=0)
        return Frames(words, self._word_map, start, lost)

    def with_config(self, config: RadarConfig) -> Recording:
        return CubeRecording(self._array, config, self.name)

    def _words(self, values: NDArray) -> NDArray:
        layout, shape = self.config.layout, (len(values), self.waveform.frame_bytes // 2)
        if values.dtype.kind in "iu" and values.dtype.itemsize == 2:
            words = np.ascontiguousarray(values, values.dtype.newbyteorder("=")).view(np.int16)
            return layout.signed(words).reshape(shape)
        kind = np.complex64 if values.dtype.kind == "c" else np.float32
        with np.errstate(over="ignore", invalid="ignore"):
            floats = np.ascontiguousarray(values, kind).view(np.float32).reshape(shape)
            half = np.float32(1 << (layout.bits - 1))
            if layout.unsigned:
                return floats - (floats >= half) * (2 * half)
            return floats - half if layout.offset_binary else floats

    def _lost(self, words: NDArray) -> NDArray[np.bool_] | None:
        """Chirps that hold a value that is no number, or zeros from every receiver."""
        word_map, layout = self._word_map, self.config.layout
        zero = -(1 << (layout.bits - 1)) if layout.offset_binary else 0
        with np.errstate(over="ignore", invalid="ignore"):
            is_finite = words.dtype == np.int16 or np.isfinite(np.vdot(words, words))
        probes = words[:, word_map.chirps + word_map.real[len(word_map.real) // 2]]
        if is_finite and not (probes == zero).all(axis=3).any():
            return None
        starts = word_map.chirps[..., None]
        offsets = np.concatenate([o for o in (word_map.real, word_map.imag) if o is not None])
        chirps = words[:, starts + offsets]
        lost = (chirps == zero).all(axis=(3, 4)) | ~np.isfinite(chirps).all(axis=(3, 4))
        return lost if lost.any() else None
