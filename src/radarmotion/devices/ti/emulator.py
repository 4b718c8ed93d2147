"""A stand-in for a TI board on USB, whose ports are sockets on loopback."""

import math
import select
import struct
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain, count

import numpy as np

from radarmotion.capture.config import RadarConfig
from radarmotion.capture.points.uart import ALIGNMENT, HEADER, MAGIC, TLV_HEADER, Tlv
from radarmotion.capture.recording import Recording
from radarmotion.capture.shipped import SHIPPED_CONFIGS
from radarmotion.checks.serial_link import MAX_POINTS, SerialLink
from radarmotion.core.errors import DeviceError
from radarmotion.core.maps import Floats
from radarmotion.core.points import LOST, SNR, Points
from radarmotion.devices.dca1000.address import CardAddress
from radarmotion.devices.emulation import Emulation, Faults
from radarmotion.devices.ti.emulated_firmware import EmulatedFirmware
from radarmotion.devices.ti.emulated_port import EmulatedPort

_NOISE_DB, _STATISTICS = 50, 306
_UNITS = 0.001, 0.001, 0.25, 1.0
"""Of compressed points: position, speed, SNR and noise."""


def encode_packet(points: Floats, frame: int, link: SerialLink) -> bytes:
    """A frame's (point, field) values, as SDK 3.6 sends them, or 5.3 on the xWRL6432."""
    tlvs: dict[int, bytes] = {}
    if link.is_one_port and not len(points):
        if not link.sends_empty_frames:
            return b""
        tlvs[_STATISTICS] = bytes(24)
    elif link.is_one_port and link.point_format == 2:
        packed = np.zeros(len(points), [("place", "<i2", 4), ("snr", "u1"), ("noise", "u1")])
        packed["place"] = np.rint(points[:, :SNR] / _UNITS[0]).clip(-32767, 32767)
        packed["snr"], packed["noise"] = np.rint(points[:, SNR] / _UNITS[2]).clip(0, 255), _NOISE_DB
        tlvs[Tlv.LOW_POWER_POINTS] = (
            struct.pack("<4f2H", *_UNITS, len(points), 0) + packed.tobytes()
        )
    elif link.point_format:
        tlvs[Tlv.POINTS] = points[:, :SNR].astype("<f4").tobytes()
        if link.point_format == 1 and len(points):
            levels_db = np.stack([points[:, SNR], np.full(len(points), _NOISE_DB)], axis=1)
            tlvs[Tlv.SIDE_INFO] = np.rint(10 * levels_db).astype("<i2").tobytes()
    body = b"".join(TLV_HEADER.pack(kind, len(data)) + data for kind, data in tlvs.items())
    size = ALIGNMENT * math.ceil((HEADER.size + len(body)) / ALIGNMENT)
    version, platform, subframe = (
        (0x05030002, 0xA6432, 0xFFFFFFFF) if link.is_one_port else (0x03060000, 0xA6843, 0)
    )
    header = version, size, platform, frame, 0, len(points), len(tlvs), subframe
    return (HEADER.pack(MAGIC, *header) + body).ljust(size, b"\x0f")


def each_frame(blocks: Iterable[Points]) -> Iterator[Floats | None]:
    """The points of one frame after another. Those of a lost frame are None."""
    for block in blocks:
        frames = np.split(block.values, block.counts.clip(0).cumsum())
        yield from (None if n == LOST else f for n, f in zip(block.counts, frames, strict=False))


class BoardEmulator(Emulation):
    """Plays points while its firmware runs, at the frame rate of the config that it was sent.

    Args:
        play: Gives the blocks of a take, each time that it is played.
        frame_period_s: That of the take.
        config: An SDK .cfg, which says what firmware the board has.
        at: The host, with the TCP ports of the console and of the data.
    """

    def __init__(
        self,
        play: Callable[[], Iterable[Points]],
        frame_period_s: float,
        config: RadarConfig,
        at: str | CardAddress,
        rng: np.random.Generator,
        *,
        speed: float = 1.0,
        faults: Faults | None = None,
        loop: bool = False,
    ) -> None:
        self.address = at = CardAddress.parse(at)
        super().__init__(at.host, speed, faults)
        if self._faults.reorder:
            raise DeviceError("A serial port keeps its bytes in order. Leave `reorder=` out.")
        plays = (play() for _ in (count() if loop else [0]))
        self._frames = each_frame(chain.from_iterable(plays))
        self._take_period_s, self._rng = frame_period_s, rng
        self._dropped_bytes, self._number, self._plugged_in_s = 0, 0, 0.0
        with ExitStack() as stack:
            follow = self._follow if self.takes_cues else None
            self.console = EmulatedFirmware(at.host, at.command_port, config, follow)
            self._data: EmulatedPort = stack.enter_context(closing(self.console))
            if not config.layout.scrambled:
                self._data = stack.enter_context(closing(EmulatedPort(at.host, at.data_port)))
            self._resources = stack.pop_all()
        self._ports = {self.console, self._data}
        shown = next((n for n, p in SHIPPED_CONFIGS.items() if p == config.source), config.source)
        self.connection = f"--board {at} --config {shown}"

    @property
    def dropped_bytes(self) -> int:
        return self._dropped_bytes

    def _frames_of(self, recording: Recording) -> Iterator[Floats | None]:
        from radarmotion.dsp.stream import stream_points

        return each_frame(stream_points(recording))

    def _play(self) -> Iterator[float]:
        period_s, points = self.console.frame_period_s, None
        owed = 1.0  # Frames of the take, which may have another rate.
        yield period_s / self._speed
        while True:
            if self._stalls_now(self.frames_played * self._take_period_s):
                self._pull_the_cable()
                return
            try:
                for _ in range(due := round(owed)):
                    points = next(self._frames)
                    self.frames_played += 1
            except StopIteration:
                self._frames_to_play, self._played_out_s = self.frames_played, time.monotonic()
                return
            owed += period_s / self._take_period_s - due
            self._number += 1
            if points is not None:
                self._send(points[:MAX_POINTS])
            yield period_s / self._speed

    def _send(self, points: Floats) -> None:
        link = self.console.link
        if link.sending_s(len(points)) <= link.free_s:
            packet = encode_packet(points, self._number, link)
            is_cut, is_repeated = self._rng.random(2) < (self._faults.drop, self._faults.repeat)
            kept = (
                int(self._rng.integers(len(MAGIC), HEADER.size))
                if is_cut and packet
                else len(packet)
            )
            self._dropped_bytes += len(packet) - kept
            self._data.send(packet[:kept] * (2 if is_repeated else 1))
        elif link.is_one_port:
            self.console.print("Warning: The frame's packet does not fit in the frame time.\n")
        else:
            cause = f"a packet of {len(points)} points was not sent by the next frame"
            self.console.print(self.console.halt(cause, "Obj Det DPC Exception: objectdetection.c"))

    def _pull_the_cable(self) -> None:
        """The board loses its power with its ports, and so forgets its config."""
        self._plugged_in_s, self._number = time.monotonic() + (self._faults.stall_s or 0), 0
        self.console.reset()
        for port in self._ports:
            port.hang_up()

    def _serve(self, timeout_s: float) -> None:
        ports = {port.socket: port for port in self._ports}
        for ready in select.select(list(ports), [], [], timeout_s)[0]:
            ports[ready].is_plugged_in = time.monotonic() >= self._plugged_in_s
            ports[ready].serve()
        if not self.console.is_started:
            self._run = None
        elif not self._run:
            self._begin_run()
