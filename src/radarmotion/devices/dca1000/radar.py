"""A radar with its capture card: set up in the right order, read, and stopped."""

import logging
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from radarmotion._runtime.files import PathLike
from radarmotion.capture.config import RadarConfig, read_config
from radarmotion.capture.opening import is_recording, open_recording
from radarmotion.capture.shipped import SHIPPED_CONFIGS, or_shipped
from radarmotion.checks.config import check_config
from radarmotion.core.errors import ConfigError, DeviceError
from radarmotion.devices.dca1000.address import CardAddress
from radarmotion.devices.dca1000.card import Card, packet_delay_us
from radarmotion.devices.dca1000.console import Console, read_commands
from radarmotion.devices.dca1000.listener import ListenerRequest
from radarmotion.devices.dca1000.playback import wire_config
from radarmotion.devices.dca1000.receiver import Receiver
from radarmotion.devices.dca1000.wire import Command
from radarmotion.devices.feed import Block

logger = logging.getLogger(__name__)

WAIT_S = 15.0
STALL_S = 2.0


def choose_config(config: RadarConfig | PathLike) -> RadarConfig:
    """A config file, the name of a shipped config, or a take whose config is wanted."""
    if isinstance(config, RadarConfig):
        return config
    path = or_shipped(Path(config))
    if not (path.is_file() or (path.is_dir() and is_recording(path))):
        raise ConfigError(
            f"There is no config file {config}. Give the path of one, a take made with it, or "
            f"the name of a shipped one: {', '.join(SHIPPED_CONFIGS)}."
        )
    return open_recording(path).config if is_recording(path) else read_config(path)


def stall_limit_s(config: RadarConfig, stall_s: float) -> float:
    """The silence that counts as a stall. The pause between slow frames is none."""
    return max(stall_s, 3 * config.waveform.frame_period_s)


class Radar:
    """Without `serial`, the radar is started by other means, after the card.

    `wait_s` is how long it may stay silent before that is an error. A frame that is not read
    within `max_delay_s` is skipped.
    """

    def __init__(
        self,
        card: str | CardAddress,
        config: RadarConfig | PathLike,
        serial: str | None = None,
        *,
        wait_s: float = WAIT_S,
        max_delay_s: float | None = None,
    ) -> None:
        self.address, self.serial = CardAddress.parse(card), serial
        chosen = choose_config(config)
        self._commands = read_commands(chosen) if serial else []
        self.config = wire_config(chosen)
        for problem in check_config(self.config):
            # The packet delay is chosen here to suit the rate.
            if problem.code != "data-rate":
                logger.warning("%s", problem)
        self._delay_us = packet_delay_us(self.config.data_rate_bit_s)
        self._wait_s, self._max_delay_s = wait_s, max_delay_s
        self._running = ExitStack()
        self._has_sent = False

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> None:
        """Arm the card, then start the radar: only then does byte 0 begin a frame."""
        with ExitStack() as stack:
            # Nothing is sent until every port is ours: another program may be capturing.
            self._card = card = stack.enter_context(closing(Card(self.address)))
            receiver = Receiver(self.address, card.local_host, self.config, self._max_delay_s)
            self._receiver = stack.enter_context(closing(receiver))
            console = None
            if self.serial:
                console = stack.enter_context(closing(Console(self.serial, self._commands)))
            self._prepare_card()
            stack.callback(card.stop)
            card.command(Command.START)
            if console:
                console.start()
                stack.callback(console.stop)
            else:
                hint = "" if self.address.is_loopback else " Start the radar now."
                logger.info("The card is armed at %s.%s", self.address, hint)
            self._running = stack.pop_all()

    def _prepare_card(self) -> None:
        self._card.greet()
        if self.serial:
            # The firmware takes some settings only once after it boots.
            self._card.command(Command.RESET_RADAR)
        self._card.configure(self.config.layout.lanes, self.config.layout.bits, self._delay_us)
        # A run that was left over may have sent packets until the greeting ended it.
        self._receiver.fetch(ListenerRequest.BEGIN_RUN)
        self._has_sent = False

    def close(self) -> None:
        """Stop the radar and the card."""
        self._running.close()

    def read(self) -> Block:
        block = self._receiver.fetch(ListenerRequest.READ)
        self._card.report_faults()
        self._has_sent |= block.frames > 0
        if self._has_sent:
            return block
        if block.silent_s >= self._wait_s:
            self._stop_waiting()
        # Silence before the first frame is no stall.
        return Block()

    def drain(self) -> Block:
        return self._receiver.fetch(ListenerRequest.DRAIN)

    def pause(self) -> None:
        """Have the card send no more, so that `drain` comes to an end."""
        self._card.stop()

    def skip_backlog(self) -> None:
        """Forget the frames that have come but were not read."""
        self._receiver.fetch(ListenerRequest.SKIP)

    def cue(self, label: str, seconds: float = 0.0) -> None:
        """Prompt the emulator's simulated person, if that is who moves. 0 s means get ready."""
        self._card.cue(label, seconds)

    def recover(self, silent_s: float) -> bool:
        if self.serial:
            logger.warning(
                "No samples for %.1f s. Starting the card and the radar again.", silent_s
            )
            self.close()
            self.start()
            return True
        # To arm the card under a radar that may be running would shift every frame.
        if silent_s >= self._wait_s:
            raise DeviceError(
                f"The radar at {self.address} has sent nothing for {silent_s:.0f} s. Check its "
                "power and cables. With --serial, it is restarted after a stall."
            )
        return False

    def _stop_waiting(self) -> None:
        """The first frame is overdue."""
        cause = (
            "Check the ribbon cable between the boards"
            if self.serial
            else "Start the radar after the card is armed, or pass --serial PORT to have it "
            "started. Check that its config streams raw samples"
        )
        raise DeviceError(
            f"The card at {self.address} answers, but sent no whole frame within "
            f"{self._wait_s:g} s. {cause}, and that the firewall lets UDP "
            f"{self.address.data_port} in."
        )
