import io
import json
import signal
from collections import Counter
from threading import Event

import numpy as np
import pytest

from radarmotion.cli.prompts import TerminalPrompter
from radarmotion.core.errors import DataError
from radarmotion.data.dataset import Dataset, write_index
from radarmotion.devices.dca1000.emulator import Emulator
from radarmotion.devices.dca1000.radar import Radar
from radarmotion.devices.dca1000.wire import Command
from radarmotion.live.study import Study, record_study
from radarmotion.simulate.performer import Performer, emulator_for
from tests.live.rig import (
    CFG,
    CONFIG,
    PATIENT,
    PunctualPerformer,
    emulating,
    free_address,
    recognizer,
)

CLASSES = ("walk", "=1+1", "../up/<b>")


def study(run, emulator, folder, *args):
    place = ("--card", emulator.address, "--config", CFG, "--out", folder)
    return run("record", *place, "--frames", 10, "--countdown", 0, "--json", *PATIENT, *args)


def test_each_round_is_a_new_shuffle_of_every_class(tmp_path):
    plan = Study(folder=tmp_path, classes="abcde", repeats=4, frames=1)
    labels = [row["label"] for row in plan.remaining(np.random.default_rng(0))]
    rounds = [tuple(labels[at : at + 5]) for at in range(0, 20, 5)]
    assert all(sorted(each) == list("abcde") for each in rounds) and len(set(rounds)) > 1


def test_a_study_is_stopped_resumed_redone_and_extended(run, take, tmp_path):
    stop, heard = Event(), []

    class Listener:
        def announce(self, label, number, total):
            heard.append((number, total))

        def count(self, seconds_left):
            pass

        def review(self, take, problems):
            return True

    sitting = ("--classes", ",".join(CLASSES), "--repeats", 2, "--aspect", 30, "--person")
    details = {"person": "A", "aspect_deg": "30"}
    plan = Study(
        folder=tmp_path, classes=CLASSES, repeats=2, frames=10, details=details, countdown_s=0
    )
    with emulating(take, loop=True) as emulator:
        radar, rng = Radar(emulator.address, CFG, wait_s=120, stall_s=60), np.random.default_rng(0)
        for done, _ in enumerate(record_study(radar, plan, Listener(), rng, stop), 1):
            assert len(Dataset.open(tmp_path)) == done
            if done == 2:
                stop.set()
        assert heard == [(1, 6), (2, 6)]

        resumed = study(run, emulator, tmp_path, *sitting, "A")
        assert len(resumed.json["takes"]) == 4 and resumed.err.count("\a") == 8
        assert study(run, emulator, tmp_path, *sitting, "A").json["takes"] == []

        old = Dataset.open(tmp_path)[0]
        assert len(study(run, emulator, tmp_path, "--redo", old.path.name).json["takes"]) == 1
        assert len(study(run, emulator, tmp_path, *sitting, "B").json["takes"]) == 6

    dataset = Dataset.open(tmp_path)
    counts = Counter((entry.label, entry.columns["person"]) for entry in dataset)
    assert counts == {(label, person): 2 for label in CLASSES for person in "AB"}
    assert old.path.exists() and old.path not in [entry.path for entry in dataset]
    assert all(e.path.parent == tmp_path and e.open().recording.frames == 10 for e in dataset)
    assert "'=1+1" in (tmp_path / "index.csv").read_text()


def test_a_deleted_take_is_prompted_again_for_its_own_person(run, take, tmp_path):
    sitting = ("--classes", "walk", "--repeats", 2, "--person")
    with emulating(take, loop=True) as emulator:
        for person in "AB":
            study(run, emulator, tmp_path, *sitting, person)
        for file in [*tmp_path.glob("0001-*"), *tmp_path.glob("0004-*")]:
            file.unlink()
        as_b = study(run, emulator, tmp_path, *sitting, "B")
        assert len(as_b.json["takes"]) == 1 and "0001-walk.bin, which is missing" in as_b.err
        assert len(study(run, emulator, tmp_path, *sitting, "A").json["takes"]) == 1
    assert Counter(entry.columns["person"] for entry in Dataset.open(tmp_path)) == {"A": 2, "B": 2}
    assert not list(tmp_path.glob("0001-*"))


def test_an_interrupted_study_keeps_its_takes_and_fails(run, take, tmp_path, monkeypatch):
    def announce(self, label, number, total):
        if number == 2:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(TerminalPrompter, "announce", announce)
    with emulating(take, loop=True) as emulator:
        result = study(run, emulator, tmp_path, "--classes", "walk")
    assert result.status == 1 and json.loads(result.out)["complete"] is False
    assert len(Dataset.open(tmp_path)) == 1


def test_a_class_in_other_letter_case_is_the_same_class(tmp_path):
    write_index(tmp_path / "index.csv", [{"path": "0001-walk.bin", "label": "walk"}])
    (tmp_path / "0001-walk.bin").touch()
    rng = np.random.default_rng(0)
    resumed = Study(folder=tmp_path, classes=["Walk"], repeats=2, frames=1)
    assert resumed.remaining(rng) == [{"label": "walk"}]
    with pytest.raises(DataError, match="one class"):
        Study(folder=tmp_path, classes=["Walk", "walk"], frames=1).remaining(rng)


def test_the_simulated_person_does_what_is_prompted(run, tmp_path):
    with emulating(CONFIG, kind=PunctualPerformer) as emulator:
        place = ("--card", emulator.address, "--config", CFG, "--out", tmp_path, *PATIENT)
        sitting = ("--repeats", 1, "--countdown", 0, "--seconds", 4)
        assert run("record", *place, *sitting, "--classes", "Walk,jump").status == 0
        refused = run("record", *place, *sitting, "--classes", "wlak")
    assert refused.status == 1 and "Did you mean 'walk'?" in refused.err
    named = {
        entry.label: recognizer().classify(entry.path).best_label
        for entry in Dataset.open(tmp_path)
    }
    assert named == {"Walk": "walk", "jump": "jump"}


def test_a_card_that_offers_no_simulated_person_is_sent_no_prompt(run, take, tmp_path):
    with emulating(take, loop=True) as emulator:
        assert study(run, emulator, tmp_path, "--classes", "walk", "--repeats", 1).status == 0
    assert Command.CUE not in emulator.codes_received


def test_emulate_takes_a_config_or_a_take(take):
    for source, kind in ((CFG, Performer), (take.path, Emulator)):
        with emulator_for(source, None, free_address(), np.random.default_rng(0)) as emulator:
            assert type(emulator) is kind


def test_a_take_that_is_turned_down_is_recorded_again(run, take, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("r\n\n"))
    with emulating(take, loop=True) as emulator:
        result = study(run, emulator, tmp_path, "--classes", "sit", "--repeats", 1, "--confirm")
    assert [each["path"] for each in result.json["takes"]] == [str(tmp_path / "0002-sit.bin")]


def test_takes_that_fail_their_check_stay_out_of_the_index(run, take, tmp_path):
    with emulating(take, loop=True, drop=0.3) as emulator:
        result = study(run, emulator, tmp_path, "--classes", "sit")
    assert result.status == 1 and "3 takes in a row failed" in result.err
    assert not (tmp_path / "index.csv").exists()


def test_a_take_and_a_study_are_not_mistaken_for_each_other(run, tmp_path):
    record = ("record", "--card", "127.0.0.1", "--config", CFG, "--out")
    taken = tmp_path / "walk.bin"
    taken.write_bytes(b"kept")
    for args, status, fix in [
        ((tmp_path / "study",), 2, "--classes"),
        ((tmp_path / "new.bin", "--repeats", 3), 2, "--classes"),
        ((taken, "--classes", "walk"), 1, "Name a folder"),
    ]:
        result = run(*record, *args)
        assert result.status == status and fix in result.err
    assert list(tmp_path.iterdir()) == [taken] and taken.read_bytes() == b"kept"
