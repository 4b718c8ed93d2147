"""Noticing a radar that runs another config than the one given.

The bytes between two rests of the radar are one frame. A busy computer also pauses, and misses
rests, so only a long run of equal spans counts.
"""

from collections import deque
from itertools import pairwise

from radarmotion.capture.packets import PAYLOAD_BYTES
from radarmotion.live.alignment import SHORTEST_TELLING_REST_S

_AGREEING_SPANS = 10
_RESTS_LOOKED_AT = 100
_SLACK_BYTES = 2 * PAYLOAD_BYTES
_SLACK_OF_PERIOD = 0.25


class FrameSizeCheck:
    def __init__(self, frame_bytes: int, period_s: float) -> None:
        self._frame_bytes, self._period_s = frame_bytes, period_s
        self._rests: deque[tuple[int, float]] = deque(maxlen=_AGREEING_SPANS + 1)
        self._rests_left = _RESTS_LOOKED_AT

    def other_size(self, offset: int, pause_s: float, now_s: float) -> int | None:
        """Note a pause after the byte at `offset`. Gives the frame size if it is clearly wrong."""
        if not (self._rests_left and offset and pause_s >= 2 * SHORTEST_TELLING_REST_S):
            return None
        self._rests_left -= 1
        self._rests.append((offset, now_s))
        spans = [b[0] - a[0] for a, b in pairwise(self._rests)]
        if len(spans) < _AGREEING_SPANS or max(spans) - min(spans) > _SLACK_BYTES:
            return None
        size = sum(spans) // len(spans)
        if size <= _SLACK_BYTES or abs(size - self._frame_bytes) <= _SLACK_BYTES:
            return None
        return size if self._keeps_the_frame_rate() or self._is_unrelated(size) else None

    def _keeps_the_frame_rate(self) -> bool:
        return all(
            abs(b[1] - a[1] - self._period_s) <= _SLACK_OF_PERIOD * self._period_s
            for a, b in pairwise(self._rests)
        )

    def _is_unrelated(self, size: int) -> bool:
        """Bursts within a frame divide its size, and missed rests multiply it."""
        if size * _AGREEING_SPANS < 2 * self._frame_bytes:
            return False
        smaller, larger = sorted((size, self._frame_bytes))
        return _SLACK_BYTES < larger % smaller < smaller - _SLACK_BYTES
