"""Plans for simulated studies: the experiments of the two papers, and life in a room."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice, pairwise, product

import numpy as np

from radarmotion.capture.config import read_config
from radarmotion.core.timeline import IDLE
from radarmotion.events.grammar import Grammar
from radarmotion.simulate.acting import Motion
from radarmotion.simulate.activities import ACTIVITIES
from radarmotion.simulate.daily import DailyLife
from radarmotion.simulate.gaits import Gait, Jumping
from radarmotion.simulate.motions import CONTINUOUS_MOTIONS, MOTIONS, MULTI_ASPECT_MOTIONS
from radarmotion.simulate.obstacles import Wall
from radarmotion.simulate.plans import Design, PlannedTake
from radarmotion.simulate.postures import STANDING
from radarmotion.simulate.scripts import Step
from radarmotion.simulate.waveforms import PAPER1_WAVEFORM

_HEIGHTS_M = {1: 1.92, 2: 1.77, 3: 1.70}
_TAKES_A_PERSON = 166
_REPEATING_S = {1: (3.0, 6.0), 2: (2.2, 3.6), 3: (2.0, 3.2)}
"""How long walking, running and jumping go on, by the number of actions in the take."""
_ASIDES = [a for a in ACTIVITIES if a.name in ("step", "reach", "stretch", "look_round", "groom")]
_DAILY_LIFE = DailyLife(radius_m=1.8, labels=("walk", "sit_down", "stand_up", "fall", "get_up"))


def multi_aspect(design: Design) -> Iterator[PlannedTake]:
    """Three people do nine motions for 10 s at three distances, before one radar an aspect."""
    design = design.with_defaults(radar_height_m=1.2, waveform=PAPER1_WAVEFORM, duration_s=10.0)
    design = design.with_defaults(aspects_deg=(0, 90), distances_m=(1.2, 2.4, 3.6))
    for number in range(1, (design.people or 3) + 1):
        person = design.person(f"p{number}", _HEIGHTS_M.get(number))
        for motion, take in product(MULTI_ASPECT_MOTIONS, range(1, (design.takes or 3) + 1)):
            name = f"{person.name}_{motion}_{take}"
            columns = {"label": motion, "height_m": f"{person.height_m:.2f}"}
            yield from design.views(name, (motion, design.duration_s), person, columns)


def continuous(design: Design) -> Iterator[PlannedTake]:
    """Ten people give 800, 500 and 360 takes of 1, 2 and 3 actions, and 160 illegal ones."""
    takes, grammar = design.takes or _TAKES_A_PERSON, Grammar.load("paper")
    doubles, triples = (round(takes * share / _TAKES_A_PERSON) for share in (50, 36))
    illegal = max(1, takes // 10)
    counts = {
        (1, True): takes - doubles - triples,
        (2, True): doubles,
        (3, True): triples,
        (2, False): illegal - illegal // 2,
        (3, False): illegal // 2,
    }
    people = [f"p{number + 1}" for number in range(design.people or 10)]
    for who, ((actions, legal), count) in product(people, counts.items()):
        timed = design.with_defaults(radar_height_m=0.8, duration_s=12.0 if actions == 3 else 9.0)
        person = design.person(who, design.rng(f"{who} height").uniform(1.6, 1.8))
        orders = _orders(actions, legal, grammar, design.rng(f"{who} {actions} {legal}"))
        for take, order in enumerate(islice(cycle(orders), count), 1):
            name = f"{who}_{'+'.join(order)}_{take}"
            rng = design.rng(name)
            script = _run_together(order, rng)
            label = order[0] if actions == 1 else ""
            columns = {"label": label, "actions": actions, "legal": str(legal).lower()}
            placed = _anywhere(timed, rng, (1.5, 4))
            yield from placed.views(name, script, person, columns, splice=not legal, pause_s=0)


def daily_life(design: Design) -> Iterator[PlannedTake]:
    """Six people each spend three times two minutes in a room with a wall behind and one beside."""
    design = design.with_defaults(waveform=read_config("room-60ghz"), duration_s=120.0)
    for number, take in product(range(design.people or 6), range(design.takes or 3)):
        person = design.person(f"p{number + 1}")
        name = f"{person.name}_daily-life_{take + 1}"
        rng = design.rng(name)
        placed = _anywhere(design, rng, (1, 1.5))
        behind = Wall(distance_m=max(placed.distances_m) + rng.uniform(5, 6))
        beside = Wall(distance_m=rng.uniform(2.8, 3.5), azimuth_deg=rng.choice([-90, 90]))
        placed = replace(placed, room={"walls": (behind, beside), **placed.room})
        yield from placed.views(name, (_DAILY_LIFE, design.duration_s), person, {})


def _anywhere(design: Design, rng: np.random.Generator, span_m: tuple[float, float]) -> Design:
    """With a random aspect and distance, unless the design has its own."""
    aspect_deg, distance_m = 45 * int(rng.integers(8)), round(rng.uniform(*span_m), 1)
    return design.with_defaults(aspects_deg=[aspect_deg], distances_m=[distance_m])


def _run_together(order: tuple[str, ...], rng: np.random.Generator) -> list[Step]:
    """The actions, each with a vigour of its own, between other motions that get no label."""

    def action(name: str) -> Step:
        motion: Motion = MOTIONS[name]
        pace, size = rng.uniform(0.8, 1.2), rng.uniform(0.3, 1.1)
        if isinstance(motion, Gait):
            lift_m, arms_deg = size * motion.foot_lift_m, size * motion.arm_swing_deg
            motion = replace(motion, foot_lift_m=lift_m, arm_swing_deg=arms_deg)
            motion = replace(motion, steps_per_s=pace * motion.steps_per_s, unsteadiness=0.1)
        elif isinstance(motion, Jumping):
            motion = replace(motion, height_m=size**2 * motion.height_m, ground_s=0.4 / pace**2)
        else:
            return motion, rng.uniform(0.8, 2.2)
        return motion, rng.uniform(*_REPEATING_S[len(order)])

    def aside() -> Step:
        return _ASIDES[rng.integers(len(_ASIDES))].draw(rng, IDLE, STANDING), rng.uniform(1.8, 2.6)

    before = [aside()] if len(order) == 1 and order[0] != "stand_up" else []
    after = [aside()] if order[-1] != "squat" else []
    return [*before, *map(action, order), *after]


def _orders(
    actions: int, legal: bool, grammar: Grammar, rng: np.random.Generator
) -> list[tuple[str, ...]]:
    """Shuffled orders with no fault, or with one. An action twice running would read as one."""
    orders = [
        order
        for order in product(CONTINUOUS_MOTIONS, repeat=actions)
        if len(grammar.check(order)) == (0 if legal else 1)
        and all(before != after for before, after in pairwise(order))
    ]
    return [orders[index] for index in rng.permutation(len(orders))]
