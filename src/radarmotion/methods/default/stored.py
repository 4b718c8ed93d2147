"""The default method as the arrays of a model file."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from radarmotion.core.errors import ModelError
from radarmotion.core.maps import Kind
from radarmotion.methods.default.classifier import Classifier
from radarmotion.methods.default.encoders import Arrays, Encoder, Trunk
from radarmotion.methods.default.extractor import BaseClassifier, FeatureExtractor
from radarmotion.methods.default.head import Head
from radarmotion.methods.default.shapes import Shapes
from radarmotion.methods.default.support_set import SupportCache
from radarmotion.methods.default.verifier import Spaces, Verifier
from radarmotion.model.method import State

REVISION = 2
"""Of the features and the head. A model of an earlier one is fitted again to its examples."""


def write(support: SupportCache, head: Head | None) -> State:
    extractor, settings = support.extractor, dict[str, Any](revision=REVISION)
    groups: dict[str, Arrays] = {"support": support.arrays()}
    for name, trunks in ("encoder", extractor.encoders), ("tuned", extractor.tuned):
        groups[name] = {key: data for trunk in trunks for key, data in trunk.weights.items()}
    if extractor.base:
        groups["base"] = {"coefficients": extractor.base.coefficients}
        settings["base"] = list(extractor.base.classes)
    for name, part in vars(head).items() if head else ():
        own = {field.name: getattr(part, field.name) for field in fields(part)} if part else {}
        groups[name] = {key: data for key, data in own.items() if isinstance(data, np.ndarray)}
    arrays = {f"{of}.{name}": data for of, own in groups.items() for name, data in own.items()}
    return State(settings, arrays)


def read(state: State, inputs: Sequence[Kind], has_head: bool) -> tuple[SupportCache, Head | None]:
    encoders = tuple(Encoder(kind, _group(state, "encoder")) for kind in inputs)
    weights = _group(state, "tuned")
    tuned = tuple(Trunk(kind, weights) for kind in inputs if weights)
    try:
        classes = state.settings.get("base")
        base = BaseClassifier(tuple(classes), **_group(state, "base")) if classes else None
        support = SupportCache(FeatureExtractor(encoders, tuned, base))
        support.restore(_group(state, "support"))
        if not has_head:
            return support, None
        steps, any_aspect = (_group(state, name) for name in ("steps", "any_aspect"))
        return support, Head(
            Classifier(**_group(state, "classifier")),
            Classifier(**steps) if steps else None,
            Classifier(**any_aspect) if any_aspect else None,
            Classifier(**_group(state, "foreground")),
            Verifier(Spaces(support.extractor), **_group(state, "verifier")),
            Shapes(**_group(state, "shapes")),
        )
    except (TypeError, KeyError):
        raise ModelError("The model lacks part of its classifier. Enrol it again.") from None


def is_outdated(state: State) -> bool:
    return bool(state.settings.get("revision", 1) < REVISION)


def migrate(state: State, inputs: Sequence[Kind]) -> SupportCache:
    """Today's encoders, beside whatever the model of revision 1 had learnt in training."""
    tuned, weights = [], dict(_group(state, "encoder"))
    for kind in inputs if state.settings.get("experience") else ():
        # Its first layer lacks the last plane.
        if (name := f"{kind}.texture.0.convolution.weight") in weights:
            weights[name] = np.pad(weights[name], [(0, 0), (0, 1), (0, 0), (0, 0)])
        tuned.append(Trunk(kind, weights))
    return SupportCache(FeatureExtractor(tuple(map(Encoder.pretrained, inputs)), tuple(tuned)))


def _group(state: State, of: str) -> Arrays:
    own = (name for name in state.arrays if name.startswith(f"{of}."))
    return {name.removeprefix(f"{of}."): state.arrays[name] for name in own}
