"""A radar with its capture card: set up in the right order, read, and stopped."""

import logging
import math
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Self

from radarmotion._runtime.files import PathLike
from radarmotion.capture.config import RadarConfig
from radarmotion.checks.config import check_config
from radarmotion.core.errors import ConfigError, DeviceError
from radarmotion.devices.dca1000.address import CardAddress
from radarmotion.devices.dca1000.card import Card, packet_delay_us
from radarmotion.devices.dca1000.framing import PROVING_FRAMES, can_show_a_shift
from radarmotion.devices.dca1000.playback import wire_config
from radarmotion.devices.dca1000.receiver import Receiver, ReceiverRequest
from radarmotion.devices.dca1000.wire import Command
from radarmotion.devices.device import (
    STALL_S,
    WAIT_S,
    Delivery,
    Device,
    choose_config,
    stall_limit_s,
)
from radarmotion.devices.stuck import STUCK, StuckCheck
from radarmotion.devices.ti.console import Console, describe_failure, read_commands

logger = logging.getLogger(__name__)

ARM_AGAIN_S = 10.0


class Radar(Device):
    """A TI radar behind a DCA1000. Its arguments are those of `watch`.

    With no `serial`, an `unattended` one outlives any outage: the card is armed again after each
    long silence, since one that lost power has forgotten its run.
    """

    def __init__(
        self,
        card: str | CardAddress,
        config: RadarConfig | PathLike,
        serial: str | None = None,
        *,
        wait_s: float = WAIT_S,
        stall_s: float = STALL_S,
        max_delay_s: float = math.inf,
        unattended: bool = False,
    ) -> None:
        self.address, self.serial, chosen = CardAddress.parse(card), serial, choose_config(config)
        self._commands = read_commands(chosen) if serial else []
        for problem in chosen.problems:
            if serial and problem.code == "streaming-off":
                raise ConfigError(f"{chosen.name}: {problem}")
        self.config, self.title = wire_config(chosen), f"radar at {self.address.host}"
        for problem in check_config(self.config):
            # The packet delay is chosen here to suit the rate.
            if problem.code != "data-rate":
                logger.warning("%s", problem)
        self._delay_us = packet_delay_us(self.config.data_rate_bit_s)
        waveform = self.config.waveform
        self.blank = self.config.layout.decode(bytes(self.config.frame_bytes), waveform)
        self._period_s = waveform.frame_period_s
        self._rest_s = self._period_s * (1 - waveform.duty_cycle)
        self._stall_s, self._max_delay_s = stall_limit_s(stall_s, self._period_s), max_delay_s
        self._stuck = StuckCheck(self._period_s, self._stall_s)
        self._arms_again = unattended and not serial
        if self._arms_again:
            # Armed again under a running radar, the card would shift every frame.
            is_safe = can_show_a_shift(self._rest_s)
            wait_s = max(ARM_AGAIN_S, self._stall_s) if is_safe else math.inf
        self._wait_s, self.can_restart = wait_s, wait_s < math.inf
        self._running, self._runs, self._has_sent = ExitStack(), 0, False
        self._console: Console | None = None

    def __enter__(self) -> Self:
        """Stop the radar, arm the card, start the radar: only then does byte 0 begin a frame."""
        with ExitStack() as stack:
            # Nothing is sent until every port is ours: another program may be capturing.
            self._card = card = stack.enter_context(closing(Card(self.address)))
            framing = self.config.frame_bytes, self._rest_s, self._max_delay_s, self._period_s
            receiver = Receiver(self.address, card.local_host, *framing)
            self._receiver = stack.enter_context(closing(receiver))
            if self.serial:
                self._console = stack.enter_context(closing(Console(self.serial, self._commands)))
            self._arm()
            stack.callback(card.stop)
            if self._console:
                self._console.start()
                stack.callback(self._console.stop)
            else:
                hint = "" if self.address.is_loopback else " Start the radar now."
                logger.info("The card is armed at %s.%s", self.address, hint)
            self._running = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def _arm(self) -> None:
        self._runs, self._has_sent, self.stalled_s = self._runs + 1, False, 0.0
        self._stuck.withheld_s = 0.0
        self._card.greet()
        if self._console:
            # The firmware takes some settings only once after it boots. Without a console, a
            # reset would wipe what the user has loaded by other means.
            self._card.command(Command.RESET_RADAR)
        self._card.configure(self.config.layout.card_lanes, self.config.layout.bits, self._delay_us)
        if self._console:
            self._console.configure()
        # A run that was left over may have sent packets until now.
        self._receiver.fetch(ReceiverRequest.BEGIN_RUN)
        self._card.command(Command.START)

    def read(self) -> Delivery | None:
        delivery, silent_s = self._fetch(ReceiverRequest.READ)
        self._card.report_faults()
        if self._console:
            self._console.listen()
        if self._stuck.withheld_s:
            silent_s += self._stall_s + self._stuck.withheld_s
        # Silence before the first frame is no stall.
        self.stalled_s = silent_s if self._has_sent and silent_s >= self._stall_s else 0.0
        if self._has_sent:
            return delivery
        has_failed = self._console and self._console.complaints
        if has_failed and silent_s >= min(self._stall_s, self._wait_s):
            raise DeviceError(f"The radar sent no frame. {self.explain_stall()}")
        if silent_s < self._wait_s:
            return None
        if self._arms_again:
            self._arm()
            return None
        if self._stuck.is_stuck:
            raise DeviceError(f"The radar at {self.address} is stuck. {STUCK}")
        cause = (
            "Check the ribbon cable between the boards"
            if self.serial
            else "Start the radar after the card is armed, or pass `serial=PORT` to have it "
            "started. Check that its config streams raw samples"
        )
        raise DeviceError(
            f"The card at {self.address} answers, but sent no whole frame within {self._wait_s:g} "
            f"s. {cause}, and that the firewall lets UDP {self.address.data_port} in."
        )

    def _fetch(self, request: ReceiverRequest) -> tuple[Delivery | None, float]:
        """The next frames, or else the seconds since the latest packet."""
        fields, raw = self._receiver.fetch(request)
        if not raw:
            return None, fields["silent_s"]
        first = fields["first_frame"]
        # The radar may have run on through an outage, so the first frames after one are on trial.
        if self._arms_again and self._runs > 1 and first < PROVING_FRAMES:
            self._has_sent = True
            return None, 0.0
        lost = [(start, stop) for start, stop in fields["lost"]]
        frames = self.config.layout.decode(raw, self.config.waveform, first, lost)
        fresh = self._stuck.screen(
            Delivery(frames, raw, lost, fields["waited_s"], fields["follows_skip"])
        )
        self._has_sent |= fresh is not None
        return fresh, 0.0

    def drain(self, stop: bool = False) -> Iterator[Delivery]:
        if stop:
            self._card.stop()
        # After a stop, the frame under way is unfinished, and its missing end is no loss.
        while delivery := self._fetch(ReceiverRequest.READ if stop else ReceiverRequest.DRAIN)[0]:
            yield delivery

    def explain_stall(self) -> str:
        if self._stuck.is_stuck:
            return STUCK
        if self._console and self._console.complaints:
            return describe_failure(self._console.complaints)
        if self._card.has_seen_the_end:
            return "The card saw it stop. Check the frame count in its config, and its power."
        return super().explain_stall()

    def cue(self, label: str, seconds: float = 0.0) -> None:
        if seconds:
            self._receiver.fetch(ReceiverRequest.SKIP)
        self._card.cue(label, seconds)

    def recover(self) -> bool:
        if self.serial:
            logger.warning("No new samples for %.1f s. Starting the radar again.", self.stalled_s)
            self.__exit__()
            self.__enter__()
        elif self.stalled_s < self._wait_s:
            return False
        elif self._arms_again:
            self._arm()
        else:
            raise DeviceError(
                f"The radar at {self.address} has sent nothing for {self.stalled_s:.0f} s. "
                f"{self.explain_stall()} With `serial=PORT`, it is restarted after a stall."
            )
        return True
