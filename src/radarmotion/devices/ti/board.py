"""A TI board with no capture card: set up through its console, it sends points over USB."""

import logging
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from radarmotion._runtime.files import PathLike
from radarmotion.capture.config import RadarConfig
from radarmotion.capture.points.uart import FrameCounter, Packet, PacketParser, velocity_step_m_s
from radarmotion.capture.take import PacketWriter
from radarmotion.checks.config import check_coverage
from radarmotion.checks.serial_link import MAX_POINTS, SerialLink, cfg_commands
from radarmotion.core.errors import ConfigError, DeviceError
from radarmotion.core.points import FIELDS, LOST, Points
from radarmotion.devices.dca1000.address import CardAddress
from radarmotion.devices.device import Delivery, choose_config
from radarmotion.devices.ti.console import (
    Console,
    describe_failure,
    lost_port,
    open_port,
    read_commands,
)
from radarmotion.devices.usb import MAX_BACKLOG_S, UsbDevice

logger = logging.getLogger(__name__)

TAKES_CUES = "A simulated person takes prompts."
"""In an emulator's answer to `version`."""
CUE_COMMAND = "prompt"
"""Our own, with milliseconds and a quoted label. No board is ever sent it."""

_READ_BYTES, _POLL_S = 1 << 16, 0.01
_MAX_STALE_READS = 32
_LOW_POWER_NEEDS = {
    # Asleep between frames, it would not hear the command to stop.
    r"^lowPowerCfg .*": "lowPowerCfg 0",
    # With no statistics to send, an empty room would pass for a pulled cable.
    r"^(guiMonitor(?: \S+){5}) \S+": r"\1 1",
}
_EMULATOR = re.compile(r"(127\.[\d.]+|localhost)(:.*)?", re.I)


class Board(UsbDevice):
    """`board` is the command port and the data port, an xWRL6432's one, or an emulator."""

    take_suffix = ".dat"

    def __init__(self, board: str, config: RadarConfig | PathLike, **limits: Any) -> None:
        super().__init__(config := choose_config(config), **limits)
        self._commands, self._link = read_commands(config), _suitable_link(config)
        for pattern, needed in _LOW_POWER_NEEDS.items() if self._link.is_one_port else ():
            self._commands = [re.sub(pattern, needed, line) for line in self._commands]
        self._ports = _port_names(board, self._link, config.name)
        self.title = f"board on {self._ports[0]}"
        self.blank = Points(np.empty((0, len(FIELDS)), np.float32), np.zeros(1, np.intp))
        self._latest_bytes, self._takes_cues = 0, False

    @property
    def frame_bytes(self) -> int:
        return self._link.packet_bytes(MAX_POINTS)

    def take_writer(
        self, path: PathLike, details: Mapping[str, Any] | None = None, force: bool = False
    ) -> PacketWriter:
        if Path(path).suffix.lower() != self.take_suffix:
            raise ConfigError(
                f"A board's take holds its packets, so name it {Path(path).stem}.dat, not "
                f"{Path(path).name}. `features --kind points` makes a table of it."
            )
        return PacketWriter(path, self.config, details, force)

    def lost_frame(self) -> Delivery:
        lost = replace(self.blank, counts=np.full(1, LOST))
        return Delivery(lost, lost=[(0, self._latest_bytes)])

    def _start(self, stack: ExitStack) -> None:
        link, name = self._link, self._ports[0]
        rate = [link.baud_rate] * link.is_one_port
        self._console = console = stack.enter_context(closing(Console(name, self._commands, *rate)))
        self._data = console.port
        if not link.is_one_port:
            self._data = stack.enter_context(closing(open_port(self._ports[1], link.baud_rate)))
        console.configure()
        if not link.is_one_port:
            # Another program may have left it at another rate. Older firmware has only the one.
            console.ask(f"configDataPort {link.baud_rate} 0")
            for _ in range(_MAX_STALE_READS):  # What a run that was left over has sent.
                self._read()
        if name.startswith("socket://127."):
            self._takes_cues = TAKES_CUES.encode() in console.ask("version")
        self._parser = PacketParser(velocity_step_m_s(self.config.waveform))
        self._counter, self._bytes_read, self._is_unplugged = FrameCounter(), 0, False
        console.start()
        stack.callback(self._stop)

    def _stop(self) -> None:
        if not self._is_unplugged:
            self._console.stop()

    def _read(self) -> bytes:
        try:
            return bytes(self._data.read(_READ_BYTES))
        except OSError as failure:
            self._is_unplugged = True
            raise lost_port(self._ports[-1], failure) from None

    def _receive(self) -> list[Delivery]:
        data = self._read()
        self._bytes_read += len(data)
        time.sleep(0.0 if data else _POLL_S)
        self._console.note(data) if self._link.is_one_port else self._console.listen()
        if self._console.complaints and self._silent_s >= self._stall_s:
            raise DeviceError(self._explain_silence())
        packets = self._parser.push(data) if data else self._parser.flush()
        return [delivery for packet in packets for delivery in self._deliveries(packet)]

    def _deliveries(self, packet: Packet) -> Sequence[Delivery]:
        """The frames that the packet shows to be lost, and then its own, unless it came before."""
        points, self._latest_bytes = self._counter.push([packet]), len(packet.data)
        if not len(points):
            return []
        lost = Delivery(points[:-1], lost=[(0, (len(points) - 1) * len(packet.data))])
        # A long outage leaves a jump in the frame numbers.
        is_filled = 0 < len(lost.frames) * self._period_s <= MAX_BACKLOG_S
        return [lost] * is_filled + [Delivery(points[-1:], packet.data)]

    def _explain_silence(self) -> str:
        if self._console.complaints:
            return describe_failure(self._console.complaints)
        if self._has_sent:
            return "Check its cable and power, and the frame count in its config."
        if self._bytes_read:
            return (
                f"{self._ports[-1]} gave {self._bytes_read:,} bytes, but no packet. Check that it "
                f"is the data port, and that its USB bridge can do {self._link.baud_rate:,} baud."
            )
        return f"Check that {self._ports[-1]} is its data port, and press its reset button."

    def cue(self, label: str, seconds: float = 0.0) -> None:
        if not self._takes_cues:
            super().cue(label, seconds)
            return
        with self._paused():  # With one port, the answer would go to the reader.
            command = f"{CUE_COMMAND} {seconds * 1000:.0f} {quote(label[:60], errors='replace')}"
            refusal = re.search(rb"Error: ([ -~]*)", self._console.ask(command))
            super().cue(label, seconds)
        if refusal:
            reason = refusal[1].decode()
            raise DeviceError(f"The emulator's simulated person cannot do {label!r}. {reason}")


def _suitable_link(config: RadarConfig) -> SerialLink:
    """Refuse a config from which no points would come, and warn of one that is poor."""
    commands = cfg_commands(config)
    assert commands
    link = SerialLink.of(commands, config.waveform)
    if not link.point_format:
        which = "first" if link.is_one_port else "second"
        raise ConfigError(
            f"{config.name} has the board send no points. Make the {which} value of guiMonitor 1, "
            "or use a config for a board on USB, such as usb-60ghz."
        )
    limits = (problem for problem in config.problems if problem.code == "demo-limit")
    for problem in (*link.problems(), *limits, *check_coverage(config.waveform)):
        if problem.code == "baud-rate":
            raise ConfigError(f"{config.name}: {problem}")
        logger.warning("%s", problem)
    return link


def _port_names(board: str, link: SerialLink, config_name: str) -> list[str]:
    wanted = 1 if link.is_one_port else 2
    if _EMULATOR.fullmatch(board.strip()):
        at = CardAddress.parse(board)
        return [f"socket://{at.host}:{port}" for port in (at.command_port, at.data_port)][:wanted]
    names = list(dict.fromkeys(re.findall(r"[^,;\s]+", board)))
    if len(names) != wanted:
        expected = (
            "an xWRL6432, which has one port for commands and data, as in `board=COM4`"
            if link.is_one_port
            else "a board with a command port and a data port, as in `board=COM4,COM5`"
        )
        raise DeviceError(f"{config_name} is for {expected}, but {board!r} names {len(names)}.")
    return names
