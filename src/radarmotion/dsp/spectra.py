"""The range-Doppler spectra of frames, damaged ones included: complex, or as their mean power."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.errors import RecordingError
from radarmotion.core.frames import Frames
from radarmotion.core.maps import Floats
from radarmotion.dsp._simd.range_doppler import Kept, RangeDopplerFft
from radarmotion.dsp.framing import FLOOR_POWER, Framing
from radarmotion.waveform import Waveform

# Takes of one config share their word map, and so need only one plan.
_planned = lru_cache(maxsize=8)(RangeDopplerFft)


class Spectra:
    """The range and Doppler FFTs of one waveform, for frames in any byte layout, on any thread.

    A step is a frame, or each window of `framing`. Both FFTs have a Hann window, so that an echo of
    amplitude `a` peaks at `a`, and zero velocity lies at half of the velocity bins. What lost too
    many chirps is NaN.
    """

    def __init__(
        self, waveform: Waveform, keep_static: bool = False, framing: Framing | None = None
    ) -> None:
        if waveform.loops < 2 and not keep_static:
            raise RecordingError(
                "Telling motion from static clutter takes at least 2 loops a frame, but the "
                "config has 1. Record with more loops (64 or more suit human motion), or draw a "
                "range-time map with `keep_static=True`."
            )
        self._waveform, self._keep_static = waveform, keep_static
        self._framing = framing or Framing((0,), waveform.loops)
        self.windows = len(self._framing.starts)
        self.cells = (self._framing.loops, waveform.range_bins)

    def by_channel(self, frames: Frames) -> NDArray[np.complex64]:
        """(step, slot, rx, velocity, range). Later slots keep the phase that motion adds."""
        self.power(frames, kept=(kept := self.empty(len(frames) * self.windows)))
        return kept.spectra()

    def empty(self, steps: int) -> Kept:
        """Room for what `power` can keep of so many steps."""
        return Kept.empty(steps, self._waveform.slots, self._waveform.rx, *self.cells)

    def power(
        self,
        frames: Frames,
        out: Floats | None = None,
        kept: Kept | None = None,
    ) -> Floats:
        """(step, velocity, range): the mean over all channels, which are stored only in `kept`."""
        if out is None:
            out = np.empty((len(frames) * self.windows, *self.cells), np.float32)
        settings = (self._framing, self._keep_static)
        _planned(self._waveform, frames.word_map, *settings).fill(frames.words, out, kept)
        if frames.lost is None:
            return out
        from radarmotion.dsp.repair import repaired_spectra  # SciPy is slow to import.

        for frame in np.flatnonzero(frames.lost.any(axis=(1, 2))):
            cube, lost = frames[frame : frame + 1].cube()[0], frames.lost[frame]
            repaired = repaired_spectra(cube, lost, self._waveform, *settings)
            steps = slice(frame * self.windows, (frame + 1) * self.windows)
            out[steps] = _mean_power(repaired)
            if kept:
                kept.put(steps, repaired)
        return out


def _mean_power(spectra: NDArray[np.complex64]) -> Floats:
    """The mean over the channels that are not NaN."""
    power = np.ma.masked_invalid(spectra.real**2 + spectra.imag**2)
    return power.mean(axis=(1, 2)).filled(np.nan) + FLOOR_POWER
