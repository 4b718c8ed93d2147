"""The .cfg files of TI's mmWave SDK: xWR14xx, 16xx, 18xx, 68xx and AWR2944."""

from dataclasses import replace

from radarmotion.capture.dialects.sdk_antennas import with_antennas
from radarmotion.capture.dialects.sdk_commands import CfgCommand, Commands
from radarmotion.capture.dialects.sdk_demo import demo_problems
from radarmotion.capture.dialects.sdk_low_power import parse_low_power
from radarmotion.capture.dialects.ti import Chirp, Frame, Profile, Sensor, Units, with_data_path
from radarmotion.capture.settings import RadarConfig, Subframe, undecodable
from radarmotion.core.errors import ConfigError, Problem
from radarmotion.waveform import Waveform

DIALECT = "TI SDK .cfg"
_ADC_BUFFER_BYTES = 32 << 10
_MAX_CHIRPS_PER_BLOCK = 8
_MAX_SUBFRAMES = 4

_STREAMING_OFF = Problem(
    "streaming-off",
    "Raw streaming is off, so a DCA1000 would record no samples.",
    "Put `lvdsStreamCfg -1 0 1 0` before sensorStart, in place of any other lvdsStreamCfg line.",
)


def parse_cfg(text: str, subframe: int = 0) -> RadarConfig:
    commands = Commands(text)
    if "chirpComnCfg" in commands:
        return parse_low_power(commands)
    sensor = _sensor(commands)
    mode = commands.last("dfeDataOutputMode", 1).whole(0) if "dfeDataOutputMode" in commands else 1
    if mode == 3:
        return with_antennas(_advanced_frame(commands, sensor, subframe), commands)
    if mode != 1:
        raise ConfigError(
            f"dfeDataOutputMode {mode} sends no frames of chirps. Use mode 1, or 3 for subframes."
        )
    line = commands.last("frameCfg", 7, 8)
    frame = Frame(
        first_chirp=line.whole(0),
        last_chirp=line.whole(1),
        loops=line.whole(2),
        count=line.whole(3),
        period_ms=line.number(-3),  # The AWR2944 has one more field before it.
    )
    return with_antennas(_with_stream(sensor.config(frame, DIALECT), commands, 0), commands)


def _sensor(commands: Commands) -> Sensor:
    adc, units = commands.last("adcCfg", 2, 3), Units()
    profiles = [line.require(14) for line in commands.all("profileCfg")]
    return Sensor(
        rx_mask=commands.last("channelCfg", 2, 3, 4, 5).whole(0),
        width_code=adc.whole(0),
        format_code=adc.whole(1),
        profiles={line.whole(0): Profile.from_command(line, units) for line in profiles},
        chirps=[Chirp.from_command(line.require(8), units) for line in commands.all("chirpCfg")],
    )


def _with_stream(config: RadarConfig, commands: Commands, subframe: int) -> RadarConfig:
    """The config with the layout that `adcbufCfg` and `lvdsStreamCfg` give."""
    stream = commands.for_subframe("lvdsStreamCfg", 3, subframe)
    content = stream.whole(-2) if stream else 0
    if content == 0:
        config = config.with_problems(_STREAMING_OFF)
    config = replace(config, has_hsi_headers=stream is not None and stream.whole(-3) != 0)
    if "ddmPhaseShiftAntOrder" in commands:
        message = "All transmitters fire together with phase codes (DDM), which copies each speed."
        config = config.with_problems(undecodable(message, "Record with the TDM demo.", "ddm"))
    buffer = commands.for_subframe("adcbufCfg", 4, subframe)
    if buffer is None:
        message = "There is no adcbufCfg line, so the lanes and the I/Q order are unknown."
        return config.with_problems(undecodable(message))
    if (buffer.whole(-4) == 0) != config.waveform.is_complex:
        message = "adcCfg and adcbufCfg disagree on whether samples are real or complex."
        config = config.with_problems(undecodable(message, "Correct one of them.", "adc-format"))
    config = with_data_path(
        config,
        q_first=buffer.whole(-3) != 0,
        interleaved=buffer.whole(-2) == 0,
        is_adc_only=content in (0, 1),
    )
    chirps = _chirps_per_block(config.waveform, buffer.whole(-1))
    config = config.with_layout(chirps_per_block=chirps)
    return config.with_problems(*demo_problems(config, commands))


def _chirps_per_block(waveform: Waveform, threshold: int) -> int:
    """A threshold of 0 asks for the most chirps that fit the buffer and divide a frame."""
    if threshold:
        return threshold
    chirps = waveform.loops * waveform.slots
    limit = min(_ADC_BUFFER_BYTES * chirps // waveform.frame_bytes, _MAX_CHIRPS_PER_BLOCK)
    return max((count for count in range(1, limit + 1) if chirps % count == 0), default=1)


def _advanced_frame(commands: Commands, sensor: Sensor, chosen: int) -> RadarConfig:
    """One subframe, with the bytes of the others marked to be skipped."""
    header = commands.last("advFrameCfg", 5, 6)
    count = header.whole(0)
    by_number = {line.require(10).whole(0): line for line in commands.all("subFrameCfg")}
    if not 1 <= count <= _MAX_SUBFRAMES or any(n not in by_number for n in range(count)):
        raise ConfigError(
            f"advFrameCfg asks for {count} subframes. Expected 1 to {_MAX_SUBFRAMES}, each with "
            "its subFrameCfg line. Correct the count or add the lines."
        )
    if not 0 <= chosen < count:
        raise ConfigError(f"There is no subframe {chosen}. Choose from 0 to {count - 1}.")
    lines = [by_number[number] for number in range(count)]
    period_ms = sum(line.number(9) for line in lines)
    parts = [_subframe(commands, sensor, header, line, period_ms) for line in lines]
    is_streamed = [_STREAMING_OFF not in part.problems for part in parts]
    sizes = [
        part.frame_bytes if streamed or not any(is_streamed) else 0
        for part, streamed in zip(parts, is_streamed, strict=True)
    ]
    config = replace(
        parts[chosen].with_layout(
            leading_bytes=sum(sizes[:chosen]), trailing_bytes=sum(sizes[chosen + 1 :])
        ),
        subframes=tuple(
            Subframe(part.waveform, line.number(9) / 1e3)
            for part, line in zip(parts, lines, strict=True)
        ),
    )
    return config.with_problems(*_subframe_problems(parts, chosen, sizes))


def _subframe(
    commands: Commands, sensor: Sensor, header: CfgCommand, line: CfgCommand, period_ms: float
) -> RadarConfig:
    if header.whole(1):
        forced = [replace(chirp, profile=line.whole(1)) for chirp in sensor.chirps]
        sensor = replace(sensor, chirps=forced)
    frame = Frame(
        first_chirp=line.whole(2),
        last_chirp=line.whole(2) + line.whole(3) - 1,
        loops=line.whole(4),
        count=header.whole(2),
        period_ms=period_ms,
    )
    config = _with_stream(sensor.config(frame, DIALECT), commands, line.whole(0))
    config.layout.check(config.waveform)
    if (line.whole(7), line.whole(8)) != (1, 1):
        message = f"Subframe {line.whole(0)} has several bursts, so its chirps are unevenly spaced."
        return config.with_problems(undecodable(message, "Record with one burst.", "bursts"))
    return config


def _subframe_problems(parts: list[RadarConfig], chosen: int, sizes: list[int]) -> list[Problem]:
    if len(parts) == 1:
        return []
    choose = "To read another, write a radar.toml with `base` naming this file and `subframe = N`."
    if not sizes[chosen]:
        return [undecodable(f"Subframe {chosen} is not streamed.", choose, "subframes")]
    if any(part.has_hsi_headers for part in parts):
        message = "Subframes with HSI headers are not decoded."
        return [undecodable(message, "Record with `lvdsStreamCfg -1 0 1 0`.", "subframes")]
    # The size of a subframe that cannot be decoded is in doubt too.
    others = [part for part, size in zip(parts, sizes, strict=True) if size]
    spoilers = [problem for part in others for problem in part.problems if problem.spoils_results]
    note = Problem("subframes", f"Of {len(parts)} subframes, number {chosen} is read.", choose)
    return [note, *(p for p in dict.fromkeys(spoilers) if p not in parts[chosen].problems)]
