"""What a row of the matrix gives for one size. Its work writes to the working directory."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from fastapi.testclient import TestClient

import radarmotion as rm
from radarmotion.web.app import create_app
from radarmotion.web.folder import Folder


@dataclass(frozen=True)
class Limit:
    """A baseline that is worked out, not run: `seconds(clock)`."""

    seconds: Callable[[Callable[[], float]], float]


@dataclass(frozen=True)
class Case:
    size: str
    baseline_name: str
    baseline: Callable | Limit
    python: Callable | None = None
    command: list | None = None
    page: Callable | None = None
    agree: Callable[[object, object], None] | None = None
    """Raises unless the outputs of `checked` and the baseline agree. A command's is its folder."""
    checked: str = "python"
    beside: Callable[[], AbstractContextManager] = nullcontext
    """What must run meanwhile. Its time is not counted."""
    power: int = 1
    """Of the size, with which the job itself grows."""


def require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise AssertionError(f"The baseline disagrees: {otherwise}.")


def equal(ours: object, plain: object) -> None:
    require(bool(ours) and ours == plain, f"{plain!r:.200} against our {ours!r:.200}")


def page(folder: Path, model: Path | None, method: str, route: str, **request) -> Callable:
    """One request, and the start of the server before it. No browser draws the answer."""

    def visit() -> object:
        site = create_app(Folder(folder), model and rm.Recognizer.load(model))
        client = TestClient(site, base_url="http://127.0.0.1")
        return client.request(method, f"/api/{route}", **request).raise_for_status().json()

    return visit
