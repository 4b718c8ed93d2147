"""Rows of the matrix: enrolling, training and evaluating."""

import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import jinja2
import matrix_inputs as made
import matrix_plain as plain
import numpy as np
import torch
from matrix_case import Case, Limit, page
from torch.utils.flop_counter import FlopCounterMode, flop_registry

import radarmotion as rm
from radarmotion.evaluate.report.outputs import ReportFiles
from radarmotion.evaluate.run import evaluate_methods
from radarmotion.methods.default.encoders import Convolution
from radarmotion.methods.default.support_set import COPIES

PLAIN = "Plain network and ridge fits of the same size"
FEATURES = 2480
"""As many as the default method has of a spectrogram."""


def plain_levels(folder: Path) -> np.ndarray:
    paths = sorted(folder.glob("*.npy"), key=lambda path: int(path.stem))
    return np.array([plain.levels_of(np.load(path)) for path in paths])


def plain_variations(network, levels: np.ndarray) -> np.ndarray:
    """(clip, variation, feature). A shift stands in for the physical variations."""
    shifted = (np.roll(levels, shift, axis=2) for shift in range(COPIES))
    features = np.stack([plain.encode_clips(network, each) for each in shifted], axis=1)
    return features.take(np.arange(FEATURES), axis=2, mode="wrap")


def plain_enrolment(levels: np.ndarray, classes: int) -> None:
    """One fit for whole motions, and one for their parts."""
    varied = np.concatenate(plain_variations(plain.network(), levels))
    for _ in range(2):
        plain.ridge(varied, np.arange(len(varied)) * classes // len(varied))


def enroll(inputs: Path, size: int) -> Case:
    folder = made.clips(inputs, 10 * size, 5)
    return Case(
        f"{10 * size} classes",
        PLAIN,
        lambda: plain_enrolment(plain_levels(folder), 10 * size),
        lambda: rm.Recognizer.enroll(folder).save("model.safetensors"),
        ["enroll", folder, "--out", "model.safetensors"],
    )


def teach(inputs: Path, size: int) -> Case:
    """One more example for a model of 15. In the page, it is marked in a longer take."""
    take, model = made.raw_take(inputs, "small", made.SMALL, 900 * size), made.model(inputs)
    marked = {"path": take.name, "label": "new", "start_s": 0, "end_s": 3}

    def baseline() -> None:
        frames = next(plain.frames_of(take, made.SMALL, made.CLIP_STEPS))
        levels = plain.levels_of(*plain.maps_of([frames], made.SMALL))
        plain_enrolment(np.stack([levels] * 16), 6)

    visit = page(take.parent, model, "POST", "enrol", json=marked)
    return Case(f"in {36 * size} s", PLAIN, baseline, page=visit)


def arithmetic(work: Callable[[], object], clock: Callable[[], float]) -> float:
    """The seconds of a network's products and convolutions, at the rate of a large product."""

    @cache
    def seconds_an_operation(dtype: torch.dtype) -> float:
        square, times = torch.ones(1024, 1024, dtype=dtype), []
        for _ in range(5):
            start = clock()
            square @ square
            times.append(clock() - start)
        return min(times) / (2 * 1024**3)

    operations = {}

    def by_precision(formula: Callable) -> Callable:
        def count(first, *others, **options) -> int:
            own = formula(first, *others, **options)
            operations[first.dtype] = operations.get(first.dtype, 0) + own
            return own

        count._get_raw = True
        return count

    def recurrent(steps, input_weights, hidden_weights, *_, **__) -> int:
        return 2 * steps[..., 0].numel() * (input_weights.numel() + hidden_weights.numel())

    in_numpy, convolve = [], Convolution.__call__

    def counted_convolution(layer: Convolution, *given) -> np.ndarray:
        """The default method's encoder runs in NumPy whenever it does not learn."""
        output = convolve(layer, *given)
        in_numpy.append(2 * output[..., 0].size * layer.kernel.size)
        return output

    aten = torch.ops.aten
    formulas = flop_registry | {
        aten.mkldnn_rnn_layer: recurrent,
        aten.mkldnn_rnn_layer_backward: lambda *given, **_: 2 * recurrent(*given),
    }
    counted = {operation: by_precision(formula) for operation, formula in formulas.items()}
    with (
        FlopCounterMode(display=False, custom_mapping=counted),
        patch.object(Convolution, "__call__", counted_convolution),
    ):
        work()
    operations[torch.float32] = operations.get(torch.float32, 0) + sum(in_numpy)
    return sum(count * seconds_an_operation(dtype) for dtype, count in operations.items())


def train(method: str, inputs: Path, size: int) -> Case:
    folder, steps = made.clips(inputs, 5, 8), 2 * size

    def python() -> None:
        rm.Recognizer.train(folder, method, steps=steps)

    command = ["train", folder, "--method", method, "--steps", steps, "--out", "m.safetensors"]
    limit = Limit(partial(arithmetic, python))
    return Case(f"{steps} steps", "Limit: the networks' products alone", limit, python, command)


def train_classical(inputs: Path, size: int) -> Case:
    from sklearn.decomposition import PCA
    from sklearn.svm import SVC

    folder = made.clips(inputs, 5, 20 * size)

    def baseline() -> None:
        levels = plain_levels(folder)
        reduced = PCA(50, random_state=0).fit_transform(levels.reshape(len(levels), -1))
        SVC().fit(reduced, np.arange(len(levels)) * 5 // len(levels))

    return Case(
        f"{100 * size:,} takes",
        "scikit-learn's PCA and SVC",
        baseline,
        lambda: rm.Recognizer.train(folder, "pca-svm").classes,
        ["train", folder, "--method", "pca-svm", "--out", "m.safetensors"],
    )


def evaluation(inputs: Path, size: int) -> Case:
    folder, episodes = made.clips(inputs, 5, 6, 2), 20 * size

    def baseline() -> None:
        varied = plain_variations(plain.network(), plain_levels(folder))
        takes, rng = varied.reshape(5, 2, 6, COPIES, -1), np.random.default_rng(0)
        for person, _ in np.ndindex(2, episodes):
            support = takes[:, 1 - person, rng.permutation(6)[:5]].reshape(25 * COPIES, -1)
            weights = plain.ridge(support, np.arange(5).repeat(5 * COPIES))
            (takes[:, person, :, 0] @ weights).argmax(axis=2)

    return Case(
        f"{episodes} episodes",
        "Plain network, and one ridge fit an episode",
        baseline,
        lambda: evaluate_methods(folder, steps=0, shots=5, episodes=episodes).to_json(),
        ["evaluate", folder, "--steps", 0, "--shots", 5, "--episodes", episodes],
    )


def report(inputs: Path, size: int) -> Case:
    sys.path.append(str(Path(__file__).resolve().parents[1]))
    from tests.evaluate.toy import Profile

    classes = 3 * size  # A report draws the confusions of up to 30.
    done = evaluate_methods(
        made.clips(inputs, classes, 3, 2), methods=[Profile], shots=1, episodes=10
    )

    def baseline() -> None:
        table = "{% for r in rows %}<tr>{% for n in r %}<td>{{ n }}{% endfor %}{% endfor %}"
        rows = np.eye(classes, dtype=int).tolist()
        Path("plain.html").write_text(jinja2.Template(table, autoescape=True).render(rows=rows))

    python = partial(ReportFiles(Path("report.html")).write, done)
    return Case(f"{classes} classes", "Jinja2: one confusion matrix", baseline, python)


_NETWORKS = "default", "channel-dn4", "transformer", "bilstm-ctc", "dcnn"

ROWS = {
    "enroll": enroll,
    "teach": teach,
    **{f"train-{method}": partial(train, method) for method in _NETWORKS},
    "train-pca-svm": train_classical,
    "evaluate": evaluation,
    "report": report,
}
