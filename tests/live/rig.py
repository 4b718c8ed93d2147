"""A small radar, its takes and an emulated card, for the tests of live capture and the page."""

import math
import random
import socket
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import Event, Thread

import numpy as np

from radarmotion.capture.config import read_config
from radarmotion.capture.take import write_take
from radarmotion.devices.dca1000.address import CardAddress
from radarmotion.devices.dca1000.emulator import Emulator
from radarmotion.devices.emulation import Faults
from radarmotion.simulate.performer import Performer
from radarmotion.simulate.takes import simulate_take

CFG = Path(__file__).with_name("small.cfg")
CONFIG = read_config(CFG)
FRAME_BYTES = 64 * 2 * 32 * 4
CLASSES = ("walk", "jump", "wave_right_hand")
PATIENT = ("--wait", 120, "--stall", 60)
"""For runs in which a busy machine must not pass for a dead radar."""


def free_port():
    # Below the range that the system hands out, so that no other socket takes it meanwhile.
    for port in random.SystemRandom().sample(range(20_000, 32_000), 100):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port
    raise AssertionError("no free port")


def free_address():
    command_port = free_port()
    return CardAddress(
        "127.0.0.1", command_port, next(p for p in iter(free_port, 0) if p != command_port)
    )


def queued_bytes(port):
    """What waits unread at a UDP port. Only Linux tells."""
    table = Path("/proc/net/udp")
    rows = map(str.split, table.read_text().splitlines()[1:] if table.exists() else ())
    return sum(int(row[4][9:], 16) for row in rows if row[1].endswith(f":{port:04X}"))


class PunctualPerformer(Performer):
    """Time stands still between "get ready" and "go", however busy the recorder is."""

    def _follow(self, label, seconds):
        self._due_s = 0.0 if seconds else math.inf
        return super()._follow(label, seconds)


def emulating(recording, *, at=None, kind=Emulator, speed=10, console=False, loop=False, **faults):
    stop, rng = Event(), np.random.default_rng(0)
    settings = {"faults": Faults(**faults), "console_port": 0 if console else None, "loop": loop}

    class Patient(kind):
        """Unlike a card, it waits for a busy receiver, so that only `drop` loses packets."""

        def _send(self, datagrams):
            while queued_bytes(self.address.data_port) > 50_000 and not stop.wait(0.002):
                pass
            super()._send(datagrams)

    return playing(Patient(recording, at or free_address(), rng, speed=speed, **settings), stop)


@contextmanager
def playing(emulator, stop=None):
    stop = stop or Event()

    def play():
        with emulator:
            emulator.run(stop)

    thread = Thread(target=play, daemon=True)
    thread.start()
    try:
        yield emulator
    finally:
        stop.set()
        thread.join()


@contextmanager
def command_line(*args, **options):
    """The real program, in a process of its own."""
    command = [sys.executable, "-m", "radarmotion", *map(str, args)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@cache
def performance():
    return simulate_take(
        [("walk", 2.5), "jump", ("wave_right_hand", 2.0)], CONFIG, pause_s=(0.8, 1), seed=7
    )


def save_performance(path):
    write_take(path, performance())
    return path


@cache
def recognizer():
    from radarmotion.recognizer import Recognizer

    made = Recognizer.blank([performance()])
    for label in CLASSES:
        made.add(label, [simulate_take([label], CONFIG, seed=seed) for seed in range(3)])
    return made
