import tracemalloc

import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from radarmotion.core.errors import DataError
from radarmotion.core.maps import Axes, Kind, Map
from radarmotion.sources.overview import MAX_STEPS, PNG_CHUNK, embed, overview
from radarmotion.sources.readers import open_source

AXES = Axes(kind=Kind.MICRO_DOPPLER, time_step_s=0.5, velocity_bins=3)


@pytest.mark.parametrize("size", [7, 1000, 20_000])
def test_each_step_is_the_peak_of_those_it_stands_for(size):
    power_db = np.random.default_rng(0).normal(size=(16_392, 3)).astype(np.float32)
    power_db[100] = np.nan
    shown = overview(Map(power_db[i : i + size], AXES, i) for i in range(0, len(power_db), size))
    np.testing.assert_array_equal(shown.power_db, np.nanmax(power_db.reshape(-1, 8, 3), axis=1))
    assert shown.axes.time_step_s == 4


def test_memory_does_not_grow_with_the_map():
    block = Map(np.zeros((1000, 64), np.float32), AXES)
    tracemalloc.start()
    shown = overview([block] * 300)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert MAX_STEPS / 2 <= len(shown.power_db) <= MAX_STEPS
    assert peak_bytes < 300 * block.power_db.nbytes / 10


def test_a_range_doppler_map_shows_its_peak_over_time_or_over_range():
    power_db = np.random.default_rng(0).normal(size=(6, 3, 5)).astype(np.float32)
    axes = Axes(kind=Kind.RANGE_DOPPLER, velocity_bins=3, range_bins=5)
    blocks = [Map(power_db[:4], axes), Map(power_db[4:], axes, 4)]
    np.testing.assert_array_equal(overview(blocks).power_db, power_db.max(axis=0, keepdims=True))
    np.testing.assert_array_equal(overview(blocks, over_time=True).power_db, power_db.max(axis=2))


@pytest.mark.parametrize(
    "damage", [lambda c: c[:-6], lambda c: c[9:], lambda c: c.replace(b"micro", b"macro")]
)
def test_a_damaged_map_inside_a_picture_is_refused(tmp_path, damage):
    chunks = PngInfo()
    chunks.add(PNG_CHUNK, damage(embed(Map(np.zeros((4, 3), np.float32), AXES))))
    Image.new("L", (8, 8)).save(tmp_path / "map.png", pnginfo=chunks)
    with pytest.raises(DataError, match="damaged"):
        open_source(tmp_path / "map.png")
