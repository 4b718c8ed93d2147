"""The page's radar, with no serial port, through outages of the card."""

import time
from contextlib import ExitStack

import pytest
from starlette.testclient import TestClient

from radarmotion.cli.output import with_flags
from radarmotion.devices.dca1000 import card
from radarmotion.devices.dca1000.framing import PROVING_FRAMES
from radarmotion.devices.dca1000.radar import Radar
from radarmotion.web import broadcast
from radarmotion.web.app import create_app
from radarmotion.web.editor import ModelEditor
from radarmotion.web.folder import Folder
from radarmotion.web.taught import TaughtFile
from tests.live import rig


def next_frames(radar):
    while not (block := radar.read()):
        pass
    return block.frames


def await_message(stream, kind):
    _, seen = stream.messages.since(0)
    for _ in range(2400):
        messages, seen = stream.messages.since(seen)
        if any(message["type"] == kind for message in messages):
            return
        time.sleep(0.05)
    pytest.fail(f"no {kind} came")


def test_the_stream_comes_back_with_the_card(tmp_path, monkeypatch):
    monkeypatch.setattr("radarmotion.devices.dca1000.radar.ARM_AGAIN_S", 1.0)
    monkeypatch.setattr(broadcast, "RETRY_S", 0.1)
    monkeypatch.setattr(card, "ATTEMPT_S", 0.1)
    address = rig.free_address()
    source = Radar(address, rig.CFG, stall_s=1, unattended=True)
    editor = ModelEditor(TaughtFile(Folder(tmp_path)), rig.recognizer())
    stream = broadcast.Broadcast(editor, source)
    stream.start()
    try:
        for _ in range(2):
            await_message(stream, "failure")
            with rig.emulating(rig.performance(), at=address, loop=True):
                await_message(stream, "steps")
    finally:
        stream.stop()


def test_a_card_that_restarted_unnoticed_is_armed_again_and_its_first_frames_held_back():
    address = rig.free_address()
    radar = Radar(address, rig.CFG, stall_s=600, unattended=True)
    with ExitStack() as stack:
        with rig.emulating(rig.performance(), at=address, loop=True):
            stack.enter_context(radar)
            assert next_frames(radar).first_frame == 0
        with rig.emulating(rig.performance(), at=address, loop=True) as restarted:
            radar.stalled_s = 599
            assert not radar.recover() and not restarted.codes_received
            radar.stalled_s = 600
            assert radar.recover()
            assert next_frames(radar).first_frame >= PROVING_FRAMES


def test_a_card_whose_frames_could_shift_unseen_is_not_armed_again(tmp_path):
    restless = tmp_path / "restless.cfg"
    chirping_ms = 40 * rig.CONFIG.waveform.duty_cycle
    restless.write_text(rig.CFG.read_text().replace(" 64 0 40 ", f" 64 0 {chirping_ms + 1:g} "))
    radar = Radar(rig.free_address(), restless, unattended=True)
    radar.stalled_s = 1e6
    assert not radar.can_restart and not radar.recover()


def test_the_page_names_the_flags_of_the_command(tmp_path):
    with rig.emulating(rig.performance(), console=True) as emulator:
        radar = Radar(emulator.address, rig.CFG, wait_s=0.1)
        app = create_app(Folder(tmp_path), rig.recognizer(), radar, wording=with_flags)
        with (
            TestClient(app, base_url="http://127.0.0.1") as client,
            client.websocket_connect("ws://127.0.0.1/api/live") as socket,
        ):
            while not (failures := [m for m in socket.receive_json() if m["type"] == "failure"]):
                pass
    assert "pass --serial PORT" in failures[0]["message"]
