"""What the simulator's tests share. Spectra come from plain FFTs, not from our signal chain."""

import numpy as np

from radarmotion.simulate.echoes import NOISE_LSB, trace
from radarmotion.simulate.room import Room
from radarmotion.waveform import SPEED_OF_LIGHT_M_S, Waveform

SMALL = Waveform(
    start_frequency_hz=77e9,
    slope_hz_per_s=30e12,
    sample_rate_hz=4e6,
    samples=32,
    loops=64,
    loop_period_s=200e-6,
    frame_period_s=0.025,
)
"""20 m in bins of 0.62 m, and 4.9 m/s either way in bins of 0.15 m/s."""

QUIET = Room(floor_reflection=0, furniture=0, leakage=0, snr_db=80)


def cube(take):
    return take.read(0, take.frames).cube()


def power(take):
    """(frame, velocity, range) of the first channel."""
    samples = cube(take)[:, :, 0, 0]
    window = np.outer(np.hanning(samples.shape[1]), np.hanning(samples.shape[2]))
    return np.fft.fftshift(np.abs(np.fft.fft2(samples * window)) ** 2, 1)


def velocities_m_s(waveform):
    return (np.arange(waveform.loops) - waveform.loops // 2) * waveform.velocity_resolution_m_s


def speeds_m_s(joints):
    return np.linalg.norm(np.diff(joints, axis=0), axis=2) * 60


def direct_frame(target, waveform, room, frame, migrates=False):
    """(loop, sample) of one channel as a plain sum of exponentials, without noise or clutter.

    Each path is placed anew for every chirp. With `migrates` its beat frequency follows too.
    """
    times_s = frame * waveform.frame_period_s + np.arange(waveform.loops) * waveform.loop_period_s
    paths = trace(target, times_s[None], room)
    ranges_m = paths.ranges_m[0].astype(float)
    beat_ranges_m = ranges_m if migrates else ranges_m.mean(0, keepdims=True)
    fast_s = (np.arange(waveform.samples) - (waveform.samples - 1) / 2) / waveform.sample_rate_hz
    beats_hz = 2 * waveform.slope_hz_per_s * beat_ranges_m / SPEED_OF_LIGHT_M_S
    turns = 2 * ranges_m[..., None] / waveform.wavelength_m + beats_hz[..., None] * fast_s
    gain = 2 * 10 ** (room.snr_db / 10) / (waveform.samples * waveform.loops)
    return paths.amplitudes[0] @ np.exp(2j * np.pi * turns) * NOISE_LSB * gain**0.5
