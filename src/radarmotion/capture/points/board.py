"""A take that holds a board's packets: its serial stream, or a visualiser's replay of it."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from radarmotion.capture.config import ConfigLike, config_for
from radarmotion.capture.dialects.sdk import parse_cfg
from radarmotion.capture.points import clock, uart
from radarmotion.capture.points.file import BLOCK_FRAMES, PointFile, restart_problem
from radarmotion.capture.points.parts import Parser, is_replay, read_packets
from radarmotion.capture.points.replay import ReplayParser
from radarmotion.capture.points.uart import FrameCounter, Packet, PacketParser
from radarmotion.core.errors import ConfigError, DataError, Problem
from radarmotion.core.maps import BLOCK_VALUES, Axes, Floats, Kind
from radarmotion.core.points import Points
from radarmotion.waveform import Waveform

_TIMES_FOR_PERIOD = 2000
_DB_PER_OCTAVE = 20 * math.log10(2)

NO_SPEED_SCALE = Problem(
    "no-speed-scale",
    "Before SDK 3 a board sends Doppler bins, and only its config turns them into speeds.",
    "Put its .cfg beside the file, name it with `config=`, or give velocity_step_m_s in axes.json.",
    spoils_results=True,
)


@dataclass
class _Survey:
    counter: FrameCounter = field(default_factory=FrameCounter)
    points: int = 0
    damaged: int = 0
    tracks: Counter[int] = field(default_factory=Counter)
    times: list[tuple[int, float]] = field(default_factory=list)
    with_heat_map: Packet | None = None
    has_speed_bins: bool = False
    config_text: str = ""


def open_board_files(
    path: Path, files: Sequence[Path], config: ConfigLike, velocity_step_m_s: float | None
) -> PointFile:
    """`velocity_step_m_s` is for boards before SDK 3, where there is no config."""
    waveform, problems = None, []
    if config is not None:
        waveform = config_for(files[0], config).waveform
    elif not is_replay(files[0]):
        with suppress(ConfigError):  # Most streams say enough without one.
            waveform = config_for(files[0], quietly=True).waveform
    step_m_s = uart.velocity_step_m_s(waveform) if waveform else velocity_step_m_s

    def new_parser() -> Parser:
        return ReplayParser() if is_replay(files[0]) else PacketParser(step_m_s)

    found = _survey([(file, new_parser()) for file in files])
    if not (frames := found.tracks.total()):
        raise DataError(
            f"Expected whole frames in {path}, but found only {found.damaged:,} damaged ones. "
            "Check the data port's baud rate. Of TI's demos, the older people counting is not read."
        )
    if found.config_text and not waveform:
        with suppress(ConfigError):
            waveform = parse_cfg(found.config_text).waveform
    steps, times_s = np.reshape(found.times, (-1, 2)).T
    period_s = clock.frame_period_s(steps, times_s, is_numbered=True)
    was_found = config is None and not is_replay(files[0])
    if was_found and waveform and period_s and abs(waveform.frame_period_s / period_s - 1) > 0.05:
        problems.append(_other_config(period_s, waveform))
        waveform, step_m_s = None, velocity_step_m_s
        found = _survey([(file, new_parser()) for file in files])
    period_s = waveform.frame_period_s if waveform else period_s
    heat_axes = found.with_heat_map and _heat_axes(found.with_heat_map, waveform, period_s, path)
    cells = heat_axes.range_bins * heat_axes.velocity_bins if heat_axes else 1
    antennas = waveform.rx * waveform.slots if waveform else 1

    def blocks(most: int) -> Iterator[tuple[list[tuple[int, Packet]], int, int]]:
        """Packets with their frames, from the first frame of a block to before that of the next."""
        counter, placed, first = FrameCounter(), list[tuple[int, Packet]](), 0
        for packet in (each for file in files for each in read_packets(file, new_parser())):
            if (step := counter.place(packet)) is not None:
                if step >= found.counter.steps:  # The file has grown since it was opened.
                    break
                while step >= first + most:
                    yield placed, first, first + most
                    placed, first = [], first + most
                placed.append((step, packet))
        yield placed, first, placed[-1][0] + 1 if placed else first

    def read() -> Iterator[Points]:
        return (uart.points_between(*block) for block in blocks(BLOCK_FRAMES))

    def read_heat_maps() -> Iterator[tuple[Points, Floats]]:
        assert heat_axes and found.with_heat_map
        divisor = 1 if found.with_heat_map.is_plain_sum else uart.fft_size(antennas)
        unit_db = _DB_PER_OCTAVE * divisor / antennas
        for placed, first, stop in blocks(max(min(BLOCK_VALUES // cells, BLOCK_FRAMES), 1)):
            maps = np.full((stop - first, cells), np.nan, np.float32)
            for step, packet in placed:
                if packet.heat_map is not None and len(packet.heat_map) == cells:
                    maps[step - first] = packet.heat_map * unit_db
            cubes = maps.reshape(-1, heat_axes.range_bins, heat_axes.velocity_bins).swapaxes(1, 2)
            yield uart.points_between(placed, first, stop), np.fft.fftshift(cubes, 1)

    return PointFile(
        path=path,
        files=tuple(files),
        format="TI visualiser replay" if is_replay(files[0]) else "TI serial stream",
        frames=frames,
        points=found.points,
        steps=found.counter.steps,
        frame_period_s=period_s,
        read=read,
        problems=(*problems, *_problems(found)),
        waveform=waveform,
        heat_axes=heat_axes or None,
        read_heat_maps=read_heat_maps if heat_axes else None,
        frames_by_tracks=dict(sorted(found.tracks.items())),
    )


def _survey(parts: Sequence[tuple[Path, Parser]]) -> _Survey:
    found = _Survey()
    for file, parser in parts:
        for packet in read_packets(file, parser):
            if (step := found.counter.place(packet)) is None:
                continue
            found.points += len(packet.points)
            found.tracks[len(packet.tracks)] += 1
            found.has_speed_bins |= packet.has_speed_bins
            if packet.time_s is not None and len(found.times) < _TIMES_FOR_PERIOD:
                found.times.append((step, packet.time_s))
            if packet.heat_map is not None:
                found.with_heat_map = found.with_heat_map or packet
        found.damaged += parser.damaged
        if isinstance(parser, ReplayParser):
            found.config_text = found.config_text or parser.config_text
    return found


def _heat_axes(
    packet: Packet, waveform: Waveform | None, period_s: float | None, path: Path
) -> Axes:
    """Without a config the axes are relative, and only a range profile tells the shape."""
    assert packet.heat_map is not None
    cells = len(packet.heat_map)
    ranges = uart.fft_size(waveform.samples) if waveform else packet.range_bins
    speeds = cells // ranges if ranges and not cells % ranges else 0
    # The xWR68xx pads its loops to 16 at least.
    is_other = waveform and speeds not in {max(uart.fft_size(waveform.loops), n) for n in (1, 16)}
    if not (ranges and speeds) or is_other or (packet.is_plain_sum and not waveform):
        raise DataError(
            f"{path} holds heat maps of {cells:,} cells, but no config with that many range and "
            "Doppler bins. Put the .cfg that the board ran beside it, or name it with `config=`."
        )
    return Axes(
        kind=Kind.RANGE_DOPPLER,
        time_step_s=period_s,
        velocity_bins=speeds,
        velocity_step_m_s=2 * waveform.max_velocity_m_s / speeds if waveform else None,
        zero_velocity_index=speeds // 2,
        range_bins=ranges,
        range_step_m=waveform.range_resolution_m * waveform.samples / ranges if waveform else None,
    )


def _other_config(period_s: float, waveform: Waveform) -> Problem:
    return Problem(
        "other-config",
        f"By the board's clock a frame came every {period_s * 1e3:.4g} ms, but the config beside "
        f"the file says {waveform.frame_period_s * 1e3:.4g} ms, and so was not used.",
        "Put the config that the board ran there, or insist on this one with `config=`.",
    )


def _problems(found: _Survey) -> Iterator[Problem]:
    fix = "Use a shorter USB cable, or send less: fewer points, or a lower frame rate."
    if found.damaged:
        yield Problem("damaged-packets", f"{found.damaged:,} damaged packet(s) were skipped.", fix)
    if lost := found.counter.lost:
        message = f"{lost:,} of {found.counter.steps:,} frames are missing, and count as gaps."
        yield Problem("lost-frames", message, fix)
    if found.counter.restarts:
        yield restart_problem(found.counter.restarts)
    if found.has_speed_bins:
        yield NO_SPEED_SCALE
