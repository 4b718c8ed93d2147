"""The examples that a model keeps, so that classes can be added, extended and removed later."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from radarmotion.data.activity import with_events
from radarmotion.data.examples import Clip, Example
from radarmotion.errors import DataError
from radarmotion.events.timeline import UNKNOWN


def labels_of(example: Example) -> set[str]:
    """The classes that an example shows."""
    if example.events:
        return {event.label for event in example.events}
    return set(example.order or ([example.label] if example.label else []))


def count_examples(examples: Sequence[Example]) -> Counter[str]:
    """How often each class is performed."""
    counts: Counter[str] = Counter()
    for example in examples:
        events = [event.label for event in example.events or ()]
        counts.update(events or example.order or labels_of(example))
    return counts


def require_enough_to_train(examples: Sequence[Example]) -> None:
    """Training compares takes of one class with each other, and with another class."""
    counts = count_examples(examples)
    if len(counts) < 2:
        raise DataError(
            f"Training needs at least 2 classes, but the data has {len(counts)}. "
            "Add another class, or use `enroll`, which needs only one."
        )
    if scarce := sorted(label for label, count in counts.items() if count < 2):
        raise DataError(
            f"Training needs at least 2 examples of each class, but found only 1 of "
            f"{', '.join(map(repr, scarce))}. Record more, or use `enroll`."
        )


def as_stored(example: Example) -> Example:
    """With the precision of a model file, so that a loaded model equals the saved one."""
    levels = {k: v.astype(np.float16).astype(np.float32) for k, v in example.clip.levels.items()}
    return replace(example, clip=Clip(levels, example.clip.step_s), columns={})


def some_of_each(examples: Sequence[Example], most: int, rng: np.random.Generator) -> list[Example]:
    """Random examples, until each class has `most` of them or runs out."""
    counts: Counter[str] = Counter()
    chosen = []
    for index in rng.permutation(len(examples)):
        labels = labels_of(examples[index]) or {""}
        if any(counts[label] < most for label in labels):
            counts.update(labels)
            chosen.append(index)
    return [examples[index] for index in sorted(chosen)]


def without(examples: Sequence[Example], labels: Collection[str]) -> list[Example]:
    """The examples less some classes. In a take of several motions, theirs become unknown."""
    kept = []
    for example in examples:
        shown = labels_of(example)
        if shown.isdisjoint(labels):
            kept.append(example)
        elif example.events and shown - {*labels, UNKNOWN}:
            events = (replace(e, label=UNKNOWN) if e.label in labels else e for e in example.events)
            kept.append(replace(example, label=None, events=tuple(events)))
    return kept


def durations_s(examples: Sequence[Example]) -> dict[str, list[float]]:
    """How long each class lasts in the examples."""
    durations = defaultdict(list)
    for example in examples:
        for event in with_events(example).events or ():
            durations[event.label].append(event.duration_s)
    return dict(durations)
