"""Frames from the card's data port, fetched from the process that collects them."""

import json
import logging
import os
import subprocess
import sys
from contextlib import suppress
from typing import Any

from radarmotion.capture.config import RadarConfig
from radarmotion.core.errors import DeviceError
from radarmotion.devices.dca1000 import listener
from radarmotion.devices.dca1000.address import CardAddress
from radarmotion.devices.dca1000.listener import ListenerRequest
from radarmotion.devices.feed import Block

logger = logging.getLogger(__name__)

_SAFE_BUFFER_BYTES = 2 << 20


class Receiver:
    """The card's data port, which is ours once this is made."""

    def __init__(
        self, address: CardAddress, local_host: str, config: RadarConfig, max_delay_s: float | None
    ) -> None:
        self._frame_bytes, waveform = config.frame_bytes, config.waveform
        # Ctrl-C is for the main process alone, which then ends the run in good order.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", listener.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        settings = {
            "local_host": local_host,
            "port": address.data_port,
            "card_host": address.host,
            "frame_bytes": config.frame_bytes,
            "period_s": waveform.frame_period_s,
            "rest_s": waveform.frame_period_s * (1 - waveform.duty_cycle),
            "max_delay_s": max_delay_s,
        }
        try:
            buffer_bytes = self._ask(json.dumps(settings).encode() + b"\n")["buffer_bytes"]
        except BaseException:
            self.close()
            raise
        if buffer_bytes < _SAFE_BUFFER_BYTES:
            logger.warning(
                "The system holds only %d kB of packets, so a busy moment may lose some. On "
                "Linux, run: sudo sysctl -w net.core.rmem_max=67108864",
                buffer_bytes // 1000,
            )

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._replies.close()
        with suppress(OSError):
            self._requests.close()

    def fetch(self, request: ListenerRequest) -> Block:
        fields = self._ask(request.value)
        size = fields.get("frames", 0) * self._frame_bytes
        if len(raw := self._replies.read(size)) < size:
            raise self._gone()
        lost = tuple((start, stop) for start, stop in fields.pop("lost", ()))
        return Block(raw=raw, lost=lost, **fields)

    def _ask(self, request: bytes) -> dict[str, Any]:
        try:
            self._requests.write(request)
            self._requests.flush()
            fields: dict[str, Any] = json.loads(self._replies.readline())
        except (OSError, ValueError):
            raise self._gone() from None
        if "failure" in fields:
            raise DeviceError(fields["failure"])
        return fields

    def _gone(self) -> DeviceError:
        return DeviceError(
            "The process that receives the card's packets has ended. Check that the computer has "
            "free memory, and start again."
        )
