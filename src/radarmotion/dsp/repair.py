"""The range-Doppler spectra of a frame that lost some of its chirps.

Leaving a hole would smear each target over all velocities, about 30 dB down for a loss of 1% of
the packets, and bury the limbs. So each missing echo gets the value that adds least to the
velocities where the frame is quiet, found by iteratively reweighted least squares.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from radarmotion.core.maps import Floats
from radarmotion.dsp.framing import Framing, hann, static_removal
from radarmotion.waveform import Waveform

MAX_LOST_SHARE = 0.25
_ROUNDS = 4
_HOLE_BATCH_SIZE = 32
_WORTH_FILLING = 10.0
"""A range is left alone unless its peak is this far above its median."""


def repaired_spectra(
    cube: NDArray, lost: NDArray[np.bool_], waveform: Waveform, framing: Framing, keep_static: bool
) -> NDArray[np.complex64]:
    """(window, slot, rx, velocity, range) from (loop, slot, rx, sample) and a (loop, slot) mask."""
    shape = (len(framing.starts), waveform.slots, waveform.rx, framing.loops, waveform.range_bins)
    spectra = np.full(shape, np.nan, np.complex64)
    echoes = fft.fft(cube * hann(waveform.samples))[..., : waveform.range_bins]
    removed = static_removal(waveform, keep_static)[:, None, None]
    for window, slot in np.ndindex(shape[:2]):
        loops = slice(framing.starts[window], framing.starts[window] + framing.loops)
        if lost[loops].mean() <= MAX_LOST_SHARE and lost[loops, slot].mean() < 0.5:
            repaired = _slot_spectra(echoes[loops, slot].T, lost[loops, slot], removed)
            spectra[window, slot] = fft.fftshift(repaired.transpose(1, 2, 0), axes=1)
    return spectra


def _slot_spectra(echoes: NDArray, lost: NDArray[np.bool_], removed: Floats) -> NDArray:
    """(range, rx, velocity) from (range, rx, loop)."""
    window, holes = hann(len(lost)), np.flatnonzero(lost)
    static = echoes[..., ~lost].mean(axis=-1, keepdims=True)
    moving = (echoes - static) * window
    moving[..., holes] = 0
    spectra = fft.fft(moving)
    power = _mean_power(spectra)
    busy = power.max(axis=1) > _WORTH_FILLING * np.median(power, axis=1)
    # Noise cannot be predicted, but its level can be kept.
    spectra[~busy] *= np.sqrt(np.square(window).sum() / np.square(window[~lost]).sum())
    if len(holes) and busy.any():
        spectra[busy] = _fill_holes(spectra[busy].astype(np.complex128), holes)
    # The mean of the whole frame, with the new echoes unwindowed where that can be trusted.
    weights = window[holes] / (window[holes] ** 2 + (0.03 * window.max()) ** 2)
    shift = (fft.ifft(spectra)[..., holes] * weights).sum(axis=-1, keepdims=True) / len(lost)
    return spectra + (static - removed * (static + shift)) * fft.fft(window)


def _fill_holes(spectra: NDArray, holes: NDArray[np.intp]) -> NDArray:
    for _ in range(_ROUNDS):
        power = _mean_power(spectra)
        power = power + np.roll(power, 1, axis=1) + np.roll(power, -1, axis=1)
        weights = 1 / (power / power.max(axis=1, keepdims=True) + 1e-9)
        coupling = fft.ifft(weights)
        for some in np.array_split(holes, -(-len(holes) // _HOLE_BATCH_SIZE)):
            pull = fft.ifft(spectra * weights[:, None])[..., some]
            values = np.linalg.solve(coupling[:, some[:, None] - some], -pull.mT)
            change = np.zeros_like(spectra)
            change[..., some] = values.mT
            spectra = spectra + fft.fft(change)
    return spectra


def _mean_power(spectra: NDArray) -> NDArray:
    return (spectra.real**2 + spectra.imag**2).mean(axis=1)
