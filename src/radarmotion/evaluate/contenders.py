"""The methods of an evaluation, each checked against the data before any of them trains."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from radarmotion.core.errors import ModelError, suggest
from radarmotion.core.maps import Kind
from radarmotion.data.dataset import Dataset
from radarmotion.data.loading import fit_preprocessing
from radarmotion.evaluate.control import NoMotionControl
from radarmotion.evaluate.request import Request
from radarmotion.evaluate.sources import digest_code, digest_file
from radarmotion.model.file import read_model
from radarmotion.model.method import Method
from radarmotion.model.registry import (
    METHODS,
    create_method,
    method_class,
    method_name,
    stored_method_class,
)
from radarmotion.preprocess.preprocessing import Preprocessing
from radarmotion.recognizer import Recognizer


@dataclass(frozen=True)
class Contender:
    name: str
    cls: type[Method]
    preset: str
    inputs: tuple[Kind, ...]
    preprocessing: Preprocessing
    """Fitted to the axes of the data alone, so it carries nothing from the held-out takes."""
    base: Path | None
    can_enroll: bool
    identity: str | None
    """A digest of its code and base; None if it is not to be cached."""

    def create(self) -> Method:
        method = self.cls(self.preset, self.inputs)
        return Recognizer.load(self.base, method_name(method)).method if self.base else method


def choose_methods(request: Request) -> list[str | type[Method]]:
    """The methods named, or else the one that the base model holds."""
    if request.methods or not request.base:
        return list(request.methods) or ["default"]
    held = read_model(request.base).header.method
    stored_method_class(held, None)  # Refuses to import what only the file names.
    return [held]


def class_of(method: str | type[Method]) -> type[Method]:
    return method_class(method) if isinstance(method, str) else method


def make_contenders(dataset: Dataset, request: Request) -> list[Contender]:
    methods = choose_methods(request)
    presets = list(dict.fromkeys(name for m in methods for name in class_of(m).presets))
    if request.preset and request.preset not in presets:
        hint = suggest(request.preset, presets)
        raise ModelError(f"None of these methods has a preset {request.preset!r}. {hint}")
    held = read_model(request.base).header.method if request.base else None
    contenders = [_contender(method, dataset, request, held) for method in methods]
    if held and not any(contender.base for contender in contenders):
        raise ModelError(f"{request.base} holds the method {held!r}. Add that to --method.")
    if len({contender.name for contender in contenders}) < len(contenders):
        raise ModelError("Two of the methods have the same name. Give each class its own `name`.")
    if request.control:
        contenders.append(_contender(NoMotionControl, dataset, request, None))
    return contenders


def _contender(
    asked: str | type[Method], dataset: Dataset, request: Request, held: str | None
) -> Contender:
    cls = class_of(asked)
    name = asked if isinstance(asked, str) else vars(cls).get("name", cls.__name__)
    preset = request.preset if request.preset in cls.presets else None
    inputs: Sequence[Kind] = () if cls is NoMotionControl else [Kind(k) for k in request.inputs]
    if isinstance(asked, str):
        method = create_method(asked, dataset.kinds, preset, inputs)
    else:
        offered = [kind for kind in cls.input_choices if kind in dataset.kinds]
        method = cls(preset, inputs or cls.preferred_inputs(preset, offered))
    base = Path(request.base).absolute() if request.base and method_name(method) == held else None
    if base:
        recognizer = Recognizer.load(base, held)
        method, preprocessing = recognizer.method, recognizer.preprocessing
        if (preset or method.preset, tuple(inputs) or method.inputs) != (
            method.preset,
            method.inputs,
        ):
            raise ModelError(
                f"{base} has the preset {method.preset} and reads {', '.join(method.inputs)}, "
                "which cannot change. Leave out --preset and --input, or --base."
            )
    else:
        preprocessing = fit_preprocessing(dataset, method.grid)
    if not (request.trains or method.can_enroll or base):
        raise ModelError(f"{name} takes its classes from training, so it needs --steps above 0.")
    identity = None
    if isinstance(asked, str) and (asked in METHODS if request.cache is None else request.cache):
        identity = f"{name} {digest_code(cls.__module__)} {base and digest_file(base)}"
    return Contender(
        name, cls, method.preset, method.inputs, preprocessing, base, method.can_enroll, identity
    )
