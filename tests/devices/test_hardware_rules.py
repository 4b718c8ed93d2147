"""What real cards and firmware do, and demand of the order of set-up."""

import socket
import struct
import sys
from contextlib import closing
from itertools import chain

import numpy as np
import pytest

from radarmotion.capture.config import read_config
from radarmotion.capture.opening import open_recording
from radarmotion.capture.take import TakeWriter
from radarmotion.core.errors import DeviceError
from radarmotion.devices.dca1000 import card, wire
from radarmotion.devices.dca1000.address import CardAddress, bind_udp
from radarmotion.devices.dca1000.card import Card
from radarmotion.devices.dca1000.emulator import Emulator
from radarmotion.devices.dca1000.radar import Radar
from radarmotion.devices.dca1000.wire import Command, Status
from radarmotion.devices.ti.console import Console, check_reply, read_commands
from tests.live.rig import CFG, CONFIG, FRAME_BYTES, PATIENT, emulating, free_port

LOW_POWER_CFG = """\
channelCfg 7 3 0
chirpComnCfg 20 0 0 64 1 30 0
chirpTimingCfg 6 28 0 90 59.75
frameCfg 2 0 300 16 100 0
adcLogging 1
"""
ASSERTION = "Exception: ./mss/mss_main.c, line 2048."
OVERRUN = "Obj Det DPC Exception: objectdetection.c, line 611."


def noise(folder, config=CONFIG, frames=3):
    words = np.random.default_rng(0).integers(1, 2048, frames * config.frame_bytes // 2, "<i2")
    with TakeWriter(folder / "noise.bin", config) as writer:
        writer.write(words.tobytes())
    return open_recording(writer.path)


def record(run, emulator, out, *args, config=CFG):
    serial = ("--serial", emulator.console.url) if emulator.console else ()
    return run(
        "record", "--card", emulator.address, "--config", config, "--out", out, *serial, *args
    )


def logging_steps(emulator):
    """The card's commands and the console's, in the order in which they come."""
    steps, by_card, by_console = [], emulator._obey, emulator.console._obey
    emulator._obey = lambda code, body: steps.append(code) or by_card(code, body)
    emulator.console._obey = lambda line: steps.append(line.split(" ")[0]) or by_console(line)
    return steps


def test_the_radar_is_reset_before_the_card_and_started_after_it(run, tmp_path):
    take, out = noise(tmp_path), tmp_path / "a.bin"
    with emulating(take, console=True) as emulator:
        steps = logging_steps(emulator)
        assert record(run, emulator, out, "--frames", 3, *PATIENT).status == 0
    order = [Command.RESET_RADAR, Command.RESET_FPGA, Command.CONFIGURE_FPGA, "sensorStop"]
    order += ["lvdsStreamCfg", Command.START, "sensorStart"]
    assert sorted(order, key=steps.index) == order
    assert out.read_bytes() == take.path.read_bytes()


def test_a_card_is_pinged_until_it_wakes_from_its_reset(run, tmp_path, monkeypatch):
    class Sleepy(Emulator):
        deaf_for = 0

        def _answer(self, code, *rest):
            self.deaf_for -= 1
            if self.deaf_for < 0:
                super()._answer(code, *rest)
                self.deaf_for = 8 if code == Command.RESET_FPGA else 0

    monkeypatch.setattr(card, "ATTEMPT_S", 0.25)
    with emulating(noise(tmp_path), kind=Sleepy) as emulator:
        assert record(run, emulator, tmp_path / "a.bin", "--frames", 1, *PATIENT).status == 0
    assert emulator.codes_received & {Command.RESET_FPGA, Command.RESET_RADAR} == {0x01}


def test_a_radar_that_runs_on_through_its_reset_gives_whole_frames(run, tmp_path):
    take, out = noise(tmp_path), tmp_path / "a.bin"
    with emulating(take, console=True) as emulator:
        emulator.console.is_started, emulator.console.reset = True, lambda: None
        assert record(run, emulator, out, "--frames", 3, *PATIENT).status == 0
    assert out.read_bytes() == take.path.read_bytes()


@pytest.mark.parametrize("mistake", [None, "order of resets", "radar first", "lanes"])
def test_the_emulator_spoils_the_stream_of_a_careless_client(tmp_path, mistake):
    take = noise(tmp_path)
    with (
        emulating(take, console=True) as emulator,
        bind_udp("127.0.0.1", emulator.address.data_port) as samples,
        closing(Card(emulator.address)) as client,
    ):
        client.command(Command.RESET_RADAR)
        client.configure(4 if mistake == "lanes" else 2, 16, 25)
        if mistake == "order of resets":
            client.command(Command.RESET_RADAR)
        emulator.console.is_started = mistake == "radar first"
        client.command(Command.START)
        emulator.console.is_started = True
        samples.settimeout(120)
        assert take.path.read_bytes().startswith(samples.recv(2000)[10:]) == (mistake is None)


@pytest.mark.parametrize("ending", ["", "sensorStart", "sensorStart 0 0 0 0"])
def test_an_xwrl6432_is_recorded_on_four_lanes_with_its_own_commands(run, tmp_path, ending):
    config, out = tmp_path / "low.cfg", tmp_path / "a.bin"
    config.write_text(LOW_POWER_CFG + ending)
    take = noise(tmp_path, read_config(config))
    with emulating(take, console=True) as emulator:
        result = record(run, emulator, out, "--frames", 3, *PATIENT, config=config)
        assert result.status == 0, result.err
        assert emulator._card_lanes == 4 and not emulator.console.is_started
        assert "Invalid usage" in emulator.console._obey("sensorStop")
        assert "Invalid usage" in emulator.console._obey("sensorStart")
    assert out.read_bytes() == take.path.read_bytes()


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        (f"{ASSERTION}\n", ASSERTION),
        (f"DSS {ASSERTION}\r\nDone\nmmwDemo:/>", f"DSS {ASSERTION}"),
        (f"\x02\x01\x04\x03\xff\x00{OVERRUN}\n\x08\x07", OVERRUN),
        ("Error: mmWave Config failed [Error code: -3109]\nError -1\nmmwDemo:/>", "code: -3109"),
        ("Ignored: Sensor is already started\nDone\nmmwDemo:/>", "has not stopped"),
        (f"Exception: {'C:/a/long/path' * 30}/main.c, line 9.\n", "Exception: C:/a/long"),
        (f"{ASSERTION}mmwDemo:/>", ASSERTION),
        ("Calibration timed out\n", "Calibration timed out"),
    ],
)
def test_a_failed_command_is_told_in_the_words_of_the_firmware(reply, shown):
    with pytest.raises(DeviceError) as failure:
        check_reply("sensorStart", f"sensorStart\n\r{reply}".encode("latin-1"))
    assert shown in str(failure.value) and "cable" not in str(failure.value)


@pytest.mark.parametrize("frames", [0, 2])
def test_firmware_that_fails_once_started_is_quoted(run, tmp_path, frames):
    class Overrun(Emulator):
        def _rest(self, has_sent):
            yield from super()._rest(has_sent)
            if self.frames_played == frames:
                self.console._client.sendall(f"\x02\x01{OVERRUN}\n".encode())
                self.console.is_started = False
                yield from super()._rest(has_sent)

    take, out = noise(tmp_path), tmp_path / "a.bin"
    with emulating(take, kind=Overrun, console=True) as emulator:
        result = record(run, emulator, out, "--frames", 3, "--stall", 1, "--wait", 120)
    error = result.err.splitlines()[-1]
    assert result.status == 1 and OVERRUN in error and "cable" not in error
    assert not frames or out.read_bytes() == take.path.read_bytes()[: frames * FRAME_BYTES]


def test_a_failure_between_two_commands_is_not_thrown_away(tmp_path):
    with (
        emulating(noise(tmp_path), console=True) as emulator,
        closing(Console(emulator.console.url, read_commands(CONFIG))) as console,
    ):
        console.configure()
        emulator.console._client.sendall(f"{ASSERTION}\n".encode())
        with pytest.raises(DeviceError, match="line 2048"):
            console.start()


def test_the_last_packet_is_waited_for_beyond_a_stall(run, tmp_path):
    take, out = noise(tmp_path), tmp_path / "a.bin"
    with emulating(take, speed=2) as emulator:
        result = record(run, emulator, out, "--stall", 0.3, "--wait", 120, "--json").json
    assert (result["frames"], result["lost_bytes"], result["ended_by"]) == (3, 0, "silence")
    assert out.read_bytes() == take.path.read_bytes()


def captured(real_data, name):
    """The port and payload of each datagram in a pcap file. Its addresses are left unread."""
    data, at = (real_data / "raw/dca1000-pcap" / name).read_bytes(), 24
    while at < len(data):
        (size,) = struct.unpack_from("<I", data, at + 8)
        port, length = struct.unpack_from(">HH", data, at + 16 + 36)
        yield port, data[at + 16 + 42 :][: length - 8]
        at += 16 + size


def test_the_replies_of_a_real_card_are_understood(real_data):
    replies = [wire.parse(payload) for _, payload in captured(real_data, "test_cmd.pcap")]
    assert [code for code, _, _ in replies] == [1, 2, 5, 6, 11, 3, 4, 9, 10, 14]
    assert [status for _, status, _ in replies] == [0] * 9 + [wire.pack_version(2, 8)]
    assert not wire.is_playback_image(replies[-1][1])


def test_the_packets_of_a_real_card_give_its_owners_samples(real_data, tmp_path):
    traffic = list(captured(real_data, "test_one_frame.pcap"))
    packets = [payload for port, payload in traffic if port == wire.DATA_PORT]

    class Recorded(Emulator):
        def _play(self):
            self._send(packets[:-1])
            yield 1.0
            self._reply(traffic[-1][1], self._client)
            self._send(packets[-1:])

    with (
        emulating(noise(tmp_path), kind=Recorded) as emulator,
        Radar(emulator.address, CFG, wait_s=120) as radar,
    ):
        while not (delivery := radar.read()):
            pass
        assert "frame count" in radar.explain_stall()
    assert (len(delivery.stored), delivery.lost_bytes) == (16_384, 0)
    samples = delivery.frames.cube().ravel()
    assert samples[[415, 1255, 4065]].tolist() == [-88 + 193j, 366 - 21j, 223 + 120j]


@pytest.mark.skipif(sys.platform == "darwin", reason="needs a second loopback address")
def test_the_emulator_sends_the_very_bytes_of_a_real_card(real_data, tmp_path):
    traffic = list(captured(real_data, "test_one_frame.pcap"))
    replies = [payload for port, payload in traffic if port == wire.COMMAND_PORT]
    packets = [payload for port, payload in traffic if port == wire.DATA_PORT]
    with TakeWriter(tmp_path / "real.bin", CONFIG) as writer:
        writer.write(bytes(chain.from_iterable(packet[10:] for packet in packets)))
    bodies = {0x03: wire.fpga_settings(2), 0x0B: wire.packet_settings(25)}
    at = CardAddress("127.0.0.2", free_port(), free_port())
    with (
        emulating(open_recording(writer.path), at=at),
        bind_udp("127.0.0.1", at.command_port) as answers,
        bind_udp("127.0.0.1", at.data_port) as samples,
        socket.socket(type=socket.SOCK_DGRAM) as asking,
    ):
        answers.settimeout(120)
        samples.settimeout(120)
        for code in (reply[2] for reply in replies[:-1]):
            asking.sendto(wire.request(code, bodies.get(code, b"")), (at.host, at.command_port))
        assert [samples.recv(2000) for _ in packets] == packets
        assert [answers.recv(2000) for _ in replies] == replies
    assert wire.parse(replies[-1])[:2] == (Command.STATUS, Status.RECORDING_DONE)
