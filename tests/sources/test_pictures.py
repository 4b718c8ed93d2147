import os
import struct
import zlib

import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.figure import Figure
from PIL import Image
from scipy.ndimage import uniform_filter

from radarmotion.core.errors import DataError
from radarmotion.core.maps import Axes, Kind, Map
from radarmotion.plot.figures import save_map_picture
from radarmotion.sources.readers import open_source
from tests.data.making import MICRO, describe, levels, noise_db

ROWS, COLUMNS = np.mgrid[:120, :200]
LEVELS = np.exp(-(((ROWS - 45 - 25 * np.sin(COLUMNS / 15)) / 9) ** 2))


def read(path):
    """The picture's levels, at the size of `LEVELS`."""
    found = open_source(path).whole(MICRO).power_db.T / 45
    return np.asarray(Image.fromarray(found).resize((200, 120), Image.BOX))


def test_a_small_picture_is_read_anew_once_it_or_its_colour_map_changes(tmp_path):
    def saved(small, age):
        Image.fromarray(colormaps["jet"](small, bytes=True)[..., :3]).save(tmp_path / "a.png")
        os.utime(tmp_path / "a.png", (age, age))

    def found():
        return open_source(tmp_path / "a.png").whole(MICRO).power_db.T / 45

    for age, small in enumerate([LEVELS[::2, ::2], LEVELS[::-2, ::2]]):
        saved(small, age)
        assert np.abs(found() - small).mean() < 0.01 > np.abs(found() - small).mean()
    describe(tmp_path, colour_map="grey")
    assert np.abs(found() - small).mean() > 0.05


@pytest.mark.parametrize(
    "colours", ["gray", "gray_r", "jet", "turbo", "viridis", "jet_r", "viridis_r", "hot", "magma_r"]
)
@pytest.mark.parametrize(("suffix", "error"), [(".png", 0.003), (".JPG", 0.02)])
def test_colours_map_back_to_levels(tmp_path, colours, suffix, error):
    Image.fromarray(colormaps[colours](LEVELS, bytes=True)[..., :3]).save(tmp_path / f"a{suffix}")
    assert np.abs(read(tmp_path / f"a{suffix}") - LEVELS).mean() < error


@pytest.mark.parametrize(
    "rows",
    [
        {17: (0.1786, 0.5289, 0.9682), 39: (0.3406, 0.8008, 0.4789), 53: (0.9956, 0.7434, 0.2371)},
        {4: (0.1959, 0.2645, 0.7279), 31: (0.1801, 0.7177, 0.6424), 53: (0.9938, 0.7455, 0.2403)},
    ],
)
def test_both_parulas_are_read_between_their_landmarks(tmp_path, rows):
    """Rows of MATLAB's 64-colour tables, counted from 0."""
    pixels = (np.array([list(rows.values())] * 4) * 255).round().astype(np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    found = open_source(tmp_path / "a.png").whole(MICRO).power_db[:, 0] / 45
    assert found == pytest.approx(np.array(list(rows)) / 63, abs=0.04)


@pytest.mark.parametrize(
    ("colours", "name", "ticks"),
    [
        ("jet", "a.png", "in"),
        ("viridis", "a.jpg", "out"),
        ("gray", "a.png", "out"),
        ("gray_r", "a.png", "out"),
    ],
)
def test_a_figure_is_cropped_to_its_plot(tmp_path, colours, name, ticks):
    figure = Figure()
    panel = figure.add_subplot(title="Walking", xlabel="Time (s)")
    figure.colorbar(panel.imshow(LEVELS, colours, aspect="auto"))
    panel.tick_params(direction=ticks)
    panel.grid(colours == "jet")
    figure.savefig(tmp_path / name, transparent=colours == "jet")
    assert np.corrcoef(read(tmp_path / name).ravel(), LEVELS.ravel())[0, 1] > 0.95


def speckled():
    """`LEVELS` over single-look noise that fills the lower half of the scale."""
    noise_db = 10 * np.log10(np.random.default_rng(0).exponential(size=(60, 100)))
    return np.maximum(LEVELS, np.clip(noise_db / 45 + 0.45, 0, 1).repeat(2, 0).repeat(2, 1))


@pytest.mark.parametrize(
    ("colours", "paper", "name"),
    [
        ("jet", "white", "a.jpg"),
        ("jet_r", "black", "a.png"),
        ("viridis", "lightblue", "a.jpg"),
        ("viridis_r", "navy", "a.png"),
        ("hot", "white", "a.png"),
        ("hot_r", "0.3", "a.png"),
        ("gray", "0.8", "a.jpg"),
        ("gray_r", "wheat", "a.png"),
    ],
)
def test_a_small_figure_of_speckle_on_any_paper(tmp_path, colours, paper, name):
    figure = Figure((3.5, 2.2), dpi=100, facecolor=paper)
    panel = figure.add_subplot(title="Walking")
    figure.colorbar(panel.imshow(speckled(), colours, aspect="auto"))
    figure.savefig(tmp_path / name)
    axes, box = open_source(tmp_path / name).axes(MICRO), panel.get_window_extent()
    assert axes.velocity_bins == pytest.approx(box.height, abs=8)
    found, expected = (uniform_filter(each, 7) for each in (read(tmp_path / name), speckled()))
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.9


def test_a_dark_notch_or_padding_does_not_reverse_a_picture(tmp_path):
    levels = 0.5 + 0.4 * speckled() ** 4
    levels[57:63], levels[:, 180:] = 0, 0
    Image.fromarray(colormaps["jet"](levels, bytes=True)).save(tmp_path / "a.png")
    assert read(tmp_path / "a.png")[:, :180] == pytest.approx(levels[:, :180], abs=0.02)


def test_a_stated_colour_map_decides_the_direction(tmp_path):
    Image.fromarray(colormaps["jet"](LEVELS, bytes=True)).save(tmp_path / "a.png")
    describe(tmp_path, colour_map="Jet_r")
    assert read(tmp_path / "a.png") == pytest.approx(1 - LEVELS, abs=0.02)


def test_sixteen_bits_and_a_stated_range(tmp_path):
    describe(tmp_path, dynamic_range_db=90)
    Image.fromarray((LEVELS * 65535).astype(np.uint16)).save(tmp_path / "a.png")
    assert read(tmp_path / "a.png") == pytest.approx(2 * LEVELS, abs=1e-3)


def test_a_picture_of_one_range_doppler_frame(tmp_path):
    describe(tmp_path, dims=["range", "velocity"])
    Image.fromarray((LEVELS * 200).astype(np.uint8)).save(tmp_path / "a.png")
    found = levels(tmp_path / "a.png", Kind.RANGE_DOPPLER, velocity_bins=200, range_bins=120)
    assert found[0] == pytest.approx(LEVELS.T * 200 / 255 * 45 / 50, abs=0.01)


def test_our_own_figure_gives_back_its_numbers(tmp_path):
    axes = Axes(kind=MICRO, time_step_s=0.04, velocity_bins=16, velocity_step_m_s=0.2)
    save_map_picture([Map(noise_db(30, 16), axes)], tmp_path / "a.png")
    found = open_source(tmp_path / "a.png").whole(MICRO)
    assert found.axes == axes
    assert found.power_db == pytest.approx(noise_db(30, 16), abs=0.01)


@pytest.mark.parametrize("colours", ["hsv", "coolwarm", "rainbow", "bone"])
def test_other_colour_maps_are_refused(tmp_path, colours):
    Image.fromarray(colormaps[colours](LEVELS, bytes=True)).save(tmp_path / "a.png")
    with pytest.raises(DataError, match="colours fit none"):
        read(tmp_path / "a.png")


def test_two_plots_are_refused(tmp_path):
    figure = Figure()
    for panel in figure.subplots(2):
        panel.imshow(LEVELS, aspect="auto")
    figure.savefig(tmp_path / "a.png")
    with pytest.raises(DataError, match="several"):
        read(tmp_path / "a.png")


def test_damaged_and_huge_pictures_are_refused(tmp_path):
    Image.fromarray((LEVELS * 255).astype(np.uint8)).save(tmp_path / "a.png")
    whole = (tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 10_000, 10_000) + whole[24:29]
    huge = whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:]
    for content, message in [(b"", "Cannot read"), (whole[:200], "Cannot read"), (huge, "limit")]:
        (tmp_path / "a.png").write_bytes(content)
        with pytest.raises(DataError, match=message):
            read(tmp_path / "a.png")
