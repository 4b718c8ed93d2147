"""Names that Windows refuses in a file or cannot print, from a study to events and back."""

import io
import json
import re
import sys

import pytest
from fastapi.testclient import TestClient

from radarmotion.cli import main
from radarmotion.data.dataset import Dataset
from radarmotion.events.labels import read_labels
from radarmotion.recognizer import Recognizer
from radarmotion.web.app import create_app
from radarmotion.web.folder import Folder
from tests.live import rig

MOTIONS = {"aux": "walk", "sit/stand": "squat", "a:b": "jump", "走る": "run", "Мах.": "rotate"}  # noqa: RUF001
ILLEGAL_ON_WINDOWS = re.compile(r'(?i)^(con|prn|aux|nul|com\d|lpt\d)(\.|$)|[<>:"/\\|?*]|[. ]$')


def on_console(encoding, *args):
    """The status, the output and the errors, as a stream with that code page gets them."""
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding, e) for e in ("strict", "backslashreplace"))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(sys, "stdout", out)
        patch.setattr(sys, "stderr", err)
        main([*map(str, args)])
    return stop.value.code, *(stream.detach().getvalue().decode(encoding) for stream in (out, err))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    class Renaming(rig.PunctualPerformer):
        def _follow(self, label, seconds):
            return super()._follow(MOTIONS[label], seconds)

    folder = tmp_path_factory.mktemp("names") / "研究"
    with rig.emulating(rig.CONFIG, kind=Renaming) as emulator:
        place = ("--card", emulator.address, "--config", rig.CFG, "--out", folder, *rig.PATIENT)
        plan = ("--classes", ",".join(MOTIONS), "--repeats", 1, "--countdown", 0, "--person", "李")
        status, _, errors = on_console("cp1252", "record", *place, *plan)
    assert status == 0, errors
    assert on_console("cp437", "enroll", folder, "--out", folder / "模型.safetensors")[0] == 0
    return folder


def test_names_come_back_from_a_study_in_files_that_windows_allows(study):
    names = [path.name for path in study.iterdir()]
    assert not any(map(ILLEGAL_ON_WINDOWS.search, names))
    assert len(set(map(str.casefold, names))) == len(names)
    assert Dataset.open(study).classes == sorted(MOTIONS)
    assert Recognizer.load(study / "模型.safetensors").classes == sorted(MOTIONS)


@pytest.mark.parametrize("suffix", [".csv", ".txt"])
def test_names_come_back_from_written_events(study, tmp_path, suffix):
    found = set()
    for number, entry in enumerate(Dataset.open(study)):
        out = tmp_path / f"{number}{suffix}"
        args = ("recognize", study / "模型.safetensors", entry.path, "--out", out, "--json")
        labels = [event["label"] for event in json.loads(on_console("cp1252", *args)[1])["events"]]
        assert list(read_labels(out).order) == labels
        found.update(labels)
    assert found == set(MOTIONS)


def test_names_come_back_from_the_page(tmp_path):
    rig.save_performance(tmp_path / "走る.bin")
    client = TestClient(create_app(Folder(tmp_path)), base_url="http://127.0.0.1")
    (path,) = client.get("/api/recordings").json()["paths"]
    events = [{"start_s": n + 1, "end_s": n + 2, "label": name} for n, name in enumerate(MOTIONS)]
    client.put("/api/labels", json={"path": path, "version": None, "events": events})
    shown = client.get("/api/recording", params={"path": path}).json()["events"]
    assert shown == [event | {"track": 0, "columns": {}} for event in events]
    assert Dataset.open(tmp_path)[0].labels == tuple(MOTIONS)
    walk = events[0] | {"path": path}
    for event in events[:2]:
        assert client.post("/api/enrol", json=event | {"path": path}).is_success
    assert "letter case" in client.post("/api/enrol", json=walk | {"label": "Aux"}).json()["error"]
    assert Recognizer.load(tmp_path / "taught.safetensors").classes == ["aux", "sit/stand"]


@pytest.mark.parametrize("encoding", ["cp1252", "cp437"])
def test_commands_survive_a_narrow_code_page(study, tmp_path, encoding):
    model, take = study / "模型.safetensors", next(study.glob("*走る.bin"))
    rules = tmp_path / "規則.txt"
    rules.write_text("走る -> sit/stand", "utf-8")
    for args in [
        ("inspect", study),
        ("inspect", model),
        ("classify", model, take),
        ("recognize", model, take, "--grammar", rules),
        ("features", take, "--out", tmp_path / "図.npy", "--force"),
        ("grammar", rules),
        ("grammar", rules, "sit/stand", "走る"),
        ("simulate", "jump:0.5", "--config", rig.CFG, "--out", tmp_path / "走る", "--force"),
    ]:
        status, text, errors = on_console(encoding, *args)
        assert status == 0 and re.search(r"\\u[0-9a-f]{4}", text), (args, errors)
        assert "走る" in str(json.loads(on_console(encoding, *args, "--json")[1])), args
    status, _, errors = on_console(encoding, "inspect", tmp_path / "無い.bin")
    assert status == 1 and r"\u7121" in errors
    assert on_console(encoding, "grammar", rules, "sit/stand")[0] == 0
