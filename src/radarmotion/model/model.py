"""All that a model file holds, and how its classes change."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from radarmotion._runtime.files import PathLike, check_output
from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.core.errors import DataError, ModelError, suggest
from radarmotion.core.examples import Example
from radarmotion.core.notebook import html_table
from radarmotion.core.timeline import IDLE, UNKNOWN
from radarmotion.events.grammar import Grammar
from radarmotion.model import support
from radarmotion.model.device import on_device
from radarmotion.model.file import Header, ModelFile, read_model, write_model
from radarmotion.model.method import Method, State, Training
from radarmotion.model.onnx_file import is_onnx
from radarmotion.model.registry import method_name, stored_method_class
from radarmotion.preprocess.preprocessing import Preprocessing
from radarmotion.preprocess.segments import single_motions

KEPT_TRAINING_TAKES = 40
"""For each class. They stand as its examples until the user enrols others."""


class Model:
    """A method with its preprocessing, grammar and examples. Examples are on the method's grid."""

    def __init__(
        self,
        method: Method,
        preprocessing: Preprocessing,
        grammar: Grammar | None = None,
        idle: Iterable[str] = (),
    ) -> None:
        self.method, self.preprocessing, self.grammar = method, preprocessing, grammar
        self.idle = tuple(idle)
        self.examples: list[Example] = []
        self.trained_on: set[str] = set()
        self._from_training: set[str] = set()

    @property
    def classes(self) -> list[str]:
        """The names of the motions that it knows, sorted."""
        return list(self.method.classes)

    def __repr__(self) -> str:
        inputs = ", ".join(self.method.inputs)
        return f"<{type(self).__name__}: {self.method.name} on {inputs}; classes {self.classes}>"

    def _repr_html_(self) -> str:
        counts = support.count_examples(self.examples)
        rows = [(c + " (idle)" * (c in self.idle), counts[c]) for c in self.classes]
        caption = f"{type(self).__name__}: {self.method.name} on {', '.join(self.method.inputs)}"
        return html_table(caption, ("class", "examples"), rows)

    def fit(self, examples: Sequence[Example], training: Training) -> None:
        """Train on the examples, and take their classes."""
        examples = support.drop_static(examples, self.idle)
        self.method.train(self.for_method(examples), training)
        self.adopt(examples, training.seed)

    def adopt(self, examples: Sequence[Example], seed: int = 0) -> None:
        """Take the classes of the examples on which the method has been trained."""
        most = KEPT_TRAINING_TAKES if self.method.can_enroll else 5
        kept = support.sample_per_class(examples, most, np.random.default_rng(seed))
        self.examples = [support.as_stored(example) for example in kept]
        if self.method.can_enroll:
            self._enroll(self.examples)
        self._from_training = set(self.classes)

    def add_examples(self, examples: Sequence[Example]) -> None:
        """Enrol more examples. They replace training takes of the same class."""
        labels = {name for e in examples for name in e.labels}
        if not labels:
            raise DataError(
                "Expected labelled examples, but found none. Give each class a folder of takes, "
                "or give the index a `label` or `events` column."
            )
        support.require_good_names(labels, self.classes)
        replaced = labels & self._from_training
        kept = [e for e in self.examples if not (set(e.labels) or {IDLE}) <= replaced]
        moving = support.drop_static([*kept, *examples], self.idle)
        if set(examples).isdisjoint(moving):
            raise DataError("Expected a motion in the new examples, but found none. Record again.")
        self._enroll(support.distinct([*map(support.as_stored, moving)]))
        self._from_training -= labels

    def remove(self, label: str) -> None:
        """Forget a class."""
        if label not in self.classes:
            raise ModelError(f"The model has no class {label!r}. {suggest(label, self.classes)}")
        if len(self.classes) == 1:
            raise ModelError(f"{label!r} is the model's only class. Add another one first.")
        self._enroll(support.without(self.examples, [label]))
        self.idle = tuple(name for name in self.idle if name != label)
        self._from_training.discard(label)

    @one_blas_thread()
    def _enroll(self, examples: list[Example]) -> None:
        self.method.enroll(self.for_method(examples))
        self.examples = examples

    def for_method(self, examples: Sequence[Example]) -> Sequence[Example]:
        """Whole takes, or one clip for each motion, as the method wants them."""
        if self.method.learns_sequences:
            return examples
        return [e for e in single_motions(examples, self.idle) if e.label != UNKNOWN]

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write the one file that holds everything. A name that ends in .onnx exports it."""
        check_output(path, force)
        if self.method.defines("train") and not all(map(self.method.defines, ("state", "restore"))):
            raise ModelError(
                f"What {method_name(self.method)} has learnt cannot be saved. Give that class the "
                "functions `state` and `restore`."
            )
        state = self.method.exported() if is_onnx(path) else self.method.state()
        header = Header(
            method=method_name(self.method),
            preset=self.method.preset,
            inputs=self.method.inputs,
            classes=tuple(self.classes),
            idle=self.idle,
            from_training=tuple(sorted(self._from_training)),
            trained_on=tuple(sorted(self.trained_on)),
            preprocessing=self.preprocessing,
            grammar=self.grammar and self.grammar.to_json(),
            settings=dict(state.settings),
        )
        write_model(path, ModelFile(header, state.arrays, self.examples, state.graph), force)

    def export(self, path: PathLike, force: bool = False) -> None:
        """Write an ONNX file, which `load` runs without PyTorch. For the default method only."""
        if not is_onnx(path):
            raise ModelError(f"Expected a name that ends in .onnx, not {path}.")
        self.save(path, force)

    @classmethod
    def load(cls, path: PathLike, method: str | None = None, device: str = "auto") -> Self:
        """Read a model. One made with your own method loads only if you name that method here."""
        stored = read_model(path)
        header = stored.header
        with on_device(device):
            restored = stored_method_class(header.method, method)(header.preset, header.inputs)
            restored.classes = list(header.classes)
            restored.restore(State(header.settings, stored.arrays, stored.graph))
        grammar = header.grammar and Grammar.from_json(header.grammar)
        model = cls(restored, header.preprocessing, grammar, header.idle)
        model.examples, model._from_training = stored.examples, set(header.from_training)
        model.trained_on = set(header.trained_on)
        if model.examples and restored.can_enroll and not restored.defines("restore"):
            model._enroll(model.examples)
        return model
