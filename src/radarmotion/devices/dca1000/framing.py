"""Noticing frames that are shifted, or of another size than the config's.

Frames have no marker, but a radar rests between them. Those rests fall at multiples of the frame
size, unless the radar was already running when the card began to count, or runs another config.
"""

from collections import Counter, defaultdict
from statistics import mean, median

from radarmotion.capture.packets import PAYLOAD_BYTES

PROVING_FRAMES = 50
"""Well over the number that `AlignmentCheck` needs to see that frames are shifted."""

_MIN_VISIBLE_REST_S = 0.002
_AGREEING_RESTS = 10
_MIN_VOTES = 12
_MIN_SHARE_OF_RESTS = 0.2
_MIN_SHARE_OF_PERIOD = 0.7
_PAIRED_RESTS = 6
_MAX_RESTS = 500
_SLACK_BYTES = 2 * PAYLOAD_BYTES
_SLACK_OF_RATE = 0.1


def can_show_a_shift(rest_s: float) -> bool:
    return rest_s > 2 * _MIN_VISIBLE_REST_S


class AlignmentCheck:
    def __init__(self, frame_bytes: int, rest_s: float) -> None:
        self._frame_bytes = frame_bytes
        self._min_pause_s = max(0.5 * rest_s, _MIN_VISIBLE_REST_S)
        self._is_open = can_show_a_shift(rest_s)
        self._rests_by_packet: Counter[int] = Counter()
        self._rests_at_frame_ends = 0

    def is_shifted(self, offset: int, pause_s: float) -> bool:
        """Note that nothing came for `pause_s` after the byte at `offset`."""
        if not (self._is_open and offset and pause_s >= self._min_pause_s):
            return False
        place = offset % self._frame_bytes
        packet, rests = place // PAYLOAD_BYTES, self._rests_by_packet
        rests[packet] += 1
        self._rests_at_frame_ends += min(place, self._frame_bytes - place) <= 2 * PAYLOAD_BYTES
        in_place = self._rests_at_frame_ends
        self._is_open = in_place < _AGREEING_RESTS and rests.total() < _MAX_RESTS
        near = rests[packet - 1] + rests[packet] + rests[packet + 1]
        # A busy computer pauses anywhere, so the wrong place has to win by far.
        return self._is_open and near >= _AGREEING_RESTS * (1 + in_place)


class FrameSizeCheck:
    """Each pair of pauses votes for the span between them, as the size of a frame.

    A busy computer misses rests and adds pauses of its own. The card counts the bytes, which makes
    the true span exact, while the others scatter.
    """

    def __init__(self, frame_bytes: int, period_s: float) -> None:
        self._frame_bytes, self._period_s = frame_bytes, period_s
        self._rests: list[tuple[int, float]] = []
        self._votes: defaultdict[int, list[tuple[int, float]]] = defaultdict(list)
        """The bytes and the seconds between two rests, by the number of packets."""
        self._latest_offset = 0
        self._is_open = True

    def other_size(self, offset: int, pause_s: float, now_s: float) -> int | None:
        """Note a pause after the byte at `offset`. Gives the frame size if it is clearly wrong."""
        if not (self._is_open and pause_s >= 2 * _MIN_VISIBLE_REST_S):
            return None
        since_bytes, self._latest_offset = offset - self._latest_offset, offset
        # Of a run of pauses that are only a packet or two apart, the first is enough.
        if since_bytes <= _SLACK_BYTES:
            return None
        for earlier, then_s in self._rests[-_PAIRED_RESTS:]:
            span = offset - earlier
            self._votes[round(span / PAYLOAD_BYTES)].append((span, now_s - then_s))
        self._rests.append((offset, now_s))
        self._is_open = len(self._rests) < _MAX_RESTS
        if not (votes := self._winning_votes()):
            return None
        size = round(mean(span for span, _ in votes))
        if abs(size - self._frame_bytes) <= _SLACK_BYTES:
            self._is_open = False
            return None
        period_s = median(took_s for _, took_s in votes)
        return size if self._is_a_frame(size, len(votes), period_s) else None

    def _winning_votes(self) -> list[tuple[int, float]]:
        """Those for the shortest popular span: its multiples are as popular as a frame."""
        # A frame is no whole number of packets, so its votes fall on two neighbours.
        counts = {n: len(v) + len(self._votes.get(n + 1, ())) for n, v in self._votes.items()}
        most = max(counts.values(), default=0)
        if most < max(_MIN_VOTES, _MIN_SHARE_OF_RESTS * len(self._rests)):
            return []
        packets = min(n for n, count in counts.items() if count >= most / 2)
        if counts[packets] < _MIN_VOTES:
            return []
        return self._votes[packets] + self._votes.get(packets + 1, [])

    def _is_a_frame(self, size: int, votes: int, period_s: float) -> bool:
        """Bursts within a frame divide its size, and missed rests multiply it."""
        ours = self._frame_bytes
        if self._latest_offset < _MIN_VOTES * ours:
            return False
        smaller, larger = sorted((size, ours))
        if 5 * size >= ours and _SLACK_BYTES < larger % smaller < smaller - _SLACK_BYTES:
            # Whatever else repeats, a radar with our frames would repeat after one of them too.
            return 4 * self._repeats(ours) < votes
        # Neither bursts nor missed rests change the data rate.
        if abs(size * self._period_s - ours * period_s) <= _SLACK_OF_RATE * ours * period_s:
            return False
        # A take that is played fast has rests too short to see every time.
        if period_s < _MIN_SHARE_OF_PERIOD * self._period_s:
            return False
        ratio = round(larger / smaller)
        if size > ours:
            # Rests that were missed by chance leave others at the frames' ends in between.
            return self._rests_at(ratio * ours) > (0.4 + 1 / ratio) * self._rests_at(ours)
        within_frames = self._rests_at(ours / ratio) - self._rests_at(ours)
        # Smaller frames would end as reliably within ours as at their ends.
        expected = max(len(self._rests) / 4, 0.7 * (ratio - 1) * self._rests_at(ours))
        return within_frames > expected

    def _repeats(self, span_bytes: int) -> int:
        packets = {offset // PAYLOAD_BYTES for offset, _ in self._rests}
        later = ((offset + span_bytes) // PAYLOAD_BYTES for offset, _ in self._rests)
        return sum(packet in packets or packet + 1 in packets for packet in later)

    def _rests_at(self, frame_bytes: float) -> int:
        places = (offset % frame_bytes for offset, _ in self._rests)
        return sum(min(place, frame_bytes - place) <= _SLACK_BYTES for place in places)
