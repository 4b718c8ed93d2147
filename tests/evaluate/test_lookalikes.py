"""A folder of pictures has no `recording` column, so only their content can tie them together."""

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter

from radarmotion.data.dataset import Dataset
from radarmotion.evaluate.takes import describe_takes


def picture(seed, steps=200):
    """The same walk each time, under new speckle."""
    swing = 60 + 35 * np.sin(np.arange(steps) / 9)
    walk = 130 * np.exp(-((np.arange(120)[:, None] - swing) ** 2) / 200)
    speckle = gaussian_filter(np.random.default_rng(seed).normal(0, 45, walk.shape), 1)
    return Image.fromarray((60 + walk + speckle).clip(0, 255).astype(np.uint8))


def ties(folder, pictures, **saving):
    """The groups of files that count as one performance."""
    (folder / "walk").mkdir()
    for name, image in ({f"{n}.png": picture(n) for n in range(1, 9)} | pictures).items():
        image.save(folder / "walk" / name, **saving)
    dataset, groups = Dataset.open(folder), {}
    for entry, take in zip(dataset, describe_takes(dataset), strict=True):
        groups.setdefault(take.performance, set()).add(entry.path.name)
    return [group for group in groups.values() if len(group) > 1]


def test_a_picture_that_was_resized_or_saved_with_loss_is_its_original(tmp_path):
    copies = {"lossy.jpg": picture(1), "square.png": picture(2).resize((224, 224))}
    assert ties(tmp_path, copies) == [{"1.png", "lossy.jpg"}, {"2.png", "square.png"}]


def test_overlapping_windows_of_one_recording_are_one_performance(tmp_path):
    long = picture(0, steps=500)
    windows = {f"w{start}.png": long.crop((start, 0, start + 200, 120)) for start in (0, 150, 300)}
    assert ties(tmp_path, windows) == [set(windows)]


@pytest.mark.parametrize("size", [(112, 112), (224, 224), (173, 64)])
def test_windows_that_were_each_rescaled_are_one_performance_too(tmp_path, size):
    long = picture(0, steps=600)
    windows = {
        f"w{start}.jpg": ImageOps.autocontrast(long.crop((start, 0, start + 200, 120))).resize(size)
        for start in (0, 101, 250, 333)
    }
    assert ties(tmp_path, windows) == [set(windows)]


def test_windows_that_lost_much_of_their_speckle_to_jpeg_are_one_performance(tmp_path):
    long = picture(0, steps=600)
    windows = {f"w{n}.jpg": long.crop((n, 0, n + 200, 120)) for n in (0, 101, 250, 333)}
    assert ties(tmp_path, windows, quality=15) == [set(windows)]


def test_a_margin_that_every_picture_has_ties_none(tmp_path):
    framed = {f"{n}.png": picture(n) for n in range(1, 9)}
    for image in framed.values():
        image.paste(picture(0).crop((0, 0, 40, 120)))
    assert ties(tmp_path, framed) == []


@pytest.mark.parametrize("name", ["ci4r-77ghz", "har60", "kaiku"])
def test_separate_real_takes_stay_apart(real_data, name):
    takes = describe_takes(Dataset.open(real_data / name))
    recordings = {take.columns["recording"] for take in takes}
    assert len({take.performance for take in takes}) == len(recordings)
