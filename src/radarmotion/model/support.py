"""The examples that a model keeps, so that classes can be added, extended and removed later."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import median_high

import numpy as np

from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip, Example
from radarmotion.core.timeline import IDLE, UNKNOWN
from radarmotion.preprocess.activity import motion_energy, with_events

STILL_ENERGY = 0.04
STILL_SHARE = 0.2
"""Of the usual motion of its class. The faintest real takes that we know have twice this."""

log = logging.getLogger(__name__)


def count_examples(examples: Sequence[Example]) -> Counter[str]:
    """How often each class is performed."""
    return Counter(label for example in examples for label in example.labels)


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


def require_good_names(labels: Collection[object], known: Collection[str]) -> None:
    by_letters = {name.casefold(): name for name in known}
    for label in labels:
        if not (isinstance(label, str) and label.strip()):
            raise DataError(f"Expected some text as the name of a class, but found {label!r}.")
        if label not in known and (twin := by_letters.get(label.casefold())):
            raise DataError(
                f"The model has a class {twin!r}, and {label!r} differs only in letter case. "
                "Spell it the same way to add examples, or choose another name."
            )


def drop_static(examples: Sequence[Example], idle: Collection[str]) -> list[Example]:
    """Less the takes whose performer missed the cue. They would make rest count as their class."""
    peaks: dict[str, dict[Example, float]] = defaultdict(dict)
    for example in examples:
        if len(labels := set(example.labels)) == 1:
            peaks[labels.pop()][example] = float(np.quantile(motion_energy(example.clip), 0.97))
    still = set()
    for label, own in peaks.items():
        if label not in idle and label.lower() not in (IDLE, UNKNOWN):
            least = min(STILL_ENERGY, STILL_SHARE * median_high(own.values()))
            for example in (example for example, peak in own.items() if peak < least):
                name = example.columns.get("path", "one take")
                log.warning("Nothing moves in %s, so it is no example of %r.", name, label)
                still.add(example)
    return [example for example in examples if example not in still]


def as_stored(example: Example) -> Example:
    """With the precision of a model file, so that a loaded model equals the saved one."""
    levels = {k: v.astype(np.float16).astype(np.float32) for k, v in example.clip.levels.items()}
    return replace(example, clip=Clip(levels, example.clip.step_s), columns={})


def distinct(examples: Sequence[Example]) -> list[Example]:
    """Each take once, as last labelled. With a twin, every other take would seem strange."""

    def content(example: Example) -> bytes:
        levels = (data.tobytes() for data in example.clip.levels.values())
        return hashlib.sha256(b"".join(levels)).digest()

    latest: dict[bytes, Example] = {}
    for example in examples:
        earlier = latest.get(key := content(example), example)
        if (old := set(earlier.labels)) != (new := set(example.labels)):
            log.warning("A take of %s is now one of %s.", *map(", ".join, map(sorted, (old, new))))
        latest[key] = example
    return [*latest.values()]


def sample_per_class(
    examples: Sequence[Example], most: int, rng: np.random.Generator
) -> list[Example]:
    """Random examples, until each class has `most` of them or runs out."""
    counts: Counter[str] = Counter()
    chosen = []
    for index in rng.permutation(len(examples)):
        labels = set(examples[index].labels) or {""}
        if any(counts[label] < most for label in labels):
            counts.update(labels)
            chosen.append(index)
    return [examples[index] for index in sorted(chosen)]


def without(examples: Sequence[Example], labels: Collection[str]) -> list[Example]:
    """The examples less some classes. In a take of several motions, theirs become unknown."""
    kept = []
    for example in examples:
        shown = set(example.labels)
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
