"""A TI board on USB, against the emulated one."""

import json
import struct
from contextlib import closing
from functools import cache

import numpy as np
import pytest
from serial.urlhandler import protocol_socket

import radarmotion as rm
from radarmotion.capture.config import read_config, read_notes
from radarmotion.capture.shipped import SHIPPED_CONFIGS
from radarmotion.capture.take import write_take
from radarmotion.checks.config import check_config
from radarmotion.checks.serial_link import SerialLink, cfg_commands
from radarmotion.core.errors import ConfigError, DeviceError
from radarmotion.core.maps import Kind
from radarmotion.core.points import LOST, Points
from radarmotion.devices.emulation import Faults
from radarmotion.devices.table import connect
from radarmotion.devices.ti import console
from radarmotion.devices.ti.console import Console, read_commands
from radarmotion.devices.ti.emulator import BoardEmulator, encode_packet
from radarmotion.simulate.performer import emulator_for
from radarmotion.sources.readers import open_source
from radarmotion.web.broadcast import Broadcast
from radarmotion.web.editor import ModelEditor
from radarmotion.web.folder import Folder
from radarmotion.web.taught import TaughtFile
from tests.live.rig import CLASSES, PATIENT, free_address, playing

TWO_PORTS, ONE_PORT = "usb-60ghz", "usb-xwrl6432"
PERIOD_S = 0.08


def edited(folder, name, *changes):
    text = SHIPPED_CONFIGS[name].read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (path := folder / "edited.cfg").write_text(text)
    return path


def link_of(config):
    config = read_config(config)
    return SerialLink.of(cfg_commands(config), config.waveform)


def cloud(frames=40, points=5):
    """Values that every format holds exactly."""
    values = np.random.default_rng(0).integers(1, 24, (frames * points, 5)) / [8, 8, 8, 8, 1]
    return Points(values.astype(np.float32), np.full(frames, points))


def board(points, config=TWO_PORTS, *, period_s=PERIOD_S, speed=40, loop=False, **faults):
    place = read_config(config), free_address(), np.random.default_rng(0)
    options = {"speed": speed, "loop": loop, "faults": Faults(**faults)}
    return playing(BoardEmulator(lambda: [points], period_s, *place, **options))


def record(run, emulator, out, *args, config=TWO_PORTS):
    return run("record", "--board", emulator.address, "--config", config, "--out", out, *args)


def points_in(path):
    blocks = list(open_source(path).points())
    return Points(*(np.concatenate([getattr(b, f) for b in blocks]) for f in ("values", "counts")))


def gaps_in(messages):
    return [message for message in messages if message.type == "gap"]


@cache
def simulated(*script, seed=0):
    take = rm.simulate_take(list(script), read_config(TWO_PORTS), pause_s=(0.8, 1), seed=seed)
    blocks = list(open_source(take).points())
    return Points(*(np.concatenate([getattr(b, f) for b in blocks]) for f in ("values", "counts")))


def saved(points, path):
    frames = np.split(points.values, points.counts.cumsum()[:-1])
    link = link_of(TWO_PORTS)
    with connect(TWO_PORTS, board="a,b").take_writer(path) as writer:
        for number, values in enumerate(frames):
            writer.write(encode_packet(values, number + 1, link))
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("points")
    for label in CLASSES:
        (folder / label).mkdir()
        for seed in range(2):
            saved(simulated(label, seed=seed), folder / label / f"{seed}.dat")
    rm.Recognizer.enroll(folder).save(folder / "model.safetensors")
    return folder / "model.safetensors"


@pytest.mark.parametrize("config", [TWO_PORTS, ONE_PORT])
def test_points_are_recorded_as_they_were_sent(run, tmp_path, config):
    sent, out = cloud(), tmp_path / "a.dat"
    with board(sent, config, repeat=0.2) as emulator:
        result = record(
            run, emulator, out, "--frames", 40, "--person", "Zoë", *PATIENT, config=config
        )
        assert result.status == 0 and "warning" not in result.err, result.err
        assert not emulator.console.is_started
    got = points_in(out)
    np.testing.assert_allclose(got.values, sent.values, atol=1e-5)
    assert got.counts.tolist() == [5] * 40 and read_notes(out).details["person"] == "Zoë"
    assert open_source(out).axes(Kind.POINTS).time_step_s == pytest.approx(PERIOD_S)


def test_the_emulator_sends_the_points_of_a_real_board_in_its_own_bytes(run, real_data, tmp_path):
    folder, out = real_data / "points-as-found/xwr18xx-visualizer", tmp_path / "a.dat"
    config, rng = folder / "profile.cfg", np.random.default_rng(0)
    with playing(emulator_for(folder / "stream.dat", config, free_address(), rng, speed=50)) as at:
        assert record(run, at, out, "--frames", 117, *PATIENT, config=config).status == 0
    ours, real = out.read_bytes(), (folder / "stream.dat").read_bytes()
    real = real[real.index(ours[:8]) :]
    assert struct.unpack_from("<I", ours, 28) == (136,)
    assert ours[40 : 48 + 136 * 16] == real[40 : 48 + 136 * 16]
    assert len(points_in(out).values) == 15_789


def test_damaged_packets_are_lost_frames_in_their_place(run, tmp_path):
    sent, out = cloud(60), tmp_path / "a.dat"
    with board(sent, loop=True, drop=0.2) as emulator:
        result = record(run, emulator, out, "--frames", 50, "--json", *PATIENT).json
    got = points_in(out)
    is_lost = got.counts == LOST
    assert 3 < is_lost.sum() < 25 and result["lost_share"] == pytest.approx(
        is_lost.mean(), abs=0.05
    )
    np.testing.assert_array_equal(got.values, sent.values[: 5 * len(got)][~is_lost.repeat(5)])


def test_the_emulator_plays_a_table_and_raw_samples(run, tmp_path):
    table, raw, rng = tmp_path / "table.csv", tmp_path / "raw.bin", np.random.default_rng(0)
    rows = (f"{n * PERIOD_S:.2f},0.5,{2 + n / 8},0.25,1.5,20\n" for n in range(8))
    table.write_text("time_s,x_m,y_m,z_m,velocity_m_s,snr_db\n" + "".join(rows))
    write_take(raw, rm.simulate_take(["walk"], read_config(TWO_PORTS), duration_s=8 * PERIOD_S))
    for take, out in (table, tmp_path / "a.dat"), (raw, tmp_path / "b.dat"):
        with playing(
            emulator_for(take, None, free_address(), rng, board=take == raw, speed=40)
        ) as at:
            assert at.connection.endswith(f"--config {TWO_PORTS}")
            assert record(run, at, out, "--frames", 8, *PATIENT).status == 0
        got, sent = points_in(out), points_in(take)
        assert len(got.values) >= 8 and got.counts.tolist() == sent.counts.tolist()
        np.testing.assert_allclose(got.values, sent.values, atol=0.051)


def test_a_take_of_another_frame_rate_keeps_its_length(run, tmp_path):
    with board(cloud(40), period_s=PERIOD_S / 2) as emulator:
        assert record(run, emulator, tmp_path / "a.dat", "--frames", 20, *PATIENT).status == 0
    every_other = cloud(40).values.reshape(40, -1)[::2]
    np.testing.assert_array_equal(points_in(tmp_path / "a.dat").values.reshape(20, -1), every_other)


@pytest.mark.parametrize(("config", "drop"), [(TWO_PORTS, 0), (ONE_PORT, 0.03)])
def test_live_gives_the_events_of_causal_recognition(run, model, tmp_path, config, drop):
    points, out = simulated(*CLASSES, seed=7), tmp_path / "a.dat"
    length = "--seconds", (len(points) - 4) * PERIOD_S
    with board(points, config, drop=drop) as emulator:
        assert record(run, emulator, out, *length, *PATIENT, config=config).status == 0
    with board(points, config, drop=drop) as emulator:
        radar = "--board", emulator.address, "--config", config
        result = run("live", model, *radar, *length, *PATIENT, "--max-delay", 60)
    offline = run("recognize", model, out, "--causal", "--json").json
    lines = list(map(json.loads, result.out.splitlines()))
    events = [line for line in lines if line["type"] == "event"]
    assert len(events) == len(offline["events"]) >= 2
    for event, expected in zip(events, offline["events"], strict=True):
        for key in ("label", "start_s", "end_s", "score"):
            assert event[key] == pytest.approx(expected[key], abs=1e-3)
    assert any(line["type"] == "gap" for line in lines) == bool(drop)


def test_a_pulled_cable_is_a_gap_and_then_a_recovery(model):
    points, config, messages = simulated(*CLASSES, seed=7), TWO_PORTS, []
    with (
        board(points, config, loop=True, speed=10, stall_at_s=0.8, stall_s=0.5) as emulator,
        closing(rm.watch(model, board=str(emulator.address), config=config, wait_s=120)) as stream,
    ):
        while len(gaps_in(messages)) < 2 or messages[-1].type != "event":
            messages.append(next(stream))
            assert len(messages) < 500
    opened, closed = gaps_in(messages)[:2]
    assert (opened.reason, opened.end_s) == ("stall", None)
    assert opened.start_s == closed.start_s == pytest.approx(0.8)
    assert closed.start_s + 0.4 < closed.end_s <= messages[-1].start_s


def test_a_saved_event_is_a_labelled_take_of_points(model, tmp_path):
    points, patience = simulated(*CLASSES, seed=7), {"stall_s": 60, "max_delay_s": 60}
    with board(points) as emulator:
        options = {"seconds": (len(points) - 1) * PERIOD_S, "save_takes": tmp_path, **patience}
        messages = list(rm.watch(model, board=str(emulator.address), config=TWO_PORTS, **options))
    events = [message.label for message in messages if message.type == "event"]
    takes = list(rm.Dataset.open(tmp_path))
    assert sorted(take.events[0].label for take in takes) == sorted(events) != []
    assert all(take.path.suffix == ".dat" for take in takes)


def test_the_page_follows_a_board_with_no_model_yet(tmp_path):
    with board(cloud(), loop=True) as emulator:
        editor = ModelEditor(TaughtFile(Folder(tmp_path), None, ""), None)
        broadcast = Broadcast(editor, connect(TWO_PORTS, board=str(emulator.address)))
        with closing(broadcast.watcher.messages()) as messages:
            steps = next(message for message in messages if message.type == "steps")
    assert steps.update.maps[Kind.MICRO_DOPPLER].power_db.max() > 5


def test_a_cable_that_stays_out_ends_the_run_and_keeps_the_take(run, model, tmp_path):
    with board(cloud(), stall_at_s=0.8, stall_s=600) as emulator:
        result = record(run, emulator, tmp_path / "a.dat", "--seconds", 3, *PATIENT)
    assert result.status == 1 and "after 10 of 38 frames" in result.err and "cable" in result.err
    assert len(points_in(tmp_path / "a.dat")) == 10
    with (
        board(cloud(), stall_at_s=0.8, stall_s=600) as emulator,
        pytest.raises(DeviceError, match=r"has sent nothing for.*Check the cable"),
    ):
        list(rm.watch(model, board=str(emulator.address), config=TWO_PORTS, wait_s=1))


@pytest.mark.parametrize("velocity_m_s", [0.0, 1.0])
def test_the_same_moving_points_over_and_over_are_a_stuck_board(run, tmp_path, velocity_m_s):
    frame = Points(np.array([[0, 2, 0, velocity_m_s, 20]], np.float32), np.ones(1, int))
    with board(frame, loop=True) as emulator:
        result = record(run, emulator, tmp_path / "a.dat", "--frames", 60, "--stall", 1)
    assert ("same frame over and over" in result.err) == (result.status == 1) == bool(velocity_m_s)


@pytest.mark.parametrize(
    ("config", "said"), [(TWO_PORTS, "DPC Exception"), (ONE_PORT, "does not fit")]
)
def test_a_packet_that_is_too_long_for_its_frame_is_quoted(
    run, tmp_path, monkeypatch, config, said
):
    monkeypatch.setattr(Console, "stop", lambda _: None)  # A halted board would be waited for.
    path = edited(tmp_path, config, *[("baudRate 1250000\n", "")] * (config == ONE_PORT))
    with board(cloud(3, 400), path, loop=True) as emulator:
        result = record(
            run, emulator, tmp_path / "a.dat", "--stall", 0.3, "--wait", 120, config=path
        )
    assert result.status == 1 and said in result.err.splitlines()[-1]


@pytest.mark.parametrize("name", [n for n, p in SHIPPED_CONFIGS.items() if p.match("usb-*.cfg")])
def test_shipped_configs_start_the_firmware_and_leave_room_for_a_person(name):
    assert link_of(name).room_for_points >= 200
    assert [problem.code for problem in check_config(read_config(name))] == ["streaming-off"]
    with board(cloud(), name) as emulator, connect(name, board=str(emulator.address)):
        assert emulator.console.is_started


def test_packet_sizes_are_those_of_real_boards(real_data):
    for folder, config, stream in [
        ("xwr18xx-visualizer", "profile.cfg", "stream.dat"),
        ("xwr68xx-heat-map", "config.cfg", "radar_data.dat"),
    ]:
        link = link_of(real_data / "points-as-found" / folder / config)
        data = (real_data / "points-as-found" / folder / stream).read_bytes()
        header = struct.unpack_from("<8I", data, data.index(bytes([2, 1, 4, 3, 6, 5, 8, 7])) + 8)
        assert link.packet_bytes(header[5] * bool(link.point_format)) == header[1]


HEAT_MAP = ("guiMonitor -1 1 0 0 0 0 0", "guiMonitor -1 1 0 0 0 1 0")


@pytest.mark.parametrize(
    ("name", "change", "ports", "fix"),
    [
        # 64 x 64 cells of 2 bytes and 64 of headers, at 92,160 bytes a second.
        (TWO_PORTS, HEAT_MAP, "a,b", "921,600 baud a packet takes 90 ms.*leaves 58 ms"),
        (TWO_PORTS, ("guiMonitor -1 1", "guiMonitor -1 0"), "a,b", "send no points"),
        (TWO_PORTS, ("calibData", "configDataPort 4000000 0\n%"), "a,b", "at most 3125000"),
        (TWO_PORTS, ("", ""), "COM4", "a command port and a data port"),
        (TWO_PORTS, ("", ""), "COM4,COM4", "names 1"),
        (ONE_PORT, ("", ""), "COM4, COM5", "has one port"),
    ],
)
def test_what_cannot_work_is_refused_before_a_port_is_opened(tmp_path, name, change, ports, fix):
    with pytest.raises((ConfigError, DeviceError), match=fix):
        connect(edited(tmp_path, name, change), board=ports)


def test_inspect_says_when_a_config_does_not_fit(run, tmp_path):
    def codes(*changes):
        printed = run("inspect", edited(tmp_path, TWO_PORTS, *changes), "--json").out
        return {code for code in ("baud-rate", "few-points") if code in printed}

    assert codes(HEAT_MAP) == {"baud-rate"}
    assert codes(HEAT_MAP, ("calibData", "configDataPort 3125000 0\ncalibData")) == set()
    assert codes(("64 0 80", "64 0 40")) == {"few-points"}


def test_a_folder_with_the_name_of_a_shipped_config_does_not_hide_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / TWO_PORTS).mkdir()
    assert connect(TWO_PORTS, board="a,b").config.source == SHIPPED_CONFIGS[TWO_PORTS]


def test_a_take_is_not_given_the_name_of_raw_samples(run, tmp_path):
    place = "--board", "127.0.0.1", "--config", TWO_PORTS, "--out", tmp_path / "walk.bin"
    assert "name it walk.dat" in run("record", *place).err
    assert run("record", *place, "--card", "127.0.0.1").status == 2


@pytest.mark.parametrize(
    ("change", "answer"),
    [
        (("bpmCfg -1 0 0 1\n", ""), "Full configuration"),
        (("cfarFovCfg -1 1 -5 5\n", ""), "Full configuration"),
        (("dfeDataOutputMode 1\n", ""), "DFE Output Mode"),
        (("clutterRemoval -1 1", "clutterRemoval 1"), "Invalid usage"),
        (("clutterRemoval", "ClutterRemoval"), "does not know `ClutterRemoval`"),
        (("channelCfg 15", "channelCfg 7"), "Exception"),
        (("frameCfg 0 2 64", "frameCfg 0 2 62"), "Exception"),
    ],
)
def test_the_emulated_firmware_refuses_what_the_real_one_does(tmp_path, change, answer):
    with board(cloud(), loop=True) as emulator:
        for config, outcome in (TWO_PORTS, ""), (edited(tmp_path, TWO_PORTS, change), answer):
            said = ""
            with closing(Console(emulator.console.url, read_commands(read_config(config)))) as port:
                try:
                    port.configure()
                    port.start()
                except DeviceError as failure:
                    said = str(failure)
            assert outcome in said and bool(outcome) == bool(said)


def test_an_xwrl6432_is_followed_to_its_new_baud_rate_and_found_there_again(monkeypatch, tmp_path):
    class Uart(protocol_socket.Serial):
        """It hears nothing at the wrong rate, and at the high one only the first of a burst."""

        rate, typed = 115_200, b""

        def write(self, data):
            if self.baudrate == Uart.rate:
                super().write(data := data if Uart.rate == 115_200 else data[:1])
                Uart.typed += data
                Uart.rate = 1_250_000 if b"baudRate 1250000\n" in Uart.typed else 115_200

    monkeypatch.setattr(console, "open_port", lambda url, rate: Uart(url, rate, timeout=0))
    config = edited(tmp_path, ONE_PORT, ("lowPowerCfg 0", "lowPowerCfg 1"))
    with board(cloud(), ONE_PORT, loop=True) as emulator:
        for _ in range(2):
            with connect(config, board=str(emulator.address), wait_s=120) as device:
                while not device.read():
                    pass
            assert not emulator.console.is_started
    assert Uart.typed.count(b"baudRate") == 1 and Uart.typed.count(b"sensorStart 0 0 0 0") == 2


def test_an_xwrl6432_does_not_fall_silent_in_an_empty_room(run, tmp_path):
    config = edited(tmp_path, ONE_PORT, ("guiMonitor 2 0 0 0 0 1", "guiMonitor 2 0 0 0 0 0"))
    assert encode_packet(cloud(1, 0).values, 1, link_of(config)) == b""
    with board(cloud(5, 0), config) as emulator:
        result = record(run, emulator, tmp_path / "a.dat", "--frames", 5, "--json", config=config)
    assert (result.json["frames"], result.json["lost_bytes"]) == (5, 0)


def test_a_study_warns_of_a_take_in_which_nothing_was_found(run, tmp_path):
    plan = "--classes", "rest", "--repeats", 1, "--countdown", 0, "--frames", 5
    with board(cloud(5, 0), loop=True) as emulator:
        result = record(run, emulator, tmp_path, *plan, *PATIENT)
    assert result.status == 0 and "found no moving point" in result.err, result.err
    assert "0001-rest.dat" in (tmp_path / "index.csv").read_text()


def test_a_slow_reader_gets_one_gap_and_fresh_frames():
    with (
        board(cloud(), loop=True) as emulator,
        connect(TWO_PORTS, board=str(emulator.address), max_delay_s=0.05) as device,
    ):
        while not device._has_skipped:
            assert not device._halt.wait(0.02)
        delivery = device.read()
    assert delivery.follows_skip and delivery.frames.first_frame > 0
