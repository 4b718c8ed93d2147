"""Cutting the segment that a user marked out of consecutive clips."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

from radarmotion.capture.recording import Recording
from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip
from radarmotion.core.frames import Frames

MIN_SEGMENT_S = 0.2
MAX_SEGMENT_S = 30.0
PRE_ROLL_S = 30.0
"""By then the noise floor, the background and the range gate have forgotten where they began."""


class PreRoll(Recording):
    """A recording from a while before `time_s` on, so that a late segment costs no more time."""

    def __init__(self, whole: Recording, time_s: float) -> None:
        period_s = whole.waveform.frame_period_s
        self._whole = whole
        self._first = max(0, int((min(time_s, whole.duration_s) - PRE_ROLL_S) / period_s))
        self.start_s = self._first * period_s
        super().__init__(whole.config, whole.frames - self._first, whole.name)

    def read(self, start: int, stop: int) -> Frames:
        return replace(self._whole.read(self._first + start, self._first + stop), first_frame=start)


def end_to_end(clips: Iterable[Clip], start_s: float) -> Iterator[tuple[float, Clip]]:
    """Each clip with the time at which it starts."""
    for clip in clips:
        yield start_s, clip
        start_s += clip.duration_s


def cut(clips: Iterable[tuple[float, Clip]], start_s: float, end_s: float) -> Clip:
    if not MIN_SEGMENT_S <= end_s - start_s <= MAX_SEGMENT_S:
        raise DataError(
            f"Expected one motion of {MIN_SEGMENT_S:g} to {MAX_SEGMENT_S:g} s, but the marked "
            f"stretch lasts {end_s - start_s:.2f} s. Mark it again."
        )
    pieces = [
        clip.crop(start_s - at_s, end_s - at_s)
        for at_s, clip in takewhile(lambda timed: timed[0] < end_s, clips)
        if min(at_s + clip.duration_s, end_s) - max(at_s, start_s) > clip.nominal_step_s / 2
    ]
    covered_s = sum(piece.duration_s for piece in pieces)
    if not pieces or covered_s < end_s - start_s - 4 * pieces[0].nominal_step_s:
        raise DataError(
            f"Only {covered_s:.1f} s of the marked {end_s - start_s:.1f} s is there: the rest is a "
            "gap, or is no longer kept. Mark a stretch that shows in full."
        )
    return Clip.join(pieces)
