"""Commands that work through several files, of which one bad one loses no other."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from radarmotion._runtime.files import DiskFullError
from radarmotion.cli.output import fail
from radarmotion.core.errors import ModelError, RadarMotionError

P = TypeVar("P", str, Path)
Result = dict[str, Any]
"""What `--json` prints for a file: its `path`, and an `error` if it failed."""


def try_each(paths: Iterable[P], work: Callable[[P], Result]) -> Generator[Result, None, None]:
    for path in paths:
        try:
            yield {"path": str(path), **work(path)}
        except (BrokenPipeError, DiskFullError, ModelError):  # The next file would fail too.
            raise
        except (RadarMotionError, OSError) as error:
            yield {"path": str(path), "error": str(error)}


@contextmanager
def reporting_failures(
    results: Generator[Result, None, None], total: int, complaint: str
) -> Iterator[tuple[list[Result], list[Result]]]:
    """Print each error as it comes, and yield the good results and the bad ones.

    If any is bad, the command fails after the block.
    """
    good, bad = [], []
    with closing(results):
        for result in results:
            if not (error := result.get("error")):
                good.append(result)
            elif total == 1:
                raise RadarMotionError(error)
            else:
                bad.append(result)
                path = Path(result["path"])
                fail(error if path.name in error else f"{path}: {error}")
    yield good, bad
    if bad:
        raise RadarMotionError(f"{len(bad)} of {total} {complaint}.")
