import re

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from radarmotion.capture.config_files import parse_text
from radarmotion.capture.opening import is_recording, open_recording
from radarmotion.capture.recording import Recording
from radarmotion.core.errors import RecordingError
from tests.capture import files as f

CUBE = f.scene((5, 16, 2, 4, 128))


def save_hdf5(path, array):
    with h5py.File(path, "w") as file:
        file["radar/adc"], file["times"] = array, np.arange(5)


def save_matlab_73(path, array):
    pairs = np.rec.fromarrays([array.T.real, array.T.imag], names="real,imag")
    with h5py.File(path, "w", userblock_size=512) as file:
        file["adc"] = pairs
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


SAVERS = {
    "a.npy": np.save,
    "fortran.npy": lambda path, array: np.save(path, np.asfortranarray(array)),
    "a.npz": lambda path, array: np.savez_compressed(path, adc=array, times=np.arange(5)),
    "a.mat": lambda path, array: savemat(path, {"adc": array, "note": "text"}),
    "new.mat": save_matlab_73,
    "a.h5": save_hdf5,
}


def opened(folder, array, name="a.npy", layout=""):
    SAVERS[name](folder / name, array)
    (folder / "radar.toml").write_text(f"{f.TOML}[layout]\n{layout}")
    return open_recording(folder / name)


@pytest.mark.parametrize("name", SAVERS)
def test_each_format(name, tmp_path):
    assert np.array_equal(f.whole(opened(tmp_path, CUBE, name), 2), CUBE)
    assert is_recording(tmp_path / name)


@pytest.mark.parametrize(
    "array",
    [
        CUBE.reshape(5, 32, 4, 128),
        CUBE.reshape(5, 32, 4, 128).transpose(3, 1, 2, 0),
        CUBE.transpose(3, 0, 1, 2, 4).reshape(4, -1),
        np.stack([CUBE.real, CUBE.imag], -1).astype(">i2").reshape(5, 32, 4, 128, 2),
    ],
    ids=["chirps", "frames last", "a row a receiver", "I and Q as an axis"],
)
def test_axes_are_found_from_their_lengths(array, tmp_path):
    assert np.array_equal(f.whole(opened(tmp_path, array), 2), CUBE)


def test_ambiguous_axes_must_be_stated(tmp_path):
    array = CUBE[:4].reshape(4, 32, 4, 128).transpose(3, 1, 2, 0)
    with pytest.raises(RecordingError, match="could be"):
        opened(tmp_path, array, "a.mat")
    stated = opened(tmp_path, array, "a.mat", 'axes = ["sample", "chirp", "rx", "frame"]')
    assert np.array_equal(f.whole(stated), CUBE[:4])


def test_a_wrong_shape_is_set_beside_the_config(tmp_path):
    with pytest.raises(RecordingError, match=r"\(5, 16, 2, 3, 100\).*4 receivers and 128"):
        opened(tmp_path, CUBE[:, :, :, :3, :100])


def test_a_header_that_claims_a_huge_array_is_refused(tmp_path):
    path = opened(tmp_path, CUBE).path
    path.write_bytes(
        path.read_bytes().replace(b"(5, 16, 2, 4, 128), }     ", b"(999999, 16, 2, 4, 128), }")
    )
    with pytest.raises(RecordingError, match="cut short"):
        open_recording(path)


@pytest.mark.parametrize("shape", [(-1,), (5, -1)])
def test_saved_words_are_a_stream(shape, tmp_path):
    words = f.two_lanes(CUBE).reshape(shape).view(np.uint16)
    assert np.array_equal(f.whole(opened(tmp_path, words, layout="lanes = 2"), 2), CUBE)


def test_zeros_and_gaps_in_a_cube_are_lost_chirps():
    cube = CUBE.copy()
    cube[1, 2, 0], cube[3, 0, 1, 2, 7] = 0, np.nan
    recording = Recording.from_cube(cube, parse_text(f.TOML).waveform)
    assert f.lost_chirps(recording) == [32 + 4, 96 + 1]
    assert np.isfinite(f.whole(recording)).all()


def test_a_map_beside_a_config_is_no_recording(tmp_path):
    (tmp_path / "radar.cfg").write_text(f.cfg())
    np.save(tmp_path / "map.npy", np.zeros((50, 16, 128), np.float32))
    assert not is_recording(tmp_path / "map.npy")
    assert not is_recording(tmp_path)


def test_an_infineon_folder(tmp_path):
    cube, folder = f.scene((3, 32, 1, 3, 64)).real, tmp_path / "RadarIfxAvian_00"
    folder.mkdir()
    (folder / "config.json").write_text(f.INFINEON)
    np.save(folder / "radar.npy", (cube[:, :, 0].swapaxes(1, 2) + 2048).astype(np.uint16))
    for path in (tmp_path, folder, folder / "radar.npy"):
        assert is_recording(path)
        assert np.array_equal(f.whole(open_recording(path)), cube)


@pytest.mark.parametrize(
    ("index", "frames"), [(np.s_[:, 0], 3), (np.s_[0, 0], 1), (np.s_[0], 1), (np.s_[..., None], 3)]
)
def test_stated_axes_of_length_one_may_be_left_out_or_added(index, frames, tmp_path):
    cube = f.scene((3, 32, 1, 1, 64)).real
    (tmp_path / "config.json").write_text(re.sub(r"1,\s+2,\s+3", "1", f.INFINEON))
    np.save(tmp_path / "radar.npy", (cube[:, :, 0].swapaxes(1, 2) + 2048).astype("u2")[index])
    assert np.array_equal(f.whole(open_recording(tmp_path)), cube[:frames])


@pytest.mark.parametrize("axis", [0, -1])
def test_a_stack_of_takes_is_named(axis, tmp_path):
    with pytest.raises(RecordingError, match="stack of takes"):
        opened(tmp_path, np.stack([CUBE] * 3, axis))
