"""The experiments of the two papers, as plans for simulated studies."""

from collections.abc import Iterator
from itertools import cycle, islice, pairwise, product

import numpy as np

from radarmotion.events.grammar import Grammar
from radarmotion.simulate.motions import CONTINUOUS_MOTIONS, MULTI_ASPECT_MOTIONS
from radarmotion.simulate.plans import Design, PlannedTake
from radarmotion.simulate.waveforms import PAPER1_WAVEFORM

_HEIGHTS_M = {1: 1.92, 2: 1.77, 3: 1.70}
_TAKES_A_PERSON = 166
_REPEATING_S = {1: (3.0, 6.0), 2: (2.2, 3.6), 3: (2.0, 3.2)}
"""How long walking, running and jumping go on, by the number of actions in the take."""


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
            seconds = design.rng(name).uniform(*_REPEATING_S[actions], actions).tolist()
            script = [
                (motion, None if motion in ("squat", "stand_up") else duration_s)
                for motion, duration_s in zip(order, seconds, strict=True)
            ]
            label = order[0] if actions == 1 else ""
            columns = {"label": label, "actions": actions, "legal": str(legal).lower()}
            yield from timed.views(name, script, person, columns, splice=not legal)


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
