"""Recordings or simulated takes, played at their own pace in place of a radar."""

import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from radarmotion.capture.recording import Recording
from radarmotion.core.errors import DeviceError
from radarmotion.devices.device import Delivery, Device

_MAX_CATCHING_UP_S = 0.5


class Replay(Device):
    """Plays takes that share one config. It waits for a slow reader."""

    def __init__(self, takes: Iterable[Recording], title: str = "replay", speed: float = 1) -> None:
        first = next(later := iter(takes))
        self.config, self.title, frame = first.config, title, first.read(0, 1)
        self.blank = replace(frame, words=0 * frame.words, lost=None)
        self._frames = enumerate(each for take in chain([first], later) for each in take.blocks(1))
        self._period_s, self._due_s = first.waveform.frame_period_s / speed, 0.0

    def read(self) -> Delivery:
        number, frames = next(self._frames, (0, None))
        if frames is None:
            raise DeviceError("The recording has been played to its end.")
        now_s = time.monotonic()
        due_s = max(self._due_s + self._period_s, now_s - _MAX_CATCHING_UP_S)
        self._due_s = due_s if number else now_s
        time.sleep(max(0.0, self._due_s - now_s))
        return Delivery(replace(frames, first_frame=number))
