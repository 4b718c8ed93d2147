"""Reading a late stretch of a raw recording without all that comes before it."""

from dataclasses import replace

from radarmotion.capture.recording import Recording
from radarmotion.core.frames import Frames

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
