"""Raw recordings, opened with the checks that keep results right, as sources of maps."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from radarmotion._runtime.files import PathLike
from radarmotion.capture.config import ConfigLike
from radarmotion.capture.opening import ARRAY_SUFFIXES, is_recording, open_recording
from radarmotion.capture.points.parts import holds_packets
from radarmotion.capture.recording import Recording
from radarmotion.checks.recording import check_quickly
from radarmotion.core.errors import RecordingError
from radarmotion.core.maps import Kind, Maps
from radarmotion.core.points import Points
from radarmotion.core.tracks import Tracked
from radarmotion.dsp.framing import map_axes
from radarmotion.dsp.scene import Scene
from radarmotion.sources.axes_file import find_description
from radarmotion.sources.source import KINDS, Source

log = logging.getLogger(__name__)

_NOTED = {"several-waveforms", "subframes"}


def open(path: PathLike, config: ConfigLike = None) -> Recording:
    """Open a recording lazily, with the config beside it unless one is given.

    A few frames are checked. What would make results wrong is an error, and a doubt is a warning.

    Args:
        path: A stream of words, an array of raw samples, or an Infineon folder.
        config: The radar's config: a file, a shipped config's name, or a `Waveform`.
    """
    if holds_packets(Path(path)):
        raise RecordingError(
            f"Expected raw samples, but {path} holds a board's points. Give its path where a take "
            "is wanted, or read it with `rm.points`."
        )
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


def is_raw_file(path: Path, config: ConfigLike) -> bool:
    """Whether a file or a folder holds raw samples. An array whose `dims` are named is a map."""
    is_array = path.suffix.lower() in ARRAY_SUFFIXES and path.is_file()
    is_described = config is None and is_array and find_description(path).dims
    return not is_described and is_recording(path, config)


def open_raw(path: Path, config: ConfigLike, scene: Scene) -> Source:
    return raw_source(open(path, config), scene)


def raw_source(take: Recording, scene: Scene) -> Source:
    """Raw samples, turned into maps by the signal chain."""

    def read(kinds: Sequence[Kind]) -> Iterator[Maps]:
        from radarmotion.dsp.stream import stream_maps  # Numba is slow to import.

        return stream_maps(take, kinds, scene)

    def read_tracks(kinds: Sequence[Kind]) -> Iterator[Tracked]:
        from radarmotion.dsp.tracking.raw import FrameTracks

        return FrameTracks(take.waveform, kinds, scene).push_all(take)

    def points() -> Iterator[Points]:
        from radarmotion.dsp.stream import stream_points

        return stream_points(take, scene)

    kinds = (*KINDS, Kind.POINTS) if take.waveform.sees_azimuth else KINDS
    axes = {kind: map_axes(take.waveform, kind) for kind in kinds}
    return Source(
        take.name,
        axes,
        {kind: round(take.duration_s / axes[kind].nominal_step_s) for kind in kinds},
        read,
        files=take.files,
        settings=repr((take.waveform, take.config.layout, take.frames, take.known_lost, scene)),
        recording=take,
        read_tracks=read_tracks,
        digest=partial(_digest, take),
        points=points if Kind.POINTS in kinds else None,
        scene=scene.mounted(take.waveform),
    )


def _digest(take: Recording) -> str:
    # Receiver noise never repeats, so three frames tell takes apart.
    digest = hashlib.sha256(str(take.frames).encode())
    for frame in (0, take.frames // 2, take.frames - 1) if take.frames else ():
        digest.update((take.read(frame, frame + 1).cube() + 0).tobytes())  # Adding turns -0 into 0.
    return digest.hexdigest()
