import json
import re
import signal
import sys
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain, islice, pairwise, repeat

import numpy as np
import pytest

import radarmotion as rm
from radarmotion.core.errors import DeviceError
from radarmotion.core.examples import Clip
from radarmotion.devices.device import Delivery
from radarmotion.devices.replay import Replay
from radarmotion.live.watch import Watcher, watch
from radarmotion.sources.readers import open_source
from tests.live.rig import CFG, PATIENT, command_line, emulating, recognizer

PATIENT_LIVE = (*PATIENT, "--max-delay", 600)
PATIENT_OPTIONS = {"wait_s": 120, "stall_s": 60, "max_delay_s": 600}


def live(model, emulator, *args):
    return ("live", model, "--card", emulator.address, "--config", CFG, *args)


def lines_of(text, kind):
    return [line for line in map(json.loads, text.splitlines()) if line["type"] == kind]


def of_type(messages, kind):
    return [message for message in messages if message.type == kind]


def test_live_gives_the_events_of_causal_recognition(run, take, model):
    expected = run("recognize", model, take.path, "--causal", "--json").json["events"]
    began = datetime.now(UTC).replace(microsecond=0)
    with emulating(take) as emulator:
        result = run(*live(model, emulator, "--seconds", take.duration_s, *PATIENT_LIVE))
    assert result.status == 0, result.err
    events = lines_of(result.out, "event")
    assert len(expected) >= 2 and len(events) == len(expected)
    for event, offline in zip(events, expected, strict=True):
        assert event["position_m"] == offline.pop("position_m")
        assert {key: event[key] for key in offline} == pytest.approx(offline, abs=1e-3)
        assert began <= datetime.fromisoformat(event["time"]) <= datetime.now(UTC)
    assert {line["label"] for line in lines_of(result.out, "provisional")} - {None}
    assert lines_of(result.out, "heartbeat") and not lines_of(result.out, "gap")
    assert lines_of(result.out, "end")[0]["frames"] == take.frames


def test_a_terminal_gets_plain_lines_unless_json_is_asked_for(run, take, model, monkeypatch):
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda stream: stream is sys.stdout)
    with emulating(take, loop=True) as emulator:
        plain = run(*live(model, emulator, "--seconds", 5, *PATIENT_LIVE)).out
        asked = run(*live(model, emulator, "--seconds", 0.1, "--json", *PATIENT_LIVE)).out
    assert re.search(r"^\d\d:\d\d:\d\d  walk  \([\d.]+ to [\d.]+ s, score", plain, re.MULTILINE)
    assert "heartbeat" not in plain and lines_of(asked, "heartbeat")


def test_live_input_equals_that_of_enrolment(take):
    """Signed words, one decoder and the model's own preprocessing, whichever way frames come."""
    with emulating(take) as emulator:
        options = {"seconds": take.duration_s, "with_steps": True, **PATIENT_OPTIONS}
        steps = of_type(watch(recognizer(), emulator.address, CFG, **options), "steps")
    seen = Clip.join([each.update.clip for each in steps])
    for kind, levels in recognizer().preprocessing.clip(open_source(take)).levels.items():
        assert levels.max() > 0.3
        np.testing.assert_allclose(seen.levels[kind], levels, atol=1e-5)


def test_events_still_match_with_one_packet_in_a_hundred_lost(take):
    expected = recognizer().recognize(take, causal=True)
    with emulating(take, drop=0.01) as emulator:
        options = {"seconds": take.duration_s, **PATIENT_OPTIONS}
        messages = list(watch(recognizer(), emulator.address, CFG, **options))
    events = of_type(messages, "event")
    assert messages[-1].lost_bytes == emulator.packetizer.dropped_bytes > 0
    assert [event.label for event in events] == [event.label for event in expected] != []
    for event, clean in zip(events, expected, strict=True):
        assert (event.start_s, event.end_s) == pytest.approx((clean.start_s, clean.end_s), abs=0.25)


def test_watch_takes_a_model_file_and_raises_a_public_error(take, model):
    with emulating(take) as emulator:
        messages = list(rm.watch(str(model), emulator.address, CFG, seconds=0.2, **PATIENT_OPTIONS))
    assert messages[-1].frames == 5
    with emulating(take, console=True) as emulator, pytest.raises(rm.DeviceError):
        list(rm.watch(model, emulator.address, CFG, wait_s=0.1))


def test_a_dead_radar_is_a_gap_and_then_a_failure(run, take, model):
    with emulating(take, stall_at_s=1.99) as emulator:
        result = run(*live(model, emulator, "--stall", 1, "--wait", 2, "--max-delay", 600))
    last = json.loads(result.out.splitlines()[-1])
    assert result.status == 1 and "has sent nothing" in result.err
    assert (last["type"], last["reason"], last["start_s"], last["end_s"]) == (
        "gap",
        "stall",
        2,
        None,
    )


@pytest.mark.parametrize("has_serial", [True, False])
def test_the_stream_goes_on_after_a_stall(take, has_serial):
    """With a console the card is armed again. Without one, it is waited for."""
    messages, options = [], PATIENT_OPTIONS | {"stall_s": 1}
    with emulating(take, console=has_serial, loop=True, speed=1, stall_at_s=0.39) as emulator:
        serial = emulator.console.url if has_serial else None
        with closing(watch(recognizer(), emulator.address, CFG, serial, **options)) as stream:
            for message in stream:
                messages.append(message)
                if message.type == "gap" and message.end_s is None and not has_serial:
                    emulator._due_s = 0.0
                if message.type == "event" and len(of_type(messages, "gap")) >= 2:
                    break
                assert len(messages) < 500
    opened, closed = of_type(messages, "gap")[:2]
    assert (opened.start_s, opened.end_s) == (pytest.approx(0.4), None)
    assert closed.reason == "stall" and closed.start_s + 0.5 < closed.end_s <= messages[-1].start_s


def test_a_slow_reader_is_told_and_frames_are_skipped(take, monkeypatch):
    monkeypatch.setattr("radarmotion.live.watch.BEHIND_S", 0.0)
    messages, options = [], PATIENT_OPTIONS | {"max_delay_s": 0.05}
    with (
        emulating(take, loop=True) as emulator,
        closing(watch(recognizer(), emulator.address, CFG, **options)) as stream,
    ):
        while not (of_type(messages, "gap") and of_type(messages, "behind")):
            messages.append(next(stream))
            time.sleep(0.2)
            assert len(messages) < 100
    gap = of_type(messages, "gap")[0]
    assert gap.reason == "behind" and gap.end_s > gap.start_s


def test_frames_that_were_lost_whole_are_a_gap(take):
    class Outage(Replay):
        def read(self):
            frames = super().read().frames
            if frames.first_frame in (10, 11):
                frames = replace(frames, lost=np.ones((1, *frames.word_map.chirps.shape[:2]), bool))
            return Delivery(frames)

    messages = list(Watcher(recognizer(), Outage([take], speed=1000), seconds=2.5).messages())
    gaps = of_type(messages, "gap")
    assert {gap.reason for gap in gaps} == {"lost"}
    assert (gaps[0].start_s, gaps[-1].end_s) == pytest.approx((0.40, 0.48))
    beats_s = [beat.time_s for beat in of_type(messages, "heartbeat")]
    assert len(beats_s) == 3 and all(b - a < 1.1 for a, b in pairwise(beats_s))


def test_a_replay_that_ends_is_no_quiet_room(take):
    with pytest.raises(DeviceError, match="played to its end"):
        list(Watcher(recognizer(), Replay([take], speed=1000)).messages())


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
def test_sigterm_stops_the_radar_cleanly(take, model):
    with emulating(take, console=True, loop=True, speed=1) as emulator:
        arguments = live(model, emulator, "--serial", emulator.console.url, *PATIENT_LIVE)
        with command_line(*arguments) as process:
            assert process.stdout.readline(), process.stderr.read()
            assert emulator.console.is_started
            process.send_signal(signal.SIGTERM)
            last_line = process.stdout.readlines()[-1]
            assert process.wait(120) == 0
        assert not emulator.console.is_started and emulator._run is None
    assert json.loads(last_line)["type"] == "end"


@pytest.mark.parametrize("has_serial", [True, False])
def test_a_radar_that_repeats_one_frame_is_no_quiet_room(take, has_serial):
    """Its copies are lost frames at first, as in a file, and then a stall."""
    messages, options = [], PATIENT_OPTIONS | {"stall_s": 0.5, "wait_s": 2}
    with emulating(take, console=has_serial, loop=True) as emulator:
        frames = list(islice(emulator._frames, 10))
        emulator._frames = chain(frames, repeat(frames[-1]))
        serial = emulator.console.url if has_serial else None
        with pytest.raises(DeviceError, match="same frame over and over"):
            for message in watch(recognizer(), emulator.address, CFG, serial, **options):
                messages.append(message)
                assert len(messages) < 100
    *lost, stall = of_type(messages, "gap")
    assert {gap.reason for gap in lost} == {"lost"} and lost[0].start_s == pytest.approx(0.4)
    assert (stall.reason, stall.start_s, stall.end_s) == ("stall", lost[-1].end_s, None)
