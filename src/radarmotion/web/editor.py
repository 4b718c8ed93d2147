"""The model behind the page. Every change is saved at once, and can be taken back."""

import copy
import secrets
from collections import deque
from collections.abc import Callable
from threading import RLock
from typing import Any, NamedTuple

from radarmotion.capture.recording import Recording
from radarmotion.core.annotations import is_unknown
from radarmotion.core.errors import ModelError, RadarMotionError
from radarmotion.core.examples import Example
from radarmotion.core.points import Points
from radarmotion.core.timeline import IDLE, UNKNOWN
from radarmotion.devices.device import Device
from radarmotion.dsp.point_maps import POINT_KINDS, PointStream
from radarmotion.model.editing import MAX_UNDO_STEPS
from radarmotion.model.support import count_examples
from radarmotion.recognizer import Recognizer
from radarmotion.sources.source import Source
from radarmotion.web.strips import Json, clip_strip
from radarmotion.web.taught import TaughtFile

LIVE_PREFIX = "live "
"""Begins the name of an example that was taught from the live stream."""
SHOWN_STEPS = 600
"""Of an example, which may be an hour of background."""


def _silence(device: Device) -> Recording | Source:
    """A take of one empty frame, such as the device would give."""
    blank, waveform = device.blank, device.config.waveform
    if not isinstance(blank, Points):
        return Recording.from_cube(blank.cube(), waveform)
    stream = PointStream(waveform.frame_period_s, POINT_KINDS)
    maps = [stream.push(blank)]
    return Source(device.title, stream.axes, dict.fromkeys(POINT_KINDS, 1), lambda _: iter(maps))


class Change(NamedTuple):
    ticket: str
    """What the page that asked for it calls it."""
    description: str


class ModelEditor:
    """`recognizer` is replaced, never changed, so a stream can go on with the one it holds.

    The options are those of `Recognizer.recognize`.
    """

    def __init__(self, file: TaughtFile, recognizer: Recognizer | None, **options: Any) -> None:
        self._file, self.recognizer, self._options = file, recognizer, options
        self._lock, self._run, self._revision = RLock(), secrets.token_hex(8), 0
        self._changes: deque[Change] = deque(maxlen=MAX_UNDO_STEPS)
        self._cancelled: deque[str] = deque(maxlen=100)
        self.description = self._describe()
        """What the page shows of the model. It too is replaced with each change."""

    def _describe(self) -> Json:
        classes = self.recognizer.classes if self.recognizer else []
        examples = self.recognizer.examples if self.recognizer else []
        counts = count_examples(examples)
        # Oldest first, so that a new class takes no other's colour.
        ordered = dict.fromkeys(label for label in (*counts, *classes) if label in classes)
        return {
            "run": self._run,
            "revision": self._revision,
            "classes": [{"label": label, "examples": counts[label]} for label in ordered],
            "corrections": sum(is_unknown(example.label or "") for example in examples),
            "background": sum(not example.labels for example in examples),
            "taught": {e.name: e.label for e in examples if e.name.startswith(LIVE_PREFIX)},
            "began_as": self._file.title,
            "saved_as": self._file.path and self._file.path.name,
            "undo": self._changes[-1].description if self._changes else None,
        }

    def begin(self, device: Device) -> Recognizer:
        """The model, or else one with no classes yet that suits the device."""
        if self.recognizer is None:
            self.recognizer = Recognizer.blank([_silence(device)])
        return self.recognizer

    def examples(self, label: str) -> list[Json]:
        if (recognizer := self.recognizer) is None:
            return []
        names, misfits = set(recognizer.example_names().get(label, ())), recognizer.misfits()
        return [
            {"name": example.name, "looks_like": misfits.get(example.name)} | _card(example, label)
            for example in recognizer.examples
            if example.name in names
        ]

    def change(
        self,
        change: Change,
        apply: Callable[[Recognizer], object],
        sample: Source | None = None,
    ) -> Json:
        """Make one undoable step. With no model yet, one is begun that suits the `sample`."""
        with self._lock:
            if self.recognizer is None and sample is None:
                raise ModelError("There is no model yet. Teach a motion first.")
            changed = copy.deepcopy(self.recognizer) or Recognizer.blank([sample])
            apply(changed)
            self._require_runnable(changed)
            if change.ticket not in self._cancelled:
                self._file.save(changed)
                self._changes.append(change)
                self._adopt(changed)
            return self.description

    def _require_runnable(self, changed: Recognizer) -> None:
        """A model that fails, say against `--grammar`, would end the stream and the next start."""
        try:
            if changed.classes and changed.examples and changed.preprocessing.time_step_s:
                changed.recognize(changed.examples[-1].clip[:SHOWN_STEPS], **self._options)
        except RadarMotionError as failure:
            raise ModelError(
                f"The model stays as it is, since it would not run with this server's options. "
                f"{failure}"
            ) from None

    def cancel(self, ticket: str) -> Json:
        """Drop a change that is under way or yet to come, or take it back if it was just made."""
        self._cancelled.append(ticket)
        with self._lock:
            if self._changes and self._changes[-1].ticket == ticket:
                self.undo(self._revision)
            elif any(change.ticket == ticket for change in self._changes):
                raise ModelError("It was too late to cancel: the model has changed again since.")
            return self.description

    def undo(self, revision: int) -> Json:
        """Take back the latest change, provided that it is the one that the user was shown."""
        with self._lock:
            if not (self.recognizer and self._changes and revision == self._revision):
                raise ModelError("The model has changed meanwhile, so nothing was taken back.")
            earlier = copy.deepcopy(self.recognizer)
            earlier.undo()
            self._file.save(earlier)
            self._changes.pop()
            self._adopt(earlier)
            return self.description

    def _adopt(self, recognizer: Recognizer) -> None:
        self.recognizer = recognizer
        self._revision += 1
        self.description = self._describe()


def _card(example: Example, label: str) -> Json:
    """The picture of an example and a note on it. Of a long take, it shows the first motion."""
    own = [
        e for e in example.events or () if label == (UNKNOWN if is_unknown(e.label) else e.label)
    ]
    clip = example.clip.crop(own[0].start_s - 0.5, own[0].end_s + 0.5) if own else example.clip
    others = sorted(set(example.labels) - {label, IDLE, UNKNOWN})
    notes = [
        *[f"{own[0].duration_s if own else clip.duration_s:.1f} s"] * bool(clip.step_s),
        *[f"the first of {len(own)}"] * (len(own) > 1),
        *[f"this take also teaches {', '.join(others)}"] * bool(others),
    ]
    return {"strip": clip_strip(clip[:SHOWN_STEPS]), "note": "; ".join(notes)}
