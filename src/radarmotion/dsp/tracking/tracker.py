"""Tracks of people from the clusters of one tick after another, using only those so far."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from radarmotion.core.tracks import MAX_PAST_S
from radarmotion.dsp.tracking import clutter, ghosts
from radarmotion.dsp.tracking.association import (
    BODY_M,
    MAX_MERGED_S,
    MERGED_M,
    follow_candidates,
    follow_tracks,
)
from radarmotion.dsp.tracking.clusters import Cluster
from radarmotion.dsp.tracking.movers import Mover, Stay

LEFT_S, STILL_S = 3.0, 300.0
"""A track ends when unseen for this long: if it vanished while walking, and otherwise."""
AFAR_M, STEP_M = 2.0, 0.4
"""Someone walks in who starts so far off and takes a step."""
CLAIM_SHARE = 0.7
"""A candidate under this share of the size of a nearer, busier track stays in that track's maps."""
MAX_TRACKS, MAX_STAYS = 10, 4


class Tick(NamedTuple):
    tracks: dict[int, Mover]
    places: dict[Mover, complex]
    """Of the tracks and the candidates."""
    claimants: list[Mover]
    """Those whose echoes are kept out of everyone else's maps."""
    mixed: set[Mover]
    likeliest: complex | None
    """Where something moves most, while there is no track."""


class Tracker:
    """Whatever moves apart from the tracks is a candidate, until it proves to be a person."""

    def __init__(self, tick_s: float, is_sparse: bool) -> None:
        """`is_sparse`: the points are a board's, which can miss someone's steps altogether."""
        self._tick_s, self._tick, self._is_sparse = tick_s, -1, is_sparse
        self._tracks: dict[int, Mover] = {}
        self._candidates: list[Mover] = []
        self._fans: deque[Cluster] = deque(maxlen=100)
        self._ended: dict[int, int] = {}

    def update(self, clusters: Sequence[Cluster]) -> Tick:
        self._tick += 1
        tracks, tick = list(self._tracks.values()), self._tick
        rest = follow_tracks(tracks, self._candidates, clusters, tick)
        self._candidates = follow_candidates(self._candidates, tracks, rest, tick, self._tick_s)
        for number, track in list(self._tracks.items()):
            is_rejoined = track.may_be_half and track.merged_s >= MAX_MERGED_S
            if is_rejoined or track.unseen_s > (LEFT_S if track.has_left else STILL_S):
                del self._tracks[number]
                self._ended[number] = tick
        if len(self._tracks) < MAX_TRACKS:
            self._confirm_one()
        return self._snapshot()

    def _confirm_one(self) -> None:
        moving = [candidate for candidate in self._candidates if candidate.has_moved]
        for person in filter(self._is_person, sorted(moving, key=_prominence, reverse=True)):
            if (number := self._predecessor(person)) is not None:
                _hand_over(self._tracks[number], person)
            elif self._tracks and clutter.is_speck(person.typical, self._tick_s):
                continue
            for track in self._tracks.values() if number is None else ():
                if abs(track.place - person.place) < ghosts.LYING_M:
                    track.may_be_half = person.may_be_half = True
            self._candidates.remove(person)
            self._tracks[self._free_number() if number is None else number] = person
            return

    def _is_person(self, candidate: Mover) -> bool:
        if clutter.is_fan(candidate):
            self._fans.extend(() if self._is_sparse else [candidate.typical])
            return False
        if clutter.is_curtain(candidate) or clutter.is_flash(candidate.typical, self._fans):
            return False
        rivals = [rival for rival in self._candidates if ghosts.outweighs(rival, candidate)]
        sources = [*self._tracks.values(), *rivals]
        return all(ghosts.is_independent(candidate, each, self._is_sparse) for each in sources)

    def _predecessor(self, candidate: Mover) -> int | None:
        """The track whose person this is more likely to be than someone new."""
        for number, track in self._tracks.items():
            if track.has_left and track.seen < candidate.born:
                return number
            if ghosts.has_replaced(candidate, track) and (
                ghosts.is_in_wake(candidate, track) or self._moved_unseen(candidate, track)
            ):
                return number
        return None

    def _moved_unseen(self, candidate: Mover, track: Mover) -> bool:
        """Unlikely of someone who walks in from afar, and of two places that take turns.

        Of those, the busier keeps the track: a passer-by or a ghost only borrows it for a while.
        """
        if not self._is_sparse or len(self._tracks) > 1:
            return False
        if clutter.is_speck(candidate.typical, self._tick_s):
            return False
        if before_s := _active_s_at(track.former_stays, candidate):
            return before_s >= track.active_s
        is_afar = abs(candidate.origin - track.place) > AFAR_M
        return not (is_afar and abs(candidate.place - candidate.origin) > STEP_M)

    def _free_number(self) -> int:
        """A number rests for a while, so that a new track's past never overlaps an old one."""
        if not self._tracks:
            return 0
        rested = self._tick - 1 - MAX_PAST_S / self._tick_s
        free = (n for n in count(1) if self._ended.get(n, -math.inf) < rested)
        return next(number for number in free if number not in self._tracks)

    def _claims(self, candidate: Mover) -> bool:
        """Whether it may be someone else. A ghost may as well stay in its source's maps."""
        own, tracks = candidate.latest, self._tracks.values()
        if not (tracks and candidate.is_present):
            return False
        for track in tracks:
            is_outshone = (
                own.size <= CLAIM_SHARE * track.latest.size
                and candidate.efforts[-1] <= track.efforts[-1]
                and own.range_m >= track.latest.range_m - BODY_M
            )
            if is_outshone and track.is_present:
                return False
            if ghosts.could_be_part(own, track) or ghosts.is_in_wake(candidate, track):
                return False
        if len(tracks) > 1:
            return True
        return not clutter.is_speck(own, self._tick_s) and self._predecessor(candidate) is None

    def _snapshot(self) -> Tick:
        tracks = list(self._tracks.values())
        present = [track for track in tracks if track.is_present]
        claimants, mixed = [], set()
        for track in tracks:
            near = [t for t in present if t is not track and abs(t.place - track.place) < MERGED_M]
            if track.is_present or not near:
                claimants.append(track)
            if track.is_present or track.merged_s:
                mixed.update(near)
        # Raw samples have their fans levelled already.
        restless = (c for c in self._candidates if self._is_sparse and all(c.efforts))
        fans = [each for each in restless if each.has_moved and clutter.is_fan(each)]
        others = [candidate for candidate in self._candidates if candidate not in fans]
        claimants += [*fans, *filter(self._claims, others)]
        places = {mover: mover.place for mover in (*tracks, *self._candidates)}
        busiest = None if tracks else max(others, key=_prominence, default=None)
        return Tick(
            dict(self._tracks), places, claimants, mixed, busiest.place if busiest else None
        )


def _hand_over(track: Mover, person: Mover) -> None:
    """The person goes on with the track, and with the time that it has spent at their place."""
    stays = [*track.former_stays[-MAX_STAYS:], Stay(track.place, track.active_s)]
    person.active_s += _active_s_at(stays, person)
    person.former_stays = [stay for stay in stays if not _is_at(stay, person)]


def _active_s_at(stays: list[Stay], mover: Mover) -> float:
    return sum(stay.active_s for stay in stays if _is_at(stay, mover))


def _is_at(stay: Stay, mover: Mover) -> bool:
    return abs(stay.place - mover.place) < BODY_M


def _prominence(mover: Mover) -> tuple[float, float]:
    return sum(mover.efforts), mover.usual_size
