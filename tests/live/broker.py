"""A real Mosquitto on loopback, and a subscriber to it."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)
    return found


@contextmanager
def mosquitto(folder, port, *settings):
    if not MOSQUITTO:
        pytest.skip("Mosquitto is not installed")

    def is_listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    lines = [f"listener {port} 127.0.0.1", "user root", *(settings or ["allow_anonymous true"])]
    (config := folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
    with subprocess.Popen([MOSQUITTO, "-c", config], stderr=subprocess.DEVNULL) as process:
        try:
            until(is_listening)
            yield process
        finally:
            process.kill()


@contextmanager
def subscriber(port):
    """A list that grows by every message on the broker."""
    client, messages, subscribed = Client(CallbackAPIVersion.VERSION2), [], []
    client.on_message = lambda client, data, message: messages.append(message)
    client.on_subscribe = lambda *_: subscribed.append(True)
    client.connect("127.0.0.1", port)
    client.subscribe("#", qos=1)
    client.loop_start()
    try:
        until(lambda: subscribed)
        yield messages
    finally:
        client.disconnect()
        client.loop_stop()
