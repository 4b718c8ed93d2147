"""The whole job on simulated takes: one person gives the examples, and another is recognised."""

from collections.abc import Sequence

import numpy as np

from radarmotion._runtime.progress import track
from radarmotion.core.examples import Example
from radarmotion.core.timeline import Event, overlap_s
from radarmotion.events.grammar import Grammar
from radarmotion.recognizer import Recognizer
from radarmotion.simulate.motions import CONTINUOUS_MOTIONS
from radarmotion.simulate.people import Person
from radarmotion.simulate.takes import SimulatedTake, simulate_take
from radarmotion.sources.readers import open_source

EXAMPLES_PER_CLASS = 5
SCRIPT = ("walk", "jump", "squat", "stand_up", "run", "walk", "squat", "stand_up", "jump")


def demo_take(seed: int = 0) -> SimulatedTake:
    """A continuous take of a person who gave no examples."""
    person = Person.random(np.random.default_rng([seed, 1]))
    return simulate_take(
        SCRIPT, person=person, distance_m=2.3, pause_s=(0.4, 1.4), seed=[seed, 2], name="demo"
    )


def demo_recognizer(seed: int = 0) -> Recognizer:
    """Enrolled with five takes of each action of the continuous-recognition paper."""
    person = Person.random(np.random.default_rng([seed, 0]))
    labels = [*CONTINUOUS_MOTIONS] * EXAMPLES_PER_CLASS
    takes = [simulate_take(name, person=person, seed=[seed, 3, i]) for i, name in enumerate(labels)]
    recognizer = Recognizer.blank(takes)
    recognizer.grammar = Grammar.load("paper")
    clips = [recognizer.preprocessing.clip(open_source(t)) for t in track(takes, "Simulating")]
    # The examples carry only their names, like a user's folder of takes.
    recognizer.add_examples([Example(*pair) for pair in zip(clips, labels, strict=True)])
    return recognizer


def side_by_side(
    found: Sequence[Event], truth: Sequence[Event]
) -> list[tuple[Event | None, Event | None]]:
    """Each true event with the found one that overlaps it most, and the leftovers, in order."""
    rows: list[tuple[Event | None, Event | None]] = []
    left = list(found)
    for true in truth:
        overlaps = [overlap_s(event, true) for event in left]
        is_found = max(overlaps, default=0) > 0
        rows.append((left.pop(int(np.argmax(overlaps))) if is_found else None, true))
    rows += [(event, None) for event in left]
    return sorted(rows, key=lambda row: min(event.start_s for event in row if event))
