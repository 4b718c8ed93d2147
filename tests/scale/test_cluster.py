import json
import sys
from contextlib import ExitStack, nullcontext
from itertools import count
from pathlib import Path

import pytest
import xarray

from radarmotion import cluster, progress
from radarmotion.errors import RadarMotionError
from radarmotion.maps import Kind
from radarmotion.simulate.plans import Design
from radarmotion.simulate.studies import simulate_study
from tests.evaluate.toy import PROFILE, write_study
from tests.recognizer.conftest import SMALL
from tests.scale import jobs
from tests.scale.programs import free_port, running, wait_until

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """A real `dask scheduler` and its workers, in another working directory than the test's."""

    def __init__(self, stack, folder):
        self.stack, self.folder, self.workers = stack, folder, []
        port = free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self.start("scheduler", "--port", port, DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="1")

    def start(self, *arguments, **environment):
        command = running("dask", *arguments, *LOOPBACK, cwd=self.folder, **environment)
        return self.stack.enter_context(command)

    def fill(self, size):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < size:
            self.workers.append(self.start("worker", self.address, "--nthreads", 1, "--no-nanny"))
        with distributed.Client(self.address, timeout=300, set_as_default=False) as client:
            wait_until(lambda: len(client.nthreads()) == size)


@pytest.fixture(scope="module")
def _cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("elsewhere"))


@pytest.fixture
def dask(_cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _cluster.fill(2)
    return _cluster


def contents(folder):
    """HDF5 may lay equal values out differently."""
    return {
        path.name: xarray.load_dataset(path).to_dict()
        if path.suffix == ".nc"
        else path.read_bytes()
        for path in Path(folder).iterdir()
    }


def test_both_workers_work_and_their_warnings_reach_the_user(dask, caplog):
    found = cluster.map_jobs(jobs.warn, range(20), scheduler=dask.address)
    assert set(found) == {worker.pid for worker in dask.workers}
    notes = [note.message for note in caplog.records if note.name == "radarmotion.test"]
    assert notes == [f"Job {number} lost chirps." for number in range(20)]


def test_simulate_and_features_write_the_same_bytes_as_a_local_run(dask, run):
    on_workers = ["--scheduler", dask.address]
    study = ["simulate", "jump", "--takes", 3, "--seconds", 0.5]
    assert run(*study, "--out", "here").status == 0
    assert run(*study, "--out", "there", *on_workers).status == 0
    assert contents("there") == contents("here")

    takes = sorted(Path("here").glob("*.bin"))
    takes[1].write_bytes(b"")
    for folder, options in ("maps", []), ("far", on_workers):
        result = run("features", *takes, "--format", "npy", "--out", folder, "--json", *options)
        assert [each["path"] for each in json.loads(result.out)["failed"]] == [str(takes[1])]
        assert "is empty" in result.err
    assert contents("far") == contents("maps")
    assert len(list(Path("far").glob("*.npy"))) == 2


def test_evaluate_scores_as_a_local_run_does(dask, run):
    write_study(Path("study"), "ABC")
    command = ["evaluate", "study", "--method", PROFILE, "--shots", 1, "--no-cache", "--json"]
    command += ["--episodes", 5, "--steps", 0]
    here = run(*command, "--predictions", "here.csv").json
    there = run(*command, "--predictions", "there.csv", "--scheduler", dask.address).json
    assert there["results"] == here["results"]
    assert Path("there.csv").read_text() == Path("here.csv").read_text()


def test_a_worker_killed_half_way_changes_nothing(dask):
    done = count(1)

    def kill_half_way(amount):
        if next(done) == 6:
            dask.workers[0].kill()
            dask.workers[0].wait()

    design = Design(takes=12, duration_s=3, waveform=SMALL)
    simulate_study("walk", "here", design, features=[Kind.MICRO_DOPPLER])
    with progress.listening(lambda *_: nullcontext(kill_half_way)):
        simulate_study(
            "walk", "there", design, features=[Kind.MICRO_DOPPLER], scheduler=dask.address
        )
    assert dask.workers[0].poll() is not None
    assert contents("there") == contents("here")


def test_a_job_that_kills_its_workers_does_not_lose_the_rest(dask):
    dask.fill(3)
    found = cluster.map_jobs(jobs.die_at_one, [1], scheduler=dask.address, if_lost=str)
    assert "more memory" in next(found)
    found.close()
    assert list(cluster.map_jobs(jobs.die_at_one, [0, 2], scheduler=dask.address)) == [0, 2]


@pytest.mark.parametrize("address", ["", "carrier-pigeon://127.0.0.1:1", "127.0.0.1:{port}"])
def test_a_scheduler_that_is_not_there_is_one_error(run, tmp_path, monkeypatch, address):
    monkeypatch.setattr(cluster, "CONNECT_S", 0.2)
    address = address.format(port=free_port())
    result = run("simulate", "jump", "--out", tmp_path / "out", "--scheduler", address)
    assert (result.status, result.err.count("error:")) == (1, 1)
    assert "tcp://HOST:8786" in result.err
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(RadarMotionError, match=r'pip install "\.\[cluster\]"'):
        list(cluster.map_jobs(abs, [1], scheduler="tcp://127.0.0.1:1"))
