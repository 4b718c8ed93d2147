"""A digest of the code that a result depends on, so that a cached result is never stale."""

import hashlib
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

from radarmotion._runtime.disk_cache import key_of

LIBRARIES = ("numpy", "scipy", "scikit-learn", "torch")
SUFFIXES = (".py", ".safetensors")


def digest_code(module_name: str) -> str:
    """Covers radarmotion, and the package of a loaded module or else the files beside it."""
    top = module_name.partition(".")[0]
    return _digest_ours() if top == "radarmotion" else key_of([_digest_ours(), *_digests(top)])


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _digest_ours() -> str:
    return key_of([*map(version, LIBRARIES), *_digests("radarmotion")])


def _digests(top: str) -> list[str]:
    module = sys.modules[top]
    if folders := getattr(module, "__path__", None):
        paths = [path for folder in folders for path in Path(folder).rglob("*")]
    else:
        paths = list(Path(module.__file__ or "").parent.iterdir())
    return [digest_file(path) for path in sorted(paths) if path.suffix in SUFFIXES]
