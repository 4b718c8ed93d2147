"""Peaks that were measured independently, in recordings from real boards."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import radarmotion as rm
from radarmotion.capture.boards import BOARDS
from radarmotion.capture.opening import open_recording
from radarmotion.dsp.detection import PointFinder

OPENRADAR = rm.Waveform(
    start_frequency_hz=77.4201e9,
    slope_hz_per_s=60e12,
    sample_rate_hz=2.5e6,
    samples=128,
    loops=128,
    loop_period_s=184e-6,
    frame_period_s=0.1,
    rx=4,
    tx_masks=(1, 4),
)


def test_two_lane_studio_capture_sees_its_wall_in_every_frame(real_data):
    path = real_data / "raw/studio-2lane/5Frame.bin"
    kept, removed = rm.range_time(path, keep_static=True), rm.range_time(path)
    assert kept.idxmax("range_m").values == approx([5.08] * 5, abs=0.01)
    assert (kept - removed)[:, 26].min() > 20


def test_four_lane_studio_capture_with_two_loops(real_data):
    profiles = rm.range_time(
        real_data / "raw/studio-4lane-awr2243/adc_data_1.bin", keep_static=True
    )
    assert (10 ** (profiles / 10)).mean("time_s").idxmax() == approx(2.93, abs=0.01)


def test_two_objects_that_move_in_opposite_directions(real_data):
    path = real_data / "raw/openradar-movers/doppler_example_1.repacked.bin"
    cells = rm.range_doppler(open_recording(path, OPENRADAR))[0]
    for half, expected in ((cells[65:], (60, 7)), (cells[:64], (61, -6))):
        peak = half[half.argmax(...)]
        assert peak.range_m == approx(expected[0] * 0.0488, abs=0.01)
        assert peak.velocity_m_s == approx(expected[1] * 0.0806, abs=0.01)
    spectrum = rm.micro_doppler(open_recording(path, OPENRADAR))[0].values
    assert (spectrum[65:].argmax() + 1, spectrum[:64].argmax() - 64) == (7, -6)


def test_an_approaching_object_has_negative_velocity(real_data):
    unsigned = np.load(real_data / "raw/openradar-movers/simple_frame_1.npy")
    real, imag = (part.astype(np.uint16).view(np.int16) for part in (unsigned.real, unsigned.imag))
    waveform = rm.Waveform(**vars(OPENRADAR) | {"rx": 1, "tx_masks": (1,)})
    take = rm.Recording.from_cube((real + 1j * imag).reshape(1, 128, 1, 1, 128), waveform)
    cells = rm.range_doppler(take)[0]
    peak = cells[cells.argmax(...)]
    assert (float(peak.range_m), float(peak.velocity_m_s)) == approx((2.0, -0.645), abs=0.01)


def test_real_only_infineon_capture_shows_its_reflectors_not_its_leak(real_data):
    take = rm.open(real_data / "raw/infineon-reflectors/2_reflectors20251027-150925")
    profile = rm.range_time(take, keep_static=True).mean("time_s").values
    peaks = np.flatnonzero((profile[1:-1] > profile[:-2]) & (profile[1:-1] > profile[2:])) + 1
    assert {11, 17} <= set(peaks)
    assert profile[:2].max() < profile[11]


@pytest.mark.parametrize(
    ("name", "config", "peaks"),
    [
        ("udp-tdm-awr1642/frame.bin", None, {(14, 0): -43.7, (21, 0): 53.6, (54, 0): 6.7}),
        (
            "openradar-movers/doppler_example_1.repacked.bin",
            replace(OPENRADAR, tx_masks=(1, 2)),
            {(60, 7): 7.4, (61, -6): -16.3, (70, 11): 14.7, (79, -7): -19.2, (107, 0): 2.5},
        ),
    ],
)
def test_points_lie_where_xwr_finds_them(real_data, name, config, peaks):
    """The azimuths are xwr 0.5.1's, by range and Doppler bin."""
    take = open_recording(real_data / "raw" / name, config)
    waveform = replace(take.waveform, antennas=BOARDS["xWR1642BOOST"])
    finder = PointFinder(waveform, rm.Scene(keep_static=True))
    x, y, _, speed, snr_db = finder.points(take.read(0, 1)).values.T
    bins = np.hypot(x, y) / waveform.range_resolution_m, speed / waveform.velocity_resolution_m_s
    for cell, azimuth_deg in peaks.items():
        strongest = (snr_db * (abs(np.transpose(bins) - cell) < 0.75).all(axis=1)).argmax()
        assert np.degrees(np.arctan2(x, y))[strongest] == approx(azimuth_deg, abs=1.5)


def test_a_real_wall_gives_no_points(real_data):
    take = open_recording(real_data / "raw/studio-2lane/5Frame.bin")
    finder = PointFinder(replace(take.waveform, antennas=BOARDS["xWR1843BOOST"]))
    assert finder.points(take.read(0, 5)).counts.tolist() == [0] * 5
