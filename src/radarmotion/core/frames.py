"""A block of frames, as files, sockets and the simulator all yield it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class WordMap:
    """Where each sample lies among the words of a frame.

    The real part of sample `n` of a chirp is word `chirps[loop, slot, rx] + real[n]`. One such
    table describes every byte layout, so the signal chain reads words where they lie.
    """

    chirps: NDArray[np.intp]
    """(loop, slot, rx)"""
    real: NDArray[np.intp]
    """(sample,)"""
    imag: NDArray[np.intp] | None
    """(sample,), or None for real samples."""

    @classmethod
    def plain(cls, loops: int, slots: int, rx: int, samples: int, is_complex: bool) -> Self:
        """The words of a C-ordered (loop, slot, rx, sample) array, with I before Q."""
        width = 2 if is_complex else 1
        chirps = np.arange(loops * slots * rx).reshape(loops, slots, rx) * samples * width
        real = np.arange(samples) * width
        return cls(chirps, real, real + 1 if is_complex else None)


@dataclass(frozen=True, eq=False)
class Frames:
    """Consecutive frames of signed ADC words."""

    words: NDArray[np.int16] | NDArray[np.float32]
    """(frame, word), C-ordered, perhaps read-only."""
    word_map: WordMap
    first_frame: int = 0
    lost: NDArray[np.bool_] | None = None
    """(frame, loop, slot): chirps with lost bytes. None if nothing was lost."""

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, frames: slice) -> "Frames":
        lost = None if self.lost is None else self.lost[frames]
        first = self.first_frame + frames.indices(len(self))[0]
        return Frames(self.words[frames], self.word_map, first, lost)

    def cube(self) -> NDArray[np.complex64] | NDArray[np.float32]:
        """The samples as (frame, loop, slot, rx, sample)."""
        starts = self.word_map.chirps[..., None]
        real = self.words.take(starts + self.word_map.real, axis=1)
        if self.word_map.imag is None:
            return real.astype(np.float32)
        cube = real.astype(np.complex64)
        cube.imag = self.words.take(starts + self.word_map.imag, axis=1)
        return cube
