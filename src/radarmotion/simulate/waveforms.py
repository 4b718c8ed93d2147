"""The waveforms of the two papers."""

from radarmotion.waveform import Waveform

PAPER1_WAVEFORM = Waveform(
    start_frequency_hz=78e9,
    slope_hz_per_s=2e9 / 102.4e-6,
    sample_rate_hz=2.5e6,
    samples=256,
    loops=256,
    loop_period_s=102.4e-6,
    frame_period_s=0.1,
)
"""The channel-DN4 paper's. Its frame period follows from 100 frames in a take of 10 s."""

PAPER2_WAVEFORM = Waveform(
    start_frequency_hz=77e9,
    slope_hz_per_s=70e12,
    sample_rate_hz=5e6,
    samples=256,
    loops=128,
    loop_period_s=200e-6,
    frame_period_s=0.03,
    adc_start_s=5.5e-6,
)
"""The continuous-recognition paper's. It gives no chirp timing, so that is a usual one."""
