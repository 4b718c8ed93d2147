import json
import signal
import sys
from base64 import b64decode

import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient

from radarmotion.capture.recording import Recording
from radarmotion.capture.take import write_take
from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip
from radarmotion.core.maps import Kind
from radarmotion.core.timeline import Interval
from radarmotion.data.dataset import Dataset
from radarmotion.events.labels import read_labels
from radarmotion.preprocess.stretches import cut
from radarmotion.recognizer import Recognizer
from radarmotion.sources.readers import open_source
from radarmotion.web import review, strips
from radarmotion.web.app import create_app
from radarmotion.web.editor import ModelEditor
from radarmotion.web.folder import Folder
from radarmotion.web.taught import TaughtFile
from tests.live import rig
from tests.scale.programs import running
from tests.simulate.scenes import simulate_point

WALK = {"start_s": 1.0, "end_s": 2.5, "label": "walk"}


def client_of(folder, recognizer=None):
    return TestClient(create_app(Folder(folder), recognizer), base_url="http://127.0.0.1")


def opened(client, path="take.bin"):
    return client.get("/api/recording", params={"path": path})


def save(client, events, version=None, path="take.bin"):
    return client.put("/api/labels", json={"path": path, "version": version, "events": events})


def teach(client, label, **changes):
    return client.post("/api/enrol", json=WALK | {"path": "take.bin", "label": label} | changes)


@pytest.mark.parametrize("most_columns", [1000, 4])
def test_a_receding_target_is_drawn_at_its_velocity(folder, monkeypatch, most_columns):
    monkeypatch.setattr(strips, "MAX_COLUMNS", most_columns)
    write_take(folder / "point.bin", simulate_point(2.0, 1.5, rig.CONFIG, frames=10))
    strip = opened(client_of(folder), "point.bin").json()["strip"]
    shades = np.frombuffer(b64decode(strip["shades"]), np.uint8).reshape(-1, strip["bins"])
    edges = np.linspace(strip["axis"]["low"], strip["axis"]["high"], strip["bins"] + 1)
    assert edges[shades[-1].argmax()] <= 1.5 <= edges[shades[-1].argmax() + 1]
    assert len(shades) <= most_columns
    assert len(shades) * strip["step_s"] == pytest.approx(0.4, abs=strip["step_s"])


def test_the_proposal_is_that_of_recognize(folder):
    client = client_of(folder, rig.recognizer())
    events = client.get("/api/proposal", params={"path": "take.bin"}).json()["events"]
    expected = rig.recognizer().recognize(folder / "take.bin")
    assert [tuple(e.values())[:3] for e in events] == [
        (e.start_s, e.end_s, e.label) for e in expected
    ]


def test_a_second_tab_cannot_overwrite_the_first(folder):
    client = client_of(folder)
    version = save(client, [WALK]).json()["version"]
    late = save(client, [WALK | {"label": "late"}])
    assert late.status_code == 409 and "nothing was saved" in late.json()["error"]
    assert save(client, [WALK | {"label": "run"}], version).is_success
    assert save(client, [], version).status_code == 409
    assert read_labels(folder / "take.csv").order == ("run",)
    assert "walk" in (folder / "take.csv.bak").read_text()


@pytest.mark.parametrize("named", ["", "labels/mine.txt"])
def test_saved_labels_reach_the_data_set(folder, named):
    (folder / "labels").mkdir()
    (folder / "labels/mine.txt").write_text("0.5\t1.0\told\n")
    (folder / "index.csv").write_text(f"path,label,events\ntake.bin,other,{named}\n")
    client = client_of(folder)
    assert save(client, [WALK], opened(client).json()["version"]).is_success
    assert Dataset.open(folder)[0].labels == ("walk",)


@pytest.mark.parametrize(
    ("listed", "is_omitted"),
    [
        ("other.bin", True),
        ("old/take.bin", True),
        ("./TAKE.bin", False),
        ("D:\\a\\take.bin", False),
    ],
)
def test_a_take_that_the_index_omits_is_pointed_out(folder, listed, is_omitted):
    (folder / "old").mkdir()
    (folder / "old/take.bin").touch()
    client = client_of(folder)
    assert not opened(client).json()["warning"]
    (folder / "index.csv").write_text(f"path,label\n{listed},walk\n")
    for answer in (opened(client), save(client, [WALK])):
        assert ("index.csv does not list" in answer.json()["warning"]) == is_omitted


@pytest.mark.parametrize(
    "events",
    [
        [WALK | {"end_s": 0.5}],
        [WALK | {"end_s": 500}],
        [WALK | {"label": " "}],
        [WALK | {"start_s": "nan"}],
        [WALK, WALK | {"start_s": 2.0, "end_s": 3.0}],
    ],
)
def test_impossible_events_are_refused(folder, events):
    answer = save(client_of(folder), events)
    assert answer.is_client_error and answer.json()["error"]
    assert not (folder / "take.csv").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_nothing_outside_the_folder_is_read_or_written(folder):
    outside = rig.save_performance(folder.parent / "outside.bin")
    for name in ("linked", "labelled", "indexed"):
        (folder / name).mkdir()
    (folder / "linked/take.bin").symlink_to(outside)
    (folder / "up").symlink_to(folder.parent)
    rig.save_performance(folder / "labelled/take.bin")
    (folder / "labelled/take.csv").symlink_to(folder.parent / "new.csv")
    rig.save_performance(folder / "indexed/take.bin")
    (folder / "indexed/index.csv").write_text("path,events\ntake.bin,../../new.csv\n")
    client, before = client_of(folder), sorted(folder.parent.iterdir())
    inner = [f"{name}/take.bin" for name in ("linked", "labelled", "indexed")]
    for path in ("../outside.bin", str(outside), "up/outside.bin", "a\0b", *inner):
        for answer in (opened(client, path), save(client, [WALK], path=path)):
            assert "outside the folder" in answer.json()["error"]
    assert sorted(folder.parent.iterdir()) == before
    assert client.get("/api/recordings").json()["paths"] == ["take.bin", inner[2], inner[1]]


def test_teaching_from_nothing_saves_a_model_and_overwrites_none(folder):
    (folder / "taught.safetensors").write_bytes(b"someone else's")
    client = client_of(folder)
    assert teach(client, "stroll").json()["saved_as"] == "taught-2.safetensors"
    model = teach(client, "hop", start_s=4, end_s=6).json()
    assert model["saved_as"] == "taught-2.safetensors"
    assert Recognizer.load(folder / model["saved_as"]).classes == ["hop", "stroll"]
    (folder / model["saved_as"]).write_bytes(b"changed meanwhile")
    model = client.post("/api/forget", json={"label": "hop"}).json()
    assert model["classes"] == [{"label": "stroll", "examples": 1}]
    assert model["saved_as"] == "taught-3.safetensors"
    assert (folder / "taught.safetensors").read_bytes() == b"someone else's"


def test_teaching_continues_only_from_the_model_that_it_began_with(tmp_path):
    served, home = Folder(tmp_path), tmp_path / "home.safetensors"
    home.write_bytes(b"as first enrolled")
    TaughtFile(served, home).save(rig.recognizer())
    TaughtFile(served).save(rig.recognizer())
    assert TaughtFile(served, home).path.name == "taught.safetensors"
    assert TaughtFile(served).path.name == "taught-2.safetensors"
    (tmp_path / "taught.safetensors").unlink()
    TaughtFile(served, title="the demo's").save(rig.recognizer())
    assert TaughtFile(served, home).path is None
    TaughtFile(served, home).save(rig.recognizer())
    home.write_bytes(b"enrolled again")
    assert TaughtFile(served, home).path is None
    for damaged in ("", "[1]", '{"": "../home.safetensors"}'):
        (tmp_path / ".taught.json").write_text(damaged)
        assert TaughtFile(served).path is None


def test_a_change_that_was_not_shown_is_not_taken_back(folder):
    client = client_of(folder, rig.recognizer())
    shown = client.post("/api/forget", json={"label": "walk"}).json()["revision"]
    client.post("/api/forget", json={"label": "jump"})
    assert "changed meanwhile" in client.post("/api/undo", json={"revision": shown}).json()["error"]
    assert Recognizer.load(folder / "taught.safetensors").classes == ["wave_right_hand"]


@pytest.mark.parametrize("other", ["frame,x,y,z,doppler\n0,0,1,0,1\n", "a,b\n0.5,x\nc,d\n"])
def test_labels_never_replace_another_table_with_the_takes_name(folder, other):
    (folder / "take.csv").write_text(other)
    assert save(client_of(folder), [WALK]).is_success
    assert (folder / "take.csv").read_text() == other
    assert Dataset.open(folder)[0].labels == ("walk",)


@pytest.mark.parametrize(
    "changes", [{"end_s": 1.01}, {"start_s": 100, "end_s": 102}, {"path": None}]
)
def test_a_stretch_that_cannot_be_taught_changes_nothing(folder, changes):
    client = client_of(folder, rig.recognizer())
    assert teach(client, "new", **changes).status_code == 400
    assert len(client.get("/api/state").json()["model"]["classes"]) == len(rig.CLASSES)
    assert not list(folder.glob("*.safetensors"))


def test_a_late_stretch_is_cut_as_from_the_start_without_reading_that(folder, monkeypatch):
    take, preprocessing = rig.performance(), rig.recognizer().preprocessing
    laps = np.concatenate([take.read(0, take.frames).cube()] * 5)
    whole, served = Recording.from_cube(laps, take.waveform), Folder(folder)
    expected = preprocessing.clip(open_source(whole))
    read, starts = whole.read, []
    monkeypatch.setattr(
        whole, "read", lambda start, stop: starts.append(start) or read(start, stop)
    )
    # At a whole second, frames and the model's steps begin together.
    start_s = round(4 * take.duration_s + 1) + 0.001
    shown = review.Review(served, ModelEditor(TaughtFile(served), None), None, {"long": whole})
    seen = shown.tracks(rig.recognizer(), "long", Interval(start_s, start_s + 2))[0]
    clip = cut([(seen.start_s, seen.clip)], start_s, start_s + 2)
    first = round(start_s / clip.step_s)
    assert min(starts) > 0
    for kind, levels in clip.levels.items():
        assert levels.max() > 0.3
        np.testing.assert_allclose(levels, expected.levels[kind][first:][: len(clip)], atol=0.01)


def test_a_stretch_is_cut_across_blocks_but_not_across_a_gap():
    clip = Clip({Kind.MICRO_DOPPLER: np.arange(30, dtype=np.float32)[:, None]}, 0.1)
    clips = [(5.0, clip[:10]), (6.0, clip[10:20]), (9.0, clip[20:])]
    assert cut(clips, 5.8, 6.3).levels[Kind.MICRO_DOPPLER].ravel().tolist() == [8, 9, 10, 11, 12]
    with pytest.raises(DataError, match="gap"):
        cut(clips, 6.5, 9.5)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
def test_the_command_serves_on_loopback_until_it_is_stopped(folder):
    with rig.command_line("serve", folder, "--port", 0, "--json") as process:
        url = json.loads(process.stdout.readline())["url"]
        assert url.startswith("http://127.0.0.1:")
        listed = httpx.get(f"{url}api/recordings", timeout=120, trust_env=False).json()
        process.send_signal(signal.SIGTERM)
        assert (listed["paths"], process.wait(120)) == (["take.bin"], 0)


def test_an_onnx_model_is_taught_and_saved_with_no_pytorch(folder):
    rig.recognizer().export(folder / "home.onnx")
    serve = ("serve", folder, "--model", folder / "home.onnx", "--port", 0, "--json")
    with running(
        "--without", "torch,accelerate,sklearn,onnx,onnxruntime", "radarmotion", *serve
    ) as process:
        url = json.loads(process.stdout.readline())["url"]
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
            assert teach(client, "stroll").json()["saved_as"] == "taught.onnx"
    assert "stroll" in Recognizer.load(folder / "taught.onnx").classes
