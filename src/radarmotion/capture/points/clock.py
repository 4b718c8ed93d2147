"""From a table's frame numbers and a host's jittering clock to evenly spaced frames."""

import numpy as np
from numpy.typing import NDArray

MAX_SKIPPED_FRAMES = 1_000_000
MAX_PAUSE_S = 86_400.0
"""A longer leap of the frame number or of the clock is taken for a restart."""
MIN_PERIOD_S = 0.002
"""Where only times tell frames apart, points that are nearer in time share a frame."""

_BURST_S, _MAX_BURST_PAUSE_S = 0.005, 0.5

Doubles = NDArray[np.float64]


def time_unit_s(times: Doubles, frame_steps: Doubles) -> float:
    """Seconds or a thousandth part of them, by today's date or else by a likely frame rate."""
    first, changes = abs(times[0]), np.diff(times)
    for unit in (1.0, 1e-3, 1e-6, 1e-9):
        if 1.2e9 < first * unit < 2.5e9:
            return unit
    periods = (changes / np.maximum(frame_steps, 1))[changes > 0]
    period = np.quantile(periods, 0.75) if len(periods) else 0
    return next((unit for unit in (1.0, 1e-3, 1e-6) if period * unit < 4), 1e-9)


def frame_period_s(frames: Doubles, times_s: Doubles, is_numbered: bool) -> float | None:
    """The period of frames that came at these times: a round one, if jitter allows for that."""
    counts, changes = np.diff(frames), np.diff(times_s)
    is_valid = (changes >= 0) & (changes <= MAX_PAUSE_S)
    counts, changes = counts[is_valid], changes[is_valid]
    if not changes.any():
        return None
    periods = changes / counts
    usual = np.median(periods) if is_numbered else np.quantile(periods, 0.3)
    is_used = np.abs(periods - usual) < usual * (0.5 if is_numbered else 0.7)
    # Frames may come in bursts, and a clock may be coarser than they are.
    if (periods < _BURST_S).mean() > 0.1 or is_used.mean() < (0.6 if is_numbered else 0.01):
        is_used = periods <= max(_MAX_BURST_PAUSE_S, np.median(periods[periods > 0]) * 2)
    period = changes[is_used].sum() / counts[is_used].sum()
    # Within a run of frames the jitter cancels, all but that of its ends.
    runs = np.count_nonzero(np.diff(is_used, prepend=False) & is_used)
    error = periods[is_used].std() * np.sqrt(runs) / counts[is_used].sum()
    tolerance = min(4 * error, period / 12) + period * 1e-6
    rounded = [round(period / step) * step for step in (0.05, 0.01, 0.005)]
    rounded += [1 / max(round(1 / max(period, 1e-9)), 1), round(period, 3), period]
    period = next(each for each in rounded if abs(each - period) <= tolerance)
    return round(float(period), 9) if period >= MIN_PERIOD_S / 2 else None


def longest_delay(frames: Doubles, times_s: Doubles, period_s: float) -> float:
    """In frames, how late the clock ran at most, if it caught up again; else 0, as it paused."""
    lags = (times_s - times_s[0]) / period_s - frames
    ends = max(min(len(lags) // 3, round(1 / period_s)), 1)
    has_caught_up = abs(lags[-ends:].min() - lags[:ends].min()) < 0.75
    return float(np.ceil(lags.max())) if has_caught_up else 0.0


class Pacer:
    """Puts each frame on the step that its clock time gives, but never before its number does.

    Loggers often count only the frames that had points, and then only the clock shows a pause.
    """

    def __init__(self, period_s: float, delay: float) -> None:
        """A frame that is up to `delay` frames late is no sign of a pause."""
        self._period_s, self._lead = period_s, 0.0
        self._elapsed_s, self._last_s = -delay * period_s, np.nan
        self.restarts = 0

    def steps(self, frames: Doubles, times_s: Doubles, is_first: NDArray[np.bool_]) -> Doubles:
        """For each row. Only the time of a frame's first row counts."""
        if not len(times_s := times_s[is_first]):
            return frames + self._lead
        changes = np.nan_to_num(np.diff(times_s, prepend=self._last_s))
        is_restart = (changes < -1) | (changes > MAX_PAUSE_S)
        # A time of day starts again at midnight.
        self.restarts += int((is_restart & (np.abs(changes + 86_400) > 3600)).sum())
        elapsed_s = self._elapsed_s + np.where(is_restart, self._period_s, changes).cumsum()
        leads = np.floor(elapsed_s / self._period_s + 0.25) - frames[is_first]
        leads = np.maximum.accumulate(np.concatenate([[self._lead], leads]))
        self._elapsed_s, self._last_s, self._lead = elapsed_s[-1], times_s[-1], leads[-1]
        return frames + leads[is_first.cumsum()]
