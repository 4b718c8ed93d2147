import numpy as np
import pytest
from PIL import Image

from radarmotion.core.errors import DataError
from radarmotion.data.dataset import Dataset, write_index
from radarmotion.data.dataset_checks import check_dataset
from radarmotion.sources.readers import open_source
from tests.data.making import MICRO, save_takes

GREYS = np.random.default_rng(0).integers(0, 150, (16, 20), np.uint8)


def problems(path, **options):
    return {p.code: str(p) for p in check_dataset(Dataset.open(path, **options))}


def indexed(folder, people, column="person", name="index.csv"):
    names = [f"walk/{number}.npy" for number in range(len(people))]
    rows = [{"path": n, "label": "walk", column: p} for n, p in zip(names, people, strict=True)]
    write_index(save_takes(folder, *names) / name, rows)
    return folder


def test_every_picture_is_a_take_unless_a_recording_has_its_name(tmp_path):
    (folder := tmp_path / "walk").mkdir()
    pictures = ["a_Raw_1.png", "a_Raw_2.png", "b.tif", "c.bmp", "d.webp"]
    for name in [*pictures, "e_Raw_0.png"]:
        Image.fromarray(GREYS).save(folder / name, lossless=True)
    (folder / "e_Raw_0.bin").touch()
    dataset = Dataset.open(tmp_path)
    assert [entry.path.name for entry in dataset] == [*pictures, "e_Raw_0.bin"]
    assert len(set(dataset[:5].fingerprints())) == 1


def test_a_tiff_of_measured_numbers_is_not_read_as_greys(tmp_path):
    Image.fromarray(GREYS.astype("f") - 90).save(tmp_path / "a.tif")
    with pytest.raises(DataError, match="32-bit"):
        open_source(tmp_path / "a.tif").whole(MICRO)


@pytest.mark.parametrize(("tops", "column"), [("anna ben", "person"), ("train test", "split")])
def test_two_levels_of_folders_need_a_pattern(tmp_path, tops, column):
    save_takes(tmp_path, *(f"{top}/{c}/1.npy" for top in tops.split() for c in ("sit", "walk")))
    pattern = f"{{{column}}}/{{label}}/{{}}"
    with pytest.raises(DataError) as refusal:
        Dataset.open(tmp_path).require_sound()
    assert pattern in str(refusal.value)
    dataset = Dataset.open(tmp_path, pattern=pattern)
    assert (dataset.classes, dataset.problems) == (["sit", "walk"], ())


def test_merged_cells_are_refused_also_after_choosing_rows(tmp_path):
    indexed(tmp_path, ["anna", "", "", "ben", "", ""])
    with pytest.raises(DataError, match="blank in 4 of 6 rows"):
        Dataset.open(tmp_path, "person=anna").require_sound()


def test_a_blank_or_lone_person_is_pointed_out(tmp_path):
    found = problems(indexed(tmp_path, [*"AAAAADDDDD", "Draw", ""]))
    assert list(found) == ["blank-person", "one-take-person"]
    assert "'Draw'" in found["one-take-person"]


def test_a_subject_is_a_person(tmp_path):
    indexed(tmp_path, "AAB", "Subject")
    assert [len(Dataset.open(tmp_path, f"{c}=A")) for c in ("person", "subject")] == [2, 2]


def test_files_that_the_index_leaves_out(tmp_path, monkeypatch):
    monkeypatch.chdir(indexed(tmp_path, "AAAAA"))
    assert problems(".") == problems(tmp_path) == {}
    np.save(tmp_path / "walk/new.npy", GREYS)
    assert "1 file(s)" in problems(".")["unlisted-takes"]
    assert problems(tmp_path, where="person=A") == {}


def test_an_index_under_another_name_is_mentioned(tmp_path, caplog):
    assert list(problems(indexed(tmp_path, "AAAAA", name="Messungen.csv"))) == ["unused-index"]
    assert "Messungen.csv" in caplog.text


def test_a_pattern_with_too_few_fields(tmp_path):
    with pytest.raises(DataError, match=r"4 fields.*the pattern 2"):
        Dataset.open(save_takes(tmp_path, "fall/a_1_B_x.npy"), pattern="{label}/{person}_{}")
