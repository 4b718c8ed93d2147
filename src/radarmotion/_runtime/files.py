"""Reading users' text files, and writing outputs so that a failure leaves nothing behind."""

import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from radarmotion.core.errors import RadarMotionError

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 64 << 20

T = TypeVar("T")


def read_text(
    path: PathLike,
    error: type[RadarMotionError] = RadarMotionError,
    max_bytes: int = MAX_TEXT_BYTES,
) -> str:
    """The text of a file saved as UTF-8, UTF-16 or Windows-1252."""
    from bs4 import UnicodeDammit

    try:
        with Path(path).open("rb") as file:
            raw = file.read(max_bytes + 1)
    except OSError as failure:
        raise error(f"Cannot read {path}: {failure.strerror}. Check the path.") from None
    if len(raw) > max_bytes:
        raise error(f"{path} is over {max_bytes:,} bytes, the limit for this kind of text file.")
    if not raw:
        return ""
    text = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise error(f"Expected text in {path}, but found other bytes. Save it as UTF-8.")
    return text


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


def check_output(path: PathLike, force: bool) -> None:
    """Refuse an output path before the work that would fill it begins."""
    path = Path(path)
    if not path.absolute().parent.is_dir():
        raise RadarMotionError(f"The folder {path.parent} does not exist. Create it first.")
    is_empty_folder = path.is_dir() and not any(path.iterdir())
    if path.exists() and not is_empty_folder and not force:
        raise RadarMotionError(
            f"{path} already exists. Choose another name, or overwrite it with --force "
            "(force=True in Python)."
        )


def check_file_output(path: PathLike, force: bool, suffixes: Sequence[str] = ()) -> None:
    """As `check_output`, for one file whose name, if `suffixes` are given, tells its format."""
    if Path(path).is_dir():
        raise RadarMotionError(f"Expected a file to write, but {path} is a folder. Name a file.")
    if suffixes and Path(path).suffix.lower() not in suffixes:
        raise RadarMotionError(
            f"Cannot write a file of the kind that {path} names. "
            f"End its name with one of {', '.join(suffixes)}."
        )
    check_output(path, force)


@contextmanager
def atomic_output(path: PathLike, force: bool = False) -> Iterator[Path]:
    """Yield a scratch path to fill as a file or a folder; it becomes `path` on success.

    A folder is merged into one that exists, so `force` never deletes unrelated files.
    """
    path = Path(path).absolute()
    check_output(path, force)
    with scratch_folder(path.parent) as folder:
        yield (scratch := folder / path.name)
        if scratch.is_dir() and path.is_dir():
            shutil.copytree(scratch, path, dirs_exist_ok=True, copy_function=os.replace)
        else:
            _replace(scratch, path)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """For drafts of outputs. On Windows, those made under `tempfile` stay closed to other users."""
    folder = parent / f".partial-{os.urandom(4).hex()}"
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _replace(finished: Path, path: Path) -> None:
    try:
        finished.replace(path)
    except PermissionError:  # Windows cannot replace a file that a spreadsheet has open.
        spare = finished.replace(path.with_stem(f"{path.stem}-{os.urandom(3).hex()}"))
        raise RadarMotionError(
            f"Cannot replace {path}, which another program may have open. "
            f"The result is saved as {spare.name} beside it."
        ) from None
