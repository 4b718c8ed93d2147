"""What is wrong with a recording."""

from collections.abc import Iterable
from dataclasses import replace

from radarmotion._runtime import progress
from radarmotion.capture.recording import Recording
from radarmotion.capture.streams import StreamRecording
from radarmotion.checks.coding import check_coding
from radarmotion.checks.excerpt import MIN_SAMPLES, Excerpt, spread_frames
from radarmotion.checks.losses import check_capture_log, check_losses
from radarmotion.checks.motion import check_motion
from radarmotion.checks.order import check_iq_order, check_word_order
from radarmotion.checks.receivers import check_clipping, check_dead_receivers
from radarmotion.checks.repeats import check_loop_size
from radarmotion.core.errors import Problem
from radarmotion.core.frames import Frames

SCANNED_BYTES = 256 << 20
"""A recording up to this size is searched for loss throughout, and a larger one in places."""

_MISREAD = {"word-order", "frame-size"}


def check_quickly(recording: Recording) -> list[Problem]:
    """What a few frames show about whether results would be wrong."""
    excerpt = Excerpt.of(recording, 3)
    blocks = excerpt.sampled if excerpt.usable else _scanned(recording)
    return [*recording.problems, *check_losses(blocks, recording), *_samples(excerpt)]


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
    problem = _misreading(excerpt)
    if problem and problem.code in _MISREAD:
        return [problem]
    return list(filter(None, [problem, check_dead_receivers(excerpt), check_clipping(excerpt)]))


def _misreading(excerpt: Excerpt) -> Problem | None:
    """The surest sign of a wrong config. One fault makes the later checks meaningless."""
    recording, doubts = excerpt.recording, []
    if excerpt.cube.size < MIN_SAMPLES or excerpt.values.min() == excerpt.values.max():
        return None
    # An array's shape vouches for its size, and it has no lanes.
    of_streams = [check_word_order, check_loop_size] * isinstance(recording, StreamRecording)
    for check in (*of_streams, check_iq_order):
        if (problem := check(excerpt)) is None:
            continue
        if problem.spoils_results and problem.code not in recording.config.ignored:
            line = f'ignore = ["{problem.code}"]'
            way_out = f"If the config is right, put `{line}` below `base` in a radar.toml."
            return replace(problem, fix=f"{problem.fix} {way_out}")
        doubts.append(replace(problem, spoils_results=False))
    return next(iter(doubts), None)


def _scanned(recording: Recording) -> Iterable[Frames]:
    frame_bytes = recording.config.frame_bytes
    if recording.frames * frame_bytes > SCANNED_BYTES:
        return spread_frames(recording, 512, SCANNED_BYTES // 4)
    step = max((4 << 20) // frame_bytes, 1)
    starts = progress.track(range(0, recording.frames, step), "Looking for lost packets")
    return (recording.read(start, min(start + step, recording.frames)) for start in starts)
