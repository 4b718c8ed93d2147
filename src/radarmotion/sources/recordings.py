"""Opening a recording as every command does: with the checks that keep results right."""

import logging

from radarmotion._runtime.files import PathLike
from radarmotion.capture.config import ConfigLike
from radarmotion.capture.opening import open_recording
from radarmotion.capture.recording import Recording
from radarmotion.checks.recording import check_quickly
from radarmotion.core.errors import RecordingError

log = logging.getLogger(__name__)

_NOTED = {"several-waveforms", "subframes"}


def open(path: PathLike, config: ConfigLike = None) -> Recording:
    """Open a recording lazily, with the config beside it unless one is given.

    A few frames are checked. What would make results wrong is an error, and a doubt is a warning.
    """
    recording = open_recording(path, config)
    problems = check_quickly(recording)
    for problem in problems:
        if problem.spoils_results:
            raise RecordingError(f"{path}: {problem}")
    for problem in recording.config.problems:
        if problem.code in _NOTED:
            log.info("%s: %s", recording.config.name, problem)
    for problem in problems:
        log.warning("%s", problem if recording.name in problem.message else f"{path}: {problem}")
    return recording
