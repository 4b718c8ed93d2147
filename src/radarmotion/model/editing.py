"""Changing a model's classes and examples, with undo."""

import logging
from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from typing import Any

from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.core.annotations import is_motion, is_unknown
from radarmotion.core.errors import DataError, ModelError, suggest
from radarmotion.core.examples import Example
from radarmotion.core.timeline import IDLE, UNKNOWN
from radarmotion.events.grammar import Grammar
from radarmotion.model import classifying, example_checks, support
from radarmotion.model.method import Method

BACKGROUND = "(background)"
"""What the takes with no label are listed under."""
MAX_UNDO_STEPS = 50
MAX_MISFITS_NAMED = 10

log = logging.getLogger(__name__)


class EditableModel:
    """A method with its examples, and with the settings that go by a class's name."""

    def __init__(self, method: Method, grammar: Grammar | None, idle: Iterable[str]) -> None:
        self.method, self.grammar, self.idle = method, grammar, tuple(idle)
        self.examples: list[Example] = []
        """The support set, on the method's grid."""
        self.thresholds: dict[str, float] = {}
        """For any class, the lowest score at which its events are reported."""
        self._from_training: set[str] = set()
        self._trims_idle = True
        self._history: deque[tuple[list[str], dict[str, Any]]] = deque(maxlen=MAX_UNDO_STEPS)
        """Before each change, the method's classes and the attributes that were to change."""

    @property
    def classes(self) -> list[str]:
        """The names of the motions that it knows, sorted."""
        return sorted(self.method.classes)

    def thresholds_in_force(self, given: Mapping[str, float] | None = None) -> dict[str, float]:
        """For each class that is reported: the one given, or the model's, or its method's."""
        motions = (label for label in self.classes if is_motion(label, self.idle))
        usual = dict.fromkeys(motions, self.method.min_event_score)
        kept = {label: score for label, score in self.thresholds.items() if label in usual}
        thresholds = {**usual, **kept, **(given or {})}
        _check_thresholds(thresholds, usual)
        return thresholds

    def example_names(self) -> dict[str, list[str]]:
        """For each class, `unknown` and `(background)`, its examples by their takes' names."""
        names: dict[str, list[str]] = {label: [] for label in self.classes}
        for example in self.examples:
            shown = (UNKNOWN if is_unknown(label) else label for label in example.labels)
            for label in dict.fromkeys(shown) or [BACKGROUND]:
                names.setdefault(label, []).append(example.name)
        return names

    def misfits(self) -> dict[str, str]:
        """The examples that look like another class than their own, each with that class."""
        if not (self.classes and (found := self.method.misfits())):
            return {}
        enrolled = classifying.for_method(self.method, self.examples, self.idle)
        return {enrolled[index].name: label for index, label in found.items()}

    def _report_misfits(self) -> None:
        misfits = self.misfits()
        for name, label in [*misfits.items()][:MAX_MISFITS_NAMED]:
            log.warning(
                "The example %s looks like %r. If its label is wrong, correct that and enrol it "
                "again, or take it out with `radarmotion edit`.",
                name,
                label,
            )
        if len(misfits) > MAX_MISFITS_NAMED:
            log.warning("So do %d more look like another class.", len(misfits) - MAX_MISFITS_NAMED)

    def add_examples(self, examples: Sequence[Example]) -> None:
        """Enrol more examples. They replace training takes of the same class."""
        labels = set(support.count_examples(examples))
        if not labels:
            raise DataError(
                "Expected labelled examples, but found none. Give each class a folder of takes, "
                "or give the index a `label` or `events` column."
            )
        example_checks.require_good_names(labels, self.classes)
        replaced = labels & self._from_training
        kept = [e for e in self.examples if not replaced.issuperset(e.labels or [IDLE])]
        self._change(
            examples=support.extended(kept, examples, self.idle),
            _from_training=self._from_training - labels,
        )

    def remove(self, label: str) -> None:
        """Forget a class, with its threshold and its place in the grammar.

        Args:
            label: The name of the class. `unknown` forgets every correction, and `(background)`
                every take of the background.
        """
        if label == BACKGROUND and not all(example.labels for example in self.examples):
            self._keep_only([example for example in self.examples if example.labels])
        else:
            self._forget(label, is_replaced=False)

    def _forget(self, label: str, is_replaced: bool) -> None:
        """A class that is about to get new examples keeps its settings."""
        self._require_class(label)
        examples = support.relabelled(self.examples, label, None)
        if is_replaced:
            self._change(examples=examples)
        else:
            self._keep_only(examples)

    def remove_example(self, name: str) -> None:
        """Forget one example. A class goes with its last one.

        Args:
            name: As `example_names` gives it.
        """
        if name not in (names := [example.name for example in self.examples]):
            raise ModelError(f"The model has no example {name!r}. {suggest(name, names)}")
        self._keep_only([example for example in self.examples if example.name != name])

    def rename(self, old: str, new: str) -> None:
        """Rename a class, also in the grammar, the idle classes and the thresholds.

        Args:
            old: The name that it has.
            new: Its new name. If a class has that name, the two become one, with its settings.
        """
        self._require_class(old)
        others = [label for label in self.classes if label != old]
        example_checks.require_good_names([new], others)
        keeps_settings = new == old or (is_motion(new) and new not in others)
        if not (keeps_settings or self.method.can_enroll):
            raise ModelError(
                f"{self.method.name} would have to be trained again to take {old!r} for {new!r}. "
                "Choose a name of its own."
            )
        settings = self._settings_with({old: new if keeps_settings else None})
        if self.grammar and self.grammar.mentions(new):
            settings["grammar"] = self.grammar.renamed(old, new)
        self._change(
            [new if label == old else label for label in self.method.classes],
            examples=support.relabelled(self.examples, old, new),
            **settings,
        )

    def undo(self) -> None:
        """Take back the latest change to the examples or the classes, up to 50 of them."""
        if not self._history:
            raise ModelError("Nothing has changed since the model was made or loaded.")
        self._apply(*self._history[-1])
        self._history.pop()

    def _require_class(self, label: str) -> None:
        known = [*self.classes, *{UNKNOWN}.intersection(self.example_names())]
        if label not in known:
            raise ModelError(f"The model has no class {label!r}. {suggest(label, known)}")

    def _keep_only(self, examples: list[Example]) -> None:
        gone = set(self.classes).difference(support.count_examples(examples))
        self._change(examples=examples, **self._settings_with(dict.fromkeys(gone)))

    def _settings_with(self, names: Mapping[str, str | None]) -> dict[str, Any]:
        """What goes by a class's name, once these classes are renamed or, for None, gone."""

        def follow(labels: Iterable[str]) -> dict[str, str]:
            return {label: new for label in labels if (new := names.get(label, label))}

        grammar = self.grammar
        for old, new in names.items():
            grammar = grammar and grammar.renamed(old, new)
        return {
            "grammar": grammar,
            "idle": tuple(follow(self.idle).values()),
            "thresholds": {n: self.thresholds[o] for o, n in follow(self.thresholds).items()},
            "_from_training": set(follow(self._from_training).values()),
        }

    def _change(self, classes: list[str] | None = None, **attributes: Any) -> None:
        """Set attributes and fit the method to them, as one step that is whole or not at all."""
        before = [*self.method.classes], {name: copy(getattr(self, name)) for name in attributes}
        try:
            self._apply(classes, attributes)
        except BaseException:
            vars(self).update(before[1])
            raise
        self._history.append(before)

    def _apply(self, classes: list[str] | None, attributes: Mapping[str, Any]) -> None:
        """`classes` are for a method that cannot enrol, and so can only be renamed."""
        vars(self).update(attributes)
        if classes is None or self.method.can_enroll:
            self._enroll(self.examples)
        else:
            self.method.rename(dict(zip(self.method.classes, classes, strict=True)))

    @one_blas_thread()
    def _enroll(self, examples: list[Example]) -> None:
        examples = support.named_apart(examples)
        if self.method.can_enroll and all(map(is_unknown, support.count_examples(examples))):
            self.method.classes = []
        else:
            self.method.enroll(classifying.for_method(self.method, examples, self.idle))
        self.examples, self._trims_idle = examples, True


def _check_thresholds(thresholds: Mapping[str, float], classes: Collection[str]) -> None:
    for label, threshold in thresholds.items():
        if label not in classes:
            raise ModelError(
                f"There is a threshold for {label!r}, but no such class. {suggest(label, classes)}"
            )
        if not 0 <= threshold <= 1:
            raise ModelError(f"Expected a threshold from 0 to 1 for {label!r}, not {threshold}.")
