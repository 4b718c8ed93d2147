"""The card's data port, read in a process of its own that hands over frames on request.

A socket holds only milliseconds of samples. In the main process, the reader would wait for
Python's global lock at every packet, behind recognition or the web server.
"""

import json
import logging
import os
import select
import socket
import subprocess
import sys
import time
from contextlib import suppress
from enum import Enum
from threading import Thread
from typing import Any

from radarmotion.core.errors import DeviceError
from radarmotion.devices.dca1000.address import CardAddress, bind_udp
from radarmotion.devices.dca1000.collector import Collector
from radarmotion.devices.dca1000.wire import DATA_HEADER, MAX_DATAGRAM_BYTES

logger = logging.getLogger(__name__)

_POLL_S = 0.05
_BURST_PACKETS = 256
_SAFE_BUFFER_BYTES = 2 << 20


class ReceiverRequest(Enum):
    READ = b"r"
    DRAIN = b"d"
    SKIP = b"s"
    BEGIN_RUN = b"b"


class Receiver:
    """The main process's end. `framing` holds the arguments of the `Collector`."""

    def __init__(self, address: CardAddress, local_host: str, *framing: float) -> None:
        settings = json.dumps([local_host, address.data_port, address.host, *framing])
        # Ctrl-C is for the main process alone, which then ends the run in good order.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, settings],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        try:
            buffer_bytes = self.fetch(None)[0]["buffer_bytes"]
        except BaseException:
            self.close()
            raise
        if buffer_bytes < _SAFE_BUFFER_BYTES:
            logger.warning(
                f"The system holds only {buffer_bytes // 1000} kB of packets, so a busy moment may "
                "lose some. On Linux, run: sudo sysctl -w net.core.rmem_max=67108864"
            )

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()

    def fetch(self, request: ReceiverRequest | None) -> tuple[dict[str, Any], bytes]:
        """The fields of the answer, and the bytes of its frames."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        with suppress(OSError, ValueError):
            requests.write(request.value if request else b"")
            requests.flush()
            fields, size = json.loads(replies.readline())
            if "failure" in fields:
                raise DeviceError(fields["failure"])
            if len(raw := replies.read(size)) == size:
                return fields, raw
        raise DeviceError(
            "The process that receives the card's packets has ended. Check that the computer has "
            "free memory, and start again."
        )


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


def _answer(fields: dict[str, Any], frames: list[bytearray]) -> None:
    header = json.dumps([fields, sum(map(len, frames))])
    sys.stdout.buffer.writelines([header.encode() + b"\n", *frames])
    sys.stdout.buffer.flush()


def _serve(local_host: str, port: int, card_host: str, *framing: Any) -> None:
    """Answer each request with a line of JSON and its frames, until the main process is gone."""
    try:
        data_socket, collector = bind_udp(local_host, port), Collector(*framing)
    except DeviceError as failure:
        _answer({"failure": str(failure)}, [])
        return
    data_socket.setblocking(False)
    Thread(target=_listen_or_fail, args=(data_socket, card_host, collector), daemon=True).start()
    _answer({"buffer_bytes": _enlarge_buffer(data_socket)}, [])
    while code := sys.stdin.buffer.read(1):
        with collector.changed:
            match ReceiverRequest(code):
                case ReceiverRequest.READ:
                    collector.changed.wait_for(lambda: collector.backlog, 2 * _POLL_S)
                case ReceiverRequest.DRAIN:
                    collector.drain()
                case ReceiverRequest.SKIP:
                    collector.backlog.clear()
                case ReceiverRequest.BEGIN_RUN:
                    with suppress(BlockingIOError):
                        while True:
                            data_socket.recv(MAX_DATAGRAM_BYTES)
                    collector.begin_run()
            answer = collector.take()
        _answer(*answer)


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        _serve(*json.loads(sys.argv[1]))
