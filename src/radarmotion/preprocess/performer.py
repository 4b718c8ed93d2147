"""Which of the people in a take performs the example."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.examples import Clip
from radarmotion.core.maps import Floats
from radarmotion.core.timeline import Event, Interval, by_track, position_text
from radarmotion.core.tracks import MAX_PAST_S
from radarmotion.preprocess.activity import STILL_ENERGY, motion_energy, quiet_and_peak
from radarmotion.preprocess.tracks import TrackClip
from radarmotion.sources.source import no_track

EDGE_S = 0.4
"""At the start and the end of an example, its performer is mostly at rest."""
MIN_CONTRAST = 2.0
"""Someone who follows the labels moves so many times more during them than between them."""

log = logging.getLogger(__name__)


class Seen(NamedTuple):
    """One track of a take."""

    clip: Clip
    """As long as those of the other tracks, and blank where this one was not."""
    start_s: float = 0.0
    position_m: tuple[float, float] | None = None
    """Where it was while it moved most."""


def whole_tracks(blocks: Iterable[TrackClip], around: Interval | None = None) -> dict[int, Seen]:
    """Each track on one clock. Of a long take, only the blocks `around` a stretch may be kept."""
    kept: dict[int, list[TrackClip]] = {}
    for block in blocks:
        if around and block.track == 0 and block.start_s > around.end_s + MAX_PAST_S:
            break
        if not around or block.start_s + block.clip.duration_s >= around.start_s:
            kept.setdefault(block.track, []).append(block)
    if 0 not in kept:
        return {}
    whole, start_s = Clip.join([block.clip for block in kept[0]]), kept[0][0].start_s
    tracks = {}
    for track, own in sorted(kept.items()):
        clip = _placed(own, whole, start_s) if track else whole
        tracks[track] = Seen(clip, start_s, _busiest_position(own, clip, start_s))
    return tracks


def performer(
    name: str, tracks: Mapping[int, Seen], events: Sequence[Event] = (), track: int | None = None
) -> tuple[Seen, tuple[Event, ...]]:
    """The performer of a take, and their events. Any choice that is made is logged.

    Labels may name several people, by numbers that are not the tracker's. Those that fit best stay.

    Args:
        name: That of the take.
        tracks: From `whole_tracks`.
        events: Its labels, if they have times.
        track: The user's choice, if the take shows several people.
    """
    people = [[replace(e, track=0) for e in own] for own in by_track(events).values()] or [[]]
    if len(tracks) == len(people) == 1:
        return tracks[0], tuple(people[0])
    if track is not None and track not in tracks and len(tracks) > 1:
        raise no_track(name, track, tracks)
    pairs = [(number, own) for number in tracks for own in people if track in (number, None)]
    chosen, own = max(
        pairs or [(0, own) for own in people],
        key=lambda pair: _performance(tracks[pair[0]], pair[1]),
    )
    if track is None and len(tracks) > 1:
        places = (
            f"track {n} at ({position_text(each.position_m)}) m" for n, each in tracks.items()
        )
        log.warning(
            "%s shows several people: %s. Track %d is taken for the performer. Choose another "
            "with `track=`.",
            *(name, ", ".join(places), chosen),
        )
        return _across_tracks(name, tracks, chosen, own), tuple(own)
    return tracks[chosen], tuple(own)


def likeliest(tracks: Mapping[int, Seen], marked: Event) -> int:
    """The track of the person who performs in a marked stretch."""
    scores = {n: _performance(seen, [marked]) for n, seen in tracks.items()}
    return max(scores, key=scores.__getitem__)


def _placed(blocks: Sequence[TrackClip], like: Clip, start_s: float) -> Clip:
    levels = {kind: np.zeros_like(values) for kind, values in like.levels.items()}
    for block in blocks:
        first = round((block.start_s - start_s) / like.nominal_step_s + 1e-3)
        for kind, values in block.clip.levels.items():
            inside = levels[kind][max(first, 0) : max(first + len(values), 0)]
            inside[:] = values[max(-first, 0) :][: len(inside)]
    return Clip(levels, like.step_s)


def _busiest_position(
    blocks: Sequence[TrackClip], clip: Clip, start_s: float
) -> tuple[float, float] | None:
    sightings = [each for block in blocks for each in block.sightings if each.position_m]
    if not (sightings and len(clip)):
        return None
    peak_s = start_s + (int(motion_energy(clip).argmax()) + 0.5) * clip.nominal_step_s
    return min(sightings, key=lambda each: abs(each.time_s - peak_s)).position_m


def _across_tracks(
    name: str, tracks: Mapping[int, Seen], chosen: int, events: Sequence[Event]
) -> Seen:
    """The chosen track, with the labels in which it is still taken from one that follows them.

    A performer's number can change within a take, as when a ghost had the first track.
    """
    seen, events = tracks[chosen], sorted(events)
    if not (events and len(seen.clip)):
        return seen
    spans, is_inside = _labelled_steps(seen, events)
    energies = {number: motion_energy(each.clip) for number, each in tracks.items()}
    rests = {n: _around(energy, is_inside) for n, energy in energies.items()}
    cuts = [0, *((a.stop + b.start) // 2 for a, b in pairwise(spans)), len(seen.clip)]
    levels = {kind: values.copy() for kind, values in seen.clip.levels.items()}
    for event, span, (start, stop) in zip(events, spans, pairwise(cuts), strict=True):
        excess = {
            n: energy[span].mean() - MIN_CONTRAST * rests[n]
            for n, energy in energies.items()
            if _moves(energy[span])
        }
        other = max(excess, key=excess.__getitem__, default=chosen)
        if chosen not in excess and excess.get(other, 0) > 0:
            log.info("In %s, the label at %g s is taken from track %d.", name, event.start_s, other)
            for kind, values in levels.items():
                values[start:stop] = tracks[other].clip.levels[kind][start:stop]
    return seen._replace(clip=Clip(levels, seen.clip.step_s))


def _performance(seen: Seen, events: Sequence[Event]) -> tuple[bool, float]:
    """Whether it moves in half the events or more, and how much more than around them.

    With no events, its peak counts against the take's ends. Someone who merely keeps moving
    scores little, however near they are, but still ranks above someone who keeps still.
    """
    if not len(seen.clip):
        return False, -np.inf
    energy = motion_energy(seen.clip)
    if events:
        spans, is_inside = _labelled_steps(seen, events)
        moves = 2 * sum(_moves(energy[span]) for span in spans) >= len(spans)
        return moves, float(energy[is_inside].mean() - 0.9 * _around(energy, is_inside))
    edge = max(round(EDGE_S / seen.clip.nominal_step_s), 1)
    at_ends = max(energy[:edge].mean(), energy[-edge:].mean())
    return _moves(energy), float(quiet_and_peak(energy)[1] - 0.9 * at_ends)


def _labelled_steps(seen: Seen, events: Sequence[Event]) -> tuple[list[slice], NDArray[np.bool_]]:
    """The steps of each event, and a mask of them all."""
    clip, start_s = seen.clip, seen.start_s
    spans = [clip.steps_between(e.start_s - start_s, e.end_s - start_s) for e in events]
    is_inside = np.zeros(len(clip), bool)
    for span in spans:
        is_inside[span] = True
    return spans, is_inside


def _around(energy: Floats, is_inside: NDArray[np.bool_]) -> float:
    return float((energy if is_inside.all() else energy[~is_inside]).mean())


def _moves(energy: Floats) -> bool:
    return bool(quiet_and_peak(energy)[1] >= STILL_ENERGY)
