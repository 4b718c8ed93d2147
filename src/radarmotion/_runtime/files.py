"""Reading users' text files, and writing outputs so that a failure leaves nothing behind."""

import codecs
import errno
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import IO, TypeVar

from radarmotion._runtime.file_kinds import FileKind, kind_of
from radarmotion._runtime.scratch import SCRATCH_NAME, claim, scratch_folder
from radarmotion.core.errors import RadarMotionError

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 64 << 20

T = TypeVar("T")

_inputs: ContextVar[frozenset[tuple[int, int]]] = ContextVar("inputs", default=frozenset())
"""The device and the number of each file that the work at hand reads."""


class DiskFullError(RadarMotionError):
    """There is no room for an output, so the next one would fail too."""


def read_text(
    path: PathLike,
    error: type[RadarMotionError] = RadarMotionError,
    max_bytes: int = MAX_TEXT_BYTES,
) -> str:
    """The text of a file saved as UTF-8, UTF-16 or Windows-1252."""
    try:
        with Path(path).open("rb") as file:
            raw = file.read(max_bytes + 1)
    except OSError as failure:
        raise error(f"Cannot read {path}: {failure.strerror}. Check the path.") from None
    if len(raw) > max_bytes:
        raise error(f"{path} is over {max_bytes:,} bytes, the limit for this kind of text file.")
    if raw.isascii() and b"\0" not in raw:
        return raw.decode()
    from bs4 import UnicodeDammit  # It is slow to import.

    text = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise error(f"Expected text in {path}, but found other bytes. Save it as UTF-8.")
    return text


def open_text(path: Path) -> IO[str]:
    """For long files of numbers, which are spelled alike in every encoding but UTF-16."""
    with path.open("rb") as file:
        is_wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return path.open(encoding="utf-16" if is_wide else "utf-8-sig", errors="replace")


def require_known_version(
    found: float, known: int, source: object, error: type[RadarMotionError]
) -> None:
    """Refuse a file in one of our formats that a later release wrote."""
    if found > known:
        raise error(
            f"{source} has format version {found:g}, but this radarmotion reads up to version "
            f"{known}. Upgrade radarmotion."
        )


def change_stamp(path: Path) -> tuple[int, ...] | None:
    """What differs once a file or folder has changed; None if its clock could not yet show that."""
    status = path.stat()
    tick_s = 0.05 if status.st_mtime_ns % 10**9 else 2.0  # FAT counts in steps of two seconds.
    if abs(time.time() - status.st_mtime) < tick_s:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def until_changed(read: Callable[[Path], T]) -> Callable[[Path], T]:
    """Remember what `read` finds in a file or folder that thousands of takes may share."""
    remembered = lru_cache(maxsize=256)(lambda path, stamp: read(path))
    return lambda path: remembered(path, stamp) if (stamp := change_stamp(path)) else read(path)


@contextmanager
def protecting(inputs: Iterable[PathLike | None]) -> Iterator[None]:
    """Inside the block, no output replaces one of these files, by whichever name or link."""
    known = set(_inputs.get())
    for path in filter(None, inputs):
        with suppress(OSError, ValueError):
            known.add(_identity(Path(path)))
    token = _inputs.set(frozenset(known))
    try:
        yield
    finally:
        _inputs.reset(token)


def check_output(
    path: PathLike, force: bool, kind: FileKind | None = None, suffixes: Sequence[str] = ()
) -> None:
    """Refuse an output file before the work that would fill it begins.

    `kind` is what will be written. If `suffixes` are given, its name must end in one of them.
    """
    path = Path(path)
    if suffixes and path.suffix.lower() not in suffixes and not path.is_dir():
        raise RadarMotionError(
            f"Cannot write a file of the kind that {path} names. "
            f"End its name with one of {', '.join(suffixes)}."
        )
    require_replaceable(path, force, kind)
    with drafting(path.parent, path):
        pass


def require_replaceable(path: Path, force: bool, kind: FileKind | None = None) -> None:
    """Refuse to replace an input, a file that is not of `kind`, or anything without `force`."""
    if path.is_dir():
        raise RadarMotionError(f"Expected a file to write, but {path} is a folder. Name a file.")
    if not path.exists():
        return
    if _identity(path) in _inputs.get():
        raise RadarMotionError(
            f"{path} is an input, which no output replaces, even with --force. Choose another name."
        )
    if not path.is_file():
        raise RadarMotionError(f"Expected a file to write, but {path} is a device or a pipe.")
    if kind:
        _require_kind(path, kind)
    if not force:
        raise _exists_error(path)


@contextmanager
def atomic_output(path: PathLike, force: bool = False, updates: bool = False) -> Iterator[Path]:
    """Yield a scratch path to fill; it becomes the file `path` on success.

    With `updates`, the caller has read that file and writes its next version, in any form.
    """
    path = Path(path)
    require_replaceable(path, force or updates)
    with _draft_of(path) as draft:
        yield draft
        if not updates:
            _check_draft(draft, path, force)
        _replace(draft, path)


def check_folder(path: PathLike, force: bool) -> None:
    """Refuse an output folder before the work that would fill it begins."""
    _require_no_file(path := Path(path))
    names = (child.name for child in (path.iterdir() if path.exists() else ()))
    if not (force or all(map(SCRATCH_NAME.fullmatch, names))):
        raise _exists_error(path)
    with drafting(path if path.exists() else path.parent, path):
        pass


def _require_no_file(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise RadarMotionError(f"Expected a folder to write, but {path} is a file. Name another.")


@contextmanager
def atomic_folder(path: PathLike, force: bool = False) -> Iterator[Path]:
    """Yield an empty folder to fill; it becomes `path` on success. A second run is refused.

    It is merged into a folder that exists, so `force` never deletes unrelated files.
    """
    path = Path(path)
    _require_no_file(path)
    with claim(path):
        check_folder(path, force)
        with drafting(path if path.exists() else path.parent, path) as scratch:
            draft = scratch if path.exists() else scratch / path.name
            draft.mkdir(exist_ok=True)
            yield draft
            if not path.exists():
                draft.replace(path)
                return
            files = [file for file in draft.rglob("*") if file.is_file()]
            targets = {file: path / file.relative_to(draft) for file in files}
            for file, target in targets.items():
                _check_draft(file, target, force)
            for file, target in targets.items():
                target.parent.mkdir(parents=True, exist_ok=True)
                _replace(file, target)


@contextmanager
def drafting(parent: Path, output: Path) -> Iterator[Path]:
    """A scratch folder in `parent`. A failure to write is reported as one of `output`."""
    if not parent.is_dir():
        raise RadarMotionError(f"The folder {parent} does not exist. Create it first.")
    folder = None
    try:
        with _reporting_full_disk(output), scratch_folder(parent.absolute()) as folder:
            yield folder
    except OSError as failure:
        if folder is None:
            raise RadarMotionError(
                f"{_cannot_write(output, failure)} Choose a folder that you may write to."
            ) from None
        raise


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    """A scratch file. Among many outputs in a scratch folder, each needs no folder of its own."""
    if not (SCRATCH_NAME.fullmatch(path.parent.name) and path.parent.is_dir()):
        with drafting(path.parent, path) as folder:
            yield folder / path.name
        return
    draft = path.with_name(f".{os.urandom(8).hex()}{path.suffix}").absolute()
    try:
        with _reporting_full_disk(path):
            yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _reporting_full_disk(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        if failure.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise DiskFullError(
            f"{_cannot_write(output, failure)} Free some space, or choose another disk."
        ) from None


def _cannot_write(output: Path, failure: OSError) -> str:
    shown = Path(*(part for part in output.parts if not SCRATCH_NAME.fullmatch(part)))
    return f"Cannot write {shown}: {failure.strerror}."


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino or hash(path.resolve())  # Some drives number no files.


def _exists_error(path: Path) -> RadarMotionError:
    return RadarMotionError(
        f"{path} already exists. Choose another name, or overwrite it with --force "
        "(force=True in Python)."
    )


def _check_draft(draft: Path, path: Path, force: bool) -> None:
    """Check the place again, now that the draft shows its kind: it may have been taken since."""
    require_replaceable(path, force)
    if path.exists():
        _require_kind(path, kind_of(draft) or FileKind("this output", (path.suffix.lower(),)))


def _require_kind(path: Path, kind: FileKind) -> None:
    found = kind_of(path)
    is_same = found == kind if found else path.suffix.lower() in kind.suffixes
    if not is_same and path.stat().st_size:
        raise RadarMotionError(
            f"{path} holds {found.name if found else 'another kind of file'}, which {kind.name} "
            "never replaces, even with --force. Choose another name, or delete the file."
        )


def _replace(finished: Path, path: Path) -> None:
    try:
        finished.replace(path)
    except PermissionError:  # Windows cannot replace a file that a spreadsheet has open.
        spare = finished.replace(path.with_stem(f"{path.stem}-{os.urandom(3).hex()}"))
        raise RadarMotionError(
            f"Cannot replace {path}, which another program may have open. "
            f"The result is saved as {spare.name} beside it."
        ) from None
