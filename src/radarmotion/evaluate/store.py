"""Trained states and outcomes on disk, so that a stopped or repeated run does no work twice."""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.numpy import load, save

from radarmotion._runtime.disk_cache import DiskCache, key_of
from radarmotion._runtime.source_digest import source_digest
from radarmotion.evaluate.outcomes import Outcome, Trained
from radarmotion.model.method import Method, State

LIBRARIES = ("numpy", "scipy", "scikit-learn", "torch")
_NOTES = "radarmotion.notes"


class _MethodNotes(BaseModel):
    trained: Trained
    classes: list[str]
    settings: dict[str, Any]


class Store(DiskCache):
    """Beside the feature cache, and bounded by the same limit."""

    @staticmethod
    def key(*parts: object) -> str:
        return key_of([json.dumps(parts)])

    def outcome(self, key: str) -> Outcome | None:
        with suppress(ValueError):
            return Outcome.model_validate_json(self.read(key))
        return None

    def save_outcome(self, key: str, outcome: Outcome) -> None:
        self.write(key, outcome.model_dump_json().encode())

    def restore(self, key: str, method: Method) -> Trained | None:
        try:
            arrays = load(self.read(key))
            notes = _MethodNotes.model_validate_json(arrays.pop(_NOTES).tobytes())
        except (SafetensorError, KeyError, ValueError):
            return None
        method.classes, method.losses = notes.classes, dict(notes.trained.losses)
        method.restore(State(notes.settings, arrays))
        return notes.trained

    def save_method(self, key: str, method: Method, trained: Trained) -> None:
        state = method.state()
        # A method that cannot hand over what it has learnt must be trained again.
        if self.is_on and (state.arrays or state.settings) and method.defines("restore"):
            notes = _MethodNotes(
                trained=trained, classes=method.classes, settings={**state.settings}
            )
            arrays = {name: np.array(data, order="C") for name, data in state.arrays.items()}
            arrays[_NOTES] = np.frombuffer(notes.model_dump_json().encode(), np.uint8)
            self.write(key, save(arrays))

    @contextmanager
    def training(self, key: str) -> Iterator[Path | None]:
        """Yield the checkpoint to train with. Another run that wants the same training waits."""
        checkpoint = None
        with ExitStack() as stack:
            if self.is_on:
                with suppress(OSError):
                    self.folder.mkdir(parents=True, exist_ok=True)
                    stack.enter_context(FileLock(self.folder / f"{key[:3]}.lock"))
                    # The ending makes one that is never resumed count towards the limit.
                    checkpoint = self.path(f"{key}.checkpoint")
            yield checkpoint
            if checkpoint:
                checkpoint.unlink(missing_ok=True)


def digest_code(method: type[Method]) -> str:
    """Covers radarmotion, its libraries, and the method's package or else the files beside it."""
    versions = [found.version for name in LIBRARIES for found in distributions(name=name)]
    digests = [source_digest("**/*.py", "**/*.safetensors")]
    if (top := sys.modules[method.__module__.partition(".")[0]]).__name__ != "radarmotion":
        depth = "**/" if hasattr(top, "__path__") else ""
        folders = getattr(top, "__path__", None) or [Path(top.__file__ or "").parent]
        # The user's files may change while this process runs.
        digest = partial(source_digest.__wrapped__, f"{depth}*.py", f"{depth}*.safetensors")
        digests += [digest(root=Path(folder)) for folder in folders]
    return Store.key(versions, digests)
