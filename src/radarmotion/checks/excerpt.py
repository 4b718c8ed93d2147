"""A bounded sample of a recording, so that a check takes the same time on any length."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from radarmotion.capture.recording import Recording
from radarmotion.capture.settings import INFERRED_FAULTS
from radarmotion.core.frames import Frames, WordMap
from radarmotion.dsp.framing import hann

MIN_SAMPLES = 4096
"""That the checks of order and size can judge by."""
_MAX_LOOPS = 16
_MAX_SLOTS = 4
_MIN_NOISE = (3 / 8) ** 2
"""One count squared, after two Hann windows."""


def spread_frames(recording: Recording, count: int, max_bytes: int) -> Iterator[Frames]:
    """Up to `count` single frames, evenly spread from the first to the last."""
    count = max(min(count, recording.frames, max_bytes // recording.config.frame_bytes), 1)
    for frame in np.linspace(0, recording.frames - 1, count).astype(int).tolist():
        yield recording.read(frame, frame + 1)


def first_chirps(frames: Frames, loops: int, word_map: WordMap | None = None) -> NDArray:
    """The first loops and slots as (frame, loop, slot, rx, sample)."""
    word_map = word_map or frames.word_map
    part = replace(word_map, chirps=word_map.chirps[:loops, :_MAX_SLOTS])
    return Frames(frames.words, part).cube()


def range_spectra(cube: NDArray) -> NDArray:
    """The windowed spectrum of each chirp, without its mean."""
    return spectrum(cube - cube.mean(axis=-1, keepdims=True), -1)


def spectrum(values: NDArray, axis: int) -> NDArray:
    """The windowed FFT, scaled to keep power. Unscaled, NumPy's works in slow double precision."""
    size = values.shape[axis]
    weights = (hann(size) * (size / 2)).reshape(size, *[1] * (values.ndim - 1 - axis % values.ndim))
    return np.fft.fft(values * weights, axis=axis, norm="ortho")


def echo_bins(profile: NDArray[np.float64]) -> NDArray[np.intp]:
    """The peaks of a range profile that stand above its noise, within 40 dB of the strongest."""
    around = profile[(np.arange(len(profile)) + np.arange(-2, 3)[:, None]) % len(profile)]
    is_peak = (profile == around.max(axis=0)) & (profile > 2 * around.min(axis=0))
    is_peak[[-1, 0, 1]] = False  # Taking each chirp's mean away leaves a peak here.
    return np.flatnonzero(is_peak & (profile > max(10 * profile.min(), 1e-4 * profile.max())))


def power(values: NDArray) -> NDArray[np.float64]:
    return np.square(np.abs(values), dtype=np.float64)


def flatness_db(cube: NDArray) -> NDArray[np.float64]:
    """How evenly power is spread over range, and over range and Doppler. Noise gives 0.

    Every order of the same words has the same power. The right one gathers it in the fewest
    cells, and a wrong one copies each target.
    """
    spectra = spectrum(spectrum(cube, 4), 1)
    # Made-up samples may lack noise, and then empty cells would decide.
    cells = power(spectra).mean(axis=(0, 2, 3)) + _MIN_NOISE
    logs = np.array([np.log10(cells.mean(axis=0)).mean(), np.log10(cells).mean()])
    return 10 * (logs - np.log10(cells.mean()))


@dataclass(frozen=True)
class Excerpt:
    recording: Recording
    sampled: list[Frames]

    @classmethod
    def of(cls, recording: Recording, count: int) -> "Excerpt":
        """At least `count` frames, and more where each holds few chirps or samples."""
        waveform = recording.waveform
        count *= -(-_MAX_LOOPS // max(waveform.loops, 4))
        if not recording.config.ignored >= INFERRED_FAULTS:
            chirps = min(waveform.loops, _MAX_LOOPS) * min(waveform.slots, _MAX_SLOTS)
            count = max(
                count, min(-(-MIN_SAMPLES // (chirps * waveform.rx * waveform.samples)), 32)
            )
        return cls(recording, list(spread_frames(recording, count, 32 << 20)))

    @cached_property
    def usable(self) -> list[Frames]:
        """The intact frames, or else those that lost under half of their chirps."""
        intact = [frame for frame in self.sampled if frame.lost is None]
        return intact or [f for f in self.sampled if f.lost is not None and f.lost.mean() < 0.5]

    @cached_property
    def cube(self) -> NDArray:
        return self.read_as(None)

    @cached_property
    def spectra(self) -> NDArray:
        return range_spectra(self.cube)

    @cached_property
    def profile(self) -> NDArray[np.float64]:
        """The mean power in each range bin."""
        return power(self.spectra).mean(axis=(0, 1, 2, 3))

    @cached_property
    def values(self) -> NDArray[np.float32]:
        """The words of the cube, as (rx, word)."""
        by_receiver = np.ascontiguousarray(np.moveaxis(self.cube, 3, 0))
        return by_receiver.view(np.float32).reshape(len(by_receiver), -1)

    def read_as(self, word_map: WordMap | None) -> NDArray:
        """The first chirps of the usable frames, in their own layout or in another."""
        return np.concatenate([first_chirps(f, _MAX_LOOPS, word_map) for f in self.usable])
