"""Cutting the stretch that a user marked out of consecutive clips."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from radarmotion.capture.recording import Recording
from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip
from radarmotion.core.frames import Frames

MIN_STRETCH_S = 0.2
MAX_STRETCH_S = 30.0
RUN_UP_S = 30.0
"""By then the noise floor, the background and the range gate have forgotten where they began."""


class RunUp(Recording):
    """A recording from a while before `time_s` on, so that a late stretch costs no more time."""

    def __init__(self, whole: Recording, time_s: float) -> None:
        period_s = whole.waveform.frame_period_s
        self._whole = whole
        self._first = max(0, int((min(time_s, whole.duration_s) - RUN_UP_S) / period_s))
        self.start_s = self._first * period_s
        super().__init__(whole.config, whole.frames - self._first, whole.name)

    def read(self, start: int, stop: int) -> Frames:
        return replace(self._whole.read(self._first + start, self._first + stop), first_frame=start)


def end_to_end(clips: Iterable[Clip], start_s: float) -> Iterator[tuple[float, Clip]]:
    """Each clip with the time at which it starts."""
    steps = 0
    for clip in clips:
        yield start_s + steps * (clip.step_s or 0.0), clip
        steps += len(clip)


def cut(clips: Iterable[tuple[float, Clip]], start_s: float, end_s: float) -> Clip:
    if not MIN_STRETCH_S <= end_s - start_s <= MAX_STRETCH_S:
        raise DataError(
            f"Expected one motion of {MIN_STRETCH_S:g} to {MAX_STRETCH_S:g} s, but the "
            "marked stretch "
            f"lasts {end_s - start_s:.2f} s. Mark it again."
        )
    pieces, covered_s, step_s = [], 0.0, 0.0
    for clip_start_s, clip in clips:
        if clip_start_s >= end_s:
            break
        step_s = clip.nominal_step_s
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
