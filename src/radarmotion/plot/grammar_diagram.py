"""A grammar as a state diagram: actions on a ring, with an arrow for each allowed transition."""

from collections.abc import Iterable
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch

from radarmotion.core.errors import DataError
from radarmotion.core.timeline import Violation
from radarmotion.events.grammar import Grammar
from radarmotion.events.grammar_text import name_key

MAX_DRAWN_ACTIONS = 40
NODE_RADIUS_IN = 0.52
ALLOWED: dict[str, Any] = {"color": "0.25"}
BROKEN: dict[str, Any] = {"color": "tab:red", "linestyle": "--"}


def grammar_figure(grammar: Grammar, violations: Iterable[Violation] = ()) -> Figure:
    """The diagram, with the transitions of `violations` as dashed red arrows."""
    actions = grammar.actions
    if len(actions) > MAX_DRAWN_ACTIONS:
        raise DataError(
            f"A diagram shows {MAX_DRAWN_ACTIONS} actions at most, but {grammar.source} has "
            f"{len(actions)}. Draw a part of it."
        )
    ring_in = max(1.6, 0.28 * len(actions))
    # Points are complex numbers in inches, so that a product turns them about the centre.
    points = 1j * ring_in * np.exp(-2j * np.pi * np.arange(len(actions)) / len(actions))
    places = dict(zip(map(name_key, actions), points.tolist(), strict=True))
    reach_in = ring_in + 2.1 * NODE_RADIUS_IN
    figure = Figure((2 * reach_in, 2 * reach_in), dpi=150)
    panel = figure.add_axes((0, 0, 1, 1), xlim=(-reach_in, reach_in), ylim=(-reach_in, reach_in))
    panel.set_axis_off()
    for action, place in zip(actions, places.values(), strict=True):
        _draw_action(panel, place, action, grammar.duration_text(action))
    allowed = {(name_key(first), name_key(second)) for first, second in grammar.transitions}
    for first, second in sorted(allowed):
        is_mutual = (second, first) in allowed
        if first <= second or not is_mutual:
            _draw_arrow(panel, places[first], places[second], ALLOWED, is_mutual=is_mutual)
    broken = {(name_key(v.previous), name_key(v.label)) for v in violations if v.previous}
    for first, second in sorted(broken):
        _draw_arrow(panel, places[first], places[second], BROKEN, bend=0.15)
    return figure


def _draw_action(panel: Panel, place: complex, name: str, duration: str) -> None:
    centre = (place.real, place.imag)
    panel.add_patch(Circle(centre, NODE_RADIUS_IN, facecolor="#e3eef8", edgecolor="#35648f"))
    text = "\n".join(filter(None, [fill(name, 12, max_lines=3, placeholder="…"), duration]))
    panel.text(*centre, text, ha="center", va="center", size=9, parse_math=False)


def _draw_arrow(
    panel: Panel,
    start: complex,
    end: complex,
    style: dict[str, Any],
    is_mutual: bool = False,
    bend: float = 0.0,
) -> None:
    if start == end:
        outward = NODE_RADIUS_IN * start / abs(start)
        start, end = start + outward * np.exp(-0.45j), start + outward * np.exp(0.45j)
        bend, is_mutual = 1.7, False
    else:
        along = NODE_RADIUS_IN * (end - start) / abs(end - start)
        start, end = start + along * np.exp(-2j * bend), end - along * np.exp(2j * bend)
    arrow = FancyArrowPatch(
        (start.real, start.imag),
        (end.real, end.imag),
        arrowstyle="<|-|>" if is_mutual else "-|>",
        connectionstyle=f"arc3,rad={bend}",
        mutation_scale=13,
        **style,
    )
    panel.add_patch(arrow)
