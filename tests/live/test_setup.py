"""Each step of the set-up fails with its own fix, never with a bare time-out."""

import socket
from ipaddress import IPv4Address

import numpy as np
import pytest

from radarmotion.capture.shipped import SHIPPED_CONFIGS
from radarmotion.checks.config import check_config
from radarmotion.core.errors import ConfigError, DeviceError
from radarmotion.devices.dca1000 import card, wire
from radarmotion.devices.dca1000.address import CardAddress
from radarmotion.devices.dca1000.emulator import Emulator
from radarmotion.devices.dca1000.radar import Radar
from radarmotion.devices.dca1000.wire import Command, Status
from radarmotion.devices.device import choose_config
from radarmotion.devices.ti import console
from radarmotion.devices.ti.console import read_commands
from tests.live.rig import CFG, FRAME_BYTES, emulating, free_address


def answering(command, status):
    class Faulty(Emulator):
        def _obey(self, code, body):
            return status if code == command else super()._obey(code, body)

    return Faulty


def first_frames(radar):
    with radar:
        while not (block := radar.read()):
            pass
        return block


def test_no_card_names_the_emulator_and_writes_nothing(run, tmp_path, monkeypatch):
    monkeypatch.setattr(card, "ATTEMPT_S", 0.01)
    result = run("record", "--card", free_address(), "--config", CFG, "--out", tmp_path / "a.bin")
    assert result.status == 1
    assert "No card answers" in result.err and "radarmotion emulate" in result.err
    assert not list(tmp_path.iterdir())


def test_the_card_has_no_default_address(run):
    assert run("record", "--config", CFG, "--out", "a.bin").status == 2
    assert run("live", "model.safetensors", "--config", CFG).status == 2


@pytest.mark.parametrize(
    ("command", "status", "fix"),
    [
        (Command.READ_VERSION, 0x4482, "playback image"),
        (Command.CONFIGURE_FPGA, 1, "refused its capture settings.*DIP switch"),
        (Command.CONFIGURE_PACKETS, 1, "refused its packet settings"),
        (Command.START, 1, "refused the start of capture"),
    ],
)
def test_a_refused_step_is_named(take, command, status, fix):
    with (
        emulating(take, kind=answering(command, status)) as emulator,
        pytest.raises(DeviceError, match=fix),
    ):
        first_frames(Radar(emulator.address, CFG))


def test_a_radar_that_is_never_started_is_named(take):
    with (
        emulating(take, console=True) as emulator,
        pytest.raises(DeviceError, match=r"no whole frame.*Start the radar.*firewall"),
    ):
        first_frames(Radar(emulator.address, CFG, wait_s=0.1))
    assert Command.RESET_RADAR not in emulator.codes_received


def test_a_data_port_in_use_is_named(take):
    with emulating(take) as emulator, socket.socket(type=socket.SOCK_DGRAM) as holder:
        holder.bind(("127.0.0.1", emulator.address.data_port))
        with pytest.raises(DeviceError, match="Close the program that holds it"):
            first_frames(Radar(emulator.address, CFG))


def test_a_refused_second_command_leaves_the_running_capture_alone(
    run, take, tmp_path, monkeypatch
):
    with emulating(take, loop=True) as emulator, Radar(emulator.address, CFG, wait_s=120) as first:
        opened = []
        monkeypatch.setattr(console.serial, "serial_for_url", lambda *a, **_: opened.append(a))
        emulator.codes_received.clear()
        second = ("record", "--card", emulator.address, "--config", CFG, "--frames", 1)
        for serial in ((), ("--serial", "loop://")):
            result = run(*second, "--out", tmp_path / "two.bin", *serial)
            assert result.status == 1 and "Cannot use UDP port" in result.err
        assert not emulator.codes_received and not opened
        first.cue("walk", 1)
        while not first.read():
            pass


def test_the_card_is_sent_nothing_if_the_serial_port_is_refused(take, tmp_path):
    with emulating(take) as emulator, pytest.raises(DeviceError, match="Cannot open the serial"):
        first_frames(Radar(emulator.address, CFG, str(tmp_path / "no-such-port")))
    assert not emulator.codes_received


def test_packets_of_a_run_that_was_left_over_are_dropped(take):
    class LeftRunning(Emulator):
        def _obey(self, code, body):
            if code == Command.PING:
                self._send(self.packetizer.push(b"\xff" * FRAME_BYTES))
            return super()._obey(code, body)

    with emulating(take, kind=LeftRunning) as emulator:
        block = first_frames(Radar(emulator.address, CFG, wait_s=120))
    assert block.frames.first_frame == 0 and take.path.read_bytes().startswith(block.stored)


def test_a_status_report_does_not_pass_for_a_reply(take, caplog):
    class Chatty(Emulator):
        def _obey(self, code, body):
            report = wire.reply(Command.STATUS, Status.MEMORY_FULL)
            self._socket.sendto(report, radar._card._socket.getsockname())
            return super()._obey(code, body)

    with emulating(take, kind=Chatty) as emulator:
        radar = Radar(emulator.address, CFG)
        assert first_frames(radar).frames.first_frame == 0
    assert "The card reports full memory" in caplog.text


def test_the_console_starts_and_stops_the_radar(take):
    with emulating(take, console=True, speed=1) as emulator:
        block = first_frames(Radar(emulator.address, CFG, emulator.console.url))
        assert not emulator.console.is_started
    assert take.path.read_bytes().startswith(block.stored)
    assert emulator.codes_received == {0x01, 0x02, 0x03, 0x05, 0x06, 0x09, 0x0B, 0x0E}


@pytest.mark.parametrize(
    ("answer", "fix"),
    [
        ("Error -1\n", "refused `adcCfg 2 1`: Error -1"),
        ("'adcCfg' is not recognized as a CLI command\n", "does not know `adcCfg`"),
    ],
)
def test_a_refused_line_is_named(take, answer, fix):
    with emulating(take, console=True) as emulator:
        emulator.console._obey = lambda line: answer if line.startswith("adcCfg") else "Done\n"
        with pytest.raises(DeviceError, match=fix):
            first_frames(Radar(emulator.address, CFG, emulator.console.url))


def test_a_wrong_serial_port_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(console, "REPLY_S", 0.1)
    with pytest.raises(DeviceError, match=r"Cannot open the serial port.*Ports found"):
        console.Console(str(tmp_path / "no-such-port"), [])
    with pytest.raises(DeviceError, match=r"Nothing answers.*command port"):
        console.Console("loop://", []).configure()


def test_a_config_is_sent_as_it_was_understood(tmp_path):
    path, clean = tmp_path / "radar.CFG", CFG.read_text().replace(" 77 ", " 77.25 ")
    untidy = clean.replace("77.25 ", "77,25 \\\n\t").replace("adcCfg 2 1", " adcCfg\t2 1 % 16 bits")
    path.write_bytes(f"sensorStart\n\n{untidy}".replace("\n", "\r\n").encode("utf-16"))
    assert read_commands(choose_config(path)) == clean.splitlines()[1:]
    path.write_text(clean.replace("lvdsStreamCfg -1 0 1 0", "lvdsStreamCfg -1 0 0 0"))
    with pytest.raises(ConfigError, match="Raw streaming is off"):
        Radar("127.0.0.1", path, "loop://")


def test_the_emulator_refuses_an_address_that_is_not_loopback(take, monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    monkeypatch.setattr(IPv4Address, "is_loopback", False)
    with pytest.raises(DeviceError, match="loopback only"):
        Emulator(take, "127.0.0.2", np.random.default_rng(0))


def test_only_loopback_counts_as_loopback():
    assert CardAddress("127.9.9.9").is_loopback
    assert not CardAddress("192.0.2.1").is_loopback


@pytest.mark.parametrize(("name", "band_hz"), [("60ghz", (60e9, 64e9)), ("77ghz", (77e9, 81e9))])
def test_shipped_configs_suit_a_whole_body(name, band_hz):
    config = choose_config(f"whole-body-{name}")
    waveform, path = config.waveform, SHIPPED_CONFIGS[f"whole-body-{name}"]
    assert check_config(config) == []
    assert band_hz[0] < waveform.centre_frequency_hz - waveform.bandwidth_hz / 2
    assert waveform.centre_frequency_hz + waveform.bandwidth_hz / 2 < band_hz[1]
    assert waveform.max_velocity_m_s > 5.5 and waveform.max_range_m > 10
    assert "UNTRIED ON HARDWARE" in path.read_text()
    assert read_commands(config)[-1] == "sensorStart"
