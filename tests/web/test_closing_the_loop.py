"""The real command, an emulated card, a browser and a broker."""

import json
import sys
from contextlib import contextmanager

import pytest

from tests.live import broker, rig
from tests.web.gestures import expect


@contextmanager
def serving(*args):
    with rig.command_line("serve", *args, "--port", 0, "--json") as process:
        yield json.loads(process.stdout.readline())["url"]


def labels_sent(messages):
    return [json.loads(m.payload)["label"] for m in messages if "/hall/event/" in m.topic]


def assert_only_true_events_come(messages):
    """Over a whole lap, which begins with a walk."""
    messages.clear()
    broker.until(lambda: labels_sent(messages).count("walk") >= 2, 300)
    sent = labels_sent(messages)
    assert set(sent[sent.index("walk") :]) == {"walk", "jump"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs Mosquitto")
def test_an_event_marked_wrong_returns_neither_in_the_next_lap_nor_after_a_kill(tmp_path, visit):
    rig.recognizer().save(model := tmp_path / "home.safetensors")
    before, port, card = model.read_bytes(), rig.free_port(), rig.free_address()
    radar = ("--card", f"{card.host}:{card.command_port}:{card.data_port}", "--config", rig.CFG)
    command = (tmp_path, "--model", model, *radar, "--mqtt", f"127.0.0.1:{port}", "--name", "hall")
    with broker.mosquitto(tmp_path, port), broker.subscriber(port) as messages:
        with rig.emulating(rig.performance(), at=card, loop=True), serving(*command) as url:
            page = visit(url)
            broker.until(lambda: "wave_right_hand" in labels_sent(messages), 300)
            wave = page.locator("#recent li", has_text="wave_right_hand").last
            wave.get_by_label("Wrong").dispatch_event("click")
            expect(page.locator("#model-name")).to_have_text("Model: taught.safetensors")
            assert_only_true_events_come(messages)
        with rig.emulating(rig.performance(), at=card, loop=True), serving(*command):
            assert_only_true_events_come(messages)
    assert model.read_bytes() == before
