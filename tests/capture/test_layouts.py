import numpy as np
import pytest

from radarmotion.capture.config import RadarConfig, read_config
from radarmotion.capture.layout import Layout
from radarmotion.capture.opening import open_recording
from radarmotion.checks.recording import check_quickly
from radarmotion.core.errors import ConfigError, RecordingError
from radarmotion.core.maps import Kind
from radarmotion.dsp.stream import stream_maps
from radarmotion.waveform import Waveform
from tests.capture import files as f


def open_as(layout, cube, folder):
    write, changes, capture = f.LAYOUTS[layout]
    return open_recording(f.save(folder, write(cube), f.cfg_for(cube, **changes), capture=capture))


@pytest.mark.parametrize("layout", f.LAYOUTS)
def test_each_layout_gives_the_samples_and_no_doubt(layout, tmp_path):
    recording = open_as(layout, f.scene(), tmp_path)
    assert np.array_equal(f.whole(recording, 3), f.scene())
    assert f.lost_chirps(recording) == []
    assert check_quickly(recording) == []


@pytest.mark.parametrize("layout", f.LAYOUTS)
def test_real_samples_give_the_same_maps_in_each_layout(layout, real_data, tmp_path):
    def maps(recording):
        blocks = stream_maps(recording, [Kind.RANGE_DOPPLER])
        return np.concatenate([block[Kind.RANGE_DOPPLER].power_db for block in blocks])

    cube = f.studio_samples(real_data)[:2]
    (tmp_path / "plain").mkdir()
    recording = open_as(layout, cube, tmp_path)
    assert np.array_equal(f.whole(recording), cube)
    assert check_quickly(recording) == []
    plain = maps(open_as("two lanes", cube, tmp_path / "plain"))
    np.testing.assert_allclose(maps(recording), plain, atol=1e-3)


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        (Layout(), [1 + 3j, 2 + 4j, 5 + 7j, 6 - 8j]),
        (Layout(q_first=True), [3 + 1j, 4 + 2j, 7 + 5j, -8 + 6j]),
        (Layout(reordered=True), [1 + 2j, 3 + 4j, 5 + 6j, 7 - 8j]),
        (Layout(lanes=1, interleaved=True), [1 + 2j, 5 + 6j, 3 + 4j, 7 - 8j]),
    ],
)
def test_fixed_bytes(layout, expected):
    waveform = Waveform(
        start_frequency_hz=77e9,
        slope_hz_per_s=6e13,
        sample_rate_hz=5e6,
        samples=2,
        loops=1,
        loop_period_s=1e-4,
        frame_period_s=0.1,
        rx=2,
    )
    raw = bytes.fromhex("0100 0200 0300 0400 0500 0600 0700 f8ff")
    frames = layout.decode(raw, waveform)
    assert frames.cube().ravel().tolist() == expected
    assert layout.encode(frames.cube(), waveform) == raw


@pytest.mark.parametrize("reordered", [False, True])
@pytest.mark.parametrize("lanes", [2, 4])
def test_real_only_samples(lanes, reordered, tmp_path):
    cube = f.scene().real
    words = f.four_lanes(cube) if lanes == 4 else cube.astype("<i2").ravel()
    words = f.reorder(words, lanes) if reordered else words
    config = f.cfg_for(cube, interleave=int(lanes == 2))
    path = f.save(tmp_path, words, config, capture=f.capture_json(lanes, int(reordered)))
    assert np.array_equal(f.whole(open_recording(path)), cube)
    assert check_quickly(open_recording(path)) == []


@pytest.mark.parametrize("rx", [1, 2, 3])
def test_four_lanes_keep_their_unused_ones(rx, tmp_path):
    cube = f.scene()[:, :, :, :rx]
    recording = open_as("four lanes", cube, tmp_path)
    assert np.array_equal(f.whole(recording), cube)
    assert check_quickly(recording) == []


def test_scrambled_low_power_stream(tmp_path):
    cube = f.scene((2, 16, 2, 3, 128)).real
    recording = open_recording(f.save(tmp_path, f.rdif(cube), f.LOW_POWER_CFG))
    assert np.array_equal(f.whole(recording), cube)
    assert recording.config.layout.encode(cube, recording.waveform) == f.rdif(cube).tobytes()


def test_one_subframe_is_read_from_among_the_others(tmp_path):
    first, second = f.scene((4, 8, 1, 4, 64)), f.scene()
    words = np.hstack([f.two_lanes(cube).reshape(4, -1) for cube in (first, second)])
    path = f.save(tmp_path, words, f.SUBFRAMES_CFG)
    assert np.array_equal(f.whole(open_recording(path)), first)
    (tmp_path / "radar.toml").write_text('base = "radar.cfg"\nsubframe = 1\n')
    assert np.array_equal(f.whole(open_recording(path)), second)
    assert open_recording(path).duration_s == pytest.approx(4 * 0.04)


def test_slots_keep_the_transmitter_order_of_the_config(tmp_path):
    cube = f.scene((2, 16, 3, 4, 128))
    recording = open_as("two lanes", cube, tmp_path)
    assert recording.waveform.tx_masks == (1, 4, 2)
    assert np.array_equal(f.whole(recording)[:, :, 1], cube[:, :, 1])


@pytest.mark.parametrize("shape", [(3, 5, 3, 2, 90), (1, 255, 1, 1, 34), (7, 2, 2, 4, 304)])
def test_every_size_comes_from_the_config(shape, tmp_path):
    cube = f.scene(shape)
    assert np.array_equal(f.whole(open_as("two lanes", cube, tmp_path)), cube)


def test_encoding_clips_as_an_adc_does(tmp_path):
    waveform = read_config(f.save(tmp_path, b"", f.cfg()).with_name("radar.cfg")).waveform
    layout = RadarConfig.for_waveform(waveform).layout
    raw = layout.encode(np.full((1, 16, 2, 4, 128), 1e6 - 1e6j), waveform)
    assert raw[:8] == bytes.fromhex("ff7f ff7f 0080 0080")


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (lambda c: f.with_hsi(c, content=4), "content type 4"),
        (lambda c: f.with_hsi(c[:, :, :, :2]), "from 2 RX"),
        (lambda c: f.with_hsi(c)[100:], "start was lost"),
        (lambda c: np.pad(f.with_hsi(c).reshape(-1, 2), [(0, 0), (0, 2)]), "lane mismatch"),
        (lambda c: np.insert(f.with_hsi(c), 1056, [0xCC9, 0xCC9, 0x9CC, 0x9CC]), "software"),
        (lambda c: np.delete(f.with_hsi(c), slice(5000, 5728)), "no HSI header at byte 10,560"),
    ],
)
def test_headers_that_cannot_be_trusted_are_refused_by_name(words, named, tmp_path):
    with pytest.raises(RecordingError, match=named):
        f.whole(open_recording(f.save(tmp_path, words(f.scene()), f.cfg(header=1))))


@pytest.mark.parametrize(
    ("config", "capture", "named"),
    [
        (f.cfg().replace("-1 0 1 0\n", "-1 0 4 0\n"), None, "CP, CQ"),
        (f.cfg().replace("adcbufCfg", "% adcbufCfg"), None, "no adcbufCfg"),
        (f.cfg() + "ddmPhaseShiftAntOrder 0 1 2 3", None, "DDM"),
        (f.cfg().replace("1 1 0 0 0 0 0 4", "1 1 0 0 900 0 0 4"), None, "differ in slope"),
        (f.cfg(threshold=5), None, "do not divide"),
        (f.cfg(), f.capture_json(lanes=4), "lane mismatch"),
        (f.LOW_POWER_CFG.replace("frameCfg 2", "frameCfg 4"), None, "unevenly"),
    ],
)
def test_layouts_are_never_guessed(config, capture, named, tmp_path):
    with pytest.raises(ConfigError, match=named):
        open_recording(f.save(tmp_path, f.two_lanes(f.scene()), config, capture=capture))
