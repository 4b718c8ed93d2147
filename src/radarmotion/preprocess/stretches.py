"""Cutting the stretch that a user marked out of consecutive clips."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip
from radarmotion.core.timeline import Interval

MIN_SEGMENT_S = 0.2
MAX_SEGMENT_S = 30.0
BEFORE_S, AFTER_S = 1.5, 0.5
"""The context of a stretch."""
PERFORMER_MARGIN_S = 2.0
"""Who performs shows by how much more they move in the stretch than around it."""


def surroundings(start_s: float, end_s: float) -> Interval:
    return Interval(start_s - PERFORMER_MARGIN_S, end_s + PERFORMER_MARGIN_S)


def cut(clips: Iterable[tuple[float, Clip]], start_s: float, end_s: float) -> Clip:
    if not MIN_SEGMENT_S <= end_s - start_s <= MAX_SEGMENT_S:
        raise DataError(
            f"Expected one motion of {MIN_SEGMENT_S:g} to {MAX_SEGMENT_S:g} s, but the marked "
            f"stretch lasts {end_s - start_s:.2f} s. Mark it again."
        )
    pieces = _pieces(clips, start_s, end_s)
    covered_s = sum(piece.duration_s for piece in pieces)
    if not pieces or covered_s < end_s - start_s - 4 * pieces[0].nominal_step_s:
        raise DataError(
            f"Only {covered_s:.1f} s of the marked {end_s - start_s:.1f} s is there: the rest is a "
            "gap, or is no longer kept. Mark a stretch that shows in full."
        )
    return Clip.join(pieces)


def cut_with_context(
    clips: Sequence[tuple[float, Clip]], start_s: float, end_s: float
) -> tuple[Clip, float]:
    """The stretch amid whatever there is of its context, and its start in that."""
    before = _pieces(clips, start_s - BEFORE_S, start_s)
    after = _pieces(clips, end_s, end_s + AFTER_S)
    lead_s = round(sum(piece.duration_s for piece in before), 6)
    return Clip.join([*before, cut(clips, start_s, end_s), *after]), lead_s


def _pieces(clips: Iterable[tuple[float, Clip]], start_s: float, end_s: float) -> list[Clip]:
    return [
        clip.crop(start_s - at_s, end_s - at_s)
        for at_s, clip in takewhile(lambda timed: timed[0] < end_s, clips)
        if min(at_s + clip.duration_s, end_s) - max(at_s, start_s) > clip.nominal_step_s / 2
    ]
