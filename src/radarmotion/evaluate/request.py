"""What to evaluate, and how."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from radarmotion._runtime.files import PathLike
from radarmotion.core.errors import DataError, suggest
from radarmotion.core.maps import Kind
from radarmotion.dsp.scene import Scene
from radarmotion.model.method import Method

MAX_COUNT = 100_000
DEFAULT_SHOTS = (1, 5)
DEFAULT_CLIP_EPISODES = 100
DEFAULT_SEQUENCE_EPISODES = 3
DEFAULT_UNLABELLED_EPISODES = 10


class Protocol(StrEnum):
    """Where the enrolled examples come from. Training always uses the source group."""

    ADAPT = "adapt"
    CROSS = "cross"
    PAPER = "paper"
    SUPERVISED = "supervised"
    UNLABELLED = "unlabelled"
    """`cross`, and then `Recognizer.adapt` on the queries. Each class has equally many."""
    TOLD_EVEN = "unlabelled-told-even"
    """The same with `even_classes=True`. It and the next three come with `unlabelled`."""
    UNLABELLED_SKEWED = "unlabelled-skewed"
    CROSS_EVEN = "cross-even"
    CROSS_SKEWED = "cross-skewed"
    SESSIONS = "adapt-sessions"
    """`adapt` with support and query from different sessions. It comes with `adapt`."""
    SAVED = "saved"
    """A model with its own examples, as `score` tests it."""

    @classmethod
    def parse(cls, name: str) -> "Protocol":
        choices = [cls.ADAPT, cls.CROSS, cls.PAPER, cls.SUPERVISED, cls.UNLABELLED]
        if name.strip().lower() not in choices:
            raise DataError(f"There is no protocol {name!r}. {suggest(name, choices)}")
        return cls(name.strip().lower())

    @property
    def adapts(self) -> bool:
        """Whether the model sees the queries, without their labels, before it answers."""
        return self.startswith(Protocol.UNLABELLED)


CLASS_MIXES = {
    Protocol.CROSS_EVEN: "even",
    Protocol.UNLABELLED: "even",
    Protocol.TOLD_EVEN: "even",
    Protocol.CROSS_SKEWED: "skewed",
    Protocol.UNLABELLED_SKEWED: "skewed",
}
"""What `unlabelled` is scored as. Those of one mix have the same episodes."""
BEFORE_ADAPTING = {own: f"cross-{mix}" for own, mix in CLASS_MIXES.items() if own.adapts}


@dataclass(frozen=True, kw_only=True)
class Request:
    """The settings of an evaluation. Each is an option of `radarmotion evaluate`."""

    methods: Sequence[str | type[Method]] = ()
    """Names or classes. With none, the method that `base` holds, or else `default`."""
    hold_out: Sequence[str] = ()
    """`COLUMN` for each value in turn, `COLUMN=A,B` for those values as one group, or `takes`."""
    protocols: Sequence[str] = ()
    """With none: `adapt`, `cross` if that fits no group, `supervised` if a method cannot enrol."""
    ways: int | None = None
    """Classes in an episode; None for all at once."""
    shots: Sequence[int] = ()
    queries: int | None = None
    """The most queries of a class in an episode; None for all that are allowed."""
    episodes: int | None = None
    unenrolled: float = 0.0
    """The share of each episode's classes that is left out of its support."""
    cut_events: bool = False
    """Whether each marked motion is a clip of its own, so that no take is scored as a sequence."""
    pieces: int = 1
    """The samples that each take is cut into."""
    piece_s: float | None = None
    """A piece's length, one step at least; None for an equal share of the take."""
    splice: int = 0
    """The test takes to join from held-out single motions."""
    inner_seams: bool = False
    """Whether each spliced motion is itself joined from two takes."""
    grammar: PathLike | None = None
    idle: Sequence[str] = ()
    scene: Scene | None = None
    control: bool = False
    preset: str | None = None
    inputs: Sequence[Kind] = ()
    base: PathLike | None = None
    steps: int | None = None
    minutes: float | None = None
    until_plateau: bool = False
    enroll_only: Sequence[str] = ()
    """The names of methods that are not trained, though the others are."""
    device: str = "auto"
    seed: int = 0
    cache: bool | None = None
    """None caches the built-in methods only, since yours may depend on more than its files."""

    def __post_init__(self) -> None:
        for name in ("methods", "hold_out", "protocols", "shots", "idle", "inputs", "enroll_only"):
            value = getattr(self, name)
            values = [value] if isinstance(value, str | int | type) else value
            object.__setattr__(self, name, tuple(dict.fromkeys(values)))
        if self.scene == Scene():
            object.__setattr__(self, "scene", None)
        protocols = tuple(dict.fromkeys(map(Protocol.parse, self.protocols)))
        object.__setattr__(self, "protocols", protocols)
        for shots in self.shots:
            _require_range("shots", shots, 1)
        for name, least in {"ways": 2, "queries": 1, "episodes": 1, "pieces": 1}.items():
            _require_range(name, getattr(self, name), least)
        _require_range("splice", self.splice, 0)
        for name in ("steps", "minutes", "piece_s", "seed"):
            _require_range(name, getattr(self, name), 0, 2**62)
        if not 0 <= self.unenrolled < 1:
            raise DataError(
                f"Expected unenrolled to be a share below 1, such as 0.33; found {self.unenrolled}."
            )
        if self.cut_events and self.splice:
            raise DataError("`cut_events=` scores clips, and `splice=` sequences. Choose one.")
        if self.inner_seams and not self.splice:
            raise DataError("Inner seams are made while splicing. Add `splice=N`.")

    @property
    def cuts_pieces(self) -> bool:
        return self.pieces > 1 or self.piece_s is not None

    @property
    def trains(self) -> bool:
        return self.steps != 0 and self.minutes != 0


def _require_range(name: str, value: float | None, least: int, most: int = MAX_COUNT) -> None:
    if value is not None and not (math.isfinite(value) and least <= value <= most):
        limit = f" and at most {most:,}" if most == MAX_COUNT else ""
        raise DataError(f"Expected {name} to be at least {least}{limit}; found {value}.")
