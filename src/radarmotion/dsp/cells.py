"""The power in each range and velocity cell of a block of frames, damaged frames included."""

from functools import lru_cache

import numpy as np

from radarmotion.core.errors import RecordingError
from radarmotion.core.frames import Frames
from radarmotion.core.maps import Floats
from radarmotion.dsp.framing import Framing
from radarmotion.dsp.spectra import Spectra
from radarmotion.waveform import Waveform

# Takes of one config share their word map, and so need only one plan.
_planned = lru_cache(maxsize=8)(Spectra)


class Cells:
    """Range-Doppler power for one waveform, from frames in any byte layout."""

    def __init__(self, waveform: Waveform, framing: Framing, keep_static: bool) -> None:
        if waveform.loops < 2 and not keep_static:
            raise RecordingError(
                "Telling motion from static clutter takes at least 2 loops a frame, but the "
                "config has 1. Record with more loops (64 or more suit human motion), or draw a "
                "range-time map with `keep_static=True`."
            )
        self._waveform, self._framing, self._keep_static = waveform, framing, keep_static

    def empty(self, frames: int) -> Floats:
        """Room for `fill`: (frame, window, velocity, range)."""
        framing = self._framing
        return np.empty(
            (frames, len(framing.starts), framing.loops, self._waveform.range_bins), np.float32
        )

    def fill(self, frames: Frames, start: int, stop: int, power: Floats) -> None:
        """Compute `power[start:stop]`. Several threads may each do a share."""
        spectra = _planned(self._waveform, frames.word_map, self._framing, self._keep_static)
        spectra.fill(frames.words[start:stop], power[start:stop])
        if frames.lost is None:
            return
        from radarmotion.dsp.repair import repaired_power

        for frame in start + np.flatnonzero(frames.lost[start:stop].any(axis=(1, 2))):
            cube = Frames(frames.words[frame : frame + 1], frames.word_map).cube()[0]
            power[frame] = repaired_power(
                cube, frames.lost[frame], self._waveform, self._framing, self._keep_static
            )
