"""A stand-in DCA1000 on loopback, which plays a take over the card's own protocol."""

import logging
import math
import select
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from itertools import chain, repeat

import numpy as np

from radarmotion.capture.recording import Recording
from radarmotion.devices.dca1000 import wire
from radarmotion.devices.dca1000.address import CardAddress, bind_udp
from radarmotion.devices.dca1000.playback import (
    Packetizer,
    as_captured,
    wire_config,
    wire_frames,
)
from radarmotion.devices.dca1000.wire import Command, Status
from radarmotion.devices.emulation import POLL_S, Emulation, Faults
from radarmotion.devices.ti.emulated_console import EmulatedConsole

logger = logging.getLogger(__name__)

_BURST_PACKETS = 32
_BURST_S = 0.002
"""A longer pause within a frame would pass for the rest between two."""
_START_UP_S = 0.1
_JUNK_BYTES = 6
_VERSION = wire.pack_version(2, 9)
SUCCESS, FAILURE = 0, 1


class Emulator(Emulation):
    """Sends while the card is started and, if there is a console, the radar too.

    A new start goes on from the next frame of the take, with the byte count back at 0. A set-up in
    the wrong order spoils the stream, as it may on a real card.
    """

    def __init__(
        self,
        recording: Recording,
        at: str | CardAddress,
        rng: np.random.Generator,
        *,
        speed: float = 1.0,
        faults: Faults | None = None,
        console_port: int | None = None,
        loop: bool = False,
    ) -> None:
        self.address = CardAddress.parse(at)
        host = self.address.host
        super().__init__(host, speed, faults)
        config = wire_config(recording.config)
        self._waveform, self._frame_bytes = config.waveform, config.frame_bytes
        self._radar_lanes, self._card_lanes = config.layout.card_lanes, 2
        self._needs_reset, self._stray_bytes = False, 0
        plays = repeat(recording) if loop else [recording]
        self._frames = chain.from_iterable(map(wire_frames, plays))
        self._frames_to_play = math.inf if loop else recording.frames
        self.codes_received: set[int] = set()
        self.packetizer = Packetizer(self._faults, rng)
        self._client, self._refusal = ("", 0), ""
        self.connection = f"--card {self.address}"
        with ExitStack() as stack:
            self._socket = stack.enter_context(bind_udp(host, self.address.command_port))
            self._data_socket = stack.enter_context(bind_udp(host, 0))
            self.console = None
            if console_port is not None:
                console = EmulatedConsole(host, console_port, config.layout.scrambled)
                self.console = stack.enter_context(closing(console))
                self.connection += f" --serial {console.url}"
            self._resources = stack.pop_all()

    @property
    def dropped_bytes(self) -> int:
        return self.packetizer.dropped_bytes

    def _frames_of(self, recording: Recording) -> Iterator[bytes]:
        return wire_frames(recording)

    def _play(self) -> Iterator[float]:
        """Send one run in bursts, and yield the time to wait after each."""
        period_s = self._waveform.frame_period_s / self._speed
        chirping_s = period_s * min(self._waveform.duty_cycle, 1.0)
        yield _START_UP_S
        yield from self._rest(has_sent=False)
        while True:
            if self._stalls_now(self.frames_played * self._waveform.frame_period_s):
                yield math.inf if self._faults.stall_s is None else self._faults.stall_s
            frame = next(self._frames)
            stray, self._stray_bytes = frame[len(frame) - self._stray_bytes :], 0
            captured = as_captured(stray + frame, self._radar_lanes, self._card_lanes)
            datagrams = self.packetizer.push(captured)
            self.frames_played += 1
            size = min(max(1, int(len(datagrams) * _BURST_S / chirping_s)), _BURST_PACKETS)
            for at in range(0, len(datagrams), size):
                burst = datagrams[at : at + size]
                self._send(burst)
                yield chirping_s * len(burst) / len(datagrams)
            yield period_s - (chirping_s if datagrams else 0.0)
            yield from self._rest(has_sent=True)

    def _rest(self, has_sent: bool) -> Iterator[float]:
        """Wait while the radar is off or played out. Meanwhile the card sends what it has left."""
        end_s = time.monotonic() + wire.LAST_PACKET_DELAY_S / max(self._speed, 1)
        if is_played := self.frames_played >= self._frames_to_play:
            self._played_out_s = min(self._played_out_s, time.monotonic())
        while is_played or (self.console and not self.console.is_started):
            is_end = has_sent and time.monotonic() >= end_s
            if datagrams := self.packetizer.flush() if is_end else self.packetizer.release():
                self._send(datagrams)
            if is_end:
                has_sent = False
                self._reply(wire.reply(Command.STATUS, Status.RECORDING_DONE), self._client)
            yield POLL_S

    def _send(self, datagrams: list[bytes]) -> None:
        target = (self._client[0], self.address.data_port)
        # A card does not notice that nobody listens.
        with suppress(ConnectionError):
            for datagram in datagrams:
                self._data_socket.sendto(datagram, target)

    def _serve(self, timeout_s: float) -> None:
        sockets = [self._socket, self.console.socket] if self.console else [self._socket]
        for ready in select.select(sockets, [], [], timeout_s)[0]:
            if self.console and ready is not self._socket:
                self.console.serve()
                continue
            with suppress(ConnectionError):
                datagram, sender = self._socket.recvfrom(wire.MAX_DATAGRAM_BYTES)
                if (request := wire.parse(datagram)) and CardAddress(sender[0]).is_loopback:
                    self._answer(*request, sender)

    def _answer(self, code: int, length: int, body: bytes, sender: tuple[str, int]) -> None:
        if code == Command.START or not self._run:
            self._client = sender
        status = self._obey(code, body) if length == len(body) else FAILURE
        reason = self._refusal if status and code == Command.CUE else ""
        self._reply(wire.reply(code, status, reason.encode()), sender)

    def _reply(self, datagram: bytes, client: tuple[str, int]) -> None:
        # A card answers from another port, to its own port number: on our address, we hold that.
        port = client[1] if client[0] == self.address.host else self.address.command_port
        with suppress(ConnectionError):
            self._data_socket.sendto(datagram, (client[0], port))

    def _obey(self, code: int, body: bytes) -> int:
        self.codes_received.add(code)
        match code:
            case Command.READ_VERSION:
                return _VERSION | wire.TAKES_CUES_BIT * self.takes_cues
            case Command.CUE:
                self._refusal = self._follow(*wire.parse_cue(body))
                return FAILURE if self._refusal else SUCCESS
            case Command.START:
                self._begin_run()
            case Command.STOP:
                self._run = None
            case Command.RESET_FPGA:
                self._run, self._needs_reset, self._card_lanes = None, False, 2
            case Command.RESET_RADAR:
                self._needs_reset = True
                if self.console:
                    self.console.reset()
            case Command.CONFIGURE_FPGA | Command.CONFIGURE_PACKETS if len(body) != 6:
                return FAILURE
            case Command.CONFIGURE_FPGA:
                self._card_lanes = 4 if body[1] == wire.fpga_settings(4)[1] else 2
            case _ if code not in list(Command):
                return FAILURE
        return SUCCESS

    def _begin_run(self) -> None:
        is_late = bool(self.console and self.console.is_started)
        mistakes = {
            "armed the card while the radar ran": is_late,
            "reset the radar, but not the FPGA after it": self._needs_reset,
            f"did not ask for {self._radar_lanes} lanes": self._card_lanes != self._radar_lanes,
        }
        for mistake in (text for text, is_made in mistakes.items() if is_made):
            logger.warning("The client %s, so its samples are spoilt.", mistake)
        self._stray_bytes = self._frame_bytes // 2 if is_late else _JUNK_BYTES * self._needs_reset
        self.packetizer.begin_run()
        super()._begin_run()
