import shutil
import signal
import sys
import time
from dataclasses import replace
from itertools import repeat
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest

from radarmotion.capture.boards import BOARDS
from radarmotion.capture.config import read_config, read_notes
from radarmotion.capture.opening import open_recording
from radarmotion.capture.take import TakeWriter
from radarmotion.devices.dca1000.emulator import Emulator
from radarmotion.devices.device import Delivery, Device
from radarmotion.live.recorder import record_take
from radarmotion.simulate.room import Room
from radarmotion.simulate.takes import simulate_room
from radarmotion.sources import recordings as opening
from tests.live.rig import CFG, CONFIG, FRAME_BYTES, PATIENT, command_line, emulating, queued_bytes

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def record(emulator, out, *args, config=CFG):
    return ("record", "--card", emulator.address, "--config", config, "--out", out, *args)


def assert_readable_start_of(take, out, least_frames):
    recorded = opening.open(out)
    frames = min(recorded.frames, take.frames)
    assert frames >= least_frames
    np.testing.assert_array_equal(recorded.read(0, frames).cube(), take.read(0, frames).cube())


@pytest.mark.parametrize("name", ["studio-2lane/5Frame.bin", "studio-4lane-awr2243/adc_data_1.bin"])
def test_a_real_capture_comes_back_byte_for_byte(run, real_data, tmp_path, name):
    original, out = open_recording(real_data / "raw" / name), tmp_path / "again.bin"
    two_megabytes_a_second = 16e6 / original.config.data_rate_bit_s
    with emulating(original, speed=two_megabytes_a_second) as emulator:
        limit = ("--frames", original.frames, "--json", *PATIENT)
        result = run(*record(emulator, out, *limit, config=original.config.source)).json
    assert (result["frames"], result["lost_bytes"]) == (original.frames, 0)
    assert out.read_bytes() == original.path.read_bytes()


def test_a_recording_of_another_maker_is_played_too(run, real_data, tmp_path):
    folder = next((real_data / "raw/infineon-reflectors").glob("2_*"))
    original, out = open_recording(folder), tmp_path / "again.bin"
    with emulating(original) as emulator:
        assert run(*record(emulator, out, "--frames", 3, *PATIENT, config=folder)).status == 0
    expected = original.read(0, 3).cube()
    np.testing.assert_allclose(open_recording(out).read(0, 3).cube(), expected, atol=0.5)


def test_a_take_keeps_its_board_and_how_it_was_mounted(run, tmp_path):
    room, out = simulate_room(Room(), read_config("room-60ghz"), duration_s=0.2), tmp_path / "a.bin"
    with emulating(room, loop=True) as emulator:
        args = out, "--frames", 2, "--height", 1.8, "--tilt", 12, *PATIENT
        assert "Name its board" in run(*record(emulator, *args)).err
        assert run(*record(emulator, *args, config="room-60ghz")).status == 0
    expected = replace(BOARDS["IWR6843ISK"], height_m=1.8, tilt_deg=12)
    assert open_recording(out).waveform.antennas == expected


def test_words_of_12_bits_are_stored_as_they_came(run, tmp_path):
    config, out = CONFIG.with_layout(bits=12), tmp_path / "a.bin"
    sent = np.random.default_rng(0).integers(1, 4096, 2 * FRAME_BYTES, "<i2").tobytes()
    with TakeWriter(tmp_path / "sent.bin", config) as writer:
        writer.write(sent)
    with emulating(open_recording(writer.path), loop=True) as emulator:
        emulator._frames = repeat(sent[:FRAME_BYTES])
        assert run(*record(emulator, out, "--frames", 3, *PATIENT, config=writer.path)).status == 0
    assert out.read_bytes() == 3 * sent[:FRAME_BYTES]


def test_repeated_and_reordered_packets_change_nothing(run, take, tmp_path):
    assert FRAME_BYTES % 1456
    out = tmp_path / "a.bin"
    with emulating(take, repeat=0.1, reorder=0.1) as emulator:
        details = ("--person", "Zoë", "--aspect", 30, "--room", "lab", "--json")
        result = run(*record(emulator, out, "--frames", take.frames, *details, *PATIENT)).json
    assert result["lost_bytes"] == 0
    assert out.read_bytes() == take.path.read_bytes()
    assert read_notes(out).details.items() >= {"person": "Zoë", "aspect_deg": "30"}.items()


def test_lost_bytes_are_counted_exactly_and_frames_stay_aligned(run, take, tmp_path):
    out = tmp_path / "a.bin"
    with emulating(take, drop=0.01, repeat=0.02, reorder=0.02) as emulator:
        result = run(*record(emulator, out, "--frames", take.frames, "--json", *PATIENT)).json
    assert result["lost_bytes"] == emulator.packetizer.dropped_bytes > 10 * 1456
    expected, lost = bytearray(take.path.read_bytes()), read_notes(out).lost_bytes
    for start, stop in lost:
        expected[start:stop] = bytes(stop - start)
    assert sum(stop - start for start, stop in lost) == emulator.packetizer.dropped_bytes
    assert out.read_bytes() == expected


def test_a_take_that_ends_short_is_kept_and_fails(run, take, tmp_path):
    out = tmp_path / "a.bin"
    with emulating(take, stall_at_s=0.39) as emulator:
        result = run(*record(emulator, out, "--seconds", 5, "--stall", 1))
    assert result.status == 1 and "fell silent after 10 of 125 frames" in result.err
    assert open_recording(out).frames == 10


def resting(unsent_bytes):
    """A card whose rests between frames are seen, however busy the computer is."""

    class Resting(Emulator):
        def _play(self):
            self.packetizer.push(bytes(unsent_bytes))
            while True:
                self._send(self.packetizer.push(bytes(FRAME_BYTES)))
                while queued_bytes(self.address.data_port):
                    yield 0.002
                time.sleep(0.04)
                yield 0.0

    return Resting


def test_a_radar_that_ran_before_the_card_is_refused(run, take, tmp_path):
    with emulating(take, kind=resting(FRAME_BYTES // 2)) as emulator:
        result = run(*record(emulator, tmp_path / "a.bin", "--frames", 1000, *PATIENT))
    assert result.status == 1 and "already running" in result.err


def test_a_config_of_another_frame_size_is_refused(run, take, tmp_path):
    other = tmp_path / "other.cfg"
    other.write_text(CFG.read_text().replace("frameCfg 0 0 64", "frameCfg 0 0 96"))
    with emulating(take, kind=resting(0)) as emulator:
        result = run(*record(emulator, tmp_path / "a.bin", "--frames", 400, *PATIENT, config=other))
    assert result.status == 1 and "frames of 24,576 bytes" in result.err


def test_an_existing_take_and_a_small_disk_are_refused_first(run, take, tmp_path, monkeypatch):
    old = tmp_path / "old.bin"
    old.write_bytes(b"precious")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100_000_000))
    with emulating(take) as emulator:
        assert "--force" in run(*record(emulator, old)).err
        assert "enough for 203 s" in run(*record(emulator, old, "--force", "--seconds", 600)).err
    assert not emulator.codes_received and old.read_bytes() == b"precious"


def test_frames_skipped_for_a_slow_disk_keep_their_place(tmp_path):
    class Skipping(Device):
        config, blank = CONFIG, CONFIG.layout.decode(bytes(FRAME_BYTES), CONFIG.waveform)
        stored = ((n, bytes([n + 1]) * FRAME_BYTES) for n in (0, 3))
        read = (
            Delivery(CONFIG.layout.decode(raw, CONFIG.waveform, n), raw) for n, raw in stored
        ).__next__

    take = record_take(Skipping(), TakeWriter(tmp_path / "a.bin", CONFIG), 4, Event())
    assert take.lost_bytes == 2 * FRAME_BYTES
    assert take.path.read_bytes()[::FRAME_BYTES] == bytes([1, 0, 0, 4])


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_signal_leaves_every_finished_frame_readable(take, tmp_path, name):
    out = tmp_path / "a.bin"
    with (
        emulating(take, loop=True, speed=2) as emulator,
        command_line(*record(emulator, out, *PATIENT)) as process,
    ):
        while not out.exists() or out.stat().st_size < 10 * FRAME_BYTES:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        process.send_signal(getattr(signal, name))
        # The pipes close only once the receiving process has gone too.
        process.communicate(timeout=120)
    assert process.returncode == (0 if name == "SIGINT" else -9)
    assert_readable_start_of(take, out, 10)


@posix_only
def test_a_full_disk_leaves_every_finished_frame_readable(take, tmp_path):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(7.5 * FRAME_BYTES),) * 2)

    out = tmp_path / "a.bin"
    with (
        emulating(take) as emulator,
        command_line(*record(emulator, out, *PATIENT), preexec_fn=limit) as process,
    ):
        _, errors = process.communicate(timeout=120)
    assert process.returncode == 1
    assert "can be read. Free some space" in errors and "Traceback" not in errors
    assert_readable_start_of(take, out, 7)
