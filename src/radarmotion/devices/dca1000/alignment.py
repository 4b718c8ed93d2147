"""Noticing a card that was armed in the middle of a frame.

Frames have no marker, but a radar rests between them. Those rests fall at multiples of the frame
size, unless the radar was already running when the card began to count.
"""

from collections import Counter

from radarmotion.capture.packets import PAYLOAD_BYTES

MIN_TELLING_REST_S = 0.002
_AGREEING_RESTS = 10
_RESTS_LOOKED_AT = 500


def can_show_a_shift(rest_s: float) -> bool:
    return rest_s > 2 * MIN_TELLING_REST_S


class AlignmentCheck:
    def __init__(self, frame_bytes: int, rest_s: float) -> None:
        self._frame_bytes = frame_bytes
        self._least_pause_s = max(0.5 * rest_s, MIN_TELLING_REST_S)
        self._is_open = can_show_a_shift(rest_s)
        self._rests_by_packet: Counter[int] = Counter()
        self._rests_at_frame_ends = 0

    def is_shifted(self, offset: int, pause_s: float) -> bool:
        """Note that nothing came for `pause_s` after the byte at `offset`."""
        if not (self._is_open and offset and pause_s >= self._least_pause_s):
            return False
        place = offset % self._frame_bytes
        packet, rests = place // PAYLOAD_BYTES, self._rests_by_packet
        rests[packet] += 1
        self._rests_at_frame_ends += min(place, self._frame_bytes - place) <= 2 * PAYLOAD_BYTES
        in_place = self._rests_at_frame_ends
        self._is_open = in_place < _AGREEING_RESTS and rests.total() < _RESTS_LOOKED_AT
        near = rests[packet - 1] + rests[packet] + rests[packet + 1]
        # A busy computer pauses anywhere, so the wrong place has to win by far.
        return self._is_open and near >= _AGREEING_RESTS * (1 + in_place)
