"""Which cluster of a tick is whose."""

import math
from collections.abc import Sequence

from radarmotion.dsp.tracking.clusters import Cluster
from radarmotion.dsp.tracking.movers import MEMORY_S, Mover

GATE_M, NEAR_M = 0.9, 0.45
BODY_M = 0.8
"""Clusters this near to a track's own are its limbs."""
MERGED_M = 0.7
MAX_MERGED_S = 3.0
"""After so long in another's cluster, a track leaves the echoes to that one."""
MAX_CANDIDATES = 12

_NO_MATCH = 3.0


def follow_tracks(
    tracks: Sequence[Mover], candidates: Sequence[Mover], clusters: Sequence[Cluster], tick: int
) -> list[Cluster]:
    """Move the tracks on. Returns the clusters that are nobody's, heaviest first."""
    for track in tracks:
        track.predict()
    rest = [cluster for cluster in clusters if _stays_a_candidate(cluster, tracks, candidates)]
    clusters = [cluster for cluster in clusters if cluster not in rest]
    pairs = _assign(tracks, clusters)
    parts = {track: [cluster] for track, cluster in pairs.items()}
    for cluster in clusters:
        if cluster not in pairs.values():
            owner = min(pairs, key=lambda t: abs(pairs[t].place - cluster.place), default=None)
            is_limb = owner and abs(pairs[owner].place - cluster.place) < BODY_M
            (parts[owner] if owner and is_limb else rest).append(cluster)
    merged = _merged(tracks, pairs)
    for track in tracks:
        if track in pairs and (track not in merged or track.merged_s >= MAX_MERGED_S):
            track.update(_joined(parts[track]), tick)
            continue
        # Two in one cluster both coast, which carries each through a crossing.
        track.miss(track in merged)
        if track in pairs and abs(way := pairs[track].place - track.place) > NEAR_M:
            track.place += way * (1 - NEAR_M / abs(way))
    return sorted(rest, key=lambda cluster: -cluster.mass)


def follow_candidates(
    candidates: Sequence[Mover],
    tracks: Sequence[Mover],
    clusters: Sequence[Cluster],
    tick: int,
    tick_s: float,
) -> list[Mover]:
    """The candidates that go on, with a new one for each cluster that stands apart."""
    waiting, kept = list(candidates), list[Mover]()
    for cluster in clusters:
        nearest = min(waiting, key=lambda c: abs(c.place - cluster.place), default=None)
        if nearest and abs(nearest.place - cluster.place) < GATE_M:
            waiting.remove(nearest)
            nearest.predict()
            nearest.update(cluster, tick)
            kept.append(nearest)
        elif all(abs(other.place - cluster.place) > BODY_M for other in kept):
            kept.append(Mover(cluster, tick, tick_s))
    for candidate in waiting:
        candidate.miss()
    kept += [candidate for candidate in waiting if candidate.unseen_s < MEMORY_S]
    apart = [c for c in kept if all(abs(c.place - t.place) > MERGED_M for t in tracks)]
    return apart[:MAX_CANDIDATES]


def _stays_a_candidate(
    cluster: Cluster, tracks: Sequence[Mover], candidates: Sequence[Mover]
) -> bool:
    """A track whose person keeps still must not jump to a neighbour who has no track yet."""
    known = (c for c in candidates if c.is_present and c.seen - c.born > 1)
    return any(abs(c.place - cluster.place) < NEAR_M for c in known) and all(
        abs(track.place - cluster.place) > NEAR_M + 0.1 for track in tracks
    )


def _assign(tracks: Sequence[Mover], clusters: Sequence[Cluster]) -> dict[Mover, Cluster]:
    if not (tracks and clusters):
        return {}
    costs = [[_cost(track, each, clusters[0].mass) for each in clusters] for track in tracks]
    pairs = list(enumerate(row.index(min(row)) for row in costs))
    if len({column for _, column in pairs}) < len(pairs):
        from scipy.optimize import linear_sum_assignment  # Slow to import, for one person.

        pairs = list(zip(*linear_sum_assignment(costs), strict=True))
    return {tracks[row]: clusters[at] for row, at in pairs if costs[row][at] < _NO_MATCH}


def _cost(track: Mover, cluster: Cluster, heaviest: float) -> float:
    """In metres. Doppler tells two people apart as they cross, and mass a body from its ghost."""
    if (distance_m := abs(track.place - cluster.place)) > GATE_M:
        return _NO_MATCH
    doppler_m = 0.15 * min(abs(cluster.velocity_m_s - track.latest.velocity_m_s), 2)
    size_m = 0.25 * min(math.log(heaviest / cluster.mass), 1.5)
    return distance_m + doppler_m + size_m + 0.3 * (not track.is_present)


def _merged(tracks: Sequence[Mover], pairs: dict[Mover, Cluster]) -> set[Mover]:
    """The tracks that share a cluster."""
    hidden = [t for t in tracks if t not in pairs and t.is_present and t.merged_s < MAX_MERGED_S]
    merged = set()
    for track, cluster in pairs.items():
        if sharing := [t for t in hidden if abs(t.place - cluster.place) < MERGED_M]:
            merged |= {track, *sharing}
    return merged


def _joined(parts: list[Cluster]) -> Cluster:
    if len(parts) == 1:
        return parts[0]
    mass = sum(part.mass for part in parts)
    means = (sum(p.mass * p[field] for p in parts) / mass for field in range(len(parts[0])))
    return Cluster(*means)._replace(mass=mass)  # type: ignore[arg-type]
