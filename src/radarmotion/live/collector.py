"""The process that reads the card's data port, and keeps whole frames until they are asked for.

A socket holds only milliseconds of samples. In the main process, the reader would wait for
Python's global lock at every packet, behind recognition or the web server.
"""

import json
import select
import socket
import sys
import time
from collections import deque
from contextlib import suppress
from enum import Enum
from threading import Condition, Thread
from typing import Any, BinaryIO

from radarmotion.capture.packets import PAYLOAD_BYTES, Assembler, RawFrame
from radarmotion.errors import DeviceError
from radarmotion.live.address import bind_udp
from radarmotion.live.alignment import AlignmentCheck
from radarmotion.live.frame_size import FrameSizeCheck
from radarmotion.live.wire import DATA_HEADER, MAX_DATAGRAM_BYTES

MAX_BACKLOG_BYTES = 256 << 20
MAX_BLOCK_BYTES = 4 << 20
MAX_FILLED_BYTES = 64 << 20
"""A longer outage is not filled with zeros. It leaves a jump in the frame numbers."""

_POLL_S = 0.05
_BURST_PACKETS = 256
_MAX_LATE_BYTES = 256 * PAYLOAD_BYTES
_STRAYS_THAT_MEAN_A_JUMP = 4


class Request(Enum):
    READ = b"r"
    DRAIN = b"d"
    SKIP = b"s"


class Collector:
    """Packets in, and a bounded queue of frames out. Use it while holding `changed`."""

    def __init__(
        self,
        frame_bytes: int,
        rest_s: float = 0.0,
        max_delay_s: float | None = None,
        period_s: float = 0.0,
    ) -> None:
        self._alignment = AlignmentCheck(frame_bytes, rest_s)
        self._frame_size = FrameSizeCheck(frame_bytes, period_s)
        self._frame_bytes, self._max_delay_s = frame_bytes, max_delay_s
        self._assembler = Assembler(frame_bytes)
        self._backlog: deque[tuple[float, RawFrame]] = deque()
        self._most_frames = max(2, MAX_BACKLOG_BYTES // frame_bytes)
        self._end = self._strays = 0
        self._has_skipped = False
        self.silent_s = 0.0
        self.failure: str | None = None
        self.changed = Condition()

    def push(self, offset: int, payload: bytes | memoryview) -> None:
        is_plausible = -_MAX_LATE_BYTES <= offset - self._end <= MAX_FILLED_BYTES
        if self.failure or not (is_plausible or self._follow_jump(offset)):
            return
        self._strays = 0
        if offset >= self._end:
            self._end = offset + len(payload)
        if frames := self._assembler.push(offset, payload):
            self._keep(frames)

    def note_pause(self, pause_s: float) -> None:
        if size := self._frame_size.other_size(self._end, pause_s, time.monotonic()):
            self._backlog.clear()
            self.failure = (
                f"The config describes frames of {self._frame_bytes:,} bytes, but the radar sends "
                f"about {size:,}, so every frame so far is of no use. Give --config the config "
                "that the radar runs."
            )
        elif self._alignment.is_shifted(self._end, pause_s):
            self._backlog.clear()
            self.failure = (
                "The radar was already running when the card was armed, so every frame so far is "
                "shifted and of no use. Stop the radar, run this again, and start the radar only "
                "then; or pass --serial PORT."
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

    def skip(self) -> None:
        self._backlog.clear()

    def has_frames(self) -> bool:
        return bool(self._backlog)

    def _keep(self, frames: list[RawFrame]) -> None:
        now_s = time.monotonic()
        self._backlog.extend((now_s, frame) for frame in frames)
        while len(self._backlog) > self._most_frames:
            self._backlog.popleft()
            self._has_skipped = True
        if (
            self._max_delay_s is not None
            and frames
            and now_s - self._backlog[0][0] > self._max_delay_s
        ):
            # One long gap breaks fewer events than many short ones.
            self._backlog = deque([self._backlog[-1]])
            self._has_skipped = True
        self.changed.notify()

    def take(self) -> tuple[dict[str, Any], list[bytearray]]:
        """The fields of the next `Block`, and the bytes of its frames."""
        if not self._backlog:
            return {"failure": self.failure} if self.failure else {"silent_s": self.silent_s}, []
        first, size = self._backlog[0][1].number, self._frame_bytes
        data: list[bytearray] = []
        lost: list[tuple[int, int]] = []
        while self._backlog and self._backlog[0][1].number == first + len(data):
            arrived_s, frame = self._backlog.popleft()
            lost += [(len(data) * size + a, len(data) * size + b) for a, b in frame.lost_bytes]
            data.append(frame.data)
            if (len(data) + 1) * size > MAX_BLOCK_BYTES:
                break
        fields = {"first_frame": first, "frames": len(data), "lost": lost}
        was_late, self._has_skipped = self._has_skipped, False
        return fields | {"waited_s": time.monotonic() - arrived_s, "follows_skip": was_late}, data


def _listen(data_socket: socket.socket, card_host: str, collector: Collector) -> None:
    buffer = bytearray(MAX_DATAGRAM_BYTES)
    view, header_bytes = memoryview(buffer), DATA_HEADER.size
    while True:
        waiting_since_s = time.perf_counter()
        if not select.select([data_socket], [], [], _POLL_S)[0]:
            # Only waits are counted, so a pause of this process is not blamed on the radar.
            collector.silent_s += _POLL_S
            continue
        with collector.changed, suppress(BlockingIOError):
            collector.note_pause(collector.silent_s + time.perf_counter() - waiting_since_s)
            for _ in range(_BURST_PACKETS):
                size, (sender, _port) = data_socket.recvfrom_into(buffer)
                if sender == card_host and size > header_bytes:
                    collector.silent_s = 0.0
                    _sequence, low, high = DATA_HEADER.unpack_from(buffer)
                    collector.push(low | high << 32, view[header_bytes:size])


def _listen_or_fail(data_socket: socket.socket, card_host: str, collector: Collector) -> None:
    try:
        _listen(data_socket, card_host, collector)
    except Exception as failure:
        collector.failure = f"Reading the card's packets failed: {failure}. Check its connection."


def _enlarge_buffer(data_socket: socket.socket) -> int:
    # Linux cuts the size down to its limit. macOS refuses instead.
    for megabytes in (64, 16, 4, 1):
        with suppress(OSError):
            data_socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, megabytes << 20)
            break
    return data_socket.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)


def _answer(replies: BinaryIO, fields: dict[str, Any], data: list[bytearray]) -> None:
    replies.writelines([json.dumps(fields).encode() + b"\n", *data])
    replies.flush()


def serve(requests: BinaryIO, replies: BinaryIO) -> None:
    """Answer each request with a line of JSON and its frames, until the main process is gone."""
    settings = json.loads(requests.readline())
    try:
        data_socket = bind_udp(settings["local_host"], settings["port"])
    except DeviceError as failure:
        _answer(replies, {"failure": str(failure)}, [])
        return
    data_socket.setblocking(False)
    collector = Collector(
        settings["frame_bytes"], settings["rest_s"], settings["max_delay_s"], settings["period_s"]
    )
    arguments = (data_socket, settings["card_host"], collector)
    Thread(target=_listen_or_fail, args=arguments, daemon=True).start()
    _answer(replies, {"buffer_bytes": _enlarge_buffer(data_socket)}, [])
    while code := requests.read(1):
        with collector.changed:
            match Request(code):
                case Request.READ:
                    collector.changed.wait_for(collector.has_frames, 2 * _POLL_S)
                case Request.DRAIN:
                    collector.drain()
                case Request.SKIP:
                    collector.skip()
            fields, data = collector.take()
        _answer(replies, fields, data)


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        serve(sys.stdin.buffer, sys.stdout.buffer)
