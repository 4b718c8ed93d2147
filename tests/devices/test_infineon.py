"""Infineon's board, against a stand-in with the calls and errors of `ifxradarsdk` 3.6."""

import ctypes
import sys
import time
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

import radarmotion as rm
from radarmotion.capture.config import read_config, read_notes
from radarmotion.capture.opening import open_recording
from radarmotion.core.errors import DeviceError
from radarmotion.core.maps import Kind
from radarmotion.devices.table import connect
from radarmotion.sources.readers import open_source

CONFIG = "usb-bgt60tr13c"


class Chirp(ctypes.Structure):
    _fields_ = (
        *((f"{end}_frequency_Hz", ctypes.c_double) for end in ("start", "end")),
        ("sample_rate_Hz", ctypes.c_float),
        *((name, ctypes.c_uint32) for name in ("num_samples", "rx_mask", "tx_mask")),
        ("tx_power_level", ctypes.c_uint32),
        *((f"{band}_cutoff_Hz", ctypes.c_int32) for band in ("lp", "hp")),
        ("if_gain_dB", ctypes.c_int8),
    )


class SimpleSequence(ctypes.Structure):
    _fields_ = (
        *((f"{unit}_repetition_time_s", ctypes.c_float) for unit in ("frame", "chirp")),
        ("num_chirps", ctypes.c_uint32),
        ("tdm_mimo", ctypes.c_bool),
        ("chirp", Chirp),
    )


GeneralError = type("GeneralError", (Exception,), {})
NAMES = "NoDevice CommunicationError Timeout FifoOverflow FrameAcquisitionFailed IfGainOutOfRange"
ERRORS = {f"Error{n}": type(f"Error{n}", (GeneralError,), {}) for n in NAMES.split()}


@pytest.fixture
def sensor(monkeypatch):
    """Its `script` gives the ADC counts of each frame as (rx, chirp, sample), or an error."""

    class DeviceFmcw:
        script, applied, open_boards, absent_for, slowdown = iter(()), None, 0, 0, 1.0
        chip = "BGT60TR13C"

        def __init__(self, uuid=None):
            DeviceFmcw.absent_for -= 1
            if self.open_boards or self.absent_for >= 0 or uuid not in (None, "0123"):
                raise ERRORS["ErrorNoDevice"]("no compatible device found")
            DeviceFmcw.open_boards += 1
            self._state = "stopped"

        def __enter__(self):
            return self

        def __exit__(self, *_):
            DeviceFmcw.open_boards -= 1

        @classmethod
        def create_simple_sequence(cls, config):
            assert isinstance(config, SimpleSequence)
            return [config]

        def set_acquisition_sequence(self, first_element):
            [DeviceFmcw.applied] = first_element
            if not 18 <= self.applied.chirp.if_gain_dB <= 60:
                raise ERRORS["ErrorIfGainOutOfRange"]("IF gain out of range")

        def get_acquisition_sequence(self):
            chirps = SimpleNamespace(repetition_time_s=self.applied.chirp_repetition_time_s)
            frames = SimpleNamespace(
                repetition_time_s=self.applied.frame_repetition_time_s * self.slowdown,
                sub_sequence=SimpleNamespace(contents=SimpleNamespace(loop=chirps)),
            )
            return SimpleNamespace(loop=frames)

        def get_sensor_type(self):
            return SimpleNamespace(name=self.chip)

        def start_acquisition(self):
            self._state = self._state.replace("stopped", "running")

        def stop_acquisition(self):
            self._state = "stopped"

        def get_next_frame(self, timeout_ms=None):
            assert self._state == "running" and type(timeout_ms) is int and 0 < timeout_ms < 1 << 16
            time.sleep(0.002)
            if isinstance(counts := next(self.script, "ErrorTimeout"), str):
                self._state = "failed"
                raise ERRORS[counts](counts)
            chirp = self.applied.chirp
            shape = chirp.rx_mask.bit_count(), self.applied.num_chirps, chirp.num_samples
            assert counts.shape == shape
            return [(2 * counts.astype(np.float32) / 4095 - 1)]

    types = SimpleNamespace(FmcwSimpleSequenceConfig=SimpleSequence, FmcwSequenceChirp=Chirp)
    for name, module in {
        "fmcw": SimpleNamespace(DeviceFmcw=DeviceFmcw),
        "fmcw.types": types,
        "common.exceptions": SimpleNamespace(GeneralError=GeneralError, **ERRORS),
    }.items():
        monkeypatch.setitem(sys.modules, f"ifxradarsdk.{name}", module)
    return DeviceFmcw


def receding(frame):
    """A reflector 2 m away that leaves at 1 m/s, from the numbers in the shipped config."""
    seconds = frame * 0.05 + np.arange(64)[:, None] * 300e-6
    frequency_hz = 60e9 + 0.9e9 / 67.1125e-6 * (3.1125e-6 + np.arange(128) / 2e6)
    echo = 500 * np.cos(4 * np.pi * frequency_hz * (2 + seconds % 1) / 299_792_458)
    return np.rint(2048 + echo + np.random.default_rng(frame).normal(0, 3, (3, 64, 128)))


def record(run, out, *args, config=CONFIG, board="infineon"):
    return run("record", "--board", board, "--config", config, "--out", out, *args)


def test_a_reflector_is_recorded_at_its_range_and_speed(run, sensor, tmp_path):
    sensor.script, out = map(receding, count()), tmp_path / "a.bin"
    result = record(run, out, "--frames", 3, board="Infineon:0123")
    assert result.status == 0 and "warning" not in result.err and not sensor.open_boards
    source = open_source(out)
    maps, axes = source.whole(Kind.RANGE_DOPPLER), source.axes(Kind.RANGE_DOPPLER)
    speed, distance = np.unravel_index(maps.power_db[0].argmax(), maps.power_db[0].shape)
    assert distance * axes.range_step_m == pytest.approx(2, abs=0.15)
    velocity_m_s = (speed - axes.zero_velocity_index) * axes.velocity_step_m_s
    assert velocity_m_s == pytest.approx(1, abs=0.1)
    points = next(source.points()).values
    assert points[points[:, 4].argmax(), :4] == pytest.approx([0, 2, 0, 1], abs=0.2)


def test_a_real_recording_comes_back_sample_for_sample(run, sensor, real_data, tmp_path):
    folder = next((real_data / "raw/infineon-reflectors").glob("2_*"))
    sensor.script = iter(np.load(next(folder.rglob("radar.npy"))))
    assert record(run, tmp_path / "a.bin", "--frames", 3, config=folder).status == 0
    again, original = open_recording(tmp_path / "a.bin"), open_recording(folder)
    np.testing.assert_array_equal(again.read(0, 3).cube(), original.read(0, 3).cube())
    assert again.waveform == original.waveform
    chirp = sensor.applied.chirp
    assert (chirp.end_frequency_Hz, chirp.rx_mask, chirp.if_gain_dB) == (63.5e9, 7, 23)


def test_the_newer_schema_is_sent_too(sensor, real_data):
    with connect(real_data / "configs/infineon_sequence.json", board="infineon"):
        sent = [getattr(sensor.applied.chirp, name) for name, _ in Chirp._fields_]
    assert sent == [58e9, 60e9, 2e6, 128, 7, 1, 31, 500_000, 80_000, 23]


@pytest.mark.parametrize("error", ["ErrorFrameAcquisitionFailed", "ErrorFifoOverflow"])
def test_a_lost_frame_keeps_its_place(run, sensor, tmp_path, error):
    sensor.script = iter([receding(0), error, *map(receding, range(2, 9))])
    assert record(run, tmp_path / "a.bin", "--frames", 6).status == 0
    [(start, stop)] = read_notes(tmp_path / "a.bin").lost_bytes
    assert start == 3 * 64 * 128 * 2 and stop % start == 0


def test_a_pulled_cable_is_a_gap_and_then_a_recovery(sensor):
    def script():
        yield from map(receding, range(4))
        sensor.absent_for = 2
        yield "ErrorCommunicationError"
        yield from map(receding, count(4))

    sensor.script = script()
    model = rm.Recognizer.blank([rm.simulate_take(["jump"], read_config(CONFIG))])
    gaps = (m for m in rm.watch(model, board="infineon", config=CONFIG) if m.type == "gap")
    opened, closed = next(gaps), next(gaps)
    gaps.close()
    assert (opened.reason, opened.start_s, opened.end_s) == ("stall", pytest.approx(0.2), None)
    assert closed.end_s > 0.6


def test_each_failure_names_its_fix(run, sensor, tmp_path, monkeypatch):
    out, loud = tmp_path / "a.bin", tmp_path / "loud.json"
    loud.write_text(read_config(CONFIG).source.read_text().replace('dB": 33', 'dB": 70'))
    assert "Plug the board in" in record(run, out, board="infineon:other").err
    assert "IF gain out of range" in record(run, out, config=loud).err
    assert "config.json of Infineon's kit" in record(run, out, config="usb-60ghz").err
    assert "sent no frame" in record(run, out).err
    sensor.slowdown = 1.1
    assert "makes that 0.055 s" in record(run, out).err
    sensor.chip = "BGT60ATR24C"
    assert "is a BGT60ATR24C" in record(run, out).err
    assert not sensor.open_boards and not out.exists()
    monkeypatch.setitem(sys.modules, "ifxradarsdk.fmcw", None)
    with pytest.raises(DeviceError, match="python_wheels"):
        connect(CONFIG, board="infineon")
