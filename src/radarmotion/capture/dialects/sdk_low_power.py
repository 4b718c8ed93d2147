"""The .cfg files of TI's low-power SDK (xWRL6432), which counts chirps in bursts."""

from collections.abc import Iterator

from radarmotion.capture.dialects.sdk_antennas import with_antennas
from radarmotion.capture.dialects.sdk_commands import Commands
from radarmotion.capture.layout import Layout
from radarmotion.capture.settings import RadarConfig, undecodable
from radarmotion.core.errors import ConfigError, Problem
from radarmotion.waveform import Waveform

_CLOCK_HZ = 100e6
_ALL_AT_ONCE, _TDM, _BPM = 0, 1, 4
_TO_CARD, _OVER_SPI = 1, 2
_BIT_ORDER = 2
"""The one of TI's four swizzling modes that `rdif` undoes."""


def parse_low_power(commands: Commands) -> RadarConfig:
    channels = commands.last("channelCfg", 2, 3)
    common = commands.last("chirpComnCfg", 7)
    timing = commands.last("chirpTimingCfg", 5)
    frame = commands.last("frameCfg", 6)
    if channels.whole(0) > 7 or channels.whole(1) > 3:
        raise ConfigError(
            "This looks like a config for an xWRL6844, whose clock differs from the xWRL6432's. "
            "State its waveform in a radar.toml (see docs/formats.md)."
        )
    tx_masks = _tx_masks(channels.whole(1), common.whole(4))
    loops_per_burst, spare_chirps = divmod(frame.whole(0), len(tx_masks))
    if spare_chirps or common.whole(0) < 1:
        raise ConfigError(
            f"Expected a rate divider above 0 and a multiple of {len(tx_masks)} chirps in a burst, "
            f"but found {common.whole(0)} and {frame.whole(0)}. Correct chirpComnCfg or frameCfg."
        )
    rate_hz, bursts = _CLOCK_HZ / common.whole(0), frame.whole(3)
    chirp_us = (timing.number(0) + common.number(5)) * max(frame.whole(1), 1)
    is_loop_a_burst = loops_per_burst == 1 and bursts > 1
    waveform = Waveform(
        start_frequency_hz=timing.number(4) * 1e9,
        slope_hz_per_s=timing.number(3) * 1e12,
        sample_rate_hz=rate_hz,
        samples=common.whole(3),
        loops=loops_per_burst * bursts,
        loop_period_s=(frame.number(2) if is_loop_a_burst else chirp_us * len(tx_masks)) / 1e6,
        frame_period_s=frame.number(4) / 1e3,
        rx=max(channels.whole(0), 0).bit_count(),
        tx_masks=tx_masks,
        adc_start_s=timing.number(1) / rate_hz,
        is_complex=False,
    )
    problems = []
    if loops_per_burst > 1 and bursts > 1:
        message = "Several loops in each of several bursts leave the chirps unevenly spaced."
        problems.append(undecodable(message, "Use one burst, or one loop a burst.", "bursts"))
    config = RadarConfig(
        waveform,
        Layout(lanes=1, interleaved=True, bits=12, scrambled=True),
        problems=(*problems, *_logging_problems(commands)),
        takes_capture_json=True,
        dialect="TI low-power SDK .cfg",
        planned_frames=max(frame.whole(5), 0) or None,
    )
    return with_antennas(config, commands, chirp_us / 1e6)


def _logging_problems(commands: Commands) -> Iterator[Problem]:
    """From `adcLogging`: where samples go, side-band data, bit order, scrambler and lane rate."""
    fix = "Put `adcLogging 1` before sensorStart, in place of any other adcLogging line."
    values = [0]
    if "adcLogging" in commands:
        line = commands.last("adcLogging", 1, 2, 3, 4, 5)
        values = [line.whole(index) for index in range(len(line.fields))]
    if values[0] == _OVER_SPI:
        message = "`adcLogging 2` streams over SPI, so a DCA1000 would record no samples."
        yield Problem("streaming-off", message, fix)
        yield undecodable("Samples that came over SPI are not in the card's bit order.")
    elif values[0] != _TO_CARD:
        message = "Raw streaming is off, so a DCA1000 would record no samples."
        yield Problem("streaming-off", message, fix)
    elif len(values) > 1:
        # Only a line with no second value gets the usual bit order by default.
        side_band, bit_order, scrambler = [*values, 0, 0][1:4]
        changes = {
            "side-band data among the samples": side_band,
            f"bit order {bit_order} in place of {_BIT_ORDER}": bit_order != _BIT_ORDER,
            "the scrambler": scrambler,
        }
        if asked := " and ".join(change for change, is_on in changes.items() if is_on):
            message = f"adcLogging asks for {asked}, which is not decoded."
            yield undecodable(message, fix, "adc-logging")


def _tx_masks(enabled: int, pattern: int) -> tuple[int, ...]:
    patterns = {_ALL_AT_ONCE: (3,), _TDM: (1, 2), _BPM: (3, 3)}
    if pattern not in patterns:
        raise ConfigError(f"Expected MIMO pattern 0, 1 or 4 in chirpComnCfg, but found {pattern}.")
    return patterns[pattern] if enabled == 3 else (enabled,)
