"""The file that keeps what the page has taught, which the same command finds again."""

import json
import os
import re
from contextlib import suppress
from itertools import count
from pathlib import Path

from radarmotion._runtime.files import atomic_output
from radarmotion.model.onnx_file import is_onnx
from radarmotion.recognizer import Recognizer
from radarmotion.web.folder import Folder, version_of

RECORD_NAME = ".taught.json"
"""For each starting model, by the hash of its bytes, the file in which it was taught further."""
_OWN_NAME = re.compile(r"taught(-\d+)?\.(safetensors|onnx)")


class TaughtFile:
    """Only a file that the page itself began is ever replaced.

    `start` is the model that the user named, and `title` stands for one that lies in no file.
    """

    def __init__(self, folder: Folder, start: Path | None = None, title: str = "") -> None:
        self._root = folder.root
        self.title = start.name if start else title
        self._suffix = ".onnx" if start and is_onnx(start) else ".safetensors"
        self._key = (version_of(start) if start else title) or ""
        is_own = start and start.resolve().parent == self._root and _OWN_NAME.fullmatch(start.name)
        name = start.name if start and is_own else str(self._record().get(self._key))
        is_there = _OWN_NAME.fullmatch(name) and self._version_of(self._root / name)
        self.path = self._root / name if is_there else None
        """Where it is saved, once it is. It then takes the place of `start`."""
        self._version = is_there or None

    def save(self, recognizer: Recognizer) -> None:
        path = self.path
        if path and self._version_of(path) == self._version:
            recognizer.save(path, force=True)
        else:
            names = (f"taught{f'-{n}' if n > 1 else ''}{self._suffix}" for n in count(1))
            path = next(self._root / n for n in names if not os.path.lexists(self._root / n))
            recognizer.save(path)
            # A name that is free again no longer continues what it once did.
            record = {key: name for key, name in self._record().items() if name != path.name}
            with atomic_output(self._root / RECORD_NAME, updates=True) as draft:
                draft.write_text(json.dumps(record | {self._key: path.name}), encoding="utf-8")
        self.path, self._version = path, version_of(path)

    def _record(self) -> dict[str, str]:
        with suppress(OSError, TypeError, ValueError):
            return dict(json.loads((self._root / RECORD_NAME).read_bytes()))
        return {}

    @staticmethod
    def _version_of(path: Path) -> str | None:
        return None if path.is_symlink() else version_of(path)
