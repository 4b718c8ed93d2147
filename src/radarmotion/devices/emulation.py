"""What the emulators share: they stay on loopback, and play frames at their pace on demand."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from ipaddress import IPv4Address
from threading import Event
from typing import Any, Self

from radarmotion.capture.recording import Recording
from radarmotion.core.errors import DeviceError

LINGER_S = 30.0
"""How long to wait for the client's stop once the take has played."""
POLL_S = 0.05
_MAX_CATCHING_UP_S = 0.1


@dataclass(frozen=True, kw_only=True)
class Faults:
    drop: float = 0.0
    repeat: float = 0.0
    reorder: float = 0.0
    """Shares of the packets. A reordered packet comes after the next one."""
    stall_at_s: float | None = None
    """The time in the take at which a card falls silent, or a board's cable is pulled."""
    stall_s: float | None = None
    """For how long. None is until it is started again."""


class Emulation:
    """A device's stand-in. A subclass opens its ports in `_resources`, and sets `_frames`."""

    takes_cues = False
    connection: str
    """The options with which a command reaches it."""
    _frames: Iterator[Any]

    def __init__(self, host: str, speed: float, faults: Faults | None) -> None:
        if not IPv4Address(host).is_loopback:
            raise DeviceError(
                f"The emulator runs on loopback only, which {host} is not. Use `at=127.0.0.2`."
            )
        if not speed > 0:
            raise DeviceError(f"Expected a speed above 0, but found {speed}. Real time is 1.")
        self._speed, self._faults = speed, faults or Faults()
        self._stall_at_s = self._faults.stall_at_s
        self.frames_played, self._frames_to_play = 0, math.inf
        self._run: Iterator[float] | None = None
        self._due_s, self._played_out_s = 0.0, math.inf
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @property
    def dropped_bytes(self) -> int:
        raise NotImplementedError

    def run(self, stop: Event | None = None) -> None:
        """Answer and play, until the take is over and the client has stopped the device."""
        while not (stop and stop.is_set()):
            is_played = self.frames_played >= self._frames_to_play
            if (is_played and not self._run) or time.monotonic() > self._played_out_s + LINGER_S:
                return
            if not self._run:
                self._serve(POLL_S)
            elif (wait_s := self._due_s - time.monotonic()) > 0:
                self._serve(min(wait_s, POLL_S))
            else:
                # After a pause of this process, a flood would overrun the receiver.
                start_s = max(self._due_s, time.monotonic() - _MAX_CATCHING_UP_S)
                self._due_s = start_s + next(self._run, math.inf)
                self._serve(0.0)

    def _begin_run(self) -> None:
        self._run, self._due_s = self._play(), time.monotonic()

    def _stalls_now(self, played_s: float) -> bool:
        if self._stall_at_s is None or played_s < self._stall_at_s:
            return False
        self._stall_at_s = None
        return True

    def _follow(self, label: str, seconds: float) -> str:
        """Take a prompt, as `Device.cue` gives it. Returns why that cannot be done, or nothing."""
        return "It plays a recording."

    def _frames_of(self, recording: Recording) -> Iterator[Any]:
        """Each frame of raw samples, as `_play` takes it from `_frames`."""
        raise NotImplementedError

    def _play(self) -> Iterator[float]:
        """Send one run bit by bit, and yield the time to wait after each."""
        raise NotImplementedError

    def _serve(self, timeout_s: float) -> None:
        """Wait at most this long for the client, and answer it."""
        raise NotImplementedError
