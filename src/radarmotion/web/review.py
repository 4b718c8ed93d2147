"""Recordings as the page shows them: a spectrogram, and events to correct."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from radarmotion.capture.recording import Recording
from radarmotion.core.errors import DataError, ModelError
from radarmotion.core.examples import Clip
from radarmotion.core.maps import Kind
from radarmotion.core.timeline import Event
from radarmotion.dsp.scene import Scene
from radarmotion.events.labels import read_labels
from radarmotion.sources import recordings
from radarmotion.sources.readers import open_source
from radarmotion.sources.source import Source
from radarmotion.web.editor import ModelEditor
from radarmotion.web.folder import Folder, version_of
from radarmotion.web.segments import PreRoll, cut, end_to_end
from radarmotion.web.strips import Quantiser

MAX_COLUMNS = 100_000
_ROUNDING_S = 0.002

Json = dict[str, Any]


class Review:
    """`extras` are recordings that lie in no file, by name. Their labels go in the folder too."""

    def __init__(
        self,
        folder: Folder,
        editor: ModelEditor,
        config: Any,
        extras: Mapping[str, Recording],
        scene: Scene | None = None,
        **options: Any,
    ) -> None:
        self._folder, self._editor, self._config = folder, editor, config
        self._extras, self._scene, self._options = extras, scene, options

    def names(self) -> tuple[list[str], bool]:
        names, is_complete = self._folder.recordings()
        return [*self._extras, *names], is_complete

    def open(self, name: str) -> Json:
        recording, labels_path = self._recording(name), self._labels_path(name)
        # The version comes first: if the file changes in between, saving is refused.
        version = version_of(labels_path)
        saved = read_labels(labels_path).events if version else None
        note = f"{labels_path.name} has no times; saving replaces it and keeps a .bak."
        return {
            "path": name,
            "duration_s": recording.duration_s,
            "strip": _overview(open_source(recording, scene=self._scene)),
            "events": _as_json(saved or ()),
            "is_saved": saved is not None,
            "note": note if version and saved is None else "",
            "labels_path": self._folder.name_of(labels_path),
            "version": version,
            "warning": self._warning(name),
        }

    def propose(self, name: str) -> list[Json]:
        recognizer = self._editor.recognizer
        if recognizer is None or not recognizer.classes:
            raise ModelError("No motion is known yet, so none is proposed.")
        recording = self._recording(name)
        return _as_json(recognizer.recognize(recording, scene=self._scene, **self._options).events)

    def save(self, name: str, events: Sequence[Event], version: str | None) -> Json:
        events, duration_s = sorted(events), self._recording(name).duration_s
        for event in events:
            if not 0 <= event.start_s < event.end_s <= duration_s + _ROUNDING_S:
                raise DataError(
                    f"{event.label!r} runs from {event.start_s:g} to {event.end_s:g} s, but the "
                    f"recording runs from 0 to {duration_s:g} s. Correct its times."
                )
        for first, second in pairwise(events):
            if second.start_s < first.end_s - _ROUNDING_S:
                raise DataError(
                    f"{first.label!r} and {second.label!r} overlap at {second.start_s:g} s. "
                    "Move the end of one of them."
                )
        saved = self._folder.save_labels(self._labels_path(name), events, version)
        return {"version": saved, "is_saved": True, "warning": self._warning(name)}

    def clip(self, name: str, start_s: float, end_s: float) -> Clip:
        rest = PreRoll(self._recording(name), start_s)
        recognizer = self._editor.recognizer_for(open_source(rest))
        clips = recognizer.preprocessing.blocks(recognizer.open(rest, scene=self._scene))
        return cut(end_to_end(clips, rest.start_s), start_s, end_s)

    def _recording(self, name: str) -> Recording:
        if name in self._extras:
            return self._extras[name]
        return recordings.open(self._folder.recording(name), self._config)

    def _warning(self, name: str) -> str:
        take = self._folder.inside(name)
        if name in self._extras or not (index := self._folder.index_that_omits(take)):
            return ""
        return (
            f"{self._folder.name_of(index)} does not list this take, so enroll and train leave it "
            f"out. To use it, add a row with the path {take.relative_to(index.parent).as_posix()}."
        )

    def _labels_path(self, name: str) -> Path:
        return self._folder.labels_of(self._folder.inside(name))


def _as_json(events: Sequence[Event]) -> list[Json]:
    return [{"start_s": e.start_s, "end_s": e.end_s, "label": e.label} for e in events]


def _overview(sample: Source) -> Json:
    """The whole spectrogram in a bounded number of columns, each the strongest of its steps."""
    kind = Kind.MICRO_DOPPLER
    quantiser, steps = Quantiser(sample.axes(kind)), max(1, sample.steps(kind))
    merged = -(-steps // MAX_COLUMNS)
    columns = np.zeros((-(-steps // merged), quantiser.bins), np.uint8)
    for maps in sample.blocks([kind]):
        shades = quantiser.quantise(maps[kind].power_db)
        np.maximum.at(columns, (maps[kind].first_step + np.arange(len(shades))) // merged, shades)
    return quantiser.to_json(columns, 0.0, merged)
