import os
from pathlib import Path

import pytest

from radarmotion._runtime.files import atomic_folder, atomic_output, read_text, until_changed
from radarmotion.core.errors import RadarMotionError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "a.csv").write_bytes("Kniebeuge ü, 5 °".encode(encoding))
    assert read_text(tmp_path / "a.csv") == "Kniebeuge ü, 5 °"


def test_a_failure_leaves_the_old_output_and_nothing_else(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_output(tmp_path / "out", force=True) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("out", "old")]


def test_a_failure_inside_a_folder_that_is_being_written_leaves_nothing_in_it(tmp_path):
    with atomic_folder(tmp_path) as folder:
        with pytest.raises(KeyError), atomic_output(folder / "bad") as scratch:
            scratch.write_text("half")
            raise KeyError
        with atomic_output(folder / "good") as scratch:
            scratch.write_text("whole")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("good", "whole")]


def test_nothing_is_overwritten_without_force(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(RadarMotionError, match="--force"), atomic_output(tmp_path / "out"):
        pass


def test_a_result_survives_an_output_that_another_program_holds_open(tmp_path, monkeypatch):
    def replace_as_windows(self, target):
        if target.exists():
            raise PermissionError
        return self.rename(target)

    (tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(Path, "replace", replace_as_windows)
    refusal = pytest.raises(RadarMotionError, match=r"saved as out-\w+\.csv")
    with refusal, atomic_output(tmp_path / "out.csv", force=True) as scratch:
        scratch.write_text("new")
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["new", "old"]


def test_a_shared_file_is_read_again_only_once_it_has_changed(tmp_path):
    reads = []
    read = until_changed(lambda path: reads.append(path) or path.read_text())
    for age, text in enumerate("aab"):
        if age != 1:
            (tmp_path / "a").write_text(text)
            os.utime(tmp_path / "a", (age, age))
        assert read(tmp_path / "a") == text
    assert len(reads) == 2


def test_forcing_a_folder_keeps_unrelated_files(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    with atomic_folder(tmp_path, force=True) as scratch:
        (scratch / "new.txt").write_text("new")
    assert sorted(p.name for p in tmp_path.iterdir()) == ["mine.txt", "new.txt"]
