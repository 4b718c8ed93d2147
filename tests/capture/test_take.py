import json
from dataclasses import replace

import numpy as np
import pytest

from radarmotion.capture.config import read_notes
from radarmotion.capture.config_files import parse_text
from radarmotion.capture.layout import Layout
from radarmotion.capture.opening import open_recording
from radarmotion.capture.recording import Recording
from radarmotion.capture.take import TakeWriter, write_take
from radarmotion.core.errors import RadarMotionError
from tests.capture import files as f

CUBE = f.scene()
CONFIG = parse_text(f.cfg(swap=1))
DATA = f.two_lanes(CUBE, q_first=True).tobytes()


def test_a_take_is_plain_bytes_with_notes(tmp_path):
    path = tmp_path / "walk.bin"
    with TakeWriter(path, CONFIG, {"person": "p1"}) as writer:
        writer.write(DATA[:65536])
        writer.write(DATA[65536:], [(2048, 2050)])
    (tmp_path / "walk.cfg").write_text(f.cfg(loops=8))
    assert path.read_bytes() == DATA
    assert np.array_equal(f.whole(open_recording(path)), CUBE)
    assert f.lost_chirps(open_recording(path)) == [33]
    assert read_notes(path).details == {"person": "p1"}


def test_a_take_is_readable_before_it_is_closed(tmp_path):
    with TakeWriter(tmp_path / "walk.bin", CONFIG) as writer:
        writer.write(DATA[:2048] + bytes(1456) + DATA[3504:150_000], [(2048, 3504)])
        recording = open_recording(tmp_path / "walk.bin")
        assert (recording.frames, f.lost_chirps(recording)) == (2, [1])


def test_an_old_take_survives_until_new_bytes_come(tmp_path):
    path = tmp_path / "walk.bin"
    path.write_bytes(b"old")
    with pytest.raises(RadarMotionError, match="already exists"):
        TakeWriter(path, CONFIG)
    with TakeWriter(path, CONFIG, force=True):
        pass
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


def test_saving_keeps_loss_and_drops_headers(tmp_path):
    records = f.packets(f.with_hsi(CUBE))
    source = open_recording(f.save(tmp_path, b"".join(records[:3] + records[4:]), f.cfg(header=1)))
    write_take(tmp_path / "copy.bin", source)
    assert f.lost_chirps(open_recording(tmp_path / "copy.bin")) == f.lost_chirps(source) == [2]
    assert (tmp_path / "copy.bin").read_bytes()[6144:] == f.two_lanes(CUBE).tobytes()[6144:]


def test_a_failed_save_leaves_nothing(tmp_path):
    with pytest.raises(RadarMotionError, match="Scale"):
        write_take(tmp_path / "walk.bin", Recording.from_cube(CUBE / 1000, CONFIG.waveform))
    assert list(tmp_path.iterdir()) == []


def test_a_newer_format_is_refused(tmp_path):
    write_take(tmp_path / "walk.bin", Recording.from_cube(CUBE, CONFIG.waveform))
    notes = tmp_path / "walk.json"
    notes.write_text(json.dumps(json.loads(notes.read_text()) | {"version": 2}))
    for config in (None, CONFIG.waveform):
        with pytest.raises(RadarMotionError, match=r"walk\.json.*format version 2.*Upgrade"):
            open_recording(tmp_path / "walk.bin", config)


@pytest.mark.parametrize("layout", [Layout(), Layout(lanes=4, bits=10, header_bytes=32)])
def test_words_of_another_layout_are_saved_as_their_samples_would_be(layout):
    waveform = replace(CONFIG.waveform, rx=2)
    cube = CUBE[:, :, :, :2]
    frames = CONFIG.layout.decode(f.two_lanes(cube, q_first=True), waveform)
    assert layout.encode(frames, waveform) == layout.encode(cube, waveform)
