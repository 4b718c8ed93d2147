"""What the simulator's tests share. Spectra come from plain FFTs, not from our signal chain."""

from dataclasses import dataclass

import numpy as np

from radarmotion.capture.config import RadarConfig
from radarmotion.simulate.echoes import NOISE_LSB, trace
from radarmotion.simulate.room import Room
from radarmotion.simulate.takes import SimulatedTake
from radarmotion.simulate.targets import Scatterers
from radarmotion.simulate.waveforms import PAPER2_WAVEFORM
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

FREE_SPACE = Room(floor_reflection=0, furniture=0, leakage=0)
QUIET = Room(floor_reflection=0, furniture=0, leakage=0, snr_db=80)


@dataclass
class MovingPoint:
    """A point level with the radar, which moves straight away from it."""

    range_m: float
    velocity_m_s: float
    azimuth_deg: float
    cross_section_m2: float
    nodes_per_s = 0.0

    def scatterers(self, times_s, radar_m):
        ranges_m = self.range_m + self.velocity_m_s * times_s[..., None]
        azimuth = np.radians(self.azimuth_deg)
        heights_m = np.full_like(ranges_m, radar_m[2])
        at_m = np.stack([ranges_m * np.cos(azimuth), ranges_m * np.sin(azimuth), heights_m])
        return Scatterers(at_m, np.full((len(times_s), 1), np.sqrt(self.cross_section_m2)))


def simulate_point(
    range_m,
    velocity_m_s,
    radar=PAPER2_WAVEFORM,
    *,
    frames=1,
    azimuth_deg=0.0,
    cross_section_m2=1.0,
    room=FREE_SPACE,
):
    """A take of a point that starts at `range_m`. `radar` is a waveform or a config."""
    config = RadarConfig.for_waveform(radar) if isinstance(radar, Waveform) else radar
    point = MovingPoint(range_m, velocity_m_s, azimuth_deg, cross_section_m2)
    duration_s, rng = frames * config.waveform.frame_period_s, np.random.default_rng(0)
    return SimulatedTake(config, [point], room, duration_s, rng, "simulated point")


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
