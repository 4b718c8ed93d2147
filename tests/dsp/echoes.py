"""Echoes of point targets from the FMCW equation, independent of the package's simulator."""

from dataclasses import replace

import numpy as np

from radarmotion.core.frames import Frames, WordMap
from radarmotion.core.maps import Kind, Map
from radarmotion.dsp.scene import Scene
from radarmotion.dsp.stream import MapStream
from radarmotion.waveform import SPEED_OF_LIGHT_M_S, Waveform

VECTOR = Waveform(
    start_frequency_hz=77e9,
    slope_hz_per_s=60e12,
    sample_rate_hz=5e6,
    samples=256,
    adc_start_s=6e-6,
    loops=64,
    loop_period_s=160e-6,
    frame_period_s=0.03,
)
ROOM = replace(VECTOR, samples=64)
"""Bins of 0.195 m, out to 12.5 m."""


def steady(range_m, velocity_m_s, amplitude=100.0):
    return lambda time_s: (range_m + velocity_m_s * time_s, amplitude)


def echoes(waveform, targets, frames=1, noise=1.0, seed=0):
    """(frame, loop, slot, rx, sample). A target maps times to its range and amplitude."""
    frame, loop, slot = np.ogrid[:frames, : waveform.loops, : waveform.slots]
    time_s = (
        frame * waveform.frame_period_s + (loop + slot / waveform.slots) * waveform.loop_period_s
    )
    ramp_s = waveform.adc_start_s + np.arange(waveform.samples) / waveform.sample_rate_hz
    frequency_hz = waveform.start_frequency_hz + waveform.slope_hz_per_s * ramp_s
    shape = (frames, waveform.loops, waveform.slots, waveform.rx, waveform.samples, 2)
    cube = np.random.default_rng(seed).normal(0, noise / np.sqrt(2), shape).view(complex)[..., 0]
    for target in targets:
        range_m, amplitude = target(time_s[..., None, None])
        cube += amplitude * np.exp(4j * np.pi * frequency_hz * range_m / SPEED_OF_LIGHT_M_S)
    return cube if waveform.is_complex else cube.real


def as_frames(cube, lost=None):
    is_complex = np.iscomplexobj(cube)
    words = np.stack([cube.real, cube.imag], -1) if is_complex else cube
    words = np.round(words).astype(np.int16).reshape(len(cube), -1)
    return Frames(words, WordMap.plain(*cube.shape[1:], is_complex), lost=lost)


def map_of(waveform, cube, kind=Kind.MICRO_DOPPLER, lost=None, **scene):
    return joined(MapStream(waveform, [kind], Scene(**scene)), [as_frames(cube, lost)])[kind]


def joined(stream, blocks):
    """The whole maps, from pushing each block and then flushing."""
    parts = [*map(stream.push, blocks), stream.flush()]
    return {
        kind: Map(np.concatenate([part[kind].power_db for part in parts]), axes)
        for kind, axes in stream.axes.items()
    }


def velocities(map: Map):
    axes = map.axes
    return (np.arange(axes.velocity_bins) - axes.zero_velocity_index) * axes.velocity_step_m_s


def level_at(map: Map, velocity_m_s):
    """The spectrogram's peak at each step within a bin or so of one velocity."""
    is_near = abs(velocities(map) - velocity_m_s) < 1.1 * map.axes.velocity_step_m_s
    return map.power_db[:, is_near].max(axis=1)


def strongest_cell(power_db, axes):
    """The range bin and the signed Doppler bin."""
    velocity, range_bin = np.unravel_index(np.argmax(power_db), power_db.shape)
    return range_bin, velocity - axes.zero_velocity_index
