"""What the default method has learnt, to and from the named arrays of a model file."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from radarmotion.core.errors import ModelError
from radarmotion.core.maps import Kind
from radarmotion.methods.default.clip_head import ClipHead
from radarmotion.methods.default.describer import Describer
from radarmotion.methods.default.encoders import Arrays, Encoders
from radarmotion.methods.default.experience import Experience
from radarmotion.methods.default.side_head import SideHead, Turn
from radarmotion.methods.default.step_head import StepHead
from radarmotion.model.method import State


@dataclass(frozen=True)
class Heads:
    """What enrolment fits."""

    clip: ClipHead
    side: SideHead | None = None
    """Only for spectrograms."""
    step: StepHead | None = None
    """Only for examples with a time scale."""


def to_state(describer: Describer, turn: Turn | None, heads: Heads | None, export: bool) -> State:
    parts = {"turn": turn, **(vars(heads) if heads else {})}
    groups = {name: _arrays_of(part) for name, part in parts.items() if part}
    groups["encoder"], settings = describer.encoders.weights, {}
    if pretrained := describer.pretrained:
        groups["pretrained"] = dict(pretrained.weights)
        if export:
            groups["pretrained"]["graph"] = np.frombuffer(pretrained.runtime.export(), np.uint8)
    if experience := describer.experience:
        groups["experience"] = {"coefficients": experience.coefficients}
        settings["experience"] = list(experience.classes)
    arrays = {f"{of}.{name}": data for of, own in groups.items() for name, data in own.items()}
    return State(settings, arrays, describer.encoders.runtime.export() if export else None)


def from_state(
    state: State, inputs: Sequence[Kind], has_classes: bool
) -> tuple[Describer, Turn | None, Heads | None]:
    def group(of: str) -> Arrays:
        own = (name for name in state.arrays if name.startswith(f"{of}."))
        return {name.removeprefix(f"{of}."): state.arrays[name] for name in own}

    def part(kind: Any, of: str) -> Any:
        return kind(**group(of)) if group(of) else None

    pretrained = experience = heads = None
    try:
        encoders = Encoders(inputs, group("encoder"), state.graph)
        if kept := group("pretrained"):
            pretrained = Encoders(inputs[:1], kept, state.graph and kept["graph"].tobytes())
        if known := state.settings.get("experience"):
            experience = Experience(tuple(known), **group("experience"))
        if has_classes:
            heads = Heads(ClipHead(**group("clip")), part(SideHead, "side"), part(StepHead, "step"))
        return Describer(encoders, experience, pretrained), part(Turn, "turn"), heads
    except (KeyError, TypeError):
        raise ModelError("The model lacks part of its classifier. Enrol it again.") from None


def _arrays_of(part: Any) -> dict[str, Any]:
    return {field.name: getattr(part, field.name) for field in fields(part)}
