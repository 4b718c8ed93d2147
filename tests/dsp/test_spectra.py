"""The fused kernel against NumPy's FFT in double precision."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from radarmotion.core.errors import RecordingError
from radarmotion.core.frames import Frames, WordMap
from radarmotion.core.maps import POWER_KINDS, Kind
from radarmotion.dsp.framing import Framing
from radarmotion.dsp.spectra import Spectra
from radarmotion.dsp.stream import MapStream
from tests.dsp.echoes import VECTOR, as_frames, echoes, steady

KIND = Kind.RANGE_DOPPLER

# The order of the axes on disk; `pair` and `half` split the sample index as two lanes do.
ORDERS = {
    "plain": "loop slot rx pair half part",
    "two lanes": "loop slot rx pair part half",
    "four lanes": "loop slot pair half part rx",
    "four lanes, reordered": "loop slot pair half rx part",
    "one receiver after another": "rx loop slot pair part half",
}


def laid_out(waveform, order, q_first=False):
    half = 2 - waveform.samples % 2
    sizes = {"loop": waveform.loops, "slot": waveform.slots, "rx": waveform.rx}
    sizes |= {"pair": waveform.samples // half, "half": half, "part": 1 + waveform.is_complex}
    names = order.split()
    index = np.arange(waveform.frame_bytes // 2).reshape([sizes[name] for name in names])
    index = index.transpose([names.index(name) for name in sizes])
    parts = index[0, 0, 0].reshape(waveform.samples, -1).T[:: -1 if q_first else 1]
    return WordMap(index[..., 0, 0, 0], parts[0], parts[1] if waveform.is_complex else None)


def plain_spectra(cube, range_bins):
    def window(length):
        hann = np.hanning(2 * length + 1)[1::2]
        return hann / hann.sum()

    ranges = np.fft.fft(cube.astype(complex) * window(cube.shape[-1]))[..., :range_bins]
    ranges -= ranges.mean(axis=1, keepdims=True)
    cells = np.fft.fft(ranges * window(cube.shape[1])[:, None, None, None], axis=1)
    return np.fft.fftshift(cells, axes=1).transpose(0, 2, 3, 1, 4)


def plain_power(cube, range_bins):
    return (abs(plain_spectra(cube, range_bins)) ** 2).mean(axis=(1, 2))


@given(
    samples=st.integers(4, 140),
    loops=st.integers(2, 70),
    slots=st.integers(1, 3),
    rx=st.integers(1, 4),
    is_complex=st.booleans(),
    order=st.sampled_from(list(ORDERS)),
    q_first=st.booleans(),
)
@example(256, 128, 1, 4, True, "two lanes", False)
@example(256, 2, 3, 4, True, "four lanes", False)
@example(251, 127, 1, 1, True, "plain", False)
@example(167, 7, 1, 1, True, "plain", False)
@example(126, 49, 1, 1, True, "plain", False)
@example(65, 32, 1, 3, False, "plain", False)
@example(120, 60, 2, 1, True, "two lanes", True)
@example(402, 255, 1, 2, False, "four lanes", False)
def test_any_size_and_layout_agrees_with_numpy(
    samples, loops, slots, rx, is_complex, order, q_first
):
    waveform = replace(
        VECTOR, samples=samples, loops=loops, tx_masks=(1,) * slots, rx=rx, is_complex=is_complex
    )
    words = np.random.default_rng(0).integers(-(2**15), 2**15, (2, waveform.frame_bytes // 2))
    frames = Frames(words.astype(np.int16), laid_out(waveform, ORDERS[order], q_first))
    found = 10 ** (MapStream(waveform, [KIND]).push(frames)[KIND].power_db / 10)
    expected = plain_power(frames.cube(), waveform.range_bins)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5 * expected.mean())
    spectra = plain_spectra(frames.cube(), waveform.range_bins)
    by_channel = Spectra(waveform).by_channel(frames)
    np.testing.assert_allclose(by_channel, spectra, atol=1e-4 * expected.mean() ** 0.5)


@pytest.mark.parametrize("lost_loops", [0, 3])
def test_phase_steps_by_the_angle_across_receivers_and_by_the_speed_across_slots(lost_loops):
    waveform = replace(VECTOR, rx=4, tx_masks=(1, 4))
    range_m, velocity_m_s = 41 * waveform.range_resolution_m, 5 * waveform.velocity_resolution_m_s
    # Receivers half a wavelength apart, and a target 30 degrees to one side.
    farther_m = np.arange(4)[:, None] * waveform.wavelength_m / 2 * np.sin(np.radians(30)) / 2
    cube = echoes(waveform, [steady(range_m + farther_m, velocity_m_s, 1000)])
    lost = np.zeros(cube.shape[:3], bool)
    lost[0, 20 : 20 + lost_loops] = True
    cube[lost] = 0
    cell = Spectra(waveform).by_channel(as_frames(cube, lost))[0, :, :, 32 + 5, 41]
    np.testing.assert_allclose(abs(cell), 1000, rtol=0.02)
    np.testing.assert_allclose(np.angle(cell[:, 1:] / cell[:, :-1]), np.pi / 2, atol=0.01)
    moved_m = velocity_m_s * waveform.loop_period_s / 2
    expected = 4 * np.pi * moved_m / waveform.wavelength_m
    np.testing.assert_allclose(np.angle(cell[1] / cell[0]), expected, atol=0.01)


def test_several_windows_a_frame_are_steps_in_order():
    frames = as_frames(echoes(replace(VECTOR, rx=2), [], frames=2, noise=100))
    found = Spectra(replace(VECTOR, rx=2), framing=Framing((0, 20), 32)).by_channel(frames)
    windows = [frames.cube()[frame, start : start + 32] for frame in (0, 1) for start in (0, 20)]
    np.testing.assert_allclose(found, plain_spectra(np.array(windows), 256), atol=1e-3)


def test_a_wall_80_db_above_the_noise_costs_no_precision():
    cube = echoes(VECTOR, [steady(2.0, 0.0, amplitude=20_000)], noise=2)
    frames = as_frames(cube)
    found_db = MapStream(VECTOR, [KIND]).push(frames)[KIND].power_db
    expected = plain_power(frames.cube(), VECTOR.range_bins)
    np.testing.assert_allclose(10 ** (found_db / 20), np.sqrt(expected), atol=0.001)


def test_a_sample_that_is_not_a_number_spoils_only_its_own_frame():
    waveform = replace(VECTOR, samples=20, loops=18)
    words = np.random.default_rng(0).normal(size=(3, 720)).astype(np.float32)
    words[1, 5] = np.nan
    frames = Frames(words, WordMap.plain(18, 1, 1, 20, True))
    maps = MapStream(waveform, POWER_KINDS).push(frames)
    for map in maps.values():
        assert np.isnan(map.power_db[1]).all()
        assert np.isfinite(map.power_db[[0, 2]]).all()
    expected = plain_power(frames.cube()[[0, 2]], 20)
    np.testing.assert_allclose(10 ** (maps[KIND].power_db[[0, 2]] / 10), expected, rtol=1e-3)


def test_frames_of_another_waveform_are_refused():
    frames = Frames(np.zeros((1, 256), np.int16), WordMap.plain(8, 1, 1, 16, True))
    with pytest.raises(RecordingError, match=r"\(64, 1, 1, 256\).*\(8, 1, 1, 16\)"):
        MapStream(VECTOR, [KIND]).push(frames)


def test_words_past_the_end_of_a_frame_are_never_read():
    frames = Frames(np.zeros((1, 100), np.int16), WordMap.plain(64, 1, 1, 256, True))
    with pytest.raises(ValueError, match="32768 words"):
        MapStream(VECTOR, [KIND]).push(frames)
