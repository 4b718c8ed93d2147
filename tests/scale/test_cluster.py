import json
import sys
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import xarray

from radarmotion._runtime import cluster
from radarmotion.core.errors import RadarMotionError
from radarmotion.simulate.plans import Design
from radarmotion.simulate.studies import simulate_study
from tests.evaluate.toy import write_study
from tests.recognizer.conftest import SMALL
from tests.scale import jobs
from tests.scale.programs import PATIENCE_S, free_port, running, wait_until

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """A real `dask scheduler` and its workers, in another working directory than the test's."""

    def __init__(self, stack, folder):
        self.stack, self.folder, self.workers = stack, folder, []
        port = free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self.start("scheduler", "--port", port)
        client = distributed.Client(self.address, timeout=PATIENCE_S, set_as_default=False)
        self.client = stack.enter_context(client)

    def start(self, *arguments):
        command = running("dask", *arguments, *LOOPBACK, cwd=self.folder)
        return self.stack.enter_context(command)

    def fill(self, size):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        wait_until(lambda: len(self.client.nthreads()) == len(self.workers))
        while len(self.workers) < size:
            self.workers.append(self.start("worker", self.address, "--nthreads", 1, "--no-nanny"))
        wait_until(lambda: len(self.client.nthreads()) == size)

    def allow_failures(self, count):
        self.client.run_on_scheduler(jobs.allow_failures, count=count)

    @contextmanager
    def killing_at(self, event, text, deaths=1):
        """Workers die at one point in the middle of a job, whichever of them gets it and when."""
        alive = len(self.workers) - deaths
        with TemporaryDirectory(dir=self.folder) as markers:
            self.client.run(jobs.die_at, event, text, Path(markers), deaths)
            yield
            assert len(list(Path(markers).iterdir())) == deaths
        wait_until(lambda: sum(worker.poll() is None for worker in self.workers) == alive)


@pytest.fixture(scope="module")
def _cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("elsewhere"))


@pytest.fixture
def dask(_cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _cluster.fill(2)
    _cluster.allow_failures(3)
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


def test_simulate_writes_the_same_bytes_though_a_worker_is_killed(dask, run):
    Path("bad.bvh").write_text("HIERARCHY")
    study = ["simulate", "jump", "bad.bvh", "--takes", 5, "--seconds", 0.3]
    here = run(*study, "--out", "here")
    with dask.killing_at("os.rename", "p1_jump_3_200cm_0deg.csv"):
        there = run(*study, "--out", "there", "--scheduler", dask.address)
    assert here.status == there.status == 1 and "bad.bvh, line 1" in there.err
    assert contents("there") == contents("here")
    assert len(list(Path("there").glob("*.bin"))) == 5


def test_features_writes_the_same_maps_though_a_worker_is_killed(dask, run):
    simulate_study("jump", "study", Design(takes=5, duration_s=1, waveform=SMALL))
    takes = sorted(Path("study").glob("*.bin"))
    takes[1].write_bytes(b"")
    here = run("features", *takes, "--out", "here", "--json")
    with dask.killing_at("os.rename", f"{takes[2].stem}.micro-doppler.nc"):
        there = run("features", *takes, "--out", "there", "--json", "--scheduler", dask.address)
    for result in here, there:
        assert [each["path"] for each in json.loads(result.out)["failed"]] == [str(takes[1])]
        assert result.status == 1 and "is empty" in result.err
    assert contents("there") == contents("here") and len(contents("there")) == 4
    assert not list(Path().glob(".partial-*"))


def test_evaluate_gives_the_same_answers_though_a_worker_is_killed(dask, run):
    write_study(Path("study"), "ABC")
    command = ["evaluate", "study", "--method", "tests.scale.jobs:Announcing", "--shots", 1]
    command += ["--episodes", 5, "--no-cache", "--json", "--predictions"]
    here = run(*command, "here.csv").json
    with dask.killing_at("train", "AC"):
        there = run(*command, "there.csv", "--scheduler", dask.address).json
    for result in *here["results"], *there["results"]:
        result.pop("training_s", None)
    assert there["results"] == here["results"] and len(here["results"]) == 3
    assert Path("there.csv").read_text() == Path("here.csv").read_text()


def test_a_take_that_kills_every_worker_that_tries_it_does_not_lose_the_rest(dask, caplog):
    dask.fill(3)
    dask.allow_failures(0)  # So each job that waits on a dying worker is blamed at once.
    design = Design(takes=12, duration_s=0.3, waveform=SMALL)
    with dask.killing_at("os.rename", "p1_jump_1_200cm_0deg.csv", deaths=2):
        study = simulate_study("jump", "study", design, scheduler=dask.address)
    assert [failure.source for failure in study.failed] == ["p1_jump_1_200cm_0deg"]
    assert "more memory" in caplog.text
    assert len(study.rows) == 11 and len(contents("study")) == 3 * 11 + 1


@pytest.mark.parametrize("address", ["", "carrier-pigeon://127.0.0.1:1", "127.0.0.1:{port}"])
def test_a_scheduler_that_is_not_there_is_one_error(run, tmp_path, monkeypatch, address):
    monkeypatch.setattr(cluster, "CONNECT_S", 0.2)
    address = address.format(port=free_port())
    result = run("simulate", "jump", "--out", tmp_path / "out", "--scheduler", address)
    assert (result.status, result.err.count("error:")) == (1, 1)
    assert "tcp://HOST:8786" in result.err
    assert not list(tmp_path.iterdir())


def test_a_module_that_the_cluster_lacks_is_one_error(dask, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def double(job):\n    return 2 * job\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RadarMotionError, match=r"only_here.*PYTHONPATH"):
        list(cluster.map_jobs(import_module("only_here").double, [1], scheduler=dask.address))


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(RadarMotionError, match=r'pip install "\.\[cluster\]"'):
        list(cluster.map_jobs(abs, [1], scheduler="tcp://127.0.0.1:1"))
