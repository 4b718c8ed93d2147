import logging

import numpy as np
import pytest

from radarmotion.core.errors import RadarMotionError
from radarmotion.sources.recordings import open as open_checked
from tests.capture import files as f

WAVEFORM = """\
[waveform]
start_frequency_hz = 77.4201e9
slope_hz_per_s = 60e12
sample_rate_hz = 2.5e6
loop_period_s = 184e-6
frame_period_s = 0.05
"""
MOVERS = WAVEFORM + "samples = 128\nloops = 128\n"
EIGHT_CHANNELS = MOVERS + "rx = 4\nslots = 2\n"
AWR1243 = WAVEFORM + "samples = 256\nloops = 8\nrx = 4\n[layout]\nlanes = 4\nreordered = true\n"


@pytest.fixture
def opened(real_data, tmp_path):
    def opened(name, toml=None):
        (tmp_path / "radar.toml").write_text(toml or "")
        return open_checked(real_data / "raw" / name, toml and tmp_path / "radar.toml")

    return opened


def range_doppler(recording, moving_only=False):
    cube = f.whole(recording)
    cube = cube - cube.mean(axis=-1, keepdims=True)
    cube = cube - moving_only * cube.mean(axis=1, keepdims=True)
    window = np.hanning(cube.shape[1] + 2)[1:-1, None, None, None] * np.hanning(cube.shape[4])
    power = np.abs(np.fft.fft2(cube * window, axes=(1, 4))) ** 2
    return power.sum(axis=(0, 2, 3))[:, : recording.waveform.range_bins]


def peaks(recording, count):
    """The strongest local peaks of the range profile, past the leakage."""
    profile = range_doppler(recording).sum(axis=0)
    bins = [k for k in range(4, len(profile) - 1) if profile[k] == profile[k - 1 : k + 2].max()]
    return sorted(bins, key=lambda k: -profile[k])[:count]


@pytest.mark.parametrize(
    ("name", "bins", "range_m"),
    [
        ("studio-2lane/5Frame.bin", [26], 5.08),
        ("studio-4lane-awr2243/adc_data_1.bin", [15, 22, 95], 2.93),
        ("udp-tdm-awr1642/frame.bin", [54], 2.35),
        ("udp-tdm-awr1642/framedata.npy", [54], 2.35),
        ("infineon-reflectors/2_reflectors20251027-150925", [11, 17], 0.33),
    ],
)
def test_peaks_with_no_doubt_raised(name, bins, range_m, opened, caplog):
    with caplog.at_level(logging.WARNING):
        recording = opened(name)
    assert caplog.text == ""
    assert sorted(peaks(recording, len(bins))) == bins
    assert bins[0] * recording.waveform.range_resolution_m == pytest.approx(range_m, abs=0.01)


@pytest.mark.parametrize(
    "name",
    ["studio-2lane/5Frame.bin", "studio-4lane-awr2243/adc_data_1.bin", "udp-tdm-awr1642/frame.bin"],
)
def test_the_other_iq_order_is_refused(name, opened):
    recording = opened(name)
    with pytest.raises(RadarMotionError, match="q_first = false"):
        open_checked(recording.path, recording.config.with_layout(q_first=True))


def test_blocks_of_chirps_leave_no_doppler_ghosts(opened):
    column = range_doppler(opened("udp-tdm-awr1642/frame.bin"))[:, 54]
    assert column[[4, 8, 12]].max() < 1e-4 * column[0]


@pytest.mark.parametrize(
    ("name", "toml", "cells"),
    [
        (
            "doppler_example_1.npy",
            EIGHT_CHANNELS + "[layout]\nunsigned = true",
            [(7, 60), (-6, 61)],
        ),
        (
            "doppler_example_1.repacked.bin",
            EIGHT_CHANNELS + "[layout]\nlanes = 2",
            [(7, 60), (-6, 61)],
        ),
        ("simple_frame_1.npy", MOVERS + "rx = 1\n[layout]\nunsigned = true", [(-8, 41)]),
    ],
    ids=["cube", "stream", "one channel"],
)
def test_movers(name, toml, cells, opened, caplog):
    power = range_doppler(opened(f"openradar-movers/{name}", toml), moving_only=True)
    assert caplog.text == ""
    for doppler, bin_ in cells:
        half = power[2:64] if doppler > 0 else power[64:-1]
        assert power[doppler, bin_] == half.max()


def test_unsigned_words_are_named(opened):
    with pytest.raises(RadarMotionError, match="unsigned = true"):
        opened("openradar-movers/doppler_example_1.npy", EIGHT_CHANNELS)


def test_offset_binary_is_decoded_when_stated_and_otherwise_named(opened, caplog):
    name = "offset-binary-awr1243/adc_data.bin"
    assert peaks(opened(name, AWR1243 + "offset_binary = true"), 3) == [16, 13, 39]
    assert [record.message.count("receiver 1") for record in caplog.records] == [1]
    for toml in (None, AWR1243):
        with pytest.raises(RadarMotionError, match="offset_binary = true"):
            opened(name, toml)
