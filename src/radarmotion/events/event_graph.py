"""What each way of cutting a recording into events costs, as a graph for the search."""

from collections.abc import Sequence
from dataclasses import dataclass

from radarmotion.events.grammar import Grammar
from radarmotion.events.viterbi import Graph


@dataclass(frozen=True, kw_only=True)
class Costs:
    """Costs in nat-seconds: a log-probability ratio times the time for which it holds.

    Neighbouring steps are far from independent, so a second of evidence counts as one
    observation, however many steps it has.
    """

    clearest: float = 4.0
    """The most nats by which one step can speak against a label."""
    event: float = 0.2
    event_per_usual_s: float = 0.3
    """An event of a slow class costs more, or its ambiguous start would pass for another class."""
    largest_event_penalty: float = 2.5
    illegal: float = 0.2
    """For a forbidden transition. While it is no more than `event`, the grammar can never
    conjure up an action that nothing speaks for, just to bridge two others."""
    short: float = 1.2
    """For an event of no length. It falls to nothing at the class's shortest plausible length."""
    pause_s: float = 0.3
    """The least time between two events of one class."""

    def to_start(self, usual_s: float) -> float:
        """The cost of an event of a class that usually lasts so long."""
        return max(self.event, min(self.event_per_usual_s * usual_s, self.largest_event_penalty))

    def pause_steps(self, step_s: float) -> int:
        return max(1, round(self.pause_s / step_s))

    def beam(self, step_s: float) -> float:
        """A lead that cannot be caught up, so that pruning by it keeps the search exact.

        The leader can always end its event, pause, and join any rival's path for less.
        """
        pause = self.clearest * step_s * (self.pause_steps(step_s) + 1)
        return 2 * (self.short + max(self.event, self.largest_event_penalty) + self.illegal) + pause


def event_graph(
    classes: Sequence[str],
    shortest_steps: Sequence[int],
    usual_s: Sequence[float],
    pause_steps: int,
    grammar: Grammar | None,
    costs: Costs,
) -> Graph:
    """A graph over the columns of `classes`, idle and unknown.

    Each class has a chain of states that counts the length of its event, and a pause of its own,
    so that a path remembers its last action through any amount of idle time.
    """
    graph = Graph()
    idle = len(classes)
    graph.start = graph.add()
    *_, at_first = _add_pause(graph, graph.start, 1, idle, costs)
    entries, left, rested = [], [], []
    for column, steps in enumerate(shortest_steps):
        entry, ended = _add_event(graph, column, steps, costs)
        pause = _add_pause(graph, ended, pause_steps, idle, costs)
        entries.append(entry)
        rested.append(pause[-1])
        left.append(graph.add())
        graph.link([*(state for lanes in pause for state in lanes), ended], left[-1])
    for entry, label, cost in zip(entries, classes, map(costs.to_start, usual_s), strict=True):
        graph.link([*at_first, graph.start], entry, cost)
        for before, previous in enumerate(classes):
            is_legal = grammar is None or grammar.allows(previous, label)
            sources = rested[before] if entries[before] == entry else [left[before]]
            graph.link(sources, entry, cost + (0.0 if is_legal else costs.illegal))
    graph.finish = graph.add()
    graph.link([*at_first, *left], graph.finish)
    return graph


def _add_event(graph: Graph, column: int, steps: int, costs: Costs) -> tuple[int, int]:
    """The first state of an event, and the junction that it ends in."""
    chain = [graph.add(column) for _ in range(steps)]
    ended = graph.add()
    graph.link(chain[-1:], chain[-1])
    for age in range(steps, 0, -1):
        graph.link([chain[age - 1]], ended, costs.short * (1 - age / steps))
        if age < steps:
            graph.link([chain[age - 1]], chain[age])
    return chain[0], ended


def _add_pause(
    graph: Graph, before: int, steps: int, idle: int, costs: Costs
) -> list[tuple[int, int]]:
    """An (idle, unknown) pair of states for each step of a pause. The last pair can go on."""
    pause = [(graph.add(idle), graph.add(idle + 1)) for _ in range(steps)]
    for (was_idle, was_unknown), (is_idle, is_unknown) in zip(
        [pause[-1], *pause[:-1]], [pause[-1], *pause[1:]], strict=True
    ):
        graph.link([was_idle, was_unknown], is_idle)
        graph.link([was_unknown], is_unknown)
        graph.link([was_idle], is_unknown, costs.event)
    graph.link([before], pause[0][0])
    graph.link([before], pause[0][1], costs.event)
    return pause
