"""Doppler windows over short frames whose chirps are evenly spaced, and so form one series."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from radarmotion.core.errors import RecordingError
from radarmotion.core.frames import Frames, WordMap
from radarmotion.dsp.framing import windowed
from radarmotion.waveform import Waveform


class SeriesWindower:
    """Joins frames into overlapping windows, each of which is a frame of `windowed(waveform)`.

    A window is centred on its step, but at the two ends it stays inside the recording.
    """

    def __init__(self, waveform: Waveform) -> None:
        self._waveform, self._step_s = waveform, windowed(waveform).frame_period_s
        self._hop = round(self._step_s / waveform.frame_period_s)
        self._length = waveform.doppler_loops // waveform.loops
        self._lead = (self._length - self._hop) // 2
        """The frames by which a window starts before its step."""
        self._recent: Frames | None = None
        self._frames = self._steps = 0

    def push(self, frames: Frames) -> Frames:
        """The windows that these frames complete."""
        words: np.ndarray = frames.words
        lost = self._lost(frames)
        if self._recent is not None:
            words = np.concatenate([self._recent.words[-self._length :], words])
            lost = np.concatenate([self._lost(self._recent)[-self._length :], lost])
        self._recent = Frames(words, frames.word_map, 0, lost)
        self._frames += len(frames)
        if self._frames < self._length:
            return self._windows(self._recent, 0)
        last_start = self._frames - self._length
        return self._windows(self._recent, (last_start + self._lead) // self._hop + 1)

    def flush(self) -> Frames | None:
        """The windows of the last steps, once no more frames will come."""
        if self._recent is None or not self._frames:
            return None
        if self._frames < self._length:
            raise RecordingError(
                f"One spectrum takes {self._length} frames of this config, but there are only "
                f"{self._frames}. Record for longer."
            )
        duration_s = self._frames * self._waveform.frame_period_s
        return self._windows(self._recent, round(duration_s / self._step_s))

    def _lost(self, frames: Frames) -> np.ndarray:
        chirps = (len(frames), self._waveform.loops, self._waveform.slots)
        return np.zeros(chirps, bool) if frames.lost is None else frames.lost

    def _windows(self, recent: Frames, stop: int) -> Frames:
        """Those of the steps before `stop` that are not yet given out."""
        steps = np.arange(self._steps, stop)
        starts = (steps * self._hop - self._lead).clip(0, self._frames - self._length)
        rows = np.add.outer(starts - (self._frames - len(recent)), np.arange(self._length))
        width, lost = recent.words.shape[1], self._lost(recent)[rows]
        first, self._steps = self._steps, self._steps + len(steps)
        return Frames(
            recent.words[rows].reshape(len(steps), self._length * width),
            _joined(recent.word_map, self._length, width),
            first,
            lost.reshape(len(steps), -1, self._waveform.slots) if lost.any() else None,
        )


def in_windows(waveform: Waveform, blocks: Iterable[Frames]) -> Iterator[Frames]:
    """All the blocks of a recording, as frames of `windowed(waveform)`."""
    if not waveform.is_one_series:
        yield from blocks
        return
    series = SeriesWindower(waveform)
    yield from map(series.push, blocks)
    yield from filter(None, [series.flush()])


@lru_cache(maxsize=8)
def _joined(word_map: WordMap, frames: int, frame_words: int) -> WordMap:
    chirps = np.add.outer(frame_words * np.arange(frames), word_map.chirps)
    return replace(word_map, chirps=chirps.reshape(-1, *chirps.shape[2:]))
