"""Recordings played at their own pace in place of a radar, with no network."""

import time
from collections.abc import Iterable
from itertools import chain

from radarmotion.capture.recording import Recording
from radarmotion.core.errors import DeviceError
from radarmotion.devices.dca1000.playback import wire_config, wire_frames
from radarmotion.devices.feed import Block

_MAX_CATCHING_UP_S = 0.5


class Replay:
    """A `Feed` of takes that share one config. It waits for a slow reader."""

    def __init__(self, takes: Iterable[Recording], speed: float = 1.0) -> None:
        later = iter(takes)
        first = next(later)
        self.config = wire_config(first.config)
        self._frames = enumerate(chain.from_iterable(map(wire_frames, chain([first], later))))
        self._period_s = first.waveform.frame_period_s / speed
        self._due_s = 0.0

    def start(self) -> None:
        self._due_s = time.monotonic()

    def read(self) -> Block:
        index, raw = next(self._frames, (0, b""))
        if not raw:
            raise DeviceError("The recording has been played to its end.")
        now_s = time.monotonic()
        self._due_s = max(self._due_s + self._period_s, now_s - _MAX_CATCHING_UP_S)
        time.sleep(max(0.0, self._due_s - now_s))
        return Block(index, 1, raw)

    def drain(self) -> Block:
        return Block()

    def recover(self, silent_s: float) -> bool:
        return False

    def close(self) -> None:
        """Nothing is held open."""
