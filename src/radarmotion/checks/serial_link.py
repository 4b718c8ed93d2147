"""Whether what a TI board is told to send fits through its serial port in time."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from radarmotion._runtime.files import read_text
from radarmotion.capture.dialects.sdk_commands import Commands
from radarmotion.capture.points.uart import ALIGNMENT, HEADER, TLV_HEADER, fft_size
from radarmotion.capture.settings import RadarConfig
from radarmotion.core.errors import ConfigError, Problem
from radarmotion.waveform import Waveform

CONSOLE_BAUD_RATE = 115_200
DATA_BAUD_RATE = 921_600
FAST_BAUD_RATE = 1_250_000
"""What the configs of an xWRL6432 move its one port to."""
MAX_BAUD_RATE = 3_125_000
MAX_POINTS = 500
"""The most that the demo finds in a frame."""
BUSY_POINTS = 100
"""A frame should have room for this many, which a person near the radar can give."""

_BITS_PER_BYTE = 10
_PROCESSING_S = 0.005
"""Allowed for the chip's own work between the chirps and the packet."""


@dataclass(frozen=True, kw_only=True)
class SerialLink:
    """What a .cfg asks of the port that carries the board's packets."""

    is_one_port: bool
    """As on the xWRL6432, whose console carries the packets too."""
    baud_rate: int
    point_format: int
    """From `guiMonitor`: 0 for no points."""
    point_bytes: int
    other_bytes: int
    """Of a packet: headers, profiles, heat maps and statistics."""
    sends_empty_frames: bool
    """An xWRL6432 sends no packet that would hold nothing."""
    free_s: float
    """The time in which a packet must be sent."""

    @classmethod
    def of(cls, commands: Commands, waveform: Waveform) -> Self:
        is_one_port = "chirpComnCfg" in commands
        baud_rate = CONSOLE_BAUD_RATE if is_one_port else DATA_BAUD_RATE
        if (name := "baudRate" if is_one_port else "configDataPort") in commands:
            baud_rate = commands.last(name, 1 if is_one_port else 2).whole(0)
        if not 0 < baud_rate <= MAX_BAUD_RATE:
            raise ConfigError(
                f"Expected a baud rate of at most {MAX_BAUD_RATE} after {name}, but found "
                f"{baud_rate}. Correct that line."
            )
        free_s = waveform.frame_period_s
        if "guiMonitor" not in commands:  # People tracking, which sends during the next frame.
            point_format, point_bytes, tlvs = 1, 8, [20]
        elif is_one_port:
            point_format, point_bytes, tlvs = _low_power_packet(commands, waveform)
        else:
            point_format, point_bytes, tlvs = _demo_packet(commands, waveform)
            free_s *= max(1 - waveform.duty_cycle, 0)
        return cls(
            is_one_port=is_one_port,
            baud_rate=baud_rate,
            point_format=point_format,
            point_bytes=point_bytes,
            other_bytes=HEADER.size + sum(TLV_HEADER.size + size for size in tlvs),
            sends_empty_frames=not is_one_port or len(tlvs) > 1 + (point_format == 1),
            free_s=free_s,
        )

    def packet_bytes(self, points: int) -> int:
        return -(-(self.other_bytes + points * self.point_bytes) // ALIGNMENT) * ALIGNMENT

    def sending_s(self, points: int) -> float:
        return self.packet_bytes(points) * _BITS_PER_BYTE / self.baud_rate

    @property
    def room_for_points(self) -> int:
        """How many points a frame can have."""
        free_bytes = (self.free_s - _PROCESSING_S) * self.baud_rate / _BITS_PER_BYTE
        spare_bytes = free_bytes // ALIGNMENT * ALIGNMENT - self.other_bytes
        return int(min(max(spare_bytes // self.point_bytes, 0), MAX_POINTS))

    def problems(self) -> Iterator[Problem]:
        top = FAST_BAUD_RATE if self.is_one_port else MAX_BAUD_RATE
        faster = f"baudRate {top}" if self.is_one_port else f"configDataPort {top} 0"
        fix = "Turn off the profiles and heat maps in guiMonitor, or lengthen the frame"
        fix += f", or put `{faster}` before sensorStart." if self.baud_rate < top else "."
        outcome = "leaves such a frame out" if self.is_one_port else "halts until it is reset"
        if self.sending_s(0) > self.free_s:
            yield Problem(
                "baud-rate",
                f"At {self.baud_rate:,} baud a packet takes {self.sending_s(0) * 1e3:.0f} ms even "
                f"with no points, and a frame leaves {self.free_s * 1e3:.0f} ms. The board then "
                f"{outcome}.",
                fix,
            )
        elif self.point_format and self.room_for_points < BUSY_POINTS:
            yield Problem(
                "few-points",
                f"At {self.baud_rate:,} baud a frame has time for about {self.room_for_points} "
                f"points, and a person can give {BUSY_POINTS}. With more, the board {outcome}.",
                fix,
            )


def cfg_commands(config: RadarConfig) -> Commands | None:
    """None unless the config is an SDK .cfg file."""
    if config.source is None or config.source.suffix.lower() != ".cfg":
        return None
    return Commands(read_text(config.source, ConfigError))


def with_link_problems(config: RadarConfig) -> list[Problem]:
    """What the parser noticed, and what the serial port adds to that for TI's demo."""
    problems = list(config.problems)
    # Other firmware has other lines, and sends what it likes.
    with suppress(ConfigError):
        if (commands := cfg_commands(config)) and "guiMonitor" in commands:
            link = SerialLink.of(commands, config.waveform)
            for index, problem in enumerate(problems):
                if problem.code == "streaming-off" and link.point_format:
                    fix = f"None is needed for a board on USB. For a card: {problem.fix}"
                    problems[index] = replace(problem, fix=fix)
            problems += link.problems()
    return problems


def _demo_packet(commands: Commands, waveform: Waveform) -> tuple[int, int, list[int]]:
    """The format of points, the bytes of one, and the other bytes of each TLV."""
    line = commands.last("guiMonitor", 6, 7)  # SDK 1 has no subframe before them.
    points, *wanted = (line.whole(index) for index in range(-6, 0))
    ranges, antennas = fft_size(waveform.samples), waveform.rx * min(waveform.slots, 2)
    statistics = 24 + TLV_HEADER.size + 28
    heat_maps = 4 * ranges * antennas, 2 * ranges * fft_size(waveform.loops)
    sizes = 2 * ranges, 2 * ranges, *heat_maps, statistics
    tlvs = [size for size, is_on in zip(sizes, wanted, strict=True) if is_on]
    return points, 20 if points == 1 else 16, tlvs + [0] * {0: 0, 1: 2}.get(points, 1)


def _low_power_packet(commands: Commands, waveform: Waveform) -> tuple[int, int, list[int]]:
    line = commands.last("guiMonitor", *range(6, 13))
    points, profile_bytes = line.whole(0), 4 * fft_size(waveform.samples) // 2
    # These two fields have a bit for major motion, and one for minor.
    tlvs = [profile_bytes] * (line.whole(1) & 3).bit_count() + [24] * bool(line.whole(5))
    if heat_maps := (line.whole(3) & 3).bit_count():
        azimuths = commands.last("sigProcChainCfg", *range(1, 12)).whole(0)
        tlvs += [profile_bytes * min(max(azimuths, 0), 1 << 16)] * heat_maps
    return points, 10 if points == 2 else 20, tlvs + {0: [], 2: [20]}.get(points, [0, 0])
