"""Frames from packets that may be lost, repeated or out of order."""

from dataclasses import dataclass, field
from typing import NamedTuple

from radarmotion.capture.byte_ranges import ByteRange, gaps
from radarmotion.core.errors import RecordingError

PAYLOAD_BYTES = 1456
"""What a DCA1000 usually puts in a packet."""

MAX_GAP_BYTES = 1 << 30
MAX_GAP_FRAMES = 100_000


class RawFrame(NamedTuple):
    """The bytes of one frame, with zeros where they were lost."""

    number: int
    data: bytearray
    lost_bytes: list[ByteRange]
    """Relative to `data`."""


@dataclass
class _OpenFrame:
    data: bytearray
    covered: list[ByteRange] = field(default_factory=list)
    received: int = 0


class Assembler:
    """Places each payload at its offset in the stream, and gives out every frame in order.

    A frame comes out when it is full, or when the stream is `patience_bytes` past its end.
    """

    def __init__(
        self, frame_bytes: int, first_frame: int = 0, patience_bytes: int = 16 * PAYLOAD_BYTES
    ) -> None:
        self.frame_bytes = frame_bytes
        self.next_frame = first_frame
        self.lost_bytes = 0
        """In the frames given out so far."""
        self._patience_bytes = patience_bytes
        self._max_gap_bytes = min(MAX_GAP_BYTES, MAX_GAP_FRAMES * frame_bytes)
        self._open: dict[int, _OpenFrame] = {}
        # Frames that were lost whole share their zeros, so a long gap takes no memory.
        self._nothing = _OpenFrame(bytearray(frame_bytes))
        self._end = first_frame * frame_bytes

    def push(self, offset: int, payload: bytes | bytearray | memoryview) -> list[RawFrame]:
        """Take the payload that starts `offset` bytes into the stream; give the frames it ends."""
        if offset - self._end > self._max_gap_bytes:
            raise RecordingError(
                f"A packet claims to lie {offset - self._end:,} bytes past the one before it; the "
                f"limit is {self._max_gap_bytes:,}. Restart the capture card and the radar."
            )
        rest = memoryview(payload)
        self._end = max(self._end, offset + len(rest))
        while rest:
            number, start = divmod(offset, self.frame_bytes)
            size = min(len(rest), self.frame_bytes - start)
            if number >= self.next_frame:
                self._place(number, start, rest[:size])
            offset, rest = offset + size, rest[size:]
        done = []
        while self._is_due():
            done.append(self._close())
        return done

    def flush(self) -> list[RawFrame]:
        """The frames that the stream has passed. A last frame that it ended in is left out."""
        done = [self._close() for _ in range(self.next_frame, self._end // self.frame_bytes)]
        self._open.clear()
        return done

    def _place(self, number: int, start: int, piece: memoryview) -> None:
        frame = self._open.get(number)
        if frame is None:
            frame = self._open[number] = _OpenFrame(bytearray(self.frame_bytes))
        stop = start + len(piece)
        frame.data[start:stop] = piece
        frame.received += len(piece)
        if frame.covered and frame.covered[-1][1] == start:
            start = frame.covered.pop()[0]
        frame.covered.append((start, stop))

    def _is_due(self) -> bool:
        if self._end >= (self.next_frame + 1) * self.frame_bytes + self._patience_bytes:
            return True
        frame = self._open.get(self.next_frame)
        if frame is None or frame.received < self.frame_bytes:
            return False
        return not gaps(frame.covered, self.frame_bytes)

    def _close(self) -> RawFrame:
        frame = self._open.pop(self.next_frame, self._nothing)
        lost = gaps(frame.covered, self.frame_bytes)
        self.lost_bytes += sum(stop - start for start, stop in lost)
        self.next_frame += 1
        return RawFrame(self.next_frame - 1, frame.data, lost)
