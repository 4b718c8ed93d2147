"""Noticing, as frames arrive, a device that sends the same one over and over."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from radarmotion.capture import loss
from radarmotion.core.frames import Frames
from radarmotion.core.points import VELOCITY, Points
from radarmotion.devices.device import Delivery

STUCK = "It sends the same frame over and over. Switch it off and on."


class StuckCheck:
    """Marks copies of a raw frame as lost, as a file's are. After `limit_s` they are silence.

    It outlasts a restart of the device, so one that is still stuck does not seem to be back.
    """

    def __init__(self, period_s: float, limit_s: float) -> None:
        self._period_s, self._limit_s = period_s, limit_s
        self._latest: NDArray | None = None
        self._copies = 0
        self.withheld_s = 0.0
        """How much has been kept back since the last new frame, or since this was set to 0."""

    @property
    def is_stuck(self) -> bool:
        return self._copies * self._period_s > self._limit_s

    def screen(self, delivery: Delivery) -> Delivery | None:
        """The delivery as it should be used, or None if it only goes on repeating."""
        frames, was_stuck = delivery.frames, self.is_stuck
        copies = np.zeros(len(frames), bool)
        # A frame with lost bytes differs from any other, and so tells nothing.
        is_damaged = delivery.mostly_lost
        if isinstance(frames, Frames) and frames.lost is not None:
            is_damaged = np.asarray(frames.lost.any(axis=(1, 2)))
        for frame in np.flatnonzero(~is_damaged):
            copies[frame] = self._is_copy(frames[frame : frame + 1])
            self._copies = self._copies + 1 if copies[frame] else 0
        if was_stuck and self.is_stuck:
            self.withheld_s += len(frames) * self._period_s
            return None
        self.withheld_s = 0.0
        if isinstance(frames, Points) or not copies.any():
            return delivery
        lost = np.zeros((len(frames), *frames.word_map.chirps.shape[:2]), bool)
        lost[copies] = True
        return replace(delivery, frames=loss.with_lost(frames, lost))

    def _is_copy(self, frame: Frames | Points) -> bool:
        before = self._latest
        if isinstance(frame, Points):
            # Furniture may well give the same points for minutes, but nothing that moves does.
            self._latest = points = frame.values
            moves = bool(points[:, VELOCITY].any())
            return moves and before is not None and np.array_equal(points, before)
        self._latest = words = frame.words[0]
        # Noise changes nearly every word, so a few of them rule out nearly every frame.
        places = slice(None, None, len(words) // 5 | 1)
        probes = words[places]
        is_same = before is not None and np.array_equal(probes, before[places])
        return (is_same or bool((probes == probes[0]).all())) and loss.is_stuck(frame, 0, before)
