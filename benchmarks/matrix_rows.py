"""The rows of the matrix. Each makes a `Case` for a size, and writes to the working directory."""

import hashlib
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path

import matrix_inputs as made
import numpy as np
import torch
from fastapi.testclient import TestClient
from map_peers import plain_map
from maps import SHAPES
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits
from torch.utils.flop_counter import FlopCounterMode

import radarmotion as rm
from radarmotion.data.dataset_checks import check_dataset
from radarmotion.data.examples import Grid
from radarmotion.data.loading import fit_preprocessing, load_examples
from radarmotion.dsp.gate import REACH_M
from radarmotion.dsp.scene import Scene
from radarmotion.evaluate.run import evaluate_methods
from radarmotion.fewshot.default.network import MotionEncoder
from radarmotion.fewshot.default.shapes import VELOCITY_BINS
from radarmotion.maps import Kind
from radarmotion.report.features import plan_jobs, write_all
from radarmotion.report.outputs import Outputs
from radarmotion.simulate.plans import Design
from radarmotion.simulate.studies import simulate_study
from radarmotion.web.folder import Folder
from radarmotion.web.site import build_site

ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Case:
    size: str
    baseline_name: str
    baseline: Callable
    python: Callable | None = None
    command: list | None = None
    page: Callable | None = None
    baseline_is_limit: bool = False
    """Then `baseline(clock)` returns the seconds, and is not itself timed."""


def warm_up() -> None:
    """Load the libraries and kernels, on one thread: thread pools do not survive a fork."""
    for module in "xarray", "h5netcdf", "torch._dynamo", "radarmotion.fewshot.default.encoders":
        import_module(module)
    with threadpool_limits(1):
        rm.micro_doppler(made.simulate_take("jump", made.SMALL))


def arithmetic(size: str, count_operations: Callable[[], float], **interfaces) -> Case:
    """Beside the networks' operations at the rate of a large float32 product; bfloat16 beats it."""

    def seconds(clock) -> float:
        square, times = torch.ones(1024, 1024), []
        for _ in range(3):
            start = clock()
            square @ square
            times.append(clock() - start)
        return count_operations() * min(times) / (2 * 1024**3)

    return Case(size, "the networks' arithmetic", seconds, **interfaces, baseline_is_limit=True)


def operations_of(work: Callable[[], object]) -> float:
    with FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops()


def encoding(steps: int) -> Callable[[], float]:
    """The operations with which the default method encodes so many steps, once each."""
    levels = torch.zeros(1, 1000, VELOCITY_BINS)
    return lambda: operations_of(lambda: MotionEncoder(Kind.MICRO_DOPPLER)(levels)) * steps / 1000


def page(folder: Path, model: Path | None, method: str, route: str, **request) -> Callable:
    def visit() -> None:
        site = build_site(Folder(folder), model and rm.Recognizer.load(model))
        client = TestClient(site, base_url="http://127.0.0.1")
        client.request(method, f"/api/{route}", **request).raise_for_status()

    return visit


def write_maps(paths: list[Path], kind: str, out: str) -> None:
    for _, error in write_all(plan_jobs(paths, [Kind(kind)], Path(out)), None, Scene()):
        assert error is None, error


def start_up(arguments: list, modules: str, inputs: Path, size: int) -> Case:
    plain = partial(subprocess.run, [sys.executable, "-c", f"import {modules}"], check=True)
    return Case("once", f"importing {modules}", plain, command=arguments)


def inspect_take(inputs: Path, size: int) -> Case:
    path = made.raw_take(inputs, "standard", SHAPES["standard"], 50 * size)
    python, command = partial(rm.open, path), ["inspect", path]
    return Case(f"{50 * size} frames", "reading the file", path.read_bytes, python, command)


def one_map(kind: str, shape: str, inputs: Path, size: int) -> Case:
    waveform = SHAPES[shape]
    path = made.raw_take(inputs, shape, waveform, 50 * size)

    def plain() -> None:
        gate = slice(2 * round(REACH_M / waveform.range_resolution_m) + 1)
        compute = plain_map(waveform, Kind(kind), gate)
        with Path("plain").open("wb") as file:
            for frame in np.memmap(path, "<i2", "r").reshape(-1, 1, waveform.frame_bytes // 2):
                compute(np.asarray(frame)).tofile(file)

    return Case(
        f"{50 * size} frames",
        "NumPy and SciPy",
        plain,
        partial(write_maps, [path], kind, "map.npy"),
        ["features", path, "--kind", kind, "--out", "map.npy"],
        page(path.parent, None, "GET", "recording", params={"path": path.name})
        if kind == Kind.MICRO_DOPPLER
        else None,
    )


def many_maps(inputs: Path, size: int) -> Case:
    paths = made.many_raw_takes(inputs, 20 * size)

    def plain() -> None:
        import xarray

        compute = plain_map(made.SMALL, Kind.MICRO_DOPPLER, slice(None))
        for path in paths:
            power_db = compute(np.fromfile(path, "<i2").reshape(made.CLIP_STEPS, -1))
            xarray.DataArray(power_db).to_netcdf(f"{path.stem}.nc", engine="h5netcdf")

    python = partial(write_maps, paths, "micro-doppler", "maps")
    command = ["features", *paths, "--out", "maps"]
    return Case(f"{len(paths)} files", "NumPy, SciPy and xarray", plain, python, command)


def plain_picture(steps: int) -> None:
    figure = Figure(figsize=(10, 4))
    figure.colorbar(figure.subplots().imshow(np.random.default_rng(0).random((64, steps))))
    figure.savefig("plain.png", dpi=150)


def picture(inputs: Path, size: int) -> Case:
    path = made.raw_take(inputs, "small", made.SMALL, 900 * size)
    plain = partial(plain_picture, 900 * size)
    python = partial(write_maps, [path], "micro-doppler", "map.png")
    command = ["features", path, "--out", "map.png"]
    return Case(f"{36 * size} s", "Matplotlib on a ready map", plain, python, command)


def simulate(inputs: Path, size: int) -> Case:
    def plain() -> None:
        rng = np.random.default_rng(0)
        with Path("plain").open("wb") as file:
            for _ in range(2 * size * 100):
                noise = rng.standard_normal(made.PAPER2_WAVEFORM.frame_bytes // 2, np.float32)
                noise.astype("<i2").tofile(file)

    design = Design(takes=2 * size, duration_s=3)
    python = partial(simulate_study, "jump", "study", design)
    command = ["simulate", "jump", "--takes", 2 * size, "--seconds", 3, "--out", "study"]
    return Case(f"{2 * size} takes", "writing as much plain noise", plain, python, command)


def small_files(is_loaded: bool, inputs: Path, size: int) -> Case:
    folder = made.clips(inputs, 10, 100 * size)

    def plain() -> None:
        for path in folder.glob("*.npy"):
            levels = np.load(path)
            digest = hashlib.sha256(levels).hexdigest()
            if is_loaded:
                np.save(digest, np.clip(levels - np.median(levels), 0, 40) / 40)

    def load() -> None:
        dataset = rm.Dataset.open(folder)
        load_examples(dataset, fit_preprocessing(dataset, Grid(inputs=(Kind.MICRO_DOPPLER,))))

    case = Case(f"{1000 * size} files", "a plain NumPy loop", plain, load)
    check = lambda: check_dataset(rm.Dataset.open(folder))  # noqa: E731
    return case if is_loaded else replace(case, python=check, command=["inspect", folder])


def enroll(inputs: Path, size: int) -> Case:
    folder = made.clips(inputs, 10 * size, 5)
    return arithmetic(
        f"{10 * size} classes",
        lambda: operations_of(lambda: rm.Recognizer.enroll(folder)),
        python=lambda: rm.Recognizer.enroll(folder).save("model.safetensors"),
        command=["enroll", folder, "--out", "model.safetensors"],
    )


def teach(inputs: Path, size: int) -> Case:
    take, model = made.raw_take(inputs, "small", made.SMALL, 900 * size), made.model(inputs)
    short = made.raw_take(inputs, "small", made.SMALL, made.CLIP_STEPS)
    marked = {"path": take.name, "label": "new", "start_s": 0, "end_s": 3}

    def python() -> None:
        rm.Recognizer.load(model).add("new", short)

    visit = page(take.parent, model, "POST", "enrol", json=marked)
    return arithmetic(f"in {36 * size} s", partial(operations_of, python), page=visit)


def classify(suffix: str, inputs: Path, size: int) -> Case:
    model, paths = made.model(inputs, suffix), made.many_raw_takes(inputs, 20 * size)
    return arithmetic(
        f"{len(paths)} files",
        encoding(len(paths) * made.CLIP_STEPS),
        python=lambda: list(map(rm.Recognizer.load(model).classify, paths)),
        command=["classify", model, *paths],
    )


def recognize(suffix: str, inputs: Path, size: int) -> Case:
    model, take = (
        made.model(inputs, suffix),
        made.raw_take(inputs, "small", made.SMALL, 9000 * size),
    )
    return arithmetic(
        f"{6 * size} min",
        encoding(9000 * size),
        python=lambda: rm.Recognizer.load(model).recognize(take),
        command=["recognize", model, take],
        page=page(take.parent, model, "GET", "proposal", params={"path": take.name}),
    )


def follow(suffix: str, inputs: Path, size: int) -> Case:
    """Frame by frame, as `live` does. benchmarks/live.py adds the socket."""
    model, take = made.model(inputs, suffix), made.raw_take(inputs, "small", made.SMALL, 100 * size)

    def python() -> None:
        session = rm.Recognizer.load(model).follow(made.SMALL)
        for frames in rm.open(take).blocks(1):
            session.push(frames)

    return arithmetic(f"{4 * size} s", encoding(100 * size), python=python)


def train(method: str, inputs: Path, size: int) -> Case:
    folder = made.clips(inputs, 5, 8)
    python = partial(rm.Recognizer.train, folder, method, steps=2 * size)
    command = ["train", folder, "--method", method, "--steps", 2 * size, "--out", "m.safetensors"]
    count = partial(operations_of, python)
    return arithmetic(f"{2 * size} steps", count, python=python, command=command)


def evaluation(inputs: Path, size: int) -> Case:
    folder = made.clips(inputs, 5, 6, 2)
    python = partial(evaluate_methods, folder, steps=0, shots=5, episodes=10 * size)
    command = ["evaluate", folder, "--steps", 0, "--shots", 5, "--episodes", 10 * size]
    count = partial(operations_of, python)
    return arithmetic(f"{10 * size} episodes", count, python=python, command=command)


def report(inputs: Path, size: int) -> Case:
    sys.path.append(str(ROOT))
    from tests.evaluate.toy import Profile

    done = evaluate_methods(
        made.clips(inputs, 10 * size, 3, 2), methods=[Profile], shots=1, episodes=10
    )
    python = lambda: Outputs(Path("report.html"), None, None, None, None, False).write(done)  # noqa: E731
    return Case(f"{10 * size} classes", "one plain picture", partial(plain_picture, 100), python)


_CONFIG = ROOT / "src/radarmotion/capture/configs/whole-body-77ghz.cfg"
_RUNTIMES = {"": ".safetensors", "-onnx": ".onnx"}

ROWS: dict[str, Callable[[Path, int], Case]] = {
    "help": partial(start_up, ["--help"], "typer"),
    "inspect-config": partial(start_up, ["inspect", _CONFIG], "typer, numpy"),
    "inspect-take": inspect_take,
    "inspect-files": partial(small_files, False),
    "load-files": partial(small_files, True),
    **{kind: partial(one_map, kind, "standard") for kind in map(str, Kind)},
    **{
        f"{kind}-{shape}": partial(one_map, kind, shape)
        for kind in ("range-doppler", "micro-doppler")
        for shape in ("odd", "real", "3-tx")
    },
    "features-files": many_maps,
    "picture": picture,
    "simulate": simulate,
    "enroll": enroll,
    "teach": teach,
    **{
        f"{row.__name__}{ending}": partial(row, suffix)
        for row in (classify, recognize, follow)
        for ending, suffix in _RUNTIMES.items()
    },
    **{f"train-{m}": partial(train, m) for m in ("default", "channel-dn4", "transformer", "dcnn")},
    "evaluate": evaluation,
    "report": report,
}
