"""Something that is followed from tick to tick."""

import math
from collections import deque
from statistics import fmean
from typing import NamedTuple

from radarmotion.dsp.tracking.clusters import Cluster

MEMORY_S, LONG_MEMORY_S = 3.0, 15.0
POSITION_GAIN, VELOCITY_GAIN = 0.6, 0.25
MAX_SPEED_M_S = 3.0
PRESENT_S = 1.0
"""For so long after it was last seen, a mover is taken to be where it should be."""
ACTIVE_M_S, MIN_ACTIVE_S = 0.015, 0.6
RESTING_SHARE = 0.5
"""Of a mover's size in motion. A still cluster under this is a scrap of a body at rest."""
VANISHING_M_S = 0.3
"""Someone who was slower than this when last seen has come to rest, and has not left."""
WALKING_M_S, WALKING_M = 0.5, 0.7
"""A walker has this speed, and has come so far in the last second and a half."""


class Stay(NamedTuple):
    """Where a track was, and for how long it moved there."""

    place: complex
    active_s: float


class Mover:
    """An alpha-beta filter, with the clusters of the last few seconds."""

    def __init__(self, cluster: Cluster, tick: int, tick_s: float) -> None:
        self.place, self.velocity = cluster.place, 0j
        self.origin = cluster.place
        self.may_be_half = False
        """Whether it and another track began as near as the two ends of one body."""
        self.active_s = 0.0
        """For how long it has moved, in all."""
        self.former_stays: list[Stay] = []
        """Of the tracks that it took over from, when they had fallen silent."""
        self.born, self.seen, self.latest, self.tick_s = tick, tick, cluster, tick_s
        self.usual_size = cluster.size
        self.unseen_s = self.merged_s = 0.0
        self.was_walking = False
        """When it was last seen."""
        memory = max(round(MEMORY_S / tick_s), 3)
        self.history: deque[Cluster | None] = deque([None] * min(tick, memory), memory)
        self.efforts = deque([0.0] * len(self.history), memory)
        """Its size times its speed at each tick, or zero where it was not active."""
        memory = round(memory * LONG_MEMORY_S / MEMORY_S)
        self.rhythm = deque([0.0] * min(tick, memory), memory)
        """The roots of its efforts, over a longer time."""
        self.latest_active: deque[Cluster] = deque(maxlen=self.history.maxlen)
        """From when it last moved, however long ago."""
        self._note(cluster)

    @property
    def is_present(self) -> bool:
        return self.unseen_s - self.merged_s < PRESENT_S

    @property
    def is_walking(self) -> bool:
        recent = [*self.history][-max(round(1.5 / self.tick_s), 2) :]
        places = [cluster.place for cluster in recent if cluster] or [0j]
        return abs(self.velocity) > WALKING_M_S and abs(places[-1] - places[0]) > WALKING_M

    @property
    def has_left(self) -> bool:
        """Whether it is out of sight since it walked, and not just behind someone."""
        return self.was_walking and self.unseen_s > 0 and not self.merged_s

    @property
    def active(self) -> list[Cluster]:
        return [c for c, effort in zip(self.history, self.efforts, strict=True) if c and effort]

    @property
    def typical(self) -> Cluster:
        """Its latest cluster, with the mean mass of the active ones."""
        return self.latest._replace(mass=fmean([cluster.mass for cluster in self.active]))

    @property
    def has_moved(self) -> bool:
        """Whether it moves now, and has for long enough to be judged."""
        ticks = len(self.efforts) - self.efforts.count(0)
        return bool(self.efforts[-1]) and ticks >= max(MIN_ACTIVE_S / self.tick_s - 1e-6, 2)

    def predict(self) -> None:
        self.place += self.velocity * self.tick_s

    def update(self, cluster: Cluster, tick: int) -> None:
        """Follow `predict` with the cluster that was found."""
        if self._is_at_rest(cluster):
            # A hand or a foot is too faint to brake the filter, and is not where the body is.
            self.place -= self.velocity * self.tick_s
            self.velocity = 0j
        else:
            self._correct(cluster)
        self.seen, self.latest, self.unseen_s, self.merged_s = tick, cluster, 0.0, 0.0
        self._note(cluster)

    def miss(self, is_merged: bool = False) -> None:
        """It has no cluster of its own. While merged with another, it keeps its velocity."""
        if not self.unseen_s:
            self.was_walking = self.latest.speed_m_s > VANISHING_M_S and self.is_walking
        self.unseen_s += self.tick_s
        self.merged_s += self.tick_s * is_merged
        self.velocity *= math.exp(
            -self.tick_s / (3.0 if is_merged else 0.5 if self.was_walking else 0.15)
        )
        self._note(None)

    def _is_at_rest(self, cluster: Cluster) -> bool:
        if cluster.speed_m_s > ACTIVE_M_S or not self.latest_active:
            return False
        return cluster.size < RESTING_SHARE * fmean([each.size for each in self.latest_active])

    def _correct(self, cluster: Cluster) -> None:
        # A stray point must not move a track as far as a body does.
        trust = cluster.size / (cluster.size + 0.35 * self.usual_size)
        error = trust * (cluster.place - self.place)
        self.place += POSITION_GAIN * error
        if self.is_present:
            self.velocity += VELOCITY_GAIN * error / self.tick_s
            self.velocity /= max(abs(self.velocity) / MAX_SPEED_M_S, 1)
        self.usual_size += 0.1 * (cluster.size - self.usual_size)

    def _note(self, cluster: Cluster | None) -> None:
        self.history.append(cluster)
        is_active = cluster and cluster.speed_m_s > ACTIVE_M_S
        self.efforts.append(cluster.size * cluster.speed_m_s if cluster and is_active else 0.0)
        if cluster and is_active:
            self.latest_active.append(cluster)
            self.active_s += self.tick_s
        self.rhythm.append(self.efforts[-1] ** 0.5)
