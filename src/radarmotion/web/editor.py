"""The model behind the page. Every change is saved at once, to a file of its own."""

import copy
from collections.abc import Callable
from itertools import count
from pathlib import Path
from threading import Lock
from typing import Any

from radarmotion.core.annotations import is_unknown
from radarmotion.core.errors import DataError, ModelError
from radarmotion.core.examples import Clip, Example
from radarmotion.model.support import count_examples
from radarmotion.recognizer import Recognizer
from radarmotion.web.folder import Folder, version_of


class ModelEditor:
    """`recognizer` is replaced, never changed, so a stream can go on with the one it holds."""

    def __init__(
        self, folder: Folder, recognizer: Recognizer | None, as_onnx: bool = False
    ) -> None:
        self._folder, self.recognizer = folder, recognizer
        self._suffix = ".onnx" if as_onnx else ".safetensors"
        self._lock = Lock()
        self._path: Path | None = None
        self._version: str | None = None

    def describe(self) -> dict[str, Any]:
        recognizer = self.recognizer
        classes, examples = (recognizer.classes, recognizer.examples) if recognizer else ([], [])
        counts = count_examples(examples)
        return {
            "classes": [{"label": label, "examples": counts[label]} for label in classes],
            "saved_as": self._path and self._path.name,
        }

    def recognizer_for(self, sample: Any) -> Recognizer:
        """The model, or one with no classes yet that suits this sample."""
        with self._lock:
            self.recognizer = self.recognizer or Recognizer.blank([sample])
            return self.recognizer

    def enroll(self, label: str, clip: Clip) -> None:
        if is_unknown(label):
            raise DataError(f"{label!r} stands for untaught motion. Choose another name.")
        self._change(lambda recognizer: recognizer.add_examples([Example(clip, label)]))

    def forget(self, label: str) -> None:
        self._change(lambda recognizer: recognizer.remove(label))

    def _change(self, apply: Callable[[Recognizer], None]) -> None:
        with self._lock:
            if self.recognizer is None:
                raise ModelError("There is no model yet. Teach a motion first.")
            changed = copy.deepcopy(self.recognizer)
            apply(changed)
            # A model that cannot run, say against its grammar, must not reach the stream.
            changed.recognize(changed.examples[-1].clip)
            self._save(changed)
            self.recognizer = changed

    def _save(self, recognizer: Recognizer) -> None:
        path = self._path
        is_ours = path is not None and not path.is_symlink() and version_of(path) == self._version
        if path is None or not is_ours:
            names = (f"taught{f'-{n}' if n > 1 else ''}{self._suffix}" for n in count(1))
            paths = (self._folder.root / name for name in names)
            path = next(p for p in paths if not p.exists() and not p.is_symlink())
        recognizer.save(path, force=is_ours)
        self._path, self._version = path, version_of(path)
