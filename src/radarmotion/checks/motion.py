"""Whether anything moves, and whether it moves faster than the radar can measure."""

import numpy as np
from numpy.typing import NDArray

from radarmotion.capture.recording import Recording
from radarmotion.checks.excerpt import first_chirps, power, range_spectra, spectrum, spread_frames
from radarmotion.core.errors import Problem
from radarmotion.core.frames import Frames
from radarmotion.dsp.framing import noise_floor

_MIN_LOOPS = 8
_MAX_LOOPS = 256
_MOVING_RATIO = 30.0
"""Over the lower quartile of all cells, which is noise."""
_ALIASED_SHARE = 0.05


def check_motion(recording: Recording) -> list[Problem]:
    waveform = recording.waveform
    if waveform.loops < _MIN_LOOPS:
        return []
    frames = [frame for frame in spread_frames(recording, 48, 64 << 20) if frame.lost is None]
    if not frames:
        return []
    moving = np.array([_moving_cells(frame, waveform.range_bins) for frame in frames])
    if not moving.any():
        message = f"Nothing moves in the frames looked at ({len(frames)} of {recording.frames})."
        fix = "Unless this is the empty room, check that the person was in view and in range."
        return [Problem("no-motion", message, fix)]
    # Velocity wraps round at the middle of an unshifted spectrum.
    middle = moving.shape[1] // 2
    wrapped = moving[:, middle - 1 : middle + 2].all(axis=1)
    if wrapped.sum() <= _ALIASED_SHARE * moving.any(axis=1).sum():
        return []
    message = (
        f"In {wrapped.sum()} of {len(frames)} frames, motion passes the largest speed, "
        f"{waveform.max_velocity_m_s:.2f} m/s, and wraps round to the other sign."
    )
    return [Problem("aliasing", message, "Shorten the idle time, or use fewer transmitters.")]


def _moving_cells(frame: Frames, range_bins: int) -> NDArray[np.bool_]:
    """For each Doppler bin, whether any range holds a moving echo."""
    spectra = range_spectra(first_chirps(frame, _MAX_LOOPS)[0])[..., 1:range_bins]
    static = spectra.mean(axis=0)
    doppler = spectrum(spectra - static, 0)
    cells = power(doppler).mean(axis=(1, 2))
    if not cells.size:
        return np.zeros(len(cells), bool)
    # A strong static echo brings its own noise, from the jitter of its phase.
    jitter = power(static).mean(axis=(0, 1)) * 1e-5
    noise = noise_floor(cells.ravel()) * (1 + 1 / spectra[0, ..., 0].size) + jitter
    # A still scene drifts a little, which shows beside zero Doppler.
    cells[[-1, 0, 1]] /= _MOVING_RATIO
    return (cells > _MOVING_RATIO * noise).any(axis=1)
