"""A Doppler radar's I/Q series, made from the phase that a moving target's range gives it."""

import tracemalloc
import wave

import h5py
import numpy as np
import pytest
from scipy.io import savemat, wavfile

from radarmotion.core.errors import DataError
from radarmotion.data.dataset import Dataset
from radarmotion.dsp.scene import Scene
from radarmotion.sources import iq_series
from radarmotion.sources.readers import open_source
from tests.data.making import MICRO, describe

RATE_HZ, CARRIER_HZ = 2000, 24e9


def echo(rate_hz=RATE_HZ, carrier_hz=CARRIER_HZ, seconds=2.0):
    """Amplitude 1000 from a target that recedes at 1 m/s, and after 1 s approaches at 2 m/s."""
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    delay_s = 2 * np.where(time_s < 1, 5 + time_s, 8 - 2 * time_s) / 299_792_458
    noise = np.random.default_rng(0).normal(0, 5, (len(time_s), 2)) @ [1, 1j]
    return (1000 * np.exp(-2j * np.pi * carrier_hz * delay_s) + 3000 + noise).round()


def pairs(series):
    return np.column_stack([series.real, series.imag])


def speeds(source):
    """The strongest velocity at 0.5 s and at 1.5 s."""
    found = source.whole(MICRO)
    axes = found.axes
    assert len(found.power_db) == source.steps(MICRO) == pytest.approx(2 / axes.time_step_s, abs=1)
    steps = found.power_db[[int(time_s / axes.time_step_s) for time_s in (0.5, 1.5)]]
    peaks = (steps.argmax(axis=1) - axes.zero_velocity_index) * axes.velocity_step_m_s
    return pytest.approx(tuple(peaks), abs=0.6 * axes.velocity_step_m_s)


def save_lines(form, head="", encoding="utf-8", mark="."):
    def save(path, series):
        rows = (form.format(t=n / RATE_HZ, i=z.real, q=z.imag) for n, z in enumerate(series))
        path.write_text(head + "\n".join(rows).replace(".", mark) + "\n\n", encoding)

    return save


def save_hdf5(path, series):
    with h5py.File(path, "w") as file:
        file["radar/Q"], file["radar/I"] = series.imag, series.real


def save_24_bits(path, series):
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 3, RATE_HZ, 0, "NONE", ""))
        file.writeframes(pairs(series).astype("<i4").view("u1").reshape(-1, 4)[:, :3].tobytes())


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.npy", np.save),
        ("a.npy", lambda path, series: np.save(path, pairs(series).astype("i2"))),
        ("a.npy", lambda path, series: np.save(path, pairs(series).T)),
        ("a.mat", lambda path, z: savemat(path, {"z": z[:, None], "t": np.arange(4000), "fs": 1})),
        ("a.h5", save_hdf5),
        ("a.wav", lambda path, series: wavfile.write(path, RATE_HZ, pairs(series).astype("i2"))),
        ("a.WAV", lambda path, z: wavfile.write(path, RATE_HZ, pairs(z).astype("f") / 2**15)),
        ("a.wav", save_24_bits),
        ("a.csv", save_lines("{i},{q}")),
        ("a.csv", save_lines("{q},{t},{i},walk", "Q (V),Time (s),I (V),label\n")),
        ("a.csv", save_lines("{t};{i};{q}", "Take 1\n\nt;ch1;ch2\n", "utf-16", ",")),
        ("a.txt", save_lines("  {i:.3e}   {q:.3e}")),
        ("a.csv", save_lines("{i}{q:+}i")),
        ("a.txt", save_lines(" ({i}{q:+}j)")),
    ],
)
def test_every_form_gives_the_targets_velocity_with_its_sign(tmp_path, name, save):
    save(tmp_path / name, echo())
    with pytest.raises(DataError, match="carrier_hz"):
        open_source(tmp_path / name)
    rate = {} if name.lower().endswith("wav") else {"sample_rate_hz": RATE_HZ}
    describe(tmp_path, carrier_hz=CARRIER_HZ, **rate)
    assert speeds(open_source(tmp_path / name)) == (1, -2)


@pytest.mark.parametrize(("rate_hz", "carrier_hz"), [(44_100, 24e9), (250, 5.8e9), (3000, 60e9)])
def test_any_rate_and_carrier(tmp_path, rate_hz, carrier_hz):
    describe(tmp_path, sample_rate_hz=rate_hz, carrier_hz=carrier_hz)
    np.save(tmp_path / "a.npy", echo(rate_hz, carrier_hz))
    source = open_source(tmp_path / "a.npy")
    assert speeds(source) == (1, -2)
    assert source.whole(MICRO).power_db.max() == pytest.approx(60, abs=1.5)


def test_swapped_channels_static_echoes_and_silence(tmp_path):
    describe(tmp_path, sample_rate_hz=RATE_HZ, carrier_hz=CARRIER_HZ, approach="last")
    series = 1j * echo().conj()
    series[200:600], series[3700] = 0, np.nan
    np.save(path := tmp_path / "a.npy", series)
    assert speeds(open_source(path)) == (1, -2)
    assert speeds(open_source(path, scene=Scene(keep_static=True))) == (0, 0)
    lost = np.flatnonzero(np.isnan(open_source(path).whole(MICRO).power_db[:, 0]))
    assert lost.tolist() == [*range(2, 11), 61, 62]


def test_memory_is_flat_and_chunks_leave_no_trace(tmp_path, monkeypatch):
    describe(tmp_path, carrier_hz=CARRIER_HZ)

    def peak_bytes(seconds):
        wavfile.write(tmp_path / "a.wav", RATE_HZ, pairs(echo(seconds=seconds)).astype("i2"))
        tracemalloc.start()
        assert sum(len(m.power_db) for m in open_source(tmp_path / "a.wav").maps(MICRO)) > 100
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(600) < 1.2 * peak_bytes(60)
    whole = open_source(tmp_path / "a.wav").whole(MICRO).power_db
    monkeypatch.setattr(iq_series, "CHUNK_SAMPLES", 77)
    assert open_source(tmp_path / "a.wav").whole(MICRO).power_db == pytest.approx(whole, abs=0.01)


def test_tables_and_sounds_are_takes_only_under_a_carrier(tmp_path):
    (folder := tmp_path / "walk").mkdir()
    save_lines("{i},{q}")(folder / "a.csv", echo())
    wavfile.write(folder / "b.wav", RATE_HZ, pairs(echo()).astype("i2"))
    (folder / "b.csv").write_text("start_s,end_s,label\n0,1,sit\n")
    (folder / "notes.txt").write_text("She wore a coat.")
    with pytest.raises(DataError, match="carrier_hz"):
        Dataset.open(tmp_path)
    describe(tmp_path, sample_rate_hz=RATE_HZ, carrier_hz=CARRIER_HZ)
    found = [(entry.path.name, entry.labels) for entry in Dataset.open(tmp_path)]
    assert found == [("a.csv", ("walk",)), ("b.wav", ("sit",))]
    with pytest.raises(DataError, match="one table of numbers"):
        Dataset.open(folder / "a.csv")


@pytest.mark.parametrize(
    ("name", "save", "words"),
    [
        ("a.csv", save_lines("{i}"), "one channel"),
        ("a.csv", save_lines("{t},{i}", "time,value\n"), "one channel"),
        ("a.wav", lambda path, z: wavfile.write(path, RATE_HZ, z.real), "one channel"),
        ("a.csv", save_lines("1,{i},{q},0.5", "Frame #,X,Y,Z\n"), "table of points"),
        ("a.csv", save_lines("{i},{q},{i},{q},{i}"), "a map or a table of features"),
        ("a.csv", save_lines("{i},{q}", "1,2\n" * 300 + "3,oops\n"), "line 301"),
    ],
)
def test_other_signals_are_named(run, tmp_path, name, save, words):
    describe(tmp_path, sample_rate_hz=RATE_HZ, carrier_hz=CARRIER_HZ)
    save(path := tmp_path / name, echo(seconds=0.2))
    for result in (run("inspect", path), run("features", path, "--out", tmp_path / "a.nc")):
        assert (result.status, words in result.err) == (1, True)
