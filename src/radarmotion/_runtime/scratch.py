"""Hidden folders for the drafts of outputs, and the locks that show whether their run is alive.

The system frees a lock when its process ends, also by `kill -9`. So whatever can be locked was
left behind, and the next run in that folder clears it.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from zlib import crc32

from radarmotion.core.errors import RadarMotionError

SCRATCH_NAME = re.compile(r"(\.partial-[0-9a-f]{8})(\.lock)?")
_PATIENCE_S = 0.3
"""Another run that clears the folder holds each lock for a moment."""


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """For drafts of outputs. On Windows, those made under `tempfile` stay closed to other users."""
    folder = parent / f".partial-{os.urandom(4).hex()}"
    with ExitStack() as stack:
        # Inside another scratch folder, the lock of that one stands for all.
        if not any(map(SCRATCH_NAME.fullmatch, parent.parts)):
            clear_stale(parent)
            stack.enter_context(_locked(folder, _PATIENCE_S))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        folder.mkdir()
        yield folder


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Be the only run that writes into a folder, which need not exist yet."""
    real = folder.resolve()
    name_hash = crc32(os.fsencode(os.path.normcase(real.name)))
    with ExitStack() as stack:
        # One run may have begun before the folder was there, or two may share nothing but it.
        for place, number in ((real.parent, name_hash), (real, 0)):
            if place.is_dir() and os.access(place, os.W_OK):
                clear_stale(place)
                try:
                    stack.enter_context(_locked(place / f".partial-{number:08x}", _PATIENCE_S))
                except TimeoutError:
                    raise RadarMotionError(
                        f"Another run is writing into {folder}. Wait for it, or name another."
                    ) from None
        yield


def clear_stale(parent: Path) -> None:
    """Delete the drafts and locks of runs that were killed."""
    found = (SCRATCH_NAME.fullmatch(path.name) for path in parent.glob(".partial-*"))
    for name in {match[1] for match in found if match}:
        with suppress(OSError), _locked(parent / name, 0):
            shutil.rmtree(parent / name, ignore_errors=True)


@contextmanager
def _locked(path: Path, wait_s: float) -> Iterator[None]:
    """Hold the lock file beside `path`, or raise `TimeoutError`."""
    from filelock import FileLock

    lock_file = path.with_name(f"{path.name}.lock")
    with FileLock(lock_file, timeout=wait_s, thread_local=False):
        try:
            yield
        finally:
            with suppress(OSError):  # On Windows, the release deletes it.
                lock_file.unlink()
