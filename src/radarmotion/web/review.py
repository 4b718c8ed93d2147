"""Takes as the page shows them: a spectrogram, its problems, and events to correct."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise, repeat
from typing import Any

from radarmotion.capture.recording import Recording
from radarmotion.checks.recording import check_recording
from radarmotion.core.errors import DataError, ModelError, RadarMotionError
from radarmotion.core.maps import overview_kind
from radarmotion.core.timeline import Event, Interval, Timeline, by_track
from radarmotion.dsp.scene import Scene
from radarmotion.preprocess.activity import active_steps
from radarmotion.preprocess.performer import Seen
from radarmotion.recognizer import Recognizer
from radarmotion.sources.readers import open_source
from radarmotion.sources.source import Source
from radarmotion.web import strips
from radarmotion.web.editor import ModelEditor
from radarmotion.web.folder import Folder, version_of
from radarmotion.web.label_files import LabelledTake, listed_takes
from radarmotion.web.pre_roll import PreRoll
from radarmotion.web.strips import Json

MAX_SUGGESTED_LABELS = 500
WAYPOINT_EVERY_S = 0.25
MAX_WAYPOINTS = 10_000
_ROUNDING_S = 0.002
_NO_SECONDS = (
    "Its time scale is unknown, so it is labelled as a whole. For events, give time_step_s or "
    "duration_s in an axes.json in or above its folder."
)


class Review:
    """`extras` are recordings that lie in no file, by name. Their labels go in the folder too."""

    def __init__(
        self,
        folder: Folder,
        editor: ModelEditor,
        config: Any,
        extras: Mapping[str, Recording],
        scene: Scene | None = None,
        wording: Callable[[str], str] = str,
        **options: Any,
    ) -> None:
        self._folder, self._editor, self._config = folder, editor, config
        self._extras, self._scene, self._options = extras, scene, options
        self._wording = wording

    def names(self) -> Json:
        names, _, is_complete = self._folder.listing(self._config)
        return {"paths": [*self._extras, *names], "is_complete": is_complete}

    def progress(self) -> Json:
        """How far each take is labelled, and the labels in use. It reads every label file."""
        folder, states, seen = self._folder, {}, set()
        labels: set[str] = set()

        def note(name: str) -> None:
            states[name] = "faulty"
            with suppress(RadarMotionError, OSError):
                seen.add((take := self._labelled(name)).path)
                states[name] = take.state
                labels.update(take.labels.order if take.labels else (), [take.row.get("label", "")])

        names, indexes, _ = folder.listing(self._config)
        for name in (*self._extras, *names):
            note(name)
        for index in indexes:
            with suppress(DataError):
                for path in listed_takes(folder, index):
                    if path not in seen:
                        note(folder.name_of(path))
        suggested = sorted(filter(None, labels))[:MAX_SUGGESTED_LABELS]
        return {"states": [*states.items()], "labels": suggested}

    def open(self, name: str) -> Json:
        take = self._labelled(name, source := self.source(name))
        # The version comes first: if the file changes in between, saving is refused.
        version, labels = version_of(take.labels_path), take.labels
        shades, strip, gaps = strips.overview(source)
        duration_s, is_timed = _duration_s(source), has_seconds(source)
        events = list(labels.events or ()) if labels else []
        if take.state == "whole" and (label := take.whole_label):
            # Where `enroll` takes the motion to be, so that saving it unchanged changes nothing.
            steps = active_steps(strips.as_clip(shades, step_s := strip["step_s"]))
            active = Event(steps.start * step_s, steps.stop * step_s, label)
            events = [active if is_timed else Event(0.0, duration_s, label)]
        lost = Timeline((), duration_s, gaps=tuple(Interval(*gap) for gap in gaps))
        return {
            "path": name,
            "duration_s": duration_s,
            "has_seconds": is_timed,
            "strip": strip,
            "gaps": gaps,
            "problems": [*[lost.gaps_text()] * bool(gaps), *[_NO_SECONDS] * (not is_timed)],
            "events": _as_json(events, duration_s, labels.columns if labels else ()),
            "label": take.label,
            "labels_path": self._folder.name_of(take.labels_path),
            "version": version,
        } | _standing(take)

    def spectrogram(self, name: str, track: int) -> Json:
        return {"strip": strips.overview(self.source(name).of_track(track))[1]}

    def inspect(self, name: str) -> Json:
        """What takes longer to find than the spectrogram."""
        source = self.source(name)
        problems = check_recording(source.recording) if source.recording else source.problems
        return {"problems": [self._wording(str(p)) for p in problems], "paths": _paths(source)}

    def propose(self, name: str) -> list[Json]:
        recognizer = self._editor.recognizer
        if recognizer is None or not recognizer.classes:
            raise ModelError("No motion is known yet, so none is proposed.")
        timeline = recognizer.recognize(source := self.source(name, recognizer), **self._options)
        return _as_json(sorted(timeline), _duration_s(source))

    def save(
        self,
        name: str,
        marked: Sequence[tuple[Event, Mapping[str, str]]],
        version: str | None,
        overrides: bool,
    ) -> Json:
        """`marked` holds each event with its other columns."""
        marked, source = sorted(marked, key=lambda pair: pair[0]), self.source(name)
        if not (has_seconds(source) or len(marked) == 1):
            raise DataError("Expected one label for the whole take, as it has no time scale.")
        events = [event for event, _ in marked]
        _require_possible(events, _duration_s(source))
        take = self._labelled(name, source)
        version = take.save(events, [columns for _, columns in marked], version, overrides)
        return {"version": version} | _standing(self._labelled(name, source))

    def tracks(
        self, recognizer: Recognizer, name: str, around: Interval, needs_numbers: bool = False
    ) -> dict[int, Seen]:
        """Each person around a stretch, as the model sees them.

        Only a reading from the start numbers several people as the lanes do.
        """
        source, preprocessing = self.source(name, recognizer), recognizer.preprocessing
        if source.recording and not needs_numbers:
            rest = PreRoll(source.recording, around.start_s)
            later = Interval(*(time_s - rest.start_s for time_s in around))
            tracks = preprocessing.tracks(recognizer.open(rest, scene=source.scene), later)
            if len(tracks) == 1 or not rest.start_s:
                return {n: s._replace(start_s=s.start_s + rest.start_s) for n, s in tracks.items()}
        return preprocessing.tracks(source, around)

    def source(self, name: str, recognizer: Recognizer | None = None) -> Source:
        """The take, with what the model knows of the room."""
        recognizer = recognizer or self._editor.recognizer
        kept = recognizer.scene if recognizer else None
        if name in self._extras:
            return open_source(self._extras[name], None, self._scene, kept)
        take = self._labelled(name)
        config = self._config or take.named_file("config")
        return open_source(self._folder.take(take.path), config, self._scene, kept)

    def _labelled(self, name: str, source: Source | None = None) -> LabelledTake:
        make = LabelledTake if name in self._extras else LabelledTake.find
        take = make(self._folder, self._folder.inside(name))
        return replace(take, has_seconds=source is None or has_seconds(source))


def _standing(take: LabelledTake) -> Json:
    return {"state": take.state, "notes": list(take.notes()), "warning": take.warning}


def has_seconds(source: Source) -> bool:
    return source.axes(overview_kind(source.kinds)).time_step_s is not None


def _duration_s(source: Source) -> float:
    kind = overview_kind(source.kinds)
    by_steps = source.steps(kind) * source.axes(kind).nominal_step_s
    return round(source.recording.duration_s if source.recording else by_steps, 6)


def _paths(source: Source) -> dict[int, list[list[float]]]:
    """For each track, times with its place on the floor."""
    every_s = max(WAYPOINT_EVERY_S, _duration_s(source) / MAX_WAYPOINTS)
    paths: dict[int, list[list[float]]] = {}
    blocks = source.tracks([overview_kind(source.kinds)]) if source.read_tracks else ()
    for block in (block for tracked in blocks for block in tracked.tracks):
        for time_s, position_m, is_person, _ in block.sightings:
            if is_person and position_m:
                path = paths.setdefault(block.track, [])
                if not path or time_s >= path[-1][0] + every_s:
                    path.append([round(value, 2) for value in (time_s, *position_m)])
    return paths


def _as_json(
    events: Sequence[Event], duration_s: float, columns: Sequence[Mapping[str, str]] = ()
) -> list[Json]:
    """An event that runs past the take's end is cut there, as `enroll` cuts it."""
    return [
        {
            "start_s": event.start_s,
            "end_s": min(event.end_s, duration_s) if event.start_s < duration_s else event.end_s,
            "label": event.label,
            "track": event.track,
            "columns": cells,
        }
        for event, cells in zip(events, columns or repeat({}), strict=False)
    ]


def _require_possible(events: Sequence[Event], duration_s: float) -> None:
    for event in events:
        if not 0 <= event.start_s < event.end_s <= duration_s + _ROUNDING_S:
            raise DataError(
                f"{event.label!r} runs from {event.start_s:g} to {event.end_s:g} s, but the "
                f"take runs from 0 to {duration_s:g} s. Correct its times."
            )
    for first, second in (pair for own in by_track(events).values() for pair in pairwise(own)):
        if second.start_s < first.end_s - _ROUNDING_S:
            raise DataError(
                f"{first.label!r} and {second.label!r} overlap at {second.start_s:g} s. "
                "Move the end of one of them."
            )
