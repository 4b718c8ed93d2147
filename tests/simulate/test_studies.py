import json
import multiprocessing
import re
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from radarmotion.capture.opening import open_recording
from radarmotion.core.maps import Kind
from radarmotion.data.dataset import Dataset, write_index
from radarmotion.events.grammar import Grammar
from radarmotion.simulate.plans import Design
from radarmotion.simulate.room import Fan
from radarmotion.simulate.settings import SimulationError
from radarmotion.simulate.sources import plan_study
from radarmotion.simulate.studies import simulate_study
from tests.simulate.bvh_files import walker
from tests.simulate.scenes import SMALL, cube

CONFIG = """\
channelCfg 3 1 0
adcCfg 2 1
adcbufCfg -1 0 1 1 1
profileCfg 0 77 150 6 30 0 0 60 1 32 2000 0 0 30
chirpCfg 0 0 0 0 0 0 0 1
frameCfg 0 0 32 0 50 1 0
"""


def count(planned, *columns):
    return Counter(tuple(take.columns[name] for name in columns) for take in planned)


def test_multi_aspect_is_the_first_papers_study():
    planned, _ = plan_study(["multi-aspect"], Design(aspects_deg=[0, 45, 90]))
    cells = count(planned, "height_m", "distance_m", "label", "aspect_deg")
    assert len(cells) == 3 * 3 * 9 * 3 and set(cells.values()) == {3}
    assert {cell[:2] for cell in cells} >= {("1.92", "1.2"), ("1.77", "2.4"), ("1.70", "3.6")}
    assert set(count(planned, "recording").values()) == {3}
    take = planned[0].simulate()
    assert (take.frames, take.waveform.loops) == (100, 256)
    assert [(event.start_s, event.end_s) for event in take.events] == [(0, 10)]


def test_continuous_is_the_second_papers_study():
    planned, _ = plan_study(["continuous"], Design())
    assert count(planned, "legal", "actions") == {
        ("true", 1): 800,
        ("true", 2): 500,
        ("true", 3): 360,
        ("false", 2): 80,
        ("false", 3): 80,
    }
    assert len(count(planned, "person")) == 10
    assert len(count(planned, "recording")) == len(planned)
    assert len(count(planned, "aspect_deg")) == 8
    for plan in planned[::31]:
        take = plan.simulate()
        assert take.frames == (400 if plan.columns["actions"] == 3 else 300)
        assert len(take.events) == plan.columns["actions"]
        assert take.events[-1].end_s < take.duration_s
        assert bool(Grammar.load("paper").check(take.events)) == (plan.columns["legal"] == "false")


def test_a_written_take_holds_the_simulated_samples_and_labels(tmp_path):
    design = Design(waveform=replace(SMALL, rx=2, tx_masks=(1, 2)))
    simulate_study("squat+stand_up", tmp_path / "out", design)
    [entry], ([plan], _) = Dataset.open(tmp_path / "out"), plan_study(["squat+stand_up"], design)
    take = plan.simulate()
    assert np.array_equal(cube(open_recording(entry.path)), cube(take))
    assert [e.label for e in entry.events] == ["squat", "stand_up"]
    assert entry.events[1].start_s == pytest.approx(take.events[1].start_s)


def test_the_same_seed_gives_the_same_bytes_on_any_number_of_workers(tmp_path):
    def write(name, workers, seed):
        design = Design(waveform=SMALL, people=2, takes=2, seed=seed)
        simulate_study(["jump"], tmp_path / name, design, workers=workers)
        return {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}

    files = write("one", 1, seed=0)
    assert files == write("three", 3, seed=0)
    others = write("other", 1, seed=1)
    assert len({raw for f in (files, others) for name, raw in f.items() if ".bin" in name}) == 8


def test_features_equal_those_of_the_raw_take_and_are_cropped(tmp_path):
    design, kinds = (
        Design(waveform=SMALL, distances_m=[6]),
        [Kind.MICRO_DOPPLER, Kind.RANGE_DOPPLER],
    )
    simulate_study("run", tmp_path / "raw", design)
    simulate_study("run", tmp_path / "maps", design, features=kinds)
    raw, maps = (Dataset.open(tmp_path / name)[0].open() for name in ("raw", "maps"))
    assert np.allclose(*(sample.whole(kinds[0]).power_db for sample in (raw, maps)))
    cropped = maps.whole(kinds[1])
    first, bins = (
        round(cropped.axes.first_range_m / SMALL.range_resolution_m),
        cropped.axes.range_bins,
    )
    assert first < 6 / SMALL.range_resolution_m < first + bins and bins < 8
    assert np.allclose(cropped.power_db, raw.whole(kinds[1]).power_db[..., first : first + bins])

    simulate_study("run", tmp_path / "maps", design, features=kinds[:1], force=True)
    assert Dataset.open(tmp_path / "maps").kinds == (Kind.MICRO_DOPPLER,)


def test_an_index_of_bvh_files_keeps_its_columns(tmp_path):
    for name in "a.bvh", "b.bvh":
        (tmp_path / name).write_text(walker())
    (tmp_path / "b.csv").write_text("start_s,end_s,label\n0.2,0.6,step\n")
    (tmp_path / "index.csv").write_text(
        "path,label,events,person,recording,shoes\na.bvh,walk,,ann,r1,boots\nb.bvh,,b.csv,bo,,none\n"
    )
    simulate_study([tmp_path], tmp_path / "out", Design(waveform=SMALL, aspects_deg=[0, 90]))
    dataset = Dataset.open(tmp_path / "out")
    rows = [[*e.labels, *map(e.columns.get, ("person", "shoes", "aspect_deg"))] for e in dataset]
    assert rows == [
        ["walk", "ann", "boots", "0"],
        ["walk", "ann", "boots", "90"],
        ["step", "bo", "none", "0"],
        ["step", "bo", "none", "90"],
    ]
    recordings = [entry.columns["recording"] for entry in dataset]
    assert recordings[:2] == ["r1", "r1"] and recordings[2] == recordings[3] != "r1"


def test_any_name_in_an_index_gives_a_file_that_windows_and_macos_allow(tmp_path):
    people = "aux", "a:b", "a/b", "A?B", "..\\..\\up", "-" + "\u9577" * 100
    names = ["a.x.bvh", "a b.bvh", "a,b.bvh", "A;B.bvh", "x..bvh", "\u9577" * 80 + ".bvh"]
    for name in names:
        (tmp_path / name).write_text(walker())
    rows = [
        {"path": n, "label": "sit/stand", "person": p} for n, p in zip(names, people, strict=True)
    ]
    write_index(tmp_path / "index.csv", rows)
    simulate_study(tmp_path, tmp_path / "out", Design(waveform=SMALL, duration_s=0.3))
    files = [path.name for path in (tmp_path / "out").iterdir()]
    assert len({name.casefold() for name in files}) == 3 * len(names) + 1
    assert all(re.fullmatch(r"\w[\w+-]*\.\w+", name) and len(name.encode()) < 90 for name in files)
    dataset = Dataset.open(tmp_path / "out")
    assert [(e.label, e.columns["person"]) for e in dataset] == [("sit/stand", p) for p in people]


def test_a_bad_bvh_file_is_reported_and_the_rest_are_simulated(run, tmp_path):
    good, bad = tmp_path / "good.bvh", tmp_path / "bad.bvh"
    good.write_text(walker())
    bad.write_text(walker()[:200])
    result = run("simulate", bad, good, "--seconds", 0.3, "--out", tmp_path / "out", "--json")
    assert result.status == 1 and "bad.bvh, line" in result.err
    assert [failure["source"] for failure in json.loads(result.out)["failed"]] == [str(bad)]
    assert [entry.label for entry in Dataset.open(tmp_path / "out")] == ["good"]


def test_a_take_gives_the_same_samples_in_a_spawned_process():
    [plan], _ = plan_study(["jump"], Design(waveform=SMALL, room={"fan": Fan()}))
    take = plan.simulate()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        sent, made_there = pool.submit(take.read, 3, 9), pool.submit(plan.simulate)
        assert np.array_equal(sent.result().words, take.read(3, 9).words)
        assert np.array_equal(cube(made_there.result()), cube(take))


def test_a_study_too_large_for_the_disk_is_refused_at_once(tmp_path):
    with pytest.raises(SimulationError, match="`features="):
        simulate_study("walk", tmp_path / "out", Design(takes=2000, duration_s=14000))


def test_the_command_simulates_the_radar_of_a_config(run, tmp_path):
    (tmp_path / "radar.cfg").write_text(CONFIG)
    arguments = ["simulate", "Sit Down", "empty-room", "--config", tmp_path / "radar.cfg"]
    arguments += ["--out", tmp_path / "out", "--aspect", "0,90", "--fan", "--second-person"]
    takes = run(*arguments, "--seconds", 3, "--json").json["takes"]
    assert [take["label"] for take in takes] == ["sit_down", "sit_down", "idle"]
    assert cube(open_recording(tmp_path / "out" / takes[0]["path"])).shape == (60, 32, 1, 2, 32)
    assert "--force" in run(*arguments).err


@pytest.mark.parametrize(
    "arguments, status, complaint",
    [
        (["multi_aspet"], 1, "Did you mean 'multi-aspect'"),
        (["walk:soon"], 1, "seconds after the colon"),
        (["missing.bvh"], 1, "Cannot read missing.bvh"),
        (["walk", "--distance", "50"], 1, "distance_m"),
        (["walk", "--snr-db", "999"], 1, "snr_db"),
        (["walk", "--where", "person=p1"], 1, "--where"),
        (["walk", "--aspect", "front"], 2, "--aspect"),
    ],
)
def test_bad_input_gets_one_error_and_leaves_nothing(run, tmp_path, arguments, status, complaint):
    result = run("simulate", *arguments, "--out", tmp_path / "out")
    assert result.status == status and complaint in result.err
    assert not list(tmp_path.iterdir())
