"""Slips that users make in their first hour."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.random import default_rng

import radarmotion as rm
from radarmotion.capture.take import write_take
from radarmotion.cli.inspection import Findings, say_findings
from radarmotion.cli.output import reporting
from radarmotion.core.errors import Problem
from radarmotion.simulate.performer import emulator_for
from tests.cli.test_features import record
from tests.dsp.echoes import ROOM
from tests.live.rig import free_address


@pytest.fixture
def take(tmp_path):
    return record(tmp_path / "walk" / "take.bin")


def test_version(run):
    result = run("--version")
    assert result.status == 0
    assert re.fullmatch(r"radarmotion \d+\.\d+\S*\n", result.out)


def test_a_suggestion_is_what_to_type(run):
    result = run("features", "a.bin", "--kind", "microdopler", "--out", "a.nc")
    assert "Did you mean 'micro-doppler'?" in result.err


def test_an_archivers_folder_is_no_empty_class(run, take, tmp_path):
    for name in ("__MACOSX", "sit"):
        (tmp_path / name).mkdir()
    problems = run("inspect", tmp_path, "--json").json["problems"]
    (empty,) = (problem for problem in problems if problem["code"] == "empty-class")
    assert "'sit'" in empty["message"]


def test_a_folder_of_one_capture_is_inspected_as_that_capture(run, take):
    facts = run("inspect", take.parent, "--json").json
    assert (facts["kind"], facts["frames"]) == ("recording", 12)


def test_one_map_may_go_into_a_new_folder(run, take, tmp_path):
    assert run("features", take, "--out", tmp_path / "maps").status == 0
    assert (tmp_path / "maps" / "take.micro-doppler.nc").is_file()


@pytest.mark.parametrize("name", ["take.bin", "take.json", "events.xlsx"])
def test_events_are_not_written_under_another_kind_of_name(run, take, name):
    result = run("recognize", "m.safetensors", take, "--out", take.with_name(name), "--force")
    assert result.status == 1
    assert "one of .csv, .txt" in result.err


def test_a_raw_frame_is_not_taken_for_a_spectrogram(run, tmp_path):
    frame = (np.random.default_rng(0).normal(0, 50, (32, 32, 2)) @ [1, 1j]).round()
    np.save(tmp_path / "raw.npy", frame)
    np.save(tmp_path / "stft.npy", np.fft.fft(frame, axis=0))
    assert "Found no radar config" in run("inspect", tmp_path / "raw.npy").err
    assert run("inspect", tmp_path / "stft.npy", "--json").json["kind"] == "map"


def test_a_config_that_contradicts_the_takes_own_is_pointed_out(run, take, tmp_path):
    slower = replace(ROOM, frame_period_s=2 * ROOM.frame_period_s)
    cube = next(rm.open(take).blocks()).cube()
    write_take(tmp_path / "other.bin", rm.Recording.from_cube(cube, slower))
    assert "frame_period_s" in run("inspect", take, "--config", tmp_path / "other.json").out
    assert run("inspect", take, "--config", take.with_suffix(".json")).err == ""


@pytest.mark.parametrize("command", ["enroll", "train"])
def test_a_folder_is_refused_as_a_model_before_the_work(run, command, tmp_path):
    result = run(command, "no-such-data", "--out", tmp_path, "--force")
    assert result.status == 1
    assert f"{tmp_path} is a folder" in result.err


def test_a_report_is_not_written_under_another_kind_of_name(run, take, tmp_path):
    result = run("evaluate", tmp_path, "--steps", 0, "--report", tmp_path / "report.pdf")
    assert result.status == 1
    assert "one of .html" in result.err


def test_a_map_never_replaces_its_source(run, take, tmp_path):
    cube, path = next(rm.open(take).blocks()).cube(), tmp_path / "cube.npy"
    np.save(path, cube)
    result = run("features", path, "--config", take.with_suffix(".json"), "--out", path, "--force")
    assert "is an input" in result.err
    assert np.array_equal(np.load(path), cube)


def test_a_shipped_config_is_known_by_name_everywhere(run, tmp_path):
    described = run("inspect", "whole-body-60ghz", "--json").json
    run("simulate", "jump:0.5", "--config", "whole-body-60ghz", "--out", tmp_path / "takes")
    (take,) = (tmp_path / "takes").glob("*.bin")
    taken = run("inspect", take, "--config", "whole-body-60ghz", "--json").json
    assert taken["max_velocity_m_s"] == described["max_velocity_m_s"]


def test_a_config_with_other_frames_than_the_take_was_saved_with(run, tmp_path):
    run("simulate", "jump:0.5", "--out", tmp_path / "takes")
    (take,) = (tmp_path / "takes").glob("*.bin")
    options = "--config", "whole-body-77ghz", "--kind", "range-time", "--out", tmp_path / "map.npy"
    result = run("features", take, *options)
    assert result.status == 1
    assert "disagree on rx (1 and 4)" in result.err
    assert not (tmp_path / "map.npy").exists()


def test_inspect_names_flags_and_not_python_arguments(capsys):
    problem = Problem("no-config", "It needs `height_m=`.", "Name it with `config=`.")
    say_findings(Findings("point cloud", Path("a.bin"), {}, [problem]))
    assert "It needs --height.\n  Fix: Name it with --config." in capsys.readouterr().out


def test_the_emulator_announces_a_motion_that_is_repeated(capsys):
    with (
        reporting(),
        emulator_for(Path("usb-60ghz"), None, free_address(), default_rng(0)) as board,
    ):
        for _ in range(2):
            board._simulate("jump")
    assert capsys.readouterr().err.count("does jump") == 2
