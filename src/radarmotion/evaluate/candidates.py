"""The methods of an evaluation, each checked against the data before any of them trains."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from radarmotion._runtime.disk_cache import digest_file
from radarmotion.core.errors import DataError, ModelError, suggest
from radarmotion.core.examples import Example, require_time_scale
from radarmotion.evaluate.cells import Cell
from radarmotion.evaluate.control import NoMotionControl
from radarmotion.evaluate.outcomes import Row
from radarmotion.evaluate.plan import Plan, Skip
from radarmotion.evaluate.request import Protocol, Request
from radarmotion.evaluate.store import digest_code
from radarmotion.model.file import read_model
from radarmotion.model.loader import ClipLoader
from radarmotion.model.method import Method
from radarmotion.model.registry import METHODS, method_class, method_name, stored_method_class
from radarmotion.nn.digests import digest_examples
from radarmotion.recognizer import Recognizer


@dataclass(frozen=True, eq=False)
class Candidate:
    """A method on a plan. Nothing is read until it is needed, so it is cheap to send away."""

    plan: Plan
    method: str | type[Method]
    base: Path | None
    trains: bool
    loader: ClipLoader
    description: Row

    @classmethod
    def checked(cls, plan: Plan, method: str | type[Method], base: Path | None = None) -> Self:
        """Raises an error if the method cannot do what the plan asks."""
        model, name = _start(plan, method, base), _name(method)
        may_train = plan.request.trains and name not in plan.request.enroll_only
        if not (may_train or model.method.can_enroll or base):
            raise ModelError(
                f"{name} takes its classes from training: set `steps=` above 0, and do not "
                "name it in `enroll_only=`."
            )
        _require_suitable(name, model, plan)
        can_train = model.method.defines("train")
        untrained = can_train and model.method.needs_training and not (may_train or base)
        description = describe(name, model.method, base, untrained)
        return cls(plan, method, base, can_train and may_train, model.loader, description)

    @property
    def name(self) -> str:
        return _name(self.method)

    def start(self) -> Recognizer:
        """A new model with no examples, for one job to train."""
        return _start(self.plan, self.method, self.base)

    @cached_property
    def takes(self) -> list[Example]:
        return self.loader.examples(self.plan.dataset)

    @cached_property
    def takes_digest(self) -> str | None:
        return self.identity and digest_examples(self.takes)

    @cached_property
    def identity(self) -> str | None:
        """A digest of its code, settings and base; None if it is not to be cached."""
        method, request = self.method, self.plan.request
        is_cached = method in METHODS if request.cache is None else request.cache
        if not (is_cached and isinstance(method, str)):
            return None
        base = self.base and digest_file(self.base)
        return f"{method} {request.preset} {digest_code(method_class(method))} {base}"

    def cells(self) -> list[Cell]:
        cls = method_class(self.method)
        cells = [cell for cell in self.plan.cells if cls.defines("enroll") or not cell.shots]
        return [cell for cell in cells if not (cell.is_sequence and cls is NoMotionControl)]

    def skips(self) -> Iterator[Skip]:
        for protocol in self.plan.request.protocols:
            if protocol != Protocol.SUPERVISED and not method_class(self.method).defines("enroll"):
                yield Skip("it cannot enrol examples", protocol=protocol, method=self.name)


def _name(method: str | type[Method]) -> str:
    return method if isinstance(method, str) else vars(method).get("name", method.__name__)


def _start(plan: Plan, method: str | type[Method], base: Path | None) -> Recognizer:
    """It is fitted to the axes of the data, never to its values."""
    request, cls = plan.request, method_class(method)
    preset = request.preset if request.preset in cls.presets else None
    inputs = () if cls is NoMotionControl else request.inputs
    model = Recognizer.start(plan.dataset, method, base, preset, inputs, scene=request.scene)
    return Recognizer(model.method, model.preprocessing, plan.grammar, request.idle, model.scene)


def _require_suitable(name: str, model: Recognizer, plan: Plan) -> None:
    request, method = plan.request, model.method
    if plan.scores_sequences or request.piece_s is not None:
        require_time_scale(model.preprocessing.time_step_s, "Sequences and `piece_s=` need")
    unmarked = [take.path for take in plan.takes if take.label is None and not take.timed]
    if unmarked and not method.learns_sequences:
        raise DataError(
            f"{name} learns from single motions, but {unmarked[0]} gives only the order "
            "of its actions. Give start_s and end_s, or use a method such as transformer-ctc."
        )
    if not method.can_enroll and Protocol.SUPERVISED not in request.protocols:
        raise ModelError(
            f"{name} cannot enrol examples, so {' and '.join(request.protocols)} cannot "
            "test it. Use `protocols=supervised`."
        )
    if Protocol.UNLABELLED in request.protocols and not method.defines("embeddings"):
        raise ModelError(
            f"{name} gives no embeddings, so it cannot adapt to unlabelled takes. Run the "
            "protocol `unlabelled` without it."
        )


def describe(name: str, method: Method, base: Path | None, untrained: bool = False) -> Row:
    return {
        "method": name,
        "preset": method.preset,
        "inputs": [str(kind) for kind in method.inputs],
        "base": base and str(base),
        "untrained": untrained,
    }


def choose_methods(request: Request) -> list[str | type[Method]]:
    """The methods named, or else the one that the base model holds."""
    if request.methods or not request.base:
        return list(request.methods) or ["default"]
    held = read_model(request.base).header.method
    stored_method_class(held, None)  # Refuses to import what only the file names.
    return [held]


def make_candidates(plan: Plan) -> list[Candidate]:
    request, methods = plan.request, choose_methods(plan.request)
    presets = list(dict.fromkeys(name for m in methods for name in method_class(m).presets))
    if request.preset and request.preset not in presets:
        hint = suggest(request.preset, presets)
        raise ModelError(f"None of these methods has a preset {request.preset!r}. {hint}")
    bases = {}
    if request.base:
        held = read_model(request.base).header.method
        own = (method for method in methods if method_name(method_class(method)) == held)
        if not (bases := dict.fromkeys(own, Path(request.base).absolute())):
            raise ModelError(f"{request.base} holds the method {held!r}. Add that to `methods=`.")
    names = set(map(_name, methods))
    for name in set(request.enroll_only) - names:
        raise ModelError(f"`enroll_only=` names {name!r}, which is not among the `methods=`.")
    if len(names) < len(methods):
        raise ModelError("Two of the methods have the same name. Give each class its own `name`.")
    methods += [NoMotionControl] * request.control
    return [Candidate.checked(plan, method, bases.get(method)) for method in methods]
