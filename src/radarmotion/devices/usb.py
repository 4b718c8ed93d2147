"""What the boards on USB share: a thread that reads them, and waiting for a pulled cable."""

import logging
import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from threading import Condition, Event, Thread
from typing import Self

from radarmotion.capture.config import RadarConfig
from radarmotion.core.errors import DeviceError
from radarmotion.devices.device import STALL_S, WAIT_S, Delivery, Device, stall_limit_s
from radarmotion.devices.stuck import STUCK, StuckCheck

logger = logging.getLogger(__name__)

MAX_BACKLOG_S = 60.0
RETRY_S = 0.25
_POLL_S = 0.1


class UsbDevice(Device):
    """A board that is read all the time, since its driver holds only a moment of data.

    A subclass gives `_start` and `_receive`. The limits are those of `watch`.
    """

    can_restart = True

    def __init__(
        self,
        config: RadarConfig,
        *,
        wait_s: float = WAIT_S,
        stall_s: float = STALL_S,
        max_delay_s: float = math.inf,
        unattended: bool = False,
    ) -> None:
        self.config, period_s = config, config.waveform.frame_period_s
        self._period_s, self._stall_s = period_s, stall_limit_s(stall_s, period_s)
        self._wait_s, self._max_delay_s = wait_s, min(max_delay_s, MAX_BACKLOG_S)
        self._unattended, self._stuck = unattended, StuckCheck(period_s, self._stall_s)
        self._running, self._changed, self._halt = ExitStack(), Condition(), Event()
        self._backlog: deque[tuple[float, Delivery]] = deque()
        self._failure: Exception | None = None
        self._silent_s, self._has_sent, self._has_skipped = 0.0, False, False
        self._latest_arrival_s, self._cause = 0.0, ""

    def _start(self, stack: ExitStack) -> None:
        """Open the board and start it. `stack` gets what stops it and lets go of it."""
        raise NotImplementedError

    def _receive(self) -> list[Delivery]:
        """Wait briefly for frames, numbered from the start. A `DeviceError` ends the run."""
        raise NotImplementedError

    def _explain_silence(self) -> str:
        return "Check its cable, and unplug it once."

    def __enter__(self) -> Self:
        self._has_sent, self._cause = False, ""
        self._open()
        return self

    def _open(self) -> None:
        with ExitStack() as stack:
            self._start(stack)
            self._failure, self._silent_s, self.stalled_s = None, 0.0, 0.0
            self._backlog.clear()
            self._begin_reading()
            stack.callback(self._end_reading)
            self._running = stack.pop_all()

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def _begin_reading(self) -> None:
        self._halt.clear()
        self._reader = Thread(target=self._keep_reading, name=self.title, daemon=True)
        self._reader.start()

    def _end_reading(self) -> None:
        self._halt.set()
        self._reader.join()

    @contextmanager
    def _paused(self) -> Iterator[None]:
        self._end_reading()
        try:
            yield
        finally:
            self._begin_reading()

    def _keep_reading(self) -> None:
        try:
            while not self._halt.is_set():
                began_s = time.monotonic()
                if fresh := list(filter(None, map(self._stuck.screen, self._receive()))):
                    self._keep(fresh)
                else:
                    # Only waits are counted, so a pause of this process is not blamed on the board.
                    self._silent_s += min(time.monotonic() - began_s, self._period_s + _POLL_S)
        except Exception as failure:
            self._failure = failure

    def _keep(self, deliveries: list[Delivery]) -> None:
        with self._changed:
            self._silent_s, now_s = 0.0, time.monotonic()
            if self._backlog and now_s - self._backlog[0][0] > self._max_delay_s:
                # One long gap breaks fewer events than many short ones.
                self._backlog.clear()
                self._has_skipped = True
            self._backlog.extend((now_s, delivery) for delivery in deliveries)
            self._changed.notify()

    def read(self) -> Delivery | None:
        failure = self._failure  # Any frames from before it are in the backlog by now.
        with self._changed:
            if self._changed.wait_for(lambda: self._backlog, 0.0 if failure else _POLL_S):
                self._latest_arrival_s, delivery = self._backlog.popleft()
                was_late, self._has_skipped = self._has_skipped, False
                self._has_sent, self.stalled_s, self._cause = True, 0.0, ""
                waited_s = time.monotonic() - self._latest_arrival_s
                return replace(delivery, waited_s=waited_s, follows_skip=was_late)
        if failure and not isinstance(failure, DeviceError):
            raise failure
        if not self._has_sent:
            if failure or self._silent_s >= self._wait_s:
                raise DeviceError(f"The {self.title} sent no frame. {self.explain_stall()}")
        elif failure or self._silent_s >= self._stall_s:
            self.stalled_s = max(time.monotonic() - self._latest_arrival_s, 1e-3)
        return None

    def explain_stall(self) -> str:
        return STUCK if self._stuck.is_stuck else str(self._failure or self._explain_silence())

    def cue(self, label: str, seconds: float = 0.0) -> None:
        if seconds:
            with self._changed:
                self._backlog.clear()

    def recover(self) -> bool:
        if not self._halt.is_set():
            self._failure = DeviceError(self.explain_stall())
            if not self._cause:
                logger.warning("Lost the %s, and waiting for it. %s", self.title, self._failure)
            self.__exit__()
        # It gets one attempt, however short the wait.
        if self._cause and self.stalled_s >= self._wait_s and not self._unattended:
            causes = " Since then: ".join(dict.fromkeys([self._cause, str(self._failure)]))
            silence = f"The {self.title} has sent nothing for {self.stalled_s:.0f} s."
            raise DeviceError(f"{silence} {causes}")
        self._cause = self._cause or str(self._failure)
        try:
            self._open()
        except DeviceError as failure:
            self._failure = failure
            time.sleep(RETRY_S)
        return not self._halt.is_set()
