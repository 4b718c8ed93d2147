"""The process that reads the card's data port, and hands over frames when they are asked for.

A socket holds only milliseconds of samples. In the main process, the reader would wait for
Python's global lock at every packet, behind recognition or the web server.
"""

import json
import select
import socket
import sys
import time
from contextlib import suppress
from enum import Enum
from threading import Thread
from typing import Any, BinaryIO

from radarmotion.core.errors import DeviceError
from radarmotion.devices.dca1000.address import bind_udp
from radarmotion.devices.dca1000.collector import Collector
from radarmotion.devices.dca1000.wire import DATA_HEADER, MAX_DATAGRAM_BYTES

_POLL_S = 0.05
_BURST_PACKETS = 256


class ListenerRequest(Enum):
    READ = b"r"
    DRAIN = b"d"
    SKIP = b"s"
    BEGIN_RUN = b"b"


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


def _discard_waiting(data_socket: socket.socket) -> None:
    with suppress(BlockingIOError):
        while True:
            data_socket.recv(MAX_DATAGRAM_BYTES)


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
            match ListenerRequest(code):
                case ListenerRequest.READ:
                    collector.changed.wait_for(collector.has_frames, 2 * _POLL_S)
                case ListenerRequest.DRAIN:
                    collector.drain()
                case ListenerRequest.SKIP:
                    collector.skip()
                case ListenerRequest.BEGIN_RUN:
                    _discard_waiting(data_socket)
                    collector.begin_run()
            fields, data = collector.take()
        _answer(replies, fields, data)


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        serve(sys.stdin.buffer, sys.stdout.buffer)
