"""No output loses work: not on a full disk, beside another run, with --force or after a kill."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import radarmotion as rm
from radarmotion._runtime.files import atomic_output
from radarmotion.capture.take import write_take
from radarmotion.cli import main
from radarmotion.events.labels import write_labels

NO_BYTECODE = {"PYTHONDONTWRITEBYTECODE": "1"}  # A size limit would cut .pyc files.
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs limits or /dev/full")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    for line in (
        "simulate jump:0.6 squat:0.6 --people 2 --takes 2 --features micro-doppler --out {}/study",
        "simulate jump:0.5 --out {}/raw",
        "enroll {0}/study --where person=p1 --out {0}/model.safetensors",
    ):
        with pytest.raises(SystemExit, match="0"):
            main([word.format(folder) for word in line.split()])
    for file in (folder / "raw").glob("*jump*"):
        file.rename(folder / f"take{file.suffix}")
    shutil.rmtree(folder / "raw")
    with pytest.raises(SystemExit, match="0"):
        main(["features", str(folder / "take.bin"), "--out", str(folder / "map.png")])
    return folder


@pytest.fixture
def folder(made, tmp_path, monkeypatch):
    shutil.copytree(made, folder := tmp_path / "work")
    monkeypatch.chdir(folder)
    return folder


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def in_process(line, set_up="", **options):
    env = os.environ | NO_BYTECODE
    code = f"{set_up}\nfrom radarmotion.cli import main\nmain({line.split()})"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": env} | options
    return subprocess.run([sys.executable, "-c", code], text=True, **options)


@posix_only
@pytest.mark.parametrize(
    ("line", "limit"),
    [
        ("features take.bin --kind range-doppler --out x.nc", 50_000),
        ("features take.bin --kind range-time,range-doppler --out maps", 20_000),
        ("simulate jump:0.5 --features range-doppler --out new", 50_000),
    ],
)
def test_hdf5_past_a_size_limit_gives_one_error_and_no_crash(folder, line, limit):
    before = contents(folder)
    done = in_process(line, f"from resource import *\nsetrlimit(RLIMIT_FSIZE, ({limit}, {limit}))")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert done.stderr.startswith("error: Cannot write") and "File too large" in done.stderr
    assert ".partial" not in done.stderr
    assert contents(folder) == before


@posix_only
@pytest.mark.parametrize(
    "line",
    [
        "features take.bin --out x.npy",
        "features take.bin --out x.pdf",
        "enroll study --out model.safetensors --force",
        "simulate jump:0.5 --out study --force",
        "recognize model.safetensors take.bin --picture x.png --out x.csv",
        "score model.safetensors study --report x.html",
        "align model.safetensors study --out timed",
    ],
)
def test_any_output_past_a_size_limit_changes_nothing(run, folder, line):
    import resource

    before, usual = contents(folder), resource.getrlimit(resource.RLIMIT_FSIZE)
    assert run(*line.split()).status == 0  # Whatever it imports or compiles is now cached.
    for path in contents(folder).keys() - before.keys():
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
    before = contents(folder)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, usual[1]))
    try:
        result = run(*line.split())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (result.status, result.err.count("error:")) == (1, 1)
    assert "Cannot write" in result.err and ".partial" not in result.err
    assert contents(folder) == before


@posix_only
def test_ctrl_c_while_hdf5_writes_leaves_nothing(folder):
    interrupting = """
import os, signal, time
from radarmotion.sources.saving import _NeverFailingFile as File
write = File.write
def interrupted(*arguments):
    File.write = write
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.2)
    return write(*arguments)
File.write = interrupted
signal.signal(signal.SIGINT, signal.default_int_handler)
"""
    before, done = contents(folder), in_process("features take.bin --out x.nc", interrupting)
    assert (done.returncode, done.stderr.strip()) == (130, "")
    assert contents(folder) == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_standard_output_is_one_error():
    with Path("/dev/full").open("w") as full:
        done = in_process("grammar paper", stdout=full)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "Cannot write the standard output" in done.stderr


@pytest.fixture
def other_run(folder):
    """Starts a process that stays in the middle of writing an output."""
    started = []

    def start(writer, path):
        code = (
            f"from radarmotion._runtime.files import *\nwith {writer}({path!r}, True) as draft:\n"
            "    (draft / 'a.txt' if draft.is_dir() else draft).write_text('half')\n"
            "    print(flush=True)\n    input()"
        )
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        started.append(process := subprocess.Popen([sys.executable, "-c", code], **pipes))
        assert process.stdout.readline()
        return process

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("exists", [False, True])
def test_a_second_run_into_a_folder_is_refused(run, folder, other_run, exists):
    if exists:
        Path("out").mkdir()
    first = other_run("atomic_folder", "out")
    for line in (
        "simulate jump:0.5 --out out",
        f"simulate jump:0.5 --force --out ../{folder.name}/out",
        "align model.safetensors study --out out",
        "demo --out out",
    ):
        result = run(*line.split())
        assert result.status == 1 and "Another run is writing" in result.err, line
    assert run("features", "take.bin", "--out", "beside").status == 0
    first.stdin.write(b"\n")
    first.stdin.flush()
    assert first.wait() == 0
    assert [path.name for path in Path("out").iterdir()] == ["a.txt"]
    assert not list(folder.rglob(".partial*"))


def test_a_file_that_appears_during_the_write_is_kept(tmp_path):
    refusal = pytest.raises(rm.RadarMotionError, match="already exists")
    with refusal, atomic_output(tmp_path / "a") as draft:
        draft.write_text("second")
        (tmp_path / "a").write_text("first")
    assert (tmp_path / "a").read_text() == "first"


@pytest.mark.parametrize(
    ("writer", "path", "line"),
    [
        ("atomic_output", "x.npy", "features take.bin --out y.npy"),
        ("atomic_folder", "new", "simulate jump:0.5 --out new"),
        ("atomic_folder", "empty", "simulate jump:0.5 --out empty"),
    ],
)
def test_the_next_run_clears_what_a_kill_left(run, folder, other_run, writer, path, line):
    for name in ("empty", ".partial-0123abcd", ".partial-notes"):
        Path(name).mkdir()
    alive, killed = other_run("atomic_output", "alive.txt"), other_run(writer, path)
    killed.kill()
    killed.wait()
    assert len(list(folder.rglob(".partial-*/*.*"))) + len(list(folder.rglob("new/a.txt"))) == 2
    assert run(*line.split()).status == 0
    alive.stdin.write(b"\n")
    alive.stdin.flush()
    assert alive.wait() == 0 and Path("alive.txt").read_text() == "half"
    assert [path.name for path in folder.rglob(".partial*")] == [".partial-notes"]


@pytest.mark.parametrize(
    "line",
    [
        "train none --out locked/m.safetensors",
        "enroll none --out locked/m.safetensors",
        "export none --out locked/m.onnx",
        "recognize none none --out locked/events.csv",
        "evaluate none --csv locked/results.csv",
        "score none none --report locked/report.html",
        "features none --out locked/map.nc",
        "features none --out locked",
        "simulate jump --out locked/study",
        "inspect study --sheet locked/sheet.png",
        "demo --out locked",
    ],
)
def test_a_read_only_folder_is_refused_before_the_work(run, folder, monkeypatch, line):
    """Permissions do not bind an administrator, so the system's refusal is played here."""

    def refusing(create):
        def create_elsewhere(path, *args, **kwargs):
            if Path(path).parent.name == "locked":
                raise PermissionError(errno.EACCES, "Permission denied", path)
            return create(path, *args, **kwargs)

        return create_elsewhere

    Path("locked").mkdir()
    monkeypatch.setattr(os, "mkdir", refusing(os.mkdir))
    result = run(*line.split())
    assert result.status == 1 and result.err.startswith("error: Cannot write locked")
    assert not list(Path("locked").iterdir())


@pytest.mark.parametrize(
    "line",
    [
        "enroll study --out take.bin",
        "enroll study --out take.json",
        "enroll study --out study/index.csv",
        "enroll study --out weights.safetensors",
        "train study --steps 1 --out map.png",
        "train study --steps 1 --base model.safetensors --out model.safetensors",
        "features take.bin --out cube.npy",
        "features take.bin --out iq.npy",
        "features map.png --out link.png",
        "recognize model.safetensors take.bin --out study/index.csv",
        "recognize model.safetensors take.bin --out radar.txt",
        "recognize model.safetensors take.bin --out rules.txt",
        "recognize model.safetensors take.bin --out points.csv",
        "recognize model.safetensors map.png --picture map.png",
        "evaluate study --csv take.csv",
        "evaluate study --splits study/index.csv",
        "score model.safetensors study --predictions model.safetensors",
        "score model.safetensors study --latex take.bin",
        "inspect pictures --sheet pictures/jump/map.png",
        "align model.safetensors study --out study",
        "align model.safetensors study --out take.bin",
        "simulate jump:0.5 --out take.bin",
        "simulate jump:0.5 --out results",
        "demo --out take.bin",
        "record --card 127.0.0.2 --config take.json --out model.safetensors",
        "record --card 127.0.0.2 --config take.json --out take.bin",
        "record --card 127.0.0.2 --config take.json --out axes.bin",
    ],
)
def test_force_replaces_no_input_and_no_other_kind_of_file(run, folder, line):
    from safetensors.numpy import save_file

    save_file({"a": np.zeros(3)}, "weights.safetensors", {"format": "pt"})
    np.save("cube.npy", np.ones((2, 4, 1, 8), np.complex64))
    np.save("iq.npy", np.ones((600, 2)))
    os.link("map.png", "link.png")
    Path("pictures/jump").mkdir(parents=True)
    shutil.copy("map.png", "pictures/jump")
    Path("results").mkdir()
    for name, text in {
        "radar.txt": "sensorStop\nchannelCfg 15 1 0\n",
        "rules.txt": "jump -> squat\n",
        "points.csv": "frame,x,y,z\n0,1,2,3\n",
        "results/index.csv": "protocol,held_out,accuracy\ncross,p1,0.5\n",
        "axes.json": '{"time_step_s": 0.05}',
    }.items():
        Path(name).write_text(text)
    before = contents(folder)
    result = run(*line.split(), "--force")
    assert result.status == 1
    assert "even with --force" in result.err or "is a file" in result.err
    assert contents(folder) == before


def test_force_in_python_spares_them_too(folder):
    before, recognizer = contents(folder), rm.Recognizer.load("model.safetensors")
    scored = rm.score_model(recognizer, "study")
    for write in (
        lambda: recognizer.save("take.bin", force=True),
        lambda: rm.save_evaluation(scored, csv="study/index.csv", force=True),
        lambda: write_take("take.bin", rm.open("take.bin"), force=True),
        lambda: write_labels("model.safetensors", [], force=True),
    ):
        with pytest.raises(rm.RadarMotionError, match="even with"):
            write()
    assert contents(folder) == before


@pytest.mark.parametrize(
    "line",
    [
        "enroll study --base model.safetensors --out model.safetensors",
        "enroll study --out any-name",
        "enroll study --out damaged.safetensors",
        "features take.bin --kind range-doppler,range-time --out maps --format npy",
        "features take.bin --out map.svg",
        "recognize model.safetensors take.bin --out found.csv --picture x.jpg",
        "recognize model.safetensors take.bin --out events.txt",
        "evaluate study --steps 0 --shots 1 --episodes 1 --csv a --splits b --predictions c",
        "score model.safetensors study --csv a --predictions b --latex c --report d.html",
        "score model.safetensors study --streams --csv a --predictions b",
        "align model.safetensors study --out timed",
        "simulate jump:0.5 --out raw",
    ],
)
def test_force_replaces_an_earlier_output(run, folder, line):
    Path("damaged.safetensors").write_bytes(Path("model.safetensors").read_bytes()[:20])
    for _ in range(2):
        result = run(*line.split(), "--force")
        assert result.status == 0, result.err
    assert not list(folder.rglob(".partial*"))


@pytest.mark.parametrize("seed", range(20))
def test_raw_samples_of_any_level_are_replaced_as_a_recording(tmp_path, made, seed):
    (tmp_path / "take.bin").write_bytes(np.random.default_rng(seed).bytes(4096))
    write_take(tmp_path / "take.bin", rm.open(made / "take.bin"), force=True)
    assert (tmp_path / "take.bin").read_bytes() == (made / "take.bin").read_bytes()


CHATTY = """
import logging, warnings, radarmotion as rm
load = rm.Grammar.load
def chatty(source):
    warnings.simplefilter("always")
    warnings.warn("chatter")
    logging.getLogger("library").error("chatter")
    logging.warning("chatter")
    logging.getLogger("radarmotion.events").warning("ours")
    return load(source)
rm.Grammar.load = chatty
"""


def test_only_our_own_warnings_reach_the_user():
    assert in_process("grammar paper", CHATTY).stderr == "warning: ours\n"
    asking = os.environ | {"PYTHONWARNINGS": "default"}
    assert "UserWarning: chatter" in in_process("grammar paper", CHATTY, env=asking).stderr
