"""What is wrong with a recording."""

from collections.abc import Iterable

from radarmotion import progress
from radarmotion.capture.frames import Frames
from radarmotion.capture.recording import Recording
from radarmotion.checks.coding import check_coding
from radarmotion.checks.excerpt import Excerpt, spread_frames
from radarmotion.checks.losses import check_capture_log, check_losses
from radarmotion.checks.motion import check_motion
from radarmotion.checks.order import check_order
from radarmotion.checks.receivers import check_receivers
from radarmotion.errors import Problem

SCANNED_BYTES = 256 << 20
"""A recording up to this size is searched for loss throughout, and a larger one in places."""

_MISREAD = {"word-order", "frame-size"}


def check_quickly(recording: Recording) -> list[Problem]:
    """What a few frames show about whether results would be wrong."""
    excerpt = Excerpt.of(recording, 3)
    return [*recording.problems, *check_losses(excerpt.sampled, recording), *_samples(excerpt)]


def check_recording(recording: Recording) -> list[Problem]:
    """Every check of the samples, those that spoil results first. Its config has its own."""
    problems = [
        *recording.problems,
        *(check_losses(_scanned(recording), recording) or check_capture_log(recording)),
        *_samples(Excerpt.of(recording, 16)),
    ]
    if not any(problem.spoils_results or problem.code in _MISREAD for problem in problems):
        problems += check_motion(recording)
    return sorted(problems, key=lambda problem: not problem.spoils_results)


def _samples(excerpt: Excerpt) -> list[Problem]:
    if not excerpt.usable:
        return []
    if problem := check_coding(excerpt):
        return [problem]
    problem = check_order(excerpt)
    if problem and problem.code in _MISREAD:
        return [problem]
    return [*filter(None, [problem]), *check_receivers(excerpt)]


def _scanned(recording: Recording) -> Iterable[Frames]:
    frame_bytes = recording.config.frame_bytes
    if recording.frames * frame_bytes > SCANNED_BYTES:
        return spread_frames(recording, 512, SCANNED_BYTES // 4)
    step = max((4 << 20) // frame_bytes, 1)
    starts = progress.track(range(0, recording.frames, step), "Looking for lost packets")
    return (recording.read(start, min(start + step, recording.frames)) for start in starts)
