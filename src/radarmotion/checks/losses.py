"""How much of a recording was lost on its way from the radar."""

import re
from collections.abc import Iterable

from radarmotion._runtime.files import read_text
from radarmotion.capture.config import stems
from radarmotion.capture.recording import Recording
from radarmotion.core.errors import Problem
from radarmotion.core.frames import Frames

_FIX = "Connect the card straight to a gigabit port, close other programs, or lower the data rate."


def check_losses(blocks: Iterable[Frames], recording: Recording) -> list[Problem]:
    """The loss among these blocks of a recording."""
    frames = lost_chirps = dropped_frames = 0
    for block in blocks:
        frames += len(block)
        if block.lost is not None:
            lost_chirps += int(block.lost.sum())
            dropped_frames += int((block.lost.mean(axis=(1, 2)) > 0.25).sum())
    if not lost_chirps:
        return []
    chirps = frames * recording.waveform.loops * recording.waveform.slots
    scope = "" if frames == recording.frames else f" in the {frames} frames that were looked at"
    if lost_chirps == chirps:
        message = f"Every chirp{scope} is zeros, other fill or lost."
        fix = "Check that raw streaming was on, and the cable between the radar and the card."
        return [Problem("no-signal", message, fix, spoils_results=True)]
    message = (
        f"Packets were lost: {lost_chirps:,} of {chirps:,} chirps{scope} are damaged, and are "
        f"masked. {dropped_frames:,} frames lost over a quarter, and are dropped."
    )
    return [Problem("lost-packets", message, _FIX)]


def check_capture_log(recording: Recording) -> list[Problem]:
    """The loss that TI's capture tool counted over the whole recording."""
    if recording.path is None:
        return []
    names = {f"{stem}_raw_logfile.csv" for stem in stems(recording.path)}
    for path in recording.path.parent.iterdir():
        if path.name.lower() in names:
            count = re.search(r"zero filled packets - ([1-9]\d{0,11})", read_text(path))
            if count:
                message = f"{path.name} counts {count[1]} lost packets, whose chirps are masked."
                return [Problem("lost-packets", message, _FIX)]
    return []
