"""Tracks of people from the clusters of one tick after another, using only those so far."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from radarmotion.dsp.tracking import evidence
from radarmotion.dsp.tracking.clusters import Cluster
from radarmotion.dsp.tracking.movers import MEMORY_S, Mover

GATE_M, NEAR_M = 0.9, 0.45
BODY_M = 0.8
"""Clusters this near to a track are its limbs."""
MERGED_M = 0.7
MAX_MERGED_S = 3.0
"""After so long in another's cluster, a track leaves the echoes to that one."""
LEFT_S, STILL_S = 3.0, 300.0
"""A track ends when unseen for this long: if it vanished while walking, and otherwise."""
AFAR_M, STEP_M, STAY_S = 2.0, 0.4, 1.5
REST_S = 6.0
"""For which a number stays unused, so that a new track's past never overlaps an old one."""
CLAIM_SHARE = 0.7
"""A candidate under this share of the size of a nearer, busier track stays in that track's maps."""
MAX_CANDIDATES, MAX_TRACKS = 12, 10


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
        self._fans: deque[complex] = deque(maxlen=100)
        self._ended: dict[int, int] = {}

    def update(self, clusters: Sequence[Cluster]) -> Tick:
        self._tick += 1
        self._follow_candidates(self._follow_tracks(clusters))
        self._end_tracks()
        if len(self._tracks) < MAX_TRACKS:
            self._confirm_one()
        return self._snapshot()

    def _follow_tracks(self, clusters: Sequence[Cluster]) -> list[Cluster]:
        """Returns the clusters that are nobody's."""
        tracks = list(self._tracks.values())
        for track in tracks:
            track.predict()
        rest = [cluster for cluster in clusters if self._stays_a_candidate(cluster)]
        clusters = [cluster for cluster in clusters if cluster not in rest]
        pairs = _assign(tracks, clusters)
        parts = {track: [cluster] for track, cluster in pairs.items()}
        for cluster in clusters:
            if cluster not in pairs.values():
                owner = min(pairs, key=lambda t: abs(pairs[t].place - cluster.place), default=None)
                is_limb = owner and abs(pairs[owner].place - cluster.place) < BODY_M
                (parts[owner] if owner and is_limb else rest).append(cluster)
        hidden = [
            t for t in tracks if t not in pairs and t.is_present and t.merged_s < MAX_MERGED_S
        ]
        merged = set()
        for track, cluster in pairs.items():
            if sharing := [t for t in hidden if abs(t.place - cluster.place) < MERGED_M]:
                merged |= {track, *sharing}
        for track in tracks:
            if track in pairs and (track not in merged or track.merged_s >= MAX_MERGED_S):
                track.update(_joined(parts[track]), self._tick)
            else:
                track.miss(track in merged)
                if track in pairs and (off_m := abs(way := pairs[track].place - track.place)) > 0.4:
                    track.place += way * (1 - 0.4 / off_m)
        return sorted(rest, key=lambda cluster: -cluster.mass)

    def _stays_a_candidate(self, cluster: Cluster) -> bool:
        """A track whose person keeps still must not jump to a neighbour who has no track yet."""
        known = (c for c in self._candidates if c.is_present and c.seen - c.born > 1)
        return any(abs(c.place - cluster.place) < NEAR_M for c in known) and all(
            abs(track.place - cluster.place) > NEAR_M + 0.1 for track in self._tracks.values()
        )

    def _follow_candidates(self, clusters: list[Cluster]) -> None:
        waiting, kept = self._candidates, []
        for cluster in clusters:
            nearest = min(waiting, key=lambda c: abs(c.place - cluster.place), default=None)
            if nearest and abs(nearest.place - cluster.place) < GATE_M:
                waiting.remove(nearest)
                nearest.predict()
                nearest.update(cluster, self._tick)
                kept.append(nearest)
            elif all(abs(other.place - cluster.place) > BODY_M for other in kept):
                kept.append(Mover(cluster, self._tick, self._tick_s))
        for candidate in waiting:
            candidate.miss()
        kept += [candidate for candidate in waiting if candidate.unseen_s < MEMORY_S]
        tracks = self._tracks.values()
        apart = (c for c in kept if all(abs(c.place - t.place) > MERGED_M for t in tracks))
        self._candidates = list(apart)[:MAX_CANDIDATES]

    def _end_tracks(self) -> None:
        for number, track in list(self._tracks.items()):
            has_left = track.was_walking and not track.merged_s
            if track.unseen_s > (LEFT_S if has_left else STILL_S):
                del self._tracks[number]
                self._ended[number] = self._tick

    def _confirm_one(self) -> None:
        for candidate in sorted(
            filter(evidence.has_moved, self._candidates), key=_prominence, reverse=True
        ):
            if evidence.is_fan(candidate) and not self._is_sparse:
                self._fans.append(candidate.place)
            rivals = [c for c in self._candidates if evidence.outweighs(c, candidate)]
            sources = [*self._tracks.values(), *rivals]
            if (
                evidence.is_curtain(candidate)
                or evidence.is_fan(candidate, self._fans)
                or any(evidence.could_echo(candidate, each, self._is_sparse) for each in sources)
            ):
                continue
            number = self._successor(candidate)
            if number is None and self._tracks and not evidence.is_solid(candidate):
                continue
            self._candidates.remove(candidate)
            if number is not None:
                track = self._tracks[number]
                candidate.former_places = [*track.former_places[-4:], track.place]
            self._tracks[self._free_number() if number is None else number] = candidate
            return

    def _successor(self, candidate: Mover) -> int | None:
        """The track whose person this is more likely to be than someone new.

        They walked out of sight just before. Or they are alone and moved unseen, which is unlikely
        of someone who walks in from afar, or who is back where the track was before.
        """
        for number, track in self._tracks.items():
            if track.was_walking and track.seen < candidate.born:
                return number
            if evidence.is_in_wake(candidate, track) and evidence.has_replaced(candidate, track):
                return number
            if (
                self._is_sparse
                and len(self._tracks) == 1
                and evidence.has_replaced(candidate, track)
            ):
                is_afar = abs(candidate.origin - track.place) > AFAR_M
                walks_in = is_afar and abs(candidate.place - candidate.origin) > STEP_M
                has_stayed = (candidate.born - track.born) * self._tick_s > STAY_S
                is_back = any(abs(each - candidate.place) < BODY_M for each in track.former_places)
                return (
                    None
                    if walks_in or (is_back and has_stayed and evidence.is_solid(candidate))
                    else number
                )
        return None

    def _free_number(self) -> int:
        if not self._tracks:
            return 0
        rested = self._tick - REST_S / self._tick_s
        free = (n for n in count(1) if self._ended.get(n, -math.inf) < rested)
        return next(number for number in free if number not in self._tracks)

    def _claims(self, candidate: Mover) -> bool:
        """Whether it may be someone else. A ghost may as well stay in its source's maps."""
        if not (self._tracks and candidate.is_present):
            return False
        tracks = self._tracks.values()
        if any(
            evidence.could_be_part(candidate.latest, t) or evidence.is_in_wake(candidate, t)
            for t in tracks
        ):
            return False
        is_weighty = all(
            candidate.latest.size > CLAIM_SHARE * track.latest.size
            or candidate.efforts[-1] > track.efforts[-1]
            or candidate.latest.range_m < track.latest.range_m - BODY_M
            or not track.is_present
            for track in tracks
        )
        if is_weighty and len(self._tracks) == 1:
            is_speck = candidate.latest.mass < evidence.MIN_MASS_PER_S * self._tick_s
            return not is_speck and self._successor(candidate) is None
        return is_weighty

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
        fans = [
            c
            for c in self._candidates
            if self._is_sparse and evidence.never_rests(c) and evidence.is_fan(c)
        ]
        others = [candidate for candidate in self._candidates if candidate not in fans]
        claimants += [*fans, *filter(self._claims, others)]
        places = {mover: mover.place for mover in (*tracks, *self._candidates)}
        busiest = None if tracks else max(others, key=_prominence, default=None)
        return Tick(dict(self._tracks), places, claimants, mixed, busiest and busiest.place)


def _prominence(mover: Mover) -> tuple[float, float]:
    return sum(mover.efforts), mover.usual_size


def _cost(track: Mover, cluster: Cluster, heaviest: float) -> float:
    """In metres. Doppler tells two people apart as they cross, and mass a body from its ghost."""
    if (distance_m := abs(track.place - cluster.place)) > GATE_M:
        return math.inf
    doppler_m = 0.15 * min(abs(cluster.velocity_m_s - track.latest.velocity_m_s), 2)
    size_m = 0.25 * min(math.log(heaviest / cluster.mass), 1.5)
    return distance_m + doppler_m + size_m + 0.3 * (not track.is_present)


def _assign(tracks: list[Mover], clusters: Sequence[Cluster]) -> dict[Mover, Cluster]:
    if not (tracks and clusters):
        return {}
    costs = [[min(_cost(track, c, clusters[0].mass), 3.0) for c in clusters] for track in tracks]
    rows, columns = range(len(tracks)), [row.index(min(row)) for row in costs]
    if len(set(columns)) < len(columns):
        from scipy.optimize import linear_sum_assignment  # Slow to import, for one person.

        rows, columns = linear_sum_assignment(costs)
    return {tracks[r]: clusters[c] for r, c in zip(rows, columns, strict=True) if costs[r][c] < 3}


def _joined(parts: list[Cluster]) -> Cluster:
    if len(parts) == 1:
        return parts[0]
    mass = sum(part.mass for part in parts)
    means = (sum(p.mass * p[field] for p in parts) / mass for field in range(len(parts[0])))
    return Cluster(*means)._replace(mass=mass)  # type: ignore[arg-type]
