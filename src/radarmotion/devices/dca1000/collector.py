"""The card's packets as a queue of whole frames, for as long as the frames can be trusted."""

import math
import time
from collections import deque
from threading import Condition
from typing import Any

from radarmotion.capture.packets import PAYLOAD_BYTES, Assembler, RawFrame
from radarmotion.devices.dca1000.framing import AlignmentCheck, FrameSizeCheck
from radarmotion.devices.dca1000.wire import LAST_PACKET_DELAY_S

MAX_BACKLOG_BYTES = 256 << 20
MAX_BLOCK_BYTES = 4 << 20
MAX_FILLED_BYTES = 64 << 20
"""A longer outage is not filled with zeros. It leaves a jump in the frame numbers."""

_MAX_LATE_BYTES = 256 * PAYLOAD_BYTES
_STRAYS_THAT_MEAN_A_JUMP = 4
_LAST_PACKET_OVERDUE_S = LAST_PACKET_DELAY_S + 1


class Collector:
    """Packets in, and a bounded queue of frames out. Use it while holding `changed`."""

    def __init__(
        self,
        frame_bytes: int,
        rest_s: float = 0,
        max_delay_s: float = math.inf,
        period_s: float = 0,
    ) -> None:
        self._frame_bytes, self._max_delay_s = frame_bytes, max_delay_s
        self._rest_s, self._period_s = rest_s, period_s
        self._max_frames = max(2, MAX_BACKLOG_BYTES // frame_bytes)
        self.changed = Condition()
        self.begin_run()

    def begin_run(self) -> None:
        """Forget all that came: the card is about to count its bytes from 0."""
        self._alignment = AlignmentCheck(self._frame_bytes, self._rest_s)
        self._frame_size = FrameSizeCheck(self._frame_bytes, self._period_s)
        self._assembler = Assembler(self._frame_bytes)
        self.backlog: deque[tuple[float, RawFrame]] = deque()
        self._end = self._strays = 0
        self._has_skipped = self._is_last_packet_full = False
        self.silent_s = 0.0
        """How long the radar has sent nothing."""
        self.failure: str | None = None

    def push(self, offset: int, payload: bytes | memoryview) -> None:
        is_full = len(payload) >= PAYLOAD_BYTES
        # A short packet holds bytes that the card kept back, so it does not end a silence.
        self.silent_s = 0.0 if is_full else min(self.silent_s, LAST_PACKET_DELAY_S)
        is_plausible = -_MAX_LATE_BYTES <= offset - self._end <= MAX_FILLED_BYTES
        if self.failure or not (is_plausible or self._follow_jump(offset)):
            return
        self._strays = 0
        if offset >= self._end:
            self._end, self._is_last_packet_full = offset + len(payload), is_full
        if frames := self._assembler.push(offset, payload):
            self._keep(frames)

    def note_pause(self, pause_s: float) -> None:
        if size := self._frame_size.other_size(self._end, pause_s, time.perf_counter()):
            self.backlog.clear()
            self.failure = (
                f"The config describes frames of {self._frame_bytes:,} bytes, but the radar sends "
                f"about {size:,}, so every frame so far is of no use. Give `config=` the config "
                "that the radar runs."
            )
        elif self._alignment.is_shifted(self._end, pause_s):
            self.backlog.clear()
            self.failure = (
                "The radar was already running when the card was armed, so every frame so far is "
                "shifted and of no use. Stop the radar, run this again, and start the radar only "
                "then; or pass `serial=PORT`."
            )

    def _follow_jump(self, offset: int) -> bool:
        self._strays += 1
        if self._strays < _STRAYS_THAT_MEAN_A_JUMP:
            return False
        if offset < self._end:
            self.failure = (
                "The card began to count its bytes again, so frames no longer line up. Close any "
                "other program that controls it, check its power, and start again."
            )
            return False
        self.drain()
        self._assembler = Assembler(self._frame_bytes, offset // self._frame_bytes)
        return True

    def drain(self) -> None:
        """Give up on late packets. The frame that the stream ended in counts if most of it came."""
        frames, rest = divmod(self._end, self._frame_bytes)
        if rest > max(self._frame_bytes // 2, PAYLOAD_BYTES):
            self._keep(self._assembler.push((frames + 1) * self._frame_bytes, b""))
        self._keep(self._assembler.flush())

    def _keep(self, frames: list[RawFrame]) -> None:
        now_s = time.monotonic() - self.silent_s
        self.backlog.extend((now_s, frame) for frame in frames)
        while len(self.backlog) > self._max_frames:
            self.backlog.popleft()
            self._has_skipped = True
        if frames and now_s - self.backlog[0][0] > self._max_delay_s:
            # One long gap breaks fewer events than many short ones.
            self.backlog = deque([self.backlog[-1]])
            self._has_skipped = True
        self.changed.notify()

    def _awaits_last_packet(self) -> bool:
        """Whether the card may still hold the end of a frame."""
        is_unfinished = self._end % self._frame_bytes > 0 or self._frame_bytes < PAYLOAD_BYTES
        is_due = self._is_last_packet_full and self.silent_s < _LAST_PACKET_OVERDUE_S
        return is_unfinished and is_due

    def take(self) -> tuple[dict[str, Any], list[bytearray]]:
        """The fields of the next delivery, and the bytes of its frames."""
        if not self.backlog:
            silent_s = 0.0 if self._awaits_last_packet() else self.silent_s
            return {"failure": self.failure} if self.failure else {"silent_s": silent_s}, []
        first, size = self.backlog[0][1].number, self._frame_bytes
        data: list[bytearray] = []
        lost: list[tuple[int, int]] = []
        while self.backlog and self.backlog[0][1].number == first + len(data):
            arrived_s, frame = self.backlog.popleft()
            lost += [(len(data) * size + a, len(data) * size + b) for a, b in frame.lost_bytes]
            data.append(frame.data)
            if (len(data) + 1) * size > MAX_BLOCK_BYTES:
                break
        fields = {"first_frame": first, "frames": len(data), "lost": lost}
        was_late, self._has_skipped = self._has_skipped, False
        return fields | {"waited_s": time.monotonic() - arrived_s, "follows_skip": was_late}, data
