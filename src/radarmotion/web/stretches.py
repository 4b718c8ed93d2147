"""Cutting the stretch that a user marked out of consecutive clips."""

from collections.abc import Iterable, Iterator

from radarmotion.data.examples import Clip
from radarmotion.errors import DataError

SHORTEST_S = 0.2
LONGEST_S = 30.0


def end_to_end(clips: Iterable[Clip]) -> Iterator[tuple[float, Clip]]:
    """Each clip with the time at which it starts."""
    steps = 0
    for clip in clips:
        yield steps * (clip.step_s or 0.0), clip
        steps += len(clip)


def cut(clips: Iterable[tuple[float, Clip]], start_s: float, end_s: float) -> Clip:
    if not SHORTEST_S <= end_s - start_s <= LONGEST_S:
        raise DataError(
            f"Expected one motion of {SHORTEST_S:g} to {LONGEST_S:g} s, but the marked stretch "
            f"lasts {end_s - start_s:.2f} s. Mark it again."
        )
    pieces, covered_s, step_s = [], 0.0, 0.0
    for clip_start_s, clip in clips:
        if clip_start_s >= end_s:
            break
        step_s = clip.step_s or 1.0
        first, stop = (max(0, round((t - clip_start_s) / step_s)) for t in (start_s, end_s))
        if len(piece := clip[first:stop]):
            pieces.append(piece)
            covered_s += len(piece) * step_s
    if not pieces or covered_s < end_s - start_s - 4 * step_s:
        raise DataError(
            f"Only {covered_s:.1f} s of the marked {end_s - start_s:.1f} s is there: the rest is a "
            "gap, or is no longer kept. Mark a stretch that shows in full."
        )
    return Clip.join(pieces)
