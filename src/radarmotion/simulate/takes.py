"""Simulated recordings, whose frames are computed when they are read."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime import file_kinds
from radarmotion._runtime.files import PathLike, check_output
from radarmotion.capture.config import RadarConfig, read_config
from radarmotion.capture.recording import Recording
from radarmotion.capture.take import write_take
from radarmotion.core.frames import Frames, WordMap
from radarmotion.core.notebook import html_table
from radarmotion.core.timeline import Event
from radarmotion.data.entries import take_name
from radarmotion.events.labels import write_labels
from radarmotion.simulate.acting import Movement, retimed
from radarmotion.simulate.body import Body
from radarmotion.simulate.curves import POSE_RATE_HZ
from radarmotion.simulate.echoes import ReceiverModel
from radarmotion.simulate.obstacles import with_obstacles
from radarmotion.simulate.people import Person
from radarmotion.simulate.room import NEAREST_RANGE_M, Participant, Room, place
from radarmotion.simulate.scripts import MAX_TAKE_S, Script, Span, perform
from radarmotion.simulate.settings import SimulationError, require_within
from radarmotion.simulate.skeleton import Array, Joint, X, Y, Z
from radarmotion.simulate.targets import PointTargets, Target
from radarmotion.simulate.waveforms import PAPER2_WAVEFORM
from radarmotion.waveform import Waveform

logger = logging.getLogger(__name__)

Seed = int | Sequence[int]

_BATCH_BYTES = 4 << 20


class SimulatedTake(Recording):
    """A recording of some targets in a room, with the true `events`."""

    def __init__(
        self,
        config: RadarConfig,
        targets: Sequence[Target],
        room: Room,
        duration_s: float,
        rng: np.random.Generator,
        name: str,
        events: Sequence[Event] = (),
        zone_m: tuple[float, float] | None = None,
    ) -> None:
        config = config.mounted_at(room.radar_height_m if config.waveform.antennas else None)
        waveform = config.waveform
        frames = max(1, round(duration_s / waveform.frame_period_s))
        super().__init__(config, frames, name)
        self.zone_m = zone_m
        """The nearest and farthest range that the performer reaches."""
        self.events = retimed(events, until_s=frames * waveform.frame_period_s)
        targets = with_obstacles([*targets, *room.movers(duration_s, rng)], room.walls)
        self._receiver = ReceiverModel(waveform, room, targets, rng)
        shape = waveform.loops, waveform.slots, waveform.rx, waveform.samples
        self._word_map = WordMap.plain(*shape, waveform.is_complex)
        # Frames are always made in the same batches, so rounding never depends on who reads how.
        self._batch_size = min(max(_BATCH_BYTES // waveform.frame_bytes, 1), 64)
        self._latest: tuple[int, NDArray[np.int16]] | None = None

    def read(self, start: int, stop: int) -> Frames:
        stop, size = min(stop, self.frames), self._batch_size
        words = np.empty((max(stop - start, 0), self.waveform.frame_bytes // 2), np.int16)
        for first in range(start - start % size, stop, size) if len(words) else ():
            low, high = max(start, first), min(stop, first + size)
            words[low - start : high - start] = self._batch(first)[low - first : high - first]
        return Frames(words, self._word_map, start)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write it as a raw take, which every command reads, with its true events as labels.

        Args:
            path: Such as `take.bin`. Beside it go `take.json` and `take.labels.csv`.
            force: Replace these files if they exist.
        """
        check_output(path, force, file_kinds.RECORDING, [".bin"])
        labels = Path(path).with_name(f"{take_name(Path(path))}.labels.csv")
        check_output(labels, force, file_kinds.LABELS)
        write_take(path, self, {"simulated": "true"}, force)
        write_labels(labels, self.events, force, scores=False)

    def _batch(self, first: int) -> NDArray[np.int16]:
        latest = self._latest  # Read once: another thread may replace it.
        if latest is None or latest[0] != first:
            frames = range(first, min(first + self._batch_size, self.frames))
            latest = self._latest = first, self._receiver.words(frames)
        return latest[1]

    def _repr_html_(self) -> str:
        rows = ((f"{e.start_s:.2f}", f"{e.end_s:.2f}", e.label, e.track) for e in self.events)
        caption = f"{self.name}: {self.frames} frames, {self.duration_s:.4g} s"
        return html_table(caption, ("start_s", "end_s", "label", "track"), rows)


def simulate_take(
    script: Script,
    waveform: Waveform | RadarConfig | PathLike = PAPER2_WAVEFORM,
    *,
    person: Person | None = None,
    aspect_deg: float = 0.0,
    distance_m: float = 2.0,
    azimuth_deg: float = 0.0,
    room: Room | None = None,
    pause_s: Span = (0.2, 0.8),
    margin_s: Span | None = None,
    duration_s: float | None = None,
    splice: bool = False,
    seed: Seed = 0,
    name: str | None = None,
) -> SimulatedTake:
    """One person performs `script` before a radar.

    Takes that differ only in waveform, room or placement are views of the same performance.

    >>> take = simulate_take([("walk", 3.0), "squat", "stand_up"], aspect_deg=45, seed=1)
    >>> [event.label for event in take.events]
    ['walk', 'squat', 'stand_up']

    Args:
        script: Names of motions or BVH files, each alone or paired with its seconds.
        waveform: The radar, as a `Waveform`, a config, or a config's path or shipped name.
        person: Who performs: an average adult unless given.
        aspect_deg: At 0 the performer faces the radar or travels to it, and at 90 has turned left.
        distance_m: The nearest that the pelvis comes, along the floor.
        azimuth_deg: To the radar's left.
        room: The surroundings: `Room()` unless given.
        pause_s: The rest between motions: seconds, or the bounds of a uniform draw.
        margin_s: The rest before the first motion and after the last, likewise.
        duration_s: The length of the take. It stretches the margins, or cuts the end off.
        splice: Cut to the posture that a motion needs, instead of adding the change to it.
        seed: The same seed gives the same samples.
        name: What messages call the take.
    """
    config, person, room = _config_for(waveform), person or Person(), room or Room()
    require_within("aspect_deg", aspect_deg, -360, 360)
    require_within("azimuth_deg", azimuth_deg, -90, 90)
    max_range_m = config.waveform.max_range_m
    if not NEAREST_RANGE_M <= distance_m < max_range_m:
        raise SimulationError(
            f"Expected distance_m from {NEAREST_RANGE_M} to {max_range_m:.2f}, the largest range "
            f"of the waveform, but found {distance_m:g}. Change it, or use another config."
        )
    acting, clothing = np.random.default_rng(seed).spawn(2)
    timing: dict[str, Any] = {"pause_s": pause_s, "margin_s": margin_s, "duration_s": duration_s}
    done = perform(script, person, acting, splice=splice, **timing)
    events = done.events or ()
    name = name or "simulated " + (" ".join(event.label for event in events[:4]) or "idle")
    joints = place(done.joints, distance_m, aspect_deg, azimuth_deg)
    _warn_if_out_of_range(joints, config.waveform, name)
    # Each view has its own furniture and noise, or these would tell which views belong together.
    view = np.round(np.array([aspect_deg + 360, distance_m, azimuth_deg + 90]) * 1000).astype(int)
    viewing = np.random.default_rng([clothing.integers(2**63), *view])
    ranges_m = np.linalg.norm(joints[::6] - np.array([0, 0, room.radar_height_m]), axis=2)
    zone_m = float(ranges_m.min()), float(ranges_m.max())
    body = Body(joints, person, clothing, done.cuts_s)
    return SimulatedTake(config, [body], room, done.duration_s, viewing, name, events, zone_m)


def simulate_people(
    participants: Sequence[Participant],
    waveform: Waveform | RadarConfig | PathLike = PAPER2_WAVEFORM,
    *,
    room: Room | None = None,
    pause_s: Span = (0.2, 0.8),
    duration_s: float | None = None,
    seed: Seed = 0,
    only: int | None = None,
) -> SimulatedTake:
    """Several people perform at once. They may cross, and shadow each other.

    The take's `save("take.bin")` writes it to a file, with its labels beside it.

    >>> far = Participant(script="fall", distance_m=4)
    >>> take = simulate_people([Participant(script="jump"), far])
    >>> sorted((event.track, event.label) for event in take.events)
    [(0, 'jump'), (1, 'fall')]

    Args:
        participants: The place of each in this list is the `track` of their events.
        waveform: The radar, as a `Waveform`, a config, or a config's path or shipped name.
        room: The surroundings: `Room()` unless given.
        pause_s: The rest between motions: seconds, or the bounds of a uniform draw.
        duration_s: The length of the take: that of the longest script unless given. Shorter
            scripts lie at a random place in it.
        seed: The same seed gives the same samples.
        only: Show just this participant, who does exactly what they do among the others.
    """
    if not participants:
        raise SimulationError("Expected at least one participant. For none, use `simulate_room`.")
    require_within("only", only or 0, 0, len(participants) - 1)
    config, name = _config_for(waveform), f"{len(participants)} simulated people"
    rng = np.random.default_rng(seed)
    seeds = rng.integers(2**63, size=len(participants))

    def act(track: int, duration_s: float | None) -> tuple[Movement, Person, np.random.Generator]:
        own, each = np.random.default_rng(seeds[track]), participants[track]
        person = each.person or Person.random(own)
        return (
            perform(each.script, person, own, pause_s=pause_s, duration_s=duration_s),
            person,
            own,
        )

    tracks = range(len(participants))
    if duration_s is None:
        duration_s = max(act(track, None)[0].duration_s for track in tracks)
    bodies, events = [], []
    for track in tracks if only is None else [only]:
        (done, person, own), each = act(track, duration_s), participants[track]
        joints = place(done.joints, each.distance_m, each.aspect_deg, each.azimuth_deg)
        _warn_if_out_of_range(joints, config.waveform, name)
        bodies.append(Body(joints, person, own))
        events += [_located(event, track, joints) for event in done.events or ()]
    return SimulatedTake(config, bodies, room or Room(), duration_s, rng, name, sorted(events))


def _located(event: Event, track: int, joints: Array) -> Event:
    poses = slice(int(event.start_s * POSE_RATE_HZ), int(event.end_s * POSE_RATE_HZ) + 1)
    pelvis_m = np.median(joints[poses, Joint.PELVIS], axis=0).tolist()
    return replace(event, track=track, position_m=(round(-pelvis_m[Y], 2), round(pelvis_m[X], 2)))


def simulate_room(
    room: Room,
    waveform: Waveform | RadarConfig | PathLike = PAPER2_WAVEFORM,
    *,
    duration_s: float = 10.0,
    seed: Seed = 0,
) -> SimulatedTake:
    """The room with no performer in it."""
    require_within("duration_s", duration_s, 0.2, MAX_TAKE_S)
    nobody = PointTargets(np.ones((3, 1)), np.zeros(1))
    rng = np.random.default_rng(seed)
    return SimulatedTake(_config_for(waveform), [nobody], room, duration_s, rng, "simulated room")


def _config_for(radar: Waveform | RadarConfig | PathLike) -> RadarConfig:
    if isinstance(radar, Waveform):
        radar = RadarConfig.for_waveform(radar)
    config = radar if isinstance(radar, RadarConfig) else read_config(radar)
    active_s = config.waveform.loops * config.waveform.loop_period_s
    require_within("the seconds of chirping in a frame", active_s, 0, 2)
    return config


def _warn_if_out_of_range(joints: Array, waveform: Waveform, name: str) -> None:
    farthest_m = np.linalg.norm(joints[:, Joint.PELVIS, :Z], axis=1).max()
    if farthest_m > waveform.max_range_m:
        logger.warning(
            f"In {name} the performer is up to {farthest_m:.1f} m away, and the waveform sees only "
            f"{waveform.max_range_m:.1f} m. Part of the motion leaves no echo."
        )
