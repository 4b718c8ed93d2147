"""Rows of the matrix: a stream from the emulator on loopback. Their wall time is the stream's.

benchmarks/live.py measures the highest rate, the delays, and the memory of child processes.
"""

import filecmp
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matrix_inputs as made
import matrix_plain as plain
import numpy as np
from live import free_port
from matrix_case import Case, require

import radarmotion as rm
from radarmotion.devices.dca1000 import wire
from radarmotion.methods.default.layers import STRIDE

HOST = "127.0.0.1"


class Card:
    def __init__(self, take: Path, speed: float) -> None:
        self.take, self.speed, self.ports = take, speed, (free_port(), free_port())
        self.address = f"{HOST}:{self.ports[0]}:{self.ports[1]}"

    @contextmanager
    def playing(self) -> Iterator[None]:
        arguments = ["emulate", self.take, "--at", self.address, "--speed", self.speed]
        command = [sys.executable, "-m", "radarmotion", *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as emulator:
            try:
                if not any(b"Ready" in line for line in emulator.stderr):
                    raise RuntimeError(f"The emulator did not start: {command}")
                yield
            finally:
                emulator.kill()

    def plain_frames(self) -> Iterator[bytes]:
        """Trusts that no packet is lost or late."""
        size, waiting = made.SMALL.frame_bytes, b""
        with socket.socket(type=socket.SOCK_DGRAM) as data:
            data.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 26)
            data.bind((HOST, self.ports[1]))
            data.settimeout(10)
            with socket.socket(type=socket.SOCK_DGRAM) as commands:
                commands.sendto(wire.request(wire.Command.START), (HOST, self.ports[0]))
                commands.recv(64)
            for _ in range(self.take.stat().st_size // size):
                while len(waiting) < size:
                    waiting += data.recv(2048)[wire.DATA_HEADER.size :]
                yield waiting[:size]
                waiting = waiting[size:]


def record(inputs: Path, size: int) -> Case:
    take = made.raw_take(inputs, "small", made.SMALL, 900 * size)
    card = Card(take, 100)

    def baseline() -> Path:
        with Path("take.bin").open("wb") as file:
            file.writelines(card.plain_frames())
        return Path.cwd()

    def agree(ours: Path, theirs: Path) -> None:
        require(filecmp.cmp(ours / "take.bin", theirs / "take.bin", False), "its bytes differ")

    options = ["--card", card.address, "--config", take, "--frames", 900 * size]
    return Case(
        f"{take.stat().st_size / 1e6:.0f} MB",
        "A plain socket and file",
        baseline,
        command=["record", *options, "--out", "take.bin"],
        agree=agree,
        checked="command",
        beside=card.playing,
    )


def live(inputs: Path, size: int) -> Case:
    model, take = made.model(inputs), made.raw_take(inputs, "small", made.SMALL, 100 * size)
    card, seconds = Card(take, 5), 4 * size

    def baseline() -> None:
        frames = (np.frombuffer(frame, "<i2")[None] for frame in card.plain_frames())
        plain.watch(frames, made.SMALL, STRIDE)

    return Case(
        f"{seconds} s",
        "Plain socket, maps and network, no heads",
        baseline,
        lambda: len([*rm.watch(rm.Recognizer.load(model), card.address, take, seconds=seconds)]),
        ["live", model, "--card", card.address, "--config", take, "--seconds", seconds],
        beside=card.playing,
    )


ROWS = {"record": record, "live": live}
