"""Sending events from a thread of their own, so that no receiver can hold up recognition."""

import logging
import time
from abc import ABC, abstractmethod
from collections import deque
from threading import Condition, Thread
from typing import Any, Self
from urllib.parse import SplitResult, urlsplit

from radarmotion.core.errors import RadarMotionError

MAX_WAITING = 1000
MAX_AGE_S = 300.0
"""An event that could not be sent for this long is given up."""
FIRST_RETRY_S, MAX_RETRY_S = 0.25, 15.0
TIMEOUT_S = 5.0

Json = dict[str, Any]

log = logging.getLogger(__name__)


class RefusedError(Exception):
    """The receiver will not take this event, however often it is sent."""


def parse_address(text: str, argument: str, schemes: tuple[str, ...]) -> SplitResult:
    """A URL. It may hold a password or a secret path, so no message repeats it."""
    try:
        url = urlsplit(text.strip())
        # A slash in a password ends the host early, and part of the password passes for it.
        is_cut = ":" in url.netloc and "@" in url.path + url.query + url.fragment
        host = url.hostname or ""
        is_plain = text.strip().isprintable() and " " not in host
        is_whole = url.scheme in schemes and host.encode("idna") and url.port != 0
        if is_whole and is_plain and not is_cut:
            return url
    except ValueError:
        pass
    raise RadarMotionError(
        f"Expected {' or '.join(f'{scheme}://' for scheme in schemes)} and then "
        f"[USER:PASSWORD@]HOST[:PORT] for `{argument}=`. In a password, write / as %2F, ? as %3F "
        "and # as %23; after the host, write @ as %40."
    )


class Sender(ABC):
    """Delivers events in order and at least once. What it gives up on is counted."""

    def __init__(self, title: str) -> None:
        self._title, self._trouble = title, ""
        self._waiting: deque[tuple[float, Json]] = deque()
        self._changed, self._is_woken, self._is_closed = Condition(), False, False
        self._thread = Thread(target=self._run, name=title, daemon=True)
        self.failed = 0

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self.failed, self._is_closed = self.failed + len(self._waiting), True
            self._waiting.clear()
            self._changed.notify_all()
        if self.failed:
            log.warning("%d event(s) did not reach %s.", self.failed, self._title)

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def send(self, event: Json) -> None:
        with self._changed:
            if len(self._waiting) >= MAX_WAITING:
                del self._waiting[1]  # The oldest but for the one that is under way.
                self.failed += 1
            self._waiting.append((time.monotonic() + MAX_AGE_S, event))
            self._changed.notify_all()

    def flush(self, deadline: float) -> None:
        """Try again at once, and wait until all is sent or the monotonic clock is at `deadline`."""
        self._wake()
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting, deadline - time.monotonic())

    @abstractmethod
    def _deliver(self, event: Json) -> None:
        """Return once the receiver has it. Raise `OSError` to be called again."""

    def _rest(self) -> None:  # noqa: B027
        """Called whenever it wakes with nothing to send."""

    def _wake(self) -> None:
        with self._changed:
            self._is_woken = True
            self._changed.notify_all()

    def _note(self, trouble: str) -> None:
        """Say when trouble begins, changes or ends."""
        earlier, self._trouble = self._trouble, trouble
        if trouble and trouble != earlier:
            log.warning("Cannot send to %s: %s. Recognition goes on.", self._title, trouble)
        elif earlier and not trouble:
            log.info("Sending to %s works again.", self._title)

    def _run(self) -> None:
        pause_s = 0.0
        while True:
            with self._changed:
                if pause_s:
                    self._changed.wait_for(lambda: self._is_woken or self._is_closed, pause_s)
                self._changed.wait_for(lambda: self._waiting or self._is_woken or self._is_closed)
                if self._is_closed:
                    return
                while self._waiting and self._waiting[0][0] < time.monotonic():
                    self._settle(is_sent=False)
                self._is_woken, event = False, self._waiting[0][1] if self._waiting else None
            is_done = event is None or self._attempt(event)
            pause_s = 0.0 if is_done else min(max(2 * pause_s, FIRST_RETRY_S), MAX_RETRY_S)
            if not self._waiting:
                self._rest()

    def _attempt(self, event: Json) -> bool:
        """Whether the event is done with."""
        trouble = ""
        try:
            self._deliver(event)
        except OSError as failure:
            self._note(failure.strerror or str(failure))
            return False
        except RefusedError as failure:
            trouble = str(failure)
        self._note(trouble)
        self._settle(is_sent=not trouble)
        return True

    def _settle(self, is_sent: bool) -> None:
        with self._changed:
            if self._waiting:
                self._waiting.popleft()
                self.failed += not is_sent
                self._changed.notify_all()
