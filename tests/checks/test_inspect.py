import subprocess
import sys

import numpy as np
import pytest

from radarmotion.capture.opening import open_recording
from radarmotion.core.errors import RadarMotionError
from tests.capture import files as f


def problems(run, folder, text):
    (folder / "radar.cfg").write_text(text)
    return {p["code"]: p for p in run("inspect", folder / "radar.cfg", "--json").json["problems"]}


@pytest.mark.parametrize(
    ("text", "code", "fix"),
    [
        (f.cfg().replace("-1 0 1 0\n", "-1 0 0 0\n"), "streaming-off", "lvdsStreamCfg -1 0 1 0"),
        (f.cfg().replace("77 20", "77 400"), "limbs-alias", "319 us"),
        (f.cfg(loops=2), "few-loops", "64 loops"),
        (f.cfg(samples=512), "sampling-past-ramp", "ramp"),
        (f.cfg(samples=256, loops=240) + "trackingCfg 1", "data-rate", "packet delay"),
        (f.cfg(samples=130, loops=66), "demo-limit", "fewer samples or loops"),
        (f.cfg(samples=64, loops=255, masks=(1,)), "demo-limit", "multiple of 2"),
        (f.cfg(loops=18) + "bpmCfg -1 0 0 1", "demo-limit", "multiple of 4"),
        (f.cfg(threshold=0), "demo-limit", "adcbufCfg"),
        (f.LOG + f.TEST_SOURCE, "test-source", "Turn the test source off"),
        (f.cfg().replace(" 40 1 0", " 500 1 0"), "slow-frames", "50 ms"),
    ],
    ids=lambda value: value[:20],
)
def test_config_problems_name_their_fix(text, code, fix, run, tmp_path):
    assert problems(run, tmp_path, f.cfg()) == {}
    found = problems(run, tmp_path, text)
    assert list(found) == [code]
    assert fix in found[code]["fix"]


def test_a_recording(run, tmp_path):
    path = f.save(tmp_path, f.two_lanes(f.scene()), f.cfg())
    facts = run("inspect", path, "--json").json
    sizes = {key: facts[key] for key in ("frames", "loops", "slots", "rx", "samples", "complex")}
    assert list(sizes.values()) == [4, 16, 2, 4, 128, True]
    assert facts["max_velocity_m_s"] == pytest.approx(5.958, abs=0.001)
    assert facts["problems"] == []
    assert "No problems found." in run("inspect", path).out


def test_a_notebook_shows_what_inspect_does(tmp_path):
    recording = open_recording(f.save(tmp_path, f.two_lanes(f.scene()), f.cfg()))
    recording.name = "<b>"
    for page in (recording._repr_html_(), recording.config._repr_html_()):
        assert "16 loops x 2 slots x 4 RX x 128 complex samples" in page
    assert "&lt;b&gt;" in recording._repr_html_()


def test_inspect_reports_what_other_commands_refuse(run, tmp_path):
    path = f.save(tmp_path, f.four_lanes(f.scene()), f.cfg())
    result = run("inspect", path)
    assert (result.status, "Results would be wrong" in result.out) == (0, True)
    result = run("features", path, "--kind", "range-time", "--out", tmp_path / "map.npy")
    assert (result.status, "lanes = 4" in result.err) == (1, True)
    assert not (tmp_path / "map.npy").exists()


def test_a_data_set_and_one_of_its_maps(run, tmp_path):
    for seed, name in enumerate(["sit/a_p1.npy", "sit/b_p2.npy", "walk/a_p1.npy"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.save(tmp_path / name, np.random.default_rng(seed).normal(size=(40, 32)))
    options = ["--pattern", "{take}_{person}", "--sheet", tmp_path / "sheet.png"]
    facts = run("inspect", tmp_path, *options, "--json").json
    assert (facts["classes"], facts["people"]) == ({"sit": 2, "walk": 1}, {"p1": 2, "p2": 1})
    assert (tmp_path / "sheet.png").read_bytes().startswith(b"\x89PNG")
    facts = run("inspect", tmp_path, "--idle", "walk", "--json").json
    assert (facts["idle"], "walk" in facts["problems"][0]["message"]) == (["walk"], False)
    assert "Did you mean 'walk'" in run("inspect", tmp_path, "--idle", "wakl").err
    facts = run("inspect", tmp_path / "sit/a_p1.npy", "--json").json
    assert [problem["code"] for problem in facts["problems"]] == ["no-time-scale"]


@pytest.mark.parametrize("name", ["missing.bin", "a.bin", "a.cfg", "a.safetensors", "a.npy", "a"])
def test_an_unreadable_file_gets_one_error(name, run, tmp_path):
    if name != "missing.bin":
        (tmp_path / name).write_bytes(b"")
    result = run("inspect", tmp_path / name)
    assert (result.status, result.out, result.err.count("error: ")) == (1, "", 1)


def test_inspecting_loads_no_heavy_library(tmp_path):
    path = f.save(tmp_path, f.two_lanes(f.scene()), f.cfg())
    script = (
        "import sys, atexit; from radarmotion.cli import main\n"
        "heavy = {'torch', 'numba', 'scipy', 'xarray', 'matplotlib'}\n"
        "atexit.register(lambda: print(heavy & set(sys.modules))); main()"
    )
    output = subprocess.check_output([sys.executable, "-c", script, "inspect", path], text=True)
    assert output.endswith("set()\n")


def test_a_slope_in_the_wrong_unit(run, tmp_path):
    path = f.save(tmp_path, f.two_lanes(f.scene()), f.TOML.replace("60e12", "60e6"))
    (config,) = set(tmp_path.iterdir()) - {path}
    assert "60e12" in run("inspect", config, "--json").json["problems"][0]["fix"]
    assert "60e12" in run("features", path, "--out", tmp_path / "map.npy").err


def test_a_model_or_a_folder_in_place_of_a_recording(tmp_path):
    (tmp_path / "m.onnx").write_bytes(bytes(range(256)))
    for path, words in ((tmp_path / "m.onnx", "model first"), (tmp_path, "Name the files")):
        with pytest.raises(RadarMotionError, match=words):
            open_recording(path)


@pytest.mark.parametrize(
    "config",
    [
        f.LOG + f.TEST_SOURCE,
        f.XML.replace('"loopCount"', '"testSourceEn" value="1"/><param name="loopCount"'),
    ],
    ids=["log", "xml"],
)
def test_samples_from_the_test_source_are_refused_unless_wanted(config, run, tmp_path):
    path, out = f.save(tmp_path, f.two_lanes(f.scene()), config), tmp_path / "map.npy"
    problem = run("inspect", path, "--json").json["problems"][0]
    assert (problem["code"], problem["spoils_results"]) == ("test-source", True)
    assert "made the samples up" in run("features", path, "--out", out).err
    (tmp_path / "radar.toml").write_text('base = "radar.cfg"\nignore = ["test-source"]')
    assert not run("inspect", path, "--json").json["problems"][0]["spoils_results"]


def test_a_test_source_that_was_turned_off_again_is_no_problem(run, tmp_path):
    off = f.TEST_SOURCE.replace(",1,1,", ",0,1,")
    assert problems(run, tmp_path, f.LOG + f.TEST_SOURCE + off) == {}


def test_the_demos_limits_are_no_problem_once_samples_are_recorded(run, tmp_path):
    path = f.save(tmp_path, f.two_lanes(f.in_blocks(f.scene(), 8)), f.cfg(threshold=0))
    assert run("inspect", path, "--json").json["problems"] == []


def test_no_library_talks_to_the_user(tmp_path):
    (path := tmp_path / "demo.dat").write_bytes(bytes.fromhex("0201040306050807 cd81 ff9d") * 99)
    command = [sys.executable, "-m", "radarmotion", "inspect", path]
    (line,) = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    assert line.startswith("error: ")


def test_a_data_set_names_each_problem_of_its_points_once(run, tmp_path):
    (take := tmp_path / "walk" / "a.csv").parent.mkdir()
    rows = "".join(f"{n},{n / 10},0,{y},0,1,9\n" for n, y in enumerate([2, 2, 2, 2000, 2]))
    take.write_text(f"frame,time_s,x,y,z,v,snr\n{rows}")
    result = run("inspect", tmp_path)
    assert "garbled" in result.out and "garbled" not in result.err
