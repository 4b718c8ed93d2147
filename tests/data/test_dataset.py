import json
import re
import shutil

import numpy as np
import pytest

from radarmotion.core.errors import DataError
from radarmotion.core.timeline import Event
from radarmotion.data.dataset import Dataset, write_index
from radarmotion.data.dataset_checks import check_dataset, describe_dataset
from radarmotion.events.labels import write_labels
from tests.data.making import MICRO, describe, noise_db, save_takes


def paths(dataset, root):
    return [entry.path.relative_to(root).as_posix() for entry in dataset]


def test_class_folders_with_stray_files(tmp_path):
    save_takes(tmp_path, "walk/1.npy", "walk/anna/2.npy", "sit down/1.npy", ".trash/1.npy")
    strays = ["Thumbs.db", "._1.npy", "1.png", "1.txt", "radar.cfg", "../overview.png"]
    for name in strays:
        (tmp_path / "walk" / name).write_text("She wore a coat.")
    for name in ["a_Raw_0.bin", "a_Raw_1.bin", "b.range-time.nc", "b.micro-doppler.nc"]:
        (tmp_path / "walk" / name).touch()
    (tmp_path / "sit down/1.txt").write_text("0.5\t1.5\tsit down\n")
    (tmp_path / "walk/1.csv").write_text("start_s,end_s,label,score\n0,1,a guess,0.6\n")
    dataset = Dataset.open(tmp_path)
    assert paths(dataset, tmp_path) == [
        "sit down/1.npy",
        "walk/1.npy",
        "walk/a_Raw_0.bin",
        "walk/b.micro-doppler.nc",
        "walk/anna/2.npy",
    ]
    assert dataset.classes == ["sit down", "walk"]
    assert [entry.events for entry in dataset[:2]] == [(Event(0.5, 1.5, "sit down"),), None]


def test_an_index_from_a_spreadsheet_on_windows(tmp_path):
    save_takes(tmp_path, "walk/a.npy", "walk/b.npy", "café/c.npy", "d.npy")
    (tmp_path / "Index.CSV").write_bytes(
        "My study\r\n\r\nFile;Class;Person;Aspect (°);Order;Coat\r\n"
        "walk\\a.npy;walk;p1;22,5;1;yes\r\n"
        "C:\\Users\\me\\data\\WALK\\B.npy;walk ;p1;90.0;2\r\n"
        ".\\café\\c.npy;Walk;P1;90°;3;\r\n"
        "d.npy;;p2;0;walk > sit;no\r\n;;;;;\r\n".encode("cp1252")
    )
    dataset = Dataset.open(tmp_path)
    assert paths(dataset, tmp_path) == ["walk/a.npy", "walk/b.npy", "café/c.npy", "d.npy"]
    assert [entry.labels for entry in dataset] == [("walk",)] * 3 + [("walk", "sit")]
    assert dataset.columns == ("path", "label", "person", "aspect_deg", "order", "coat")
    assert dataset.kinds == (MICRO,)
    assert re.findall(r">([^<]+)</td>", dataset._repr_html_()) == [
        "sit",
        "1",
        "1",
        "walk",
        "4",
        "2",
    ]
    assert [problem.code for problem in dataset.problems] == ["class-spelling"]
    described = json.loads(json.dumps(describe_dataset(dataset)))
    assert described["classes"] == {"sit": 1, "walk": 4}
    assert described["people"] == {"p1": 3, "p2": 1}
    assert list(described["aspects"].items()) == [("0", 1), ("22.5", 1), ("90", 2)]
    chosen = Dataset.open(tmp_path, ["aspect_deg=90.0,0", "Label=walk"])
    assert paths(chosen, tmp_path) == ["walk/b.npy", "café/c.npy"]


def test_a_label_file_beside_a_take_wins_over_the_index(tmp_path):
    write_index(save_takes(tmp_path, "a.npy") / "index.csv", [{"path": "a.npy", "label": "walk"}])
    write_labels(tmp_path / "a.csv", [Event(0, 1, "run")], scores=False)
    assert Dataset.open(tmp_path).classes == ["run"]


@pytest.mark.parametrize(
    "text",
    [
        "start_frame,end_frame,label\n0,9,run",
        "start,end,label\n0,1,run\n2,2,sit",
        "?\t1\trun\n2\t3\tsit",
    ],
)
def test_a_faulty_label_file_beside_a_take_is_not_passed_over(tmp_path, text):
    (save_takes(tmp_path, "walk/a.npy") / "walk/a.csv").write_text(text)
    with pytest.raises(DataError, match=r"a\.csv"):
        Dataset.open(tmp_path)


def test_a_models_track_does_not_become_the_truth(tmp_path):
    write_labels(save_takes(tmp_path, "walk/a.npy") / "walk/a.txt", [Event(0, 1, "run", 0.6)])
    assert Dataset.open(tmp_path).classes == ["walk"]


def test_columns_from_file_names(tmp_path):
    save_takes(tmp_path, "stand_up_01_anna.npy", "walk_02_ben.npy")
    dataset = Dataset.open(tmp_path, pattern="{label}_{take}_{person}")
    found = [(e.label, e.columns["take"], e.columns["person"]) for e in dataset]
    assert found == [("stand_up", "01", "anna"), ("walk", "02", "ben")]


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("{label}{take}", ["sit_down3.npy", "walk12.npy"]),
        ("{label}{take}", ["sit_down_3.npy", "walk 12.npy"]),
        ("{take}{label}", ["3sit_down.npy", "12walk.npy"]),
        ("{person}-{label}{take}", ["p1-sit_down3.npy", "p2-walk12.npy"]),
    ],
)
def test_fields_with_nothing_between_part_where_letters_meet_digits(tmp_path, pattern, names):
    dataset = Dataset.open(save_takes(tmp_path, *names), pattern=pattern)
    assert {(e.label, e.columns["take"]) for e in dataset} == {("sit_down", "3"), ("walk", "12")}


def test_a_name_that_parts_in_two_ways_is_refused(tmp_path):
    with pytest.raises(DataError, match="does not fit"):
        Dataset.open(save_takes(tmp_path, "walk2x3.npy"), pattern="{label}{take}")


def test_columns_from_folder_names(tmp_path):
    save_takes(tmp_path, "anna/walk/1.npy", "ben/sit/1.npy")
    dataset = Dataset.open(tmp_path, "person=ben", pattern="{person}/{label}/{}.npy")
    assert [entry.label for entry in dataset] == ["sit"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": ["lable=walk"]}, "Did you mean 'label'"),
        ({"where": ["label=walk,wlak"]}, "label=wlak"),
        ({"where": ["label"]}, "such as person="),
        ({"pattern": "{label}-{take}"}, "does not fit"),
        ({"pattern": "{label}_{label}"}, "Expected a pattern"),
        ({"pattern": "label"}, "Expected a pattern"),
    ],
)
def test_a_faulty_choice_names_the_cause(tmp_path, options, message):
    with pytest.raises(DataError, match=message):
        Dataset.open(save_takes(tmp_path, "walk/1.npy"), **options)


def test_missing_things_are_named(tmp_path):
    with pytest.raises(DataError, match="no folder or index"):
        Dataset.open(tmp_path / "none")
    with pytest.raises(DataError, match="found none"):
        Dataset.open(tmp_path)
    save_takes(tmp_path, "a.npy")
    write_index(tmp_path / "index.csv", [{"path": "a.npy"}, {"path": "b.npy", "label": "x"}])
    with pytest.raises(DataError, match=r"line 3: there is no file 'b\.npy'"):
        Dataset.open(tmp_path)


def test_a_sound_data_set_has_no_problems(tmp_path):
    classes = ("walk1", "walk2", "sit", "hit", "swing_left", "swing_right", "push", "pull")
    save_takes(tmp_path, *(f"{name}/{take}.npy" for name in classes for take in range(5)))
    assert check_dataset(Dataset.open(tmp_path)) == []


@pytest.mark.parametrize(("last_start_s", "overlaps"), [(1.0, 0), (0.75, 1)])
def test_events_overlap_only_within_one_track(tmp_path, last_start_s, overlaps):
    events = [Event(0, 1, "walk"), Event(0.5, 2, "sit", track=1), Event(last_start_s, 2, "run")]
    write_labels(save_takes(tmp_path, "walk/a.npy") / "walk/a.csv", events, scores=False)
    found = [p for p in check_dataset(Dataset.open(tmp_path)) if p.code == "overlapping-events"]
    assert len(found) == overlaps
    assert all("before 'walk' ends" in p.message and "'sit'" not in p.message for p in found)


@pytest.mark.parametrize(
    ("one", "other", "is_slip"),
    [
        ("walk", "wlak", True),
        ("walk", "wallk", True),
        ("squat", "squot", True),
        ("kick", "pick", False),
        ("run", "ruin", False),
        ("swipe", "wipes", False),
    ],
)
def test_names_one_slip_apart_are_similar(tmp_path, one, other, is_slip):
    problems = check_dataset(Dataset.open(save_takes(tmp_path, f"{one}/1.npy", f"{other}/1.npy")))
    assert any(problem.code == "similar-classes" for problem in problems) == is_slip


def test_each_fault_is_reported_and_none_hides_another(tmp_path):
    save_takes(tmp_path, "stand up/1.npy", "stand_up/1.npy", "squat/1.npy", "sqaut/1.npy")
    np.savez(tmp_path / "squat/copy.npz", np.load(tmp_path / "stand up/1.npy"))
    (tmp_path / "squat/1.csv").write_text("start_s,end_s,label\n0,1,squat\n0.5,2,squat\n")
    (tmp_path / "squat/broken.npy").write_bytes(b"\x93NUMPY")
    shutil.copy(tmp_path / "squat/1.npy", tmp_path / "squat/late.npy")
    (tmp_path / "squat/late.txt").write_text("500\t900\tsquat\n")
    (tmp_path / "run").mkdir()
    describe(tmp_path / "run")
    np.save(tmp_path / "run/1.npy", noise_db(16, 41))
    problems = check_dataset(Dataset.open(tmp_path))
    expected = [
        ("unusable-take", "broken.npy"),
        ("unusable-take", "starts at 500 s"),
        ("mixed-samples", "time_step_s"),
        ("duplicate-takes", "late.npy hold the same values"),
        ("duplicate-takes", "1.npy hold the same values, but their labels differ"),
        ("overlapping-events", "starts at 0.5 s"),
        ("similar-classes", "'sqaut' and 'squat'"),
        ("similar-classes", "'stand up' and 'stand_up'"),
        ("few-examples", "'run' (1)"),
    ]
    assert [problem.code for problem in problems] == [code for code, _ in expected]
    for problem, (_, words) in zip(problems, expected, strict=True):
        assert words in problem.message
