"""Peaks that were measured independently, in recordings from real boards."""

import numpy as np
from pytest import approx

import radarmotion as rm
from radarmotion.capture.opening import open_recording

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
