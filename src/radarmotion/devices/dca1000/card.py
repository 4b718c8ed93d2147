"""Commands to a DCA1000 capture card. Each step is checked, and a failure names its fix."""

import logging
import select

from radarmotion.checks.config import CARD_RATES_BIT_S
from radarmotion.core.errors import ConfigError, DeviceError
from radarmotion.devices.dca1000 import wire
from radarmotion.devices.dca1000.address import CardAddress, bind_udp
from radarmotion.devices.dca1000.wire import Command, Status

logger = logging.getLogger(__name__)

ATTEMPTS = 6
ATTEMPT_S = 0.5
_MAX_STRAY_DATAGRAMS = 64
_USABLE_SHARE_OF_TOP_RATE = 0.8

_POWER_CYCLE = "Switch the card off and on, and try again."
_STEPS = {
    Command.PING: ("a ping", _POWER_CYCLE),
    Command.READ_VERSION: ("the request for its version", _POWER_CYCLE),
    Command.RESET_RADAR: ("the reset of the radar", "Check the ribbon cable between the boards."),
    Command.RESET_FPGA: ("its reset", _POWER_CYCLE),
    Command.CONFIGURE_FPGA: (
        "its capture settings",
        "Set the card's DIP switch to software configuration, then switch it off and on.",
    ),
    Command.CONFIGURE_PACKETS: ("its packet settings", _POWER_CYCLE),
    Command.START: ("the start of capture", _POWER_CYCLE),
    Command.STOP: ("the end of capture", _POWER_CYCLE),
    Command.CUE: ("the prompt", "Start the emulator again."),
}
_FAULTS = {
    Status.NO_LVDS_DATA: "no samples from the radar. Check the ribbon cable and `lvdsStreamCfg`.",
    Status.EEPROM_FAULT: f"a fault in its stored settings. {_POWER_CYCLE}",
    Status.MODE_FAULT: "a wrong mode. Set its DIP switch to software configuration.",
    Status.MEMORY_FULL: "full memory. Use a gigabit port, or a config with a lower data rate.",
    Status.LVDS_BUFFER_FULL: "a full input buffer. Use a config with a lower data rate.",
}


def packet_delay_us(rate_bit_s: float) -> int:
    """The longest pause between packets that carries this rate: it is the easiest to receive."""
    rates = CARD_RATES_BIT_S
    if rate_bit_s > max(rates.values()):
        raise ConfigError(
            f"The config makes {rate_bit_s / 1e6:,.0f} Mbit/s, but the card sends at most "
            f"{max(rates.values()) / 1e6:.0f}. Use a longer frame period, or fewer chirps."
        )
    enough = (us for us, top in rates.items() if rate_bit_s <= _USABLE_SHARE_OF_TOP_RATE * top)
    return max(enough, default=min(rates))


class Card:
    """The command channel of one card. Samples come through a `Receiver`."""

    def __init__(self, address: CardAddress) -> None:
        self.address = address
        self.local_host = address.local_host()
        # A card answers to its own port number. An emulator on our very address holds that
        # port, and answers to whichever port asked.
        port = 0 if self.local_host == address.host else address.command_port
        self._socket = bind_udp(self.local_host, port)
        self._takes_cues, self._reply_body = False, b""
        self.has_seen_the_end = False
        """Whether the card has reported that the radar stopped sending."""

    def close(self) -> None:
        self._socket.close()

    def greet(self) -> None:
        """Check that a card which can record is there, and end any run left over."""
        if self._exchange(Command.PING) is None:
            raise DeviceError(f"No card answers at {self.address}. {self._how_to_reach_it()}")
        # A card that is not recording may refuse to stop.
        self._ask(Command.STOP)
        version = self._ask(Command.READ_VERSION)
        self._takes_cues = self.address.is_loopback and bool(version & wire.TAKES_CUES_BIT)
        if wire.is_playback_image(version):
            raise DeviceError(
                f"The card at {self.address} holds the playback image, which cannot record. "
                "Flash TI's record image to its FPGA."
            )

    def configure(self, lanes: int, bits: int, delay_us: int) -> None:
        """Reset the FPGA and set it up. A reset of the radar comes first, or junk is captured."""
        settings = wire.fpga_settings(lanes, bits)
        for command, body in (Command.RESET_FPGA, b""), (Command.CONFIGURE_FPGA, settings):
            self.command(command, body)
            # The card may be deaf for a moment after either.
            self._ask(Command.PING, attempts=4 * ATTEMPTS)
        self.has_seen_the_end = False
        self.command(Command.CONFIGURE_PACKETS, wire.packet_settings(delay_us))

    def command(self, command: Command, body: bytes = b"") -> None:
        if status := self._ask(command, body):
            step, fix = _STEPS[command]
            raise DeviceError(f"The card at {self.address} refused {step} (status {status}). {fix}")

    def cue(self, label: str, seconds: float) -> None:
        if self._takes_cues and self._ask(Command.CUE, wire.pack_cue(label, seconds)):
            reason = self._reply_body.decode(errors="replace")
            raise DeviceError(f"The emulator's simulated person cannot do {label!r}. {reason}")

    def stop(self) -> None:
        """End the run without waiting long, since the card may be gone."""
        self._exchange(Command.STOP, attempts=2)

    def report_faults(self) -> None:
        """Log what the card has reported unasked."""
        self._await_reply(None, 0.0)

    def _ask(self, command: Command, body: bytes = b"", attempts: int = ATTEMPTS) -> int:
        status = self._exchange(command, body, attempts)
        if status is None:
            step, fix = _STEPS[command]
            raise DeviceError(f"The card at {self.address} did not answer {step}. {fix}")
        return status

    def _exchange(
        self, command: Command, body: bytes = b"", attempts: int = ATTEMPTS
    ) -> int | None:
        # A late answer to an earlier attempt must not pass for this one.
        self.report_faults()
        for _ in range(attempts):
            try:
                target = (self.address.host, self.address.command_port)
                self._socket.sendto(wire.request(command, body), target)
            except OSError:
                # The link is down, and may be back for the next attempt.
                pass
            if (status := self._await_reply(command, ATTEMPT_S)) is not None:
                return status
        return None

    def _await_reply(self, command: Command | None, timeout_s: float) -> int | None:
        for _ in range(_MAX_STRAY_DATAGRAMS):
            if not select.select([self._socket], [], [], timeout_s)[0]:
                break
            try:
                datagram, (sender, _port) = self._socket.recvfrom(wire.MAX_DATAGRAM_BYTES)
            except OSError:
                # Windows reports an unreachable port here.
                continue
            if sender != self.address.host or (answer := wire.parse(datagram)) is None:
                continue
            code, status, body = answer
            if code == command:
                self._reply_body = body
                return status
            if code == Command.STATUS:
                self.has_seen_the_end |= bool(status & Status.RECORDING_DONE)
                for fault in (text for bit, text in _FAULTS.items() if status & bit):
                    logger.warning("The card reports %s", fault)
        return None

    def _how_to_reach_it(self) -> str:
        if self.address.is_loopback:
            return (
                f"Start the stand-in first: radarmotion emulate TAKE_OR_CONFIG --at {self.address}"
            )
        return (
            "Check its power and Ethernet cable. This computer reaches it from "
            f"{self.local_host}: that must be the host address stored in the card (see --help), "
            f"and the firewall must let UDP {self.address.command_port} and "
            f"{self.address.data_port} in."
        )
