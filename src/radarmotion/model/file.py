"""The model file: one safetensors file that holds everything, and never any code."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load, save

from radarmotion._runtime.files import PathLike, atomic_output
from radarmotion.core.errors import ModelError
from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Kind
from radarmotion.core.timeline import Event
from radarmotion.model import onnx_file
from radarmotion.model.support import count_examples
from radarmotion.preprocess.preprocessing import Preprocessing

FORMAT_VERSION = 2
"""Version 1 lacks some fields, whose defaults give its behaviour."""
HASH_DIGITS = 16
"""Of a take's fingerprint, in `Header.trained_on`. It is part of the format."""


class Header(BaseModel, frozen=True):
    """Everything in a model but its arrays and examples."""

    method: str
    preset: str
    inputs: tuple[Kind, ...]
    classes: tuple[str, ...]
    idle: tuple[str, ...]
    from_training: tuple[str, ...]
    """The classes whose examples are training takes, not ones that the user enrolled."""
    trained_on: tuple[str, ...] = ()
    """Hashes of the takes that training has seen, so that `evaluate` never tests on them."""
    preprocessing: Preprocessing
    grammar: Any
    settings: dict[str, Any]
    scene: dict[str, Any] = {}
    trims_idle: bool = False
    """Whether long examples were cut down to their motion, as queries then must be."""
    thresholds: dict[str, float] = {}


class _ExampleNotes(BaseModel):
    label: str | None
    events: tuple[Event, ...] | None
    order: tuple[str, ...] | None
    step_s: float | None
    name: str = ""


class _Contents(BaseModel):
    header: Header
    examples: list[_ExampleNotes]


@dataclass(frozen=True)
class ModelFile:
    header: Header
    arrays: Mapping[str, NDArray[Any]]
    """The method's own: networks, a head, an SVM."""
    examples: list[Example]
    graph: bytes | None = None
    """The networks in ONNX. With it the file is an ONNX model that carries the safetensors."""
    room: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """The arrays of the scene."""
    version: int = FORMAT_VERSION


def write_model(path: PathLike, model: ModelFile, force: bool = False) -> None:
    tensors = {f"method/{name}": np.array(data, order="C") for name, data in model.arrays.items()}
    tensors |= {f"room/{name}": data for name, data in model.room.items()}
    notes = []
    for index, example in enumerate(model.examples):
        for kind, levels in example.clip.levels.items():
            tensors[f"examples/{index}/{kind}"] = levels.astype(np.float16, order="C")
        notes.append(_ExampleNotes(**vars(example), step_s=example.clip.step_s))
    contents = _Contents(header=model.header, examples=notes).model_dump_json()
    metadata = {
        "format": "radarmotion-model",
        "version": str(FORMAT_VERSION),
        "contents": contents,
        "sha256": _digest(contents, tensors),
    }
    content = save(tensors, metadata)
    with atomic_output(path, force) as scratch:
        scratch.write_bytes(onnx_file.attach(model.graph, content) if model.graph else content)


def read_model(path: PathLike) -> ModelFile:
    if not Path(path).is_file():
        raise ModelError(f"There is no model file at {path}. Make one with `radarmotion enroll`.")
    try:
        read_parts = _read_onnx if onnx_file.is_onnx(path) else _read_plain
        metadata, tensors, graph = read_parts(path)
        if _digest(metadata["contents"], tensors) != metadata["sha256"]:
            raise ValueError("its checksum does not match")
        contents = _Contents.model_validate_json(metadata["contents"])
        examples = [
            _example(notes, {k: tensors[f"examples/{i}/{k}"] for k in contents.header.inputs})
            for i, notes in enumerate(contents.examples)
        ]
    except (SafetensorError, KeyError, TypeError, ValueError) as failure:
        cause = "its description is malformed" if isinstance(failure, ValidationError) else failure
        raise ModelError(
            f"Expected a radarmotion model in {path}, but the file is damaged or of another kind "
            f"({cause}). Copy it again, or make a new one with `radarmotion enroll`."
        ) from None
    own, room = (
        {name.removeprefix(group): data for name, data in tensors.items() if name.startswith(group)}
        for group in ("method/", "room/")
    )
    return ModelFile(contents.header, own, examples, graph, room, int(metadata["version"]))


_Parts = tuple[Mapping[str, str], dict[str, NDArray[Any]], bytes | None]


def _read_plain(path: PathLike) -> _Parts:
    with safe_open(path, framework="numpy") as file:
        metadata = file.metadata() or {}
        _check_format(path, metadata)
        return metadata, {name: file.get_tensor(name) for name in file.keys()}, None  # noqa: SIM118


def _read_onnx(path: PathLike) -> _Parts:
    graph, content = onnx_file.detach(Path(path).read_bytes())
    # safetensors gives the metadata of a file, but not that of bytes.
    metadata = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]
    _check_format(path, metadata)
    return metadata, load(content), graph


def describe_model(path: PathLike) -> dict[str, Any]:
    """What a model holds, as JSON values. Imports neither its method nor PyTorch."""
    model = read_model(path)
    described = model.header.model_dump(
        mode="json", exclude={"settings", "trained_on", "trims_idle"}
    )
    described["exported"] = model.graph is not None
    counts = count_examples(model.examples)
    described["examples"] = sum(bool(example.labels) for example in model.examples)
    described["examples_by_class"] = dict(sorted(counts.items()))
    described["background"] = [
        {"name": example.name, "duration_s": round(example.clip.duration_s, 1)}
        for example in model.examples
        if not example.labels
    ]
    return {"format_version": model.version, **described}


def _check_format(path: PathLike, metadata: Mapping[str, str]) -> None:
    if metadata.get("format") != "radarmotion-model":
        raise ValueError("it holds other safetensors data")
    if int(metadata["version"]) > FORMAT_VERSION:
        raise ModelError(
            f"{path} has model format {metadata['version']}, but this release reads up to "
            f"{FORMAT_VERSION}. Upgrade radarmotion."
        )


def _example(notes: _ExampleNotes, levels: Mapping[Kind, NDArray[Any]]) -> Example:
    clip = Clip({kind: data.astype(np.float32) for kind, data in levels.items()}, notes.step_s)
    return Example(clip, notes.label, notes.events, notes.order, name=notes.name)


def _digest(contents: str, tensors: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(contents.encode())
    for name, data in sorted(tensors.items()):
        digest.update(json.dumps([name, data.dtype.str, data.shape]).encode())
        digest.update(data.tobytes())
    return digest.hexdigest()
