"""The power in each range and velocity cell of a block of frames, damaged frames included."""

import numpy as np

from radarmotion.capture.frames import Frames, WordMap
from radarmotion.dsp.framing import Framing
from radarmotion.dsp.spectra import Spectra
from radarmotion.errors import RecordingError
from radarmotion.maps import Floats
from radarmotion.waveform import Waveform


class Cells:
    """Range-Doppler power for one waveform, from frames in any byte layout."""

    def __init__(self, waveform: Waveform, framing: Framing, keep_static: bool) -> None:
        if waveform.loops < 2 and not keep_static:
            raise RecordingError(
                "Telling motion from static clutter takes at least 2 loops a frame, but the "
                "config has 1. Record with more loops (64 or more suit human motion), or draw a "
                "range-time map with --keep-static."
            )
        self._waveform, self._framing, self._keep_static = waveform, framing, keep_static
        self._spectra: Spectra | None = None

    def empty(self, frames: int) -> Floats:
        """Room for `fill`: (frame, window, velocity, range)."""
        framing = self._framing
        return np.empty(
            (frames, len(framing.starts), framing.loops, self._waveform.range_bins), np.float32
        )

    def fill(self, frames: Frames, start: int, stop: int, power: Floats) -> None:
        """Compute `power[start:stop]`. Several threads may each do a share."""
        self._planned(frames.word_map).fill(frames.words[start:stop], power[start:stop])
        if frames.lost is None:
            return
        from radarmotion.dsp.repair import repaired_power

        for frame in start + np.flatnonzero(frames.lost[start:stop].any(axis=(1, 2))):
            cube = Frames(frames.words[frame : frame + 1], frames.word_map).cube()[0]
            power[frame] = repaired_power(
                cube, frames.lost[frame], self._waveform, self._framing, self._keep_static
            )

    def _planned(self, word_map: WordMap) -> Spectra:
        spectra = self._spectra
        if spectra is None or not _is_same(spectra.word_map, word_map):
            self._check(word_map)
            spectra = Spectra(self._waveform, word_map, self._framing, self._keep_static)
            self._spectra = spectra
        return spectra

    def _check(self, word_map: WordMap) -> None:
        waveform = self._waveform
        expected = (waveform.loops, waveform.slots, waveform.rx, waveform.samples)
        found = (*word_map.chirps.shape, len(word_map.real))
        if found != expected:
            raise RecordingError(
                f"Expected frames of {expected} (loops, slots, receivers, samples), but found "
                f"{found}. Use the waveform that they were recorded with."
            )


def _is_same(one: WordMap, other: WordMap) -> bool:
    return one is other or all(map(np.array_equal, vars(one).values(), vars(other).values()))
