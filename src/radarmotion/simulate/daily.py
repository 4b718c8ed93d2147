"""A person who moves about a room and does one everyday thing after another."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from radarmotion.core.timeline import UNKNOWN
from radarmotion.simulate.acting import Actor, Motion, Movement
from radarmotion.simulate.activities import ACTIVITIES, Activity
from radarmotion.simulate.flow import Flow, add_fidgets
from radarmotion.simulate.postures import STANDING
from radarmotion.simulate.skeleton import Joint, Z

Styles = Callable[[Generator, Activity, str], Motion]
"""Gives a style of an activity that starts in a posture."""

_TRIES = 6


def any_style(rng: Generator, activity: Activity, posture: str) -> Motion:
    return activity.draw(rng, activity.name, posture)


def carry_on(flow: Flow, radius_m: float, styles: Styles = any_style) -> None:
    """Add what comes next, in a style that stays within `radius_m` of the start if one does."""
    actor, posture = flow.actor, flow.actor.posture
    odds = np.array([activity.odds.get(posture, 0) for activity in ACTIVITIES], float)
    before = flow.events[-1].label if flow.events else ""
    if before.startswith("walk"):
        odds[0] /= 4
    activity = ACTIVITIES[actor.rng.choice(len(odds), p=odds / odds.sum())]
    tries = []
    for _ in range(_TRIES):
        actor.posture, motion = posture, styles(actor.rng, activity, posture)
        piece = motion.perform(actor, None)
        distances_m = np.linalg.norm(flow.placed(piece)[:, Joint.PELVIS, :Z], axis=1)
        tries.append((distances_m.max() + distances_m[-1], motion.name, piece))
        if distances_m.max() < max(radius_m, distances_m[0] + 0.3):
            del tries[:-1]
            break
    _, name, piece = min(tries, key=lambda each: each[0])
    pause_s = flow.draw_pause_s()
    if before.startswith("fall"):
        pause_s = abs(pause_s) + 0.3
    elif before.startswith("walk") and actor.rng.random() < 0.4:
        pause_s = -actor.rng.uniform(0.5, 0.9)  # Out of the last step.
    flow.add(piece, name, pause_s)


@dataclass(frozen=True)
class DailyLife:
    """Everyday activities in any order and facing any way, often with no pause between them."""

    name: str = "daily_life"
    radius_m: float = 2.2
    seconds: float = 60.0
    labels: tuple[str, ...] = tuple(activity.name for activity in ACTIVITIES)
    """Other activities are labelled `unknown`."""
    starts: tuple[str, ...] = (STANDING,)

    def perform(self, actor: Actor, duration_s: float | None) -> Movement:
        flow = Flow(actor)
        while flow.duration_s < (duration_s or self.seconds):
            carry_on(flow, self.radius_m)
        life = flow.finish()
        add_fidgets(life.joints, actor.rng)
        events = (e if e.label in self.labels else replace(e, label=UNKNOWN) for e in flow.events)
        return replace(life, events=tuple(events))
