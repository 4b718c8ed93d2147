"""A training sequence for the head for steps, synthesised from the enrolled examples."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from radarmotion.core.annotations import is_idle, is_unknown
from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.core.timeline import IDLE, UNKNOWN, Event
from radarmotion.preprocess.augment import augment
from radarmotion.preprocess.splicing import splice

MAX_PIECE_STEPS = 240
STRENGTH = 1.5
"""The strength of augmentation. A tall, vigorous person moves 1.5 times as fast as a calm one."""
REST_SHARE = 0.3
"""The share of joints between pieces that get synthetic idle time."""

Motion = tuple[Example, Event | None]
"""A take with one of its events, or with None if nothing happens in it."""


def synthesise(motions: Sequence[Motion], steps: int, rng: np.random.Generator) -> Example:
    """The motions, augmented, in a random order, each class about as often as the others.

    The idle time around a motion is cut at random, and some is made up. The head therefore sees
    motions that follow each other directly, and rest, whatever the examples show.
    """
    by_label = defaultdict(list)
    for example, event in motions:
        label = IDLE if event is None or is_idle(event.label) else event.label
        by_label[UNKNOWN if is_unknown(label) else label].append((example, event))
    queues = [_shuffled_forever(takes, rng) for _, takes in sorted(by_label.items())]
    pieces: list[Example] = []
    total = 0
    while total < steps:
        for index in rng.permutation(len(queues)):
            example, event = next(queues[index])
            piece = augment(_piece(example, event, rng), rng, STRENGTH, keep_length=False)
            rests = [_rest(piece.clip, rng)] if rng.random() < REST_SHARE or not pieces else []
            pieces += [*rests, piece]
            total += sum(len(part.clip) for part in (*rests, piece))
    return splice(pieces)


def _shuffled_forever(takes: Sequence[Motion], rng: np.random.Generator) -> Iterator[Motion]:
    while True:
        yield from (takes[index] for index in rng.permutation(len(takes)))


def _piece(example: Example, event: Event | None, rng: np.random.Generator) -> Example:
    """One event with a random amount of what surrounds it, neighbouring events included."""
    step_s, steps = example.clip.nominal_step_s, len(example.clip)
    first, last = (event.start_s / step_s, event.end_s / step_s) if event else (0, steps)
    if last - first > MAX_PIECE_STEPS:
        first = rng.uniform(first, last - MAX_PIECE_STEPS)
        last = first + MAX_PIECE_STEPS
    before, after = rng.choice([0, 8, 60, 60, 60], 2) * rng.uniform(0.5, 1, 2)
    return example.crop(step_s * round(first - before), step_s * round(last + after))


def _rest(like: Clip, rng: np.random.Generator) -> Example:
    steps = int(rng.integers(6, 60))
    noise, line, width = rng.uniform(0, 0.05), rng.uniform(-0.3, 1.1), rng.uniform(0.5, 2.2)

    def resting(kind: Kind, levels: Floats) -> Floats:
        rest = noise * rng.standard_exponential((steps, *levels.shape[1:]), np.float32)
        if "velocity" in kind.dims:
            # Someone who keeps still, or a wall, shows as a line at zero velocity.
            offsets = np.arange(levels.shape[1]) - (levels.shape[1] - 1) / 2
            profile = np.exp(-((offsets / width) ** 2)).reshape(-1, *[1] * (levels.ndim - 2))
            flicker = rng.uniform(0.8, 1, (steps, *[1] * (levels.ndim - 1)))
            rest = np.maximum(rest, line * flicker * profile * levels.mean(0).max(0))
        return np.clip(rest, 0, 1).astype(np.float32)

    levels = {kind: resting(kind, data) for kind, data in like.levels.items()}
    return Example(Clip(levels, like.step_s), events=())
