"""What is wrong with a recording."""

from collections.abc import Iterable
from dataclasses import replace

from radarmotion._runtime import progress
from radarmotion.capture.recording import Recording
from radarmotion.capture.settings import IGNORABLE_FAULTS
from radarmotion.capture.streams import StreamRecording
from radarmotion.checks.advice import advised
from radarmotion.checks.coding import check_coding
from radarmotion.checks.excerpt import MIN_SAMPLES, Excerpt, spread_frames
from radarmotion.checks.junk import check_foreign_headers, check_noise
from radarmotion.checks.losses import check_capture_log, check_losses
from radarmotion.checks.motion import check_motion
from radarmotion.checks.order import check_alignment, check_iq_order, check_word_order
from radarmotion.checks.receivers import check_clipping, check_dead_receivers
from radarmotion.checks.repeats import check_loop_size
from radarmotion.core.errors import Problem
from radarmotion.core.frames import Frames

SCANNED_BYTES = 256 << 20
"""A recording up to this size is searched for loss throughout, and a larger one in places."""

_MISREAD = {"word-order", "frame-size", "junk"}


def check_quickly(recording: Recording) -> list[Problem]:
    """What a few frames show about whether results would be wrong."""
    excerpt = Excerpt.of(recording, 3)
    blocks = excerpt.sampled if excerpt.usable else _scanned(recording)
    losses = check_losses(blocks, recording)
    return [*_of_config(recording), *recording.problems, *losses, *_samples(excerpt)]


def check_recording(recording: Recording) -> list[Problem]:
    """Every check of the samples, those that spoil results first. Its config has its own."""
    problems = [
        *_of_config(recording),
        *recording.problems,
        *(check_losses(_scanned(recording), recording) or check_capture_log(recording)),
        *_samples(Excerpt.of(recording, 16)),
    ]
    if any(problem.spoils_results for problem in problems):
        # What is said of left-over bytes holds only if the rest was read rightly.
        problems = [problem for problem in problems if problem.code != "partial-frame"]
    elif not any(problem.code in _MISREAD for problem in problems):
        problems += check_motion(recording)
    return sorted(problems, key=lambda problem: not problem.spoils_results)


def _of_config(recording: Recording) -> list[Problem]:
    """The faults that the parser left to the user's judgement."""
    faults = (fault for fault in recording.config.problems if fault.code in IGNORABLE_FAULTS)
    return [advised(_unless_ignored(fault, recording), recording, _diagnosis) for fault in faults]


def _samples(excerpt: Excerpt) -> list[Problem]:
    if not excerpt.usable:
        return []
    if problem := _diagnosis(excerpt):
        problem = advised(problem, excerpt.recording, _diagnosis)
        if problem.code != "iq-order":
            return [problem]
    return list(filter(None, [problem, check_dead_receivers(excerpt), check_clipping(excerpt)]))


def _diagnosis(excerpt: Excerpt) -> Problem | None:
    """The surest sign that the words are misread. One fault makes the later checks meaningless."""
    if not excerpt.usable:
        return None
    recording, doubts = excerpt.recording, []
    checks = [check_coding, check_foreign_headers]
    if excerpt.cube.size >= MIN_SAMPLES and excerpt.values.min() < excerpt.values.max():
        # An array's shape vouches for its size, and it has no lanes.
        if isinstance(recording, StreamRecording):
            checks += [check_word_order, check_loop_size, check_alignment]
        checks += [check_noise, check_iq_order]
    for problem in filter(None, (check(excerpt) for check in checks)):
        if (problem := _unless_ignored(problem, recording)).spoils_results:
            return problem
        doubts.append(problem)
    return next(iter(doubts), None)


def _unless_ignored(problem: Problem, recording: Recording) -> Problem:
    is_ignored = problem.code in recording.config.ignored
    return replace(problem, spoils_results=False) if is_ignored else problem


def _scanned(recording: Recording) -> Iterable[Frames]:
    frame_bytes = recording.config.frame_bytes
    if recording.frames * frame_bytes > SCANNED_BYTES:
        return spread_frames(recording, 512, SCANNED_BYTES // 4)
    step = max((4 << 20) // frame_bytes, 1)
    starts = progress.track(range(0, recording.frames, step), "Looking for lost packets")
    blocks = (recording.read(start, min(start + step, recording.frames)) for start in starts)
    return recording.without_stuck_frames(blocks)
