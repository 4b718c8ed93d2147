import numpy as np
import pytest
from pytest import approx

import radarmotion as rm
from radarmotion.capture.opening import is_recording, open_recording
from radarmotion.core.errors import RadarMotionError
from tests.capture import files as f


def target(range_m, velocity_m_s, chirps=400):
    time_s = np.arange(chirps * 64).reshape(chirps, 64) / 64e3
    frequency_hz = 5.6e9 + 400e6 * np.arange(64) / 64
    delay_s = 2 * (range_m + velocity_m_s * (time_s - time_s.mean())) / 3e8
    noise = np.random.default_rng(0).normal(0, 3, (chirps, 64, 2)) @ [1, 1j]
    return np.rint(300 * np.exp(2j * np.pi * frequency_hz * delay_s) + noise)


SAMPLES = target(5, -1, 12)
TEXT = f.glasgow_text(SAMPLES, 64)


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        TEXT.replace("+", " + ").replace("i", "j").strip().encode("utf-16"),
        TEXT.replace("5800000000\n1\n64", "5.8e+09\n1.000\n6.4E+1").encode(),
    ],
    ids=["plain", "Windows", "spaced", "exponents"],
)
def test_the_header_gives_the_waveform_and_each_line_a_sample(data, tmp_path):
    (path := tmp_path / "a.dat").write_bytes(data)
    take = rm.open(path)
    assert (take.duration_s, take.waveform.centre_frequency_hz) == approx((0.012, 5.8e9))
    assert take.waveform.range_resolution_m == approx(0.3747, abs=1e-4)
    assert np.array_equal(f.whole(take, 5).squeeze(), SAMPLES + 2048 + 2048j)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (TEXT.replace("400000000", "0"), "I/Q series"),
        (TEXT.replace("5800000000", "5.8"), "unit"),
        (TEXT[:300], "one chirp has 64"),
        (TEXT[:5000] + "oops" + TEXT[5000:], "found .*oops"),
    ],
    ids=lambda value: value[:12],
)
def test_faults_are_named(text, named, tmp_path):
    (path := tmp_path / "a.dat").write_text(text)
    with pytest.raises(RadarMotionError, match=named):
        f.whole(open_recording(path))


def test_they_are_the_takes_of_a_data_set_and_other_dat_files_are_not(tmp_path):
    for name in ("1P01A01R01.dat", "2P07A02R03.dat"):
        (tmp_path / name).write_text(TEXT)
    (tmp_path / "notes.dat").write_text("1\n2\n3\n4\n5\n6\n")
    assert not is_recording(tmp_path / "notes.dat")
    dataset = rm.Dataset.open(tmp_path, pattern="{label}P{person}A{}R{take}.dat")
    assert (len(dataset), dataset.classes) == (2, ["1", "2"])
