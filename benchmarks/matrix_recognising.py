"""Rows of the matrix: using a model, and exporting it."""

import logging
import os
import warnings
from functools import partial
from pathlib import Path

import matrix_inputs as made
import matrix_plain as plain
import numpy as np
import torch
from matrix_case import Case, page, require

import radarmotion as rm
from radarmotion.core.maps import Kind
from radarmotion.methods.default.layers import STRIDE
from radarmotion.methods.default.planes import VELOCITY_BINS, map_planes
from radarmotion.methods.sequence.alignment import write_aligned
from radarmotion.sources.readers import open_source

PLAIN = "Plain maps and network, no heads"


def same_features(model: Path, take: Path, _: object, rows: np.ndarray) -> None:
    """The plain levels are coarser than ours, so the features are alike and not equal."""
    recognizer = rm.Recognizer.load(model)
    clip = next(recognizer.preprocessing.blocks(open_source(take)))
    [encoder] = recognizer.method.extractor.encoders
    ours = encoder(clip.levels[encoder.kind], {}).stage3[: len(rows)]
    rows = rows[: len(ours)]
    likeness = np.corrcoef((ours - ours.mean(0)).ravel(), (rows - rows.mean(0)).ravel())[0, 1]
    require(likeness > 0.9, f"its features correlate with ours by {likeness:.2f}")


def whole_take(take: Path) -> np.ndarray:
    return plain.watch(plain.frames_of(take, made.SMALL), made.SMALL)


def classify(suffix: str, inputs: Path, size: int) -> Case:
    model, paths = made.model(inputs, suffix), made.many_raw_takes(inputs, 20 * size)

    def baseline() -> np.ndarray:
        network = plain.network()
        for path in paths:
            maps = plain.maps_of(plain.frames_of(path, made.SMALL), made.SMALL)
            [rows] = plain.encode(network, plain.levels_of(np.concatenate([*maps]))[None])
        return rows

    return Case(
        f"{len(paths)} takes",
        PLAIN,
        baseline,
        lambda: list(map(rm.Recognizer.load(model).classify, paths)),
        ["classify", model, *paths],
        agree=partial(same_features, model, paths[-1]),
    )


def recognize(suffix: str, inputs: Path, size: int) -> Case:
    model = made.model(inputs, suffix)
    take = made.raw_take(inputs, "small", made.SMALL, 9000 * size)
    return Case(
        f"{6 * size} min",
        PLAIN,
        partial(whole_take, take),
        lambda: rm.Recognizer.load(model).recognize(take),
        ["recognize", model, take],
        page(take.parent, model, "GET", "proposal", params={"path": take.name}),
        partial(same_features, model, take),
    )


def follow(suffix: str, inputs: Path, size: int) -> Case:
    """Frame by frame, as `live` does, but with no socket and no waiting."""
    model, take = made.model(inputs, suffix), made.raw_take(inputs, "small", made.SMALL, 100 * size)

    def python() -> None:
        session = rm.Recognizer.load(model).follow(made.SMALL)
        for frames in rm.open(take).blocks(1):
            session.push(frames)

    return Case(
        f"{4 * size} s",
        f"{PLAIN}, frame by frame",
        lambda: plain.watch(plain.frames_of(take, made.SMALL, 1), made.SMALL, STRIDE),
        python,
        agree=partial(same_features, model, take),
    )


def align(inputs: Path, size: int) -> Case:
    """The search is exact, so it tries every action of the take at every step."""
    model, (index, take) = made.model(inputs), made.ordered_take(inputs, 4500 * size)

    def python() -> None:
        recognizer = rm.Recognizer.load(model)
        write_aligned(recognizer.method, recognizer.preprocessing, rm.Dataset.open(index), "out")

    command = ["align", model, index, "--out", "out"]
    agree = partial(same_features, model, take)
    name = f"{3 * size} min x {len(rm.Dataset.open(index)[0].order)} actions"
    return Case(name, PLAIN, partial(whole_take, take), python, command, agree=agree, power=2)


def export(inputs: Path, size: int) -> Case:
    model, levels = made.model_of_clips(inputs, 10 * size), torch.rand(3, 60, VELOCITY_BINS).numpy()
    planes = torch.from_numpy(map_planes(levels, Kind.MICRO_DOPPLER).copy())

    def baseline() -> Path:
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        sizes = {0: torch.export.Dim("clips"), 1: STRIDE * torch.export.Dim("rows")}
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                plain.network().blocks, (planes,), dynamic_shapes=[sizes], verbose=False
            )
        program.save("plain.onnx")
        return Path("plain.onnx").absolute()

    def python() -> Path:
        rm.Recognizer.load(model).export("model.onnx")
        return Path("model.onnx").absolute()

    def agree(ours: Path, theirs: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        session, peer = map(onnxruntime.InferenceSession, (ours, theirs))
        past = np.zeros((3, session.get_inputs()[1].shape[1]), np.float32)
        found = session.run(None, {"micro-doppler": levels, "micro-doppler.past": past})[2]
        expected = peer.run(None, {peer.get_inputs()[0].name: planes.numpy()})[0][:, :, 0]
        require(np.allclose(found, expected, atol=1e-3), "its graph gives other features")

    name, command = "`torch.onnx.export` of the network", ["export", model, "--out", "model.onnx"]
    return Case(f"{10 * size} classes", name, baseline, python, command, agree=agree)


ROWS = {
    **{
        f"{row.__name__}{ending}": partial(row, suffix)
        for row in (classify, recognize, follow)
        for ending, suffix in {"": ".safetensors", "-onnx": ".onnx"}.items()
    },
    "align": align,
    "export": export,
}
