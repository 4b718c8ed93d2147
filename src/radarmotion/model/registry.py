"""Methods by name. None is imported until it is asked for."""

from collections.abc import Sequence
from pkgutil import resolve_name

from radarmotion.core.errors import ModelError, suggest
from radarmotion.core.maps import Kind
from radarmotion.model.device import require_pytorch
from radarmotion.model.method import Method

METHODS = {
    "default": "methods.default.method:DefaultMethod",
    "channel-dn4": "methods.fewshot.dn4:ChannelDN4",
    "dn4": "methods.fewshot.dn4:DN4",
    "protonet": "methods.fewshot.protonet:ProtoNet",
    "relationnet": "methods.fewshot.relationnet:RelationNet",
    "maml": "methods.fewshot.maml:MAML",
    "baseline": "methods.fewshot.baseline:Baseline",
    "baseline++": "methods.fewshot.baseline:BaselinePlusPlus",
    "transformer": "methods.sequence.transformer:Transformer",
    "transformer-ctc": "methods.sequence.ctc:TransformerCTC",
    "transformer-pretrained": "methods.sequence.transformer:PretrainedTransformer",
    "bilstm-ctc": "methods.sequence.ctc:BiLSTMCTC",
    "pca-svm": "methods.sequence.pca_svm:PCASVM",
    "dcnn": "methods.sequence.dcnn:DCNN",
    "cnn-lstm": "methods.sequence.cnn_lstm:CNNLSTM",
    "pca-lstm": "methods.sequence.frame_lstm:PCALSTM",
    "cae-lstm": "methods.sequence.frame_lstm:CAELSTM",
}


def method_class(name: str | type[Method]) -> type[Method]:
    """The method called `name`, or a user's own, as a class or as `package.module:Class`."""
    if isinstance(name, type):
        return name
    if name in METHODS:
        if name != "default":
            require_pytorch(f"The method {name}")
        found: type[Method] = resolve_name(f"radarmotion.{METHODS[name]}")
        return found
    if ":" not in name:
        raise ModelError(f"There is no method {name!r}. {suggest(name, METHODS)}")
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as failure:
        raise ModelError(
            f"Cannot import the method {name!r}: {failure}. Put its module on PYTHONPATH."
        ) from None
    if not (isinstance(found, type) and issubclass(found, Method)):
        raise ModelError(f"Expected {name!r} to be a subclass of radarmotion.Method.")
    return found


def method_name(method: type[Method]) -> str:
    """The name under which `method_class` finds this class."""
    path = f"{method.__module__}:{method.__qualname__}"
    return next((name for name, home in METHODS.items() if f"radarmotion.{home}" == path), path)


def require_trainable(method: type[Method], feature: str) -> None:
    """Every built-in method trains with PyTorch. Say so before any take is loaded."""
    if method_name(method) in METHODS:
        require_pytorch(feature)


def _require_same_method(held: str, named: str | None) -> None:
    if named not in (None, held):
        raise ModelError(f"The model holds the method {held!r}, not {named!r}.")


def require_unchanged(
    held: Method, name: str | None, preset: str | None, inputs: tuple[Kind, ...]
) -> None:
    """Refuse to ask of a base model's method what it is not."""
    _require_same_method(method_name(type(held)), name)
    if (preset or held.preset, inputs or held.inputs) != (held.preset, held.inputs):
        raise ModelError(
            f"The base model has the preset {held.preset} and reads {', '.join(held.inputs)}, "
            "which cannot change. Leave out `preset=` and `inputs=`, or `base=`."
        )


def stored_method_class(stored: str, named: str | None) -> type[Method]:
    """The method of a model file. A file alone can never make us import a module."""
    _require_same_method(stored, named)
    if stored not in METHODS and named is None:
        raise ModelError(
            f"The model was made with {stored!r}, which is not part of radarmotion. "
            "If you trust that code, name it with `method=`."
        )
    return method_class(stored)


def create_method(
    name: str | type[Method],
    offered: Sequence[Kind],
    preset: str | None = None,
    inputs: Sequence[Kind] | None = None,
) -> Method:
    """A new method that reads `inputs`, or else the best of the kinds that the data offers."""
    cls = method_class(name)
    usable = [kind for kind in cls.input_choices if kind in offered]
    if not inputs and not usable:
        raise ModelError(
            f"{cls.name} reads {' or '.join(cls.input_choices)} maps, but the data gives only "
            f"{' and '.join(offered)} maps. Choose another method."
        )
    return cls(preset, inputs or cls.preferred_inputs(preset, usable))
