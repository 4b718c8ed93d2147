"""A digest of the code that a result depends on, so that a cached result is never stale."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from functools import lru_cache
from importlib.metadata import version
from importlib.util import resolve_name
from pathlib import Path

LIBRARIES = ("numpy", "scipy", "scikit-learn", "torch")
WEIGHT_SUFFIXES = (".safetensors", ".npy", ".npz", ".onnx", ".pt", ".pth")


def digest_code(module_name: str) -> str:
    """Covers a loaded module, the project's and the user's modules that it imports, and weights.

    Comments and layout do not count. Other installed packages are not followed.
    """
    roots = {name.split(".")[0]: _root(name) for name in ("radarmotion", module_name)}
    seen: dict[str, str] = {name: version(name) for name in LIBRARIES}
    waiting = [module_name]
    while waiting:
        name = waiting.pop()
        top = name.split(".")[0]
        root = roots.get(top, roots[module_name.split(".")[0]])
        is_followed = top in roots or "site-packages" not in root.parts
        if name in seen or not is_followed or not (path := _find(root, name)):
            continue
        seen[name], imports, reads_files = _read(path.read_bytes(), name, path.stem == "__init__")
        waiting += [*imports, name.rpartition(".")[0] or name]
        if reads_files:
            seen.update(_weights(root, top))
    return hashlib.sha256(repr(sorted(seen.items())).encode()).hexdigest()


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _root(module_name: str) -> Path:
    top = sys.modules[module_name.split(".")[0]]
    return Path(next(iter(getattr(top, "__path__", [top.__file__])))).resolve().parent


def _find(root: Path, name: str) -> Path | None:
    stem = root.joinpath(*name.split("."))
    return next(filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py")), None)


@lru_cache(maxsize=1024)
def _read(source: bytes, name: str, is_package: bool) -> tuple[str, tuple[str, ...], bool]:
    """A module's digest, the names that it imports, and whether it looks for files of its own."""
    tree = ast.parse(source)
    package = name if is_package else name.rpartition(".")[0]
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            home = resolve_name("." * node.level + (node.module or ""), package)
            imports += [home, *(f"{home}.{alias.name}" for alias in node.names)]
    dump = ast.dump(tree)
    reads_files = "id='__file__'" in dump or "importlib.resources" in imports
    return hashlib.sha256(dump.encode()).hexdigest(), tuple(imports), reads_files


def _weights(root: Path, top: str) -> Iterator[tuple[str, str]]:
    for path in (root / top).rglob("*") if (root / top).is_dir() else root.glob("*"):
        if path.suffix in WEIGHT_SUFFIXES:
            yield path.relative_to(root).as_posix(), digest_file(path)
