import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from radarmotion._runtime.disk_cache import DiskCache, caching, key_of
from radarmotion.capture.config_files import parse_text
from radarmotion.capture.take import TakeWriter
from radarmotion.core.errors import DataError
from radarmotion.data import cache
from radarmotion.data.dataset import Dataset
from radarmotion.data.loading import fit_preprocessing, load_examples
from radarmotion.preprocess.preprocessing import Preprocessing
from tests.capture import files as f
from tests.data.making import MICRO, describe, noise_db, save_takes


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RADARMOTION_CACHE", str(tmp_path / "cache"))
    return save_takes(tmp_path / "data", *(f"walk/{take}.npy" for take in range(6)))


@pytest.fixture
def computed(monkeypatch):
    """The names of the files that were really preprocessed."""
    names, clip = [], Preprocessing.tracks

    def noting(self, source):
        made = clip(self, source)
        names.append(source.files[0].name)
        return made

    monkeypatch.setattr(Preprocessing, "tracks", noting)
    return names


def load(folder, **grid):
    dataset = Dataset.open(folder)
    examples = load_examples(
        dataset, fit_preprocessing(dataset, Preprocessing(inputs=(MICRO,), **grid))
    )
    return np.array([example.clip.levels[MICRO] for example in examples])


def cached_files(folder):
    return list((folder.parent / "cache/features").iterdir())


def test_the_key_is_content_and_settings_not_names_or_times(folder, computed):
    first = load(folder)
    moved = folder.rename(folder.with_name("moved"))
    assert np.array_equal(load(moved), first)
    assert len(computed) == 6
    before = (moved / "walk/2.npy").stat()
    np.save(moved / "walk/2.npy", noise_db(40, 16, seed=99))
    os.utime(moved / "walk/2.npy", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not np.array_equal(load(moved)[2], first[2])
    assert computed[6:] == ["2.npy"]
    assert load(moved, velocity_bins=8).shape == (6, 40, 8)
    describe(moved, dims=["time", "velocity"], time_step_s=0.05, scale="db", approach="last")
    assert load(moved)[0] == pytest.approx(first[0, :, ::-1], abs=1e-5)


def test_the_digest_of_a_large_file_is_kept_only_until_it_changes(folder, monkeypatch):
    monkeypatch.setattr(cache, "LARGE_FILE_BYTES", 0)
    os.utime(folder / "walk/0.npy", (0, 0))
    first = load(folder)
    assert len(cached_files(folder)) == 7
    np.save(folder / "walk/0.npy", noise_db(40, 16, seed=99))
    os.utime(folder / "walk/0.npy", (1, 1))
    assert not np.array_equal(load(folder)[0], first[0])


def test_a_damaged_or_unwritable_cache_only_costs_time(folder, monkeypatch):
    first = load(folder)
    for file in cached_files(folder):
        file.write_bytes(file.read_bytes()[:-50])
    assert np.array_equal(load(folder), first)
    monkeypatch.setenv("RADARMOTION_CACHE", str(folder / "axes.json"))
    assert np.array_equal(load(folder), first)


@pytest.mark.parametrize(
    "damage", [lambda own, _: own[:4096].ljust(len(own), b"\0"), lambda _, other: other]
)
def test_an_entry_that_still_parses_but_is_wrong_is_computed_again(folder, computed, damage):
    first, files = load(folder), cached_files(folder)
    contents = [file.read_bytes() for file in files]
    for place, file in enumerate(files):
        file.write_bytes(damage(contents[place], contents[place - 1]))
    assert np.array_equal(load(folder), first)
    assert np.array_equal(load(folder), first)
    assert len(computed) == 12


def test_caching_can_be_turned_off_for_a_while(folder, computed):
    with caching(False), caching(True):
        load(folder)
    assert not (folder.parent / "cache").exists()
    load(folder)
    with caching(False):
        load(folder)
    assert len(computed) == 18


def test_writers_at_once_agree_and_keep_within_the_limit(folder, monkeypatch):
    monkeypatch.setenv("RADARMOTION_CACHE_GB", "0")
    uncached = load(folder)
    assert not (folder.parent / "cache").exists()
    monkeypatch.setenv("RADARMOTION_CACHE_GB", "0.000035")
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(load, [folder] * 8))
    assert all(np.array_equal(result, uncached) for result in results)
    assert 0 < sum(file.stat().st_size for file in cached_files(folder)) <= 35_000


WRITER = """
from radarmotion._runtime.disk_cache import DiskCache, key_of
cache = DiskCache("shared")
for turn in range(300):
    number = turn % 60
    key, content = key_of([str(number)]), bytes([number]) * 8000
    assert cache.read(key) in (b"", content)
    cache.write(key, content)
"""


def test_processes_never_see_half_a_file_and_share_one_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("RADARMOTION_CACHE", str(tmp_path))
    monkeypatch.setenv("RADARMOTION_CACHE_GB", "0.0002")
    DiskCache("other").write(key_of(["old"]), bytes(100_000))
    (tmp_path / "other/not ours.cached").touch()
    writers = [subprocess.Popen([sys.executable, "-c", WRITER]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert 0 < sum(file.stat().st_size for file in tmp_path.glob("*/*")) <= 200_000
    assert (tmp_path / "other/not ours.cached").exists()


def test_the_longest_unused_go_first_and_only_a_full_cache_is_listed(tmp_path, monkeypatch):
    monkeypatch.setenv("RADARMOTION_CACHE", str(tmp_path))
    monkeypatch.setenv("RADARMOTION_CACHE_GB", "0.000042")
    trims, trim = [], DiskCache._trim
    monkeypatch.setattr(DiskCache, "_trim", lambda self: trims.append(1) or trim(self))
    keys = [key_of([str(number)]) for number in range(11)]
    for age, key in enumerate(keys[:10]):
        DiskCache("a").write(key, b"x")
        os.utime(DiskCache("a").path(key), (age, age))
    assert len(trims) == 1  # To start the tally.
    DiskCache("a").read(keys[0])
    DiskCache("a").write(keys[10], b"x")
    assert [n for n, key in enumerate(keys) if not DiskCache("a").read(key)] == [1, 2]


def test_the_key_of_a_raw_take_covers_its_json(folder, computed):
    (takes := folder.with_name("raw")).mkdir()
    with TakeWriter(takes / "a.bin", parse_text(f.cfg())) as writer:
        writer.write(f.two_lanes(f.scene()))
    first, notes = load(takes), json.loads((takes / "a.json").read_text())
    faster = notes["waveform"] | {"loop_period_s": 1e-4}
    for change in ({"lost_bytes": [[70_000, 130_000]]}, {"waveform": faster}):
        (takes / "a.json").write_text(json.dumps(notes | change))
        assert not np.array_equal(load(takes), first)
    (takes / "a.json").write_text(json.dumps(notes | {"details": {"person": "p1"}}))
    assert np.array_equal(load(takes), first)
    assert len(computed) == 3


def test_bad_takes_are_reported_together_and_the_rest_are_kept(folder, computed):
    dataset = Dataset.open(folder)
    preprocessing = fit_preprocessing(dataset, Preprocessing(inputs=(MICRO,)))
    for name in ("0.npy", "3.npy"):
        (folder / "walk" / name).write_bytes(b"")
    with pytest.raises(DataError, match=r"(?s)2 takes.*0\.npy.*3\.npy"):
        load_examples(dataset, preprocessing)
    load_examples(dataset.subset([1, 2, 4, 5]), preprocessing)
    assert computed == ["1.npy", "2.npy", "4.npy", "5.npy"]


def test_a_data_set_keeps_no_values_and_notices_axes_that_change(folder):
    np.save(folder / "walk/0.npy", noise_db(2000, 100))
    dataset = Dataset.open(folder)
    assert len(pickle.dumps(dataset[0].source)) < 5000
    assert dataset.fingerprints() == dataset.fingerprints()
    assert dataset.fingerprints() == [entry.open().fingerprint() for entry in dataset]
    describe(folder, dims=["time", "velocity"], time_step_s=0.1, scale="db")
    with pytest.raises(DataError, match="Open the data set again"):
        dataset[0].source.whole(MICRO)
