"""The support set: the examples that a model keeps, so that its classes can change later."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import wraps
from pathlib import PureWindowsPath
from statistics import median_high
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from radarmotion.core.annotations import is_motion, is_unknown
from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip, Example
from radarmotion.core.timeline import UNKNOWN
from radarmotion.preprocess.activity import STILL_ENERGY, motion_energy, quiet_and_peak, with_events

STILL_SHARE = 0.2
"""Of the usual motion of its class. The faintest real takes that we know have twice this."""

log = logging.getLogger(__name__)

T = TypeVar("T")


def once_per_example(function: Callable[[Example], T]) -> Callable[[Example], T]:
    """Remember the result while the example lives: it may be enrolled in thousands of episodes."""
    results: WeakKeyDictionary[Example, T] = WeakKeyDictionary()

    @wraps(function)
    def remembered(example: Example) -> T:
        if example not in results:
            results[example] = function(example)
        return results[example]

    return remembered


def count_examples(examples: Sequence[Example]) -> Counter[str]:
    """How often each class is performed."""
    return Counter(label for example in examples for label in example.labels)


def extended(
    kept: Sequence[Example], new: Sequence[Example], idle: Collection[str]
) -> list[Example]:
    """The support set with new examples in it: those that move, each take once."""
    moving, added = drop_static([*kept, *new], idle), set(new)
    if added.isdisjoint(moving):
        raise DataError("Expected a motion in the new examples, but found none. Record again.")
    return distinct([as_stored(example) if example in added else example for example in moving])


def drop_static(examples: Sequence[Example], idle: Collection[str]) -> list[Example]:
    """Less the takes whose performer missed the cue. They would make rest count as their class."""
    peaks: dict[str, dict[Example, float]] = defaultdict(dict)
    for example in examples:
        labels = set(example.labels) if len(example.clip) > 1 else set()  # A frame may be still.
        if len(labels) == 1 and is_motion(label := labels.pop(), idle):
            peaks[label][example] = _peak_motion(example)
    still = set()
    for own in peaks.values():
        least = min(STILL_ENERGY, STILL_SHARE * median_high(own.values()))
        for example in (example for example, peak in own.items() if peak < least):
            _report_static(example)
            still.add(example)
    return [example for example in examples if example not in still]


@once_per_example
def _peak_motion(example: Example) -> float:
    return float(quiet_and_peak(motion_energy(example.clip))[1])


@once_per_example
def _report_static(example: Example) -> None:
    name = example.name or example.columns.get("path", "one take")
    log.warning("Nothing moves in %s, so it is no example of %r.", name, example.labels[0])


@once_per_example
def as_stored(example: Example) -> Example:
    """With the precision of a model file, so that a loaded model equals the saved one."""
    levels = {k: v.astype(np.float16).astype(np.float32) for k, v in example.clip.levels.items()}
    clip = Clip(levels, example.clip.step_s)
    return replace(example, clip=clip, columns={}, name=name_of(example))


def name_of(example: Example) -> str:
    """Folders above the data set say nothing of the take, and should not travel with a model."""
    path = PureWindowsPath(example.columns.get("path", ""))
    return example.name or "/".join(path.parts[-1:] if path.anchor else path.parts)


def named_apart(examples: Sequence[Example]) -> list[Example]:
    """Each with a name of its own. Of those that share one, the earliest keeps it."""
    taken, seen, named = {example.name for example in examples}, Counter([""]), []
    for example in examples:
        name = own = example.name
        while seen[own] and name in taken:
            seen[own] += 1
            name = f"{own} ({seen[own]})" if own else f"example {seen[own] - 1}"
        seen[own] = seen[own] or 1
        taken.add(name)
        named.append(example if name == own else replace(example, name=name))
    return named


@once_per_example
def content_hash(example: Example) -> bytes:
    """Equal for examples whose maps a model file would hold alike."""
    levels = (data.astype(np.float16).tobytes() for data in example.clip.levels.values())
    return hashlib.sha256(b"".join(levels)).digest()


@once_per_example
def _identity(example: Example) -> bytes:
    """A correction stands for its marked stretch, whatever context it keeps."""
    if example.events and len(example.events) == 1 and is_unknown(example.labels[0]):
        example = example.crop(example.events[0].start_s, example.events[0].end_s)
    return content_hash(example)


def distinct(examples: Sequence[Example]) -> list[Example]:
    """Each take once, as last labelled. With a twin, every other take would seem strange."""
    latest: dict[bytes, Example] = {}
    for example in examples:
        earlier = latest.get(key := _identity(example), example)
        if earlier is not example and (old := set(earlier.labels)) != (new := set(example.labels)):
            log.warning("A take of %s is now one of %s.", *map(", ".join, map(sorted, (old, new))))
        latest[key] = example
    return [*latest.values()]


def new_among(takes: Sequence[Example], examples: Sequence[Example]) -> dict[int, Example]:
    """By their places, the takes that are none of the examples. Of equal ones, the last."""
    known = set(map(content_hash, examples))
    places = {key: i for i, take in enumerate(takes) if (key := content_hash(take)) not in known}
    return {i: takes[i] for i in places.values()}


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


def relabelled(examples: Sequence[Example], old: str, new: str | None) -> list[Example]:
    """The examples with a class renamed, or for None less that class.

    In a take that shows other classes too, the events of a class that is gone become unknown.
    """

    def is_old(label: str) -> bool:
        return label == old or (is_unknown(label) and is_unknown(old))

    def follow(label: str) -> str:
        return (new or UNKNOWN) if is_old(label) else label

    kept = []
    for example in examples:
        if not any(map(is_old, example.labels)):
            kept.append(example)
        elif new or (example.events and not all(is_unknown(follow(n)) for n in example.labels)):
            events = example.events and [replace(e, label=follow(e.label)) for e in example.events]
            kept.append(
                replace(
                    example,
                    label=follow(example.label) if example.label and new else None,
                    events=None if events is None else tuple(events),
                    order=example.order and tuple(map(follow, example.order)),
                )
            )
    return kept


def durations_s(examples: Sequence[Example]) -> dict[str, list[float]]:
    """How long each class lasts in the examples."""
    durations = defaultdict(list)
    for example in examples:
        for event in with_events(example).events or ():
            durations[event.label].append(event.duration_s)
    return dict(durations)
