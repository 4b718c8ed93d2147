"""Which chirps make each step of a map, how they are weighted, and the axes that follow."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Axes, Floats, Kind
from radarmotion.waveform import MIN_WINDOW_LOOPS, WINDOW_S, Waveform

STEP_S = 0.03
MIN_DUTY_CYCLE = 0.75
"""Below this, several steps a frame would put motion at times when the radar was not looking."""

LEAKAGE_BINS = 2
"""The first range bins, which hold the ADC's offset and the leak between the antennas."""
FLOOR_POWER = 1e-20
"""Added to every cell, so that silence is -200 dB and not minus infinity."""


@dataclass(frozen=True)
class Framing:
    """The Doppler windows of one frame."""

    starts: tuple[int, ...]
    loops: int


def windowed(waveform: Waveform) -> Waveform:
    """The waveform that the FFTs see. In a series of chirps, its frames are the windows."""
    if not waveform.is_one_series:
        return waveform
    hop = min(round(STEP_S / waveform.frame_period_s), waveform.doppler_loops // waveform.loops)
    return replace(
        waveform,
        loops=waveform.doppler_loops,
        loop_period_s=waveform.slow_time_step_s,
        frame_period_s=hop * waveform.frame_period_s,
    )


def choose_framing(waveform: Waveform, kind: Kind) -> Framing:
    """One window a frame, or for a spectrogram of long frames, several that stay inside it."""
    if waveform.is_one_series:
        return Framing((0,), waveform.doppler_loops)
    loops = max(MIN_WINDOW_LOOPS, 16 * round(WINDOW_S / waveform.loop_period_s / 16))
    is_long = waveform.loops >= 1.5 * loops and waveform.duty_cycle >= MIN_DUTY_CYCLE
    if kind != Kind.MICRO_DOPPLER or not is_long:
        return Framing((0,), waveform.loops)
    step_s = max(STEP_S, loops * waveform.loop_period_s / 2)
    steps = round(waveform.frame_period_s / step_s)
    centres = (np.arange(steps) + 0.5) * waveform.loops / steps
    starts = np.clip(np.round(centres - loops / 2), 0, waveform.loops - loops)
    return Framing(tuple(map(int, starts)), loops)


def map_axes(waveform: Waveform, kind: Kind) -> Axes:
    """The axes of the maps that this waveform gives."""
    framing = choose_framing(waveform, kind)
    has_velocity, has_range = "velocity" in kind.dims, "range" in kind.dims
    return Axes(
        kind=kind,
        time_step_s=windowed(waveform).frame_period_s / len(framing.starts),
        velocity_bins=framing.loops if has_velocity else 0,
        velocity_step_m_s=2 * waveform.max_velocity_m_s / framing.loops if has_velocity else None,
        zero_velocity_index=framing.loops // 2 if has_velocity else 0,
        range_bins=waveform.range_bins if has_range else 0,
        range_step_m=waveform.range_resolution_m if has_range else None,
    )


def hann(length: int) -> Floats:
    """A Hann window that sums to one. It is sampled between its zeros, so two points suffice."""
    window = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    return (window / window.sum()).astype(np.float32)


def noise_floor(power: NDArray) -> NDArray:
    """The lower quartile along the last axis. Echoes only add power, and to few of the cells."""
    return np.partition(power, power.shape[-1] // 4)[..., power.shape[-1] // 4]


def spread_bins(length: int) -> float:
    """The sum over all bins of a tone whose peak is one: 1.5, but for the shortest windows."""
    return float(length * np.square(hann(length)).sum())


def static_removal(waveform: Waveform, keep_static: bool) -> Floats:
    """For each range bin, one if its static echo is removed and zero if it stays."""
    removed = np.full(waveform.range_bins, not keep_static, np.float32)
    removed[:LEAKAGE_BINS] = 1
    if waveform.range_bins == waveform.samples:
        removed[-1] = 1  # The window spreads the ADC's offset to both sides of bin zero.
    return removed
