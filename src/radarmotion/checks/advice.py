"""Advice on a recording's layout, which is tried on the recording before it is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from radarmotion.capture.dialects.fields import Table
from radarmotion.capture.dialects.own import parse_toml
from radarmotion.capture.recording import Recording
from radarmotion.capture.settings import IGNORABLE_FAULTS
from radarmotion.checks.excerpt import Excerpt
from radarmotion.core.errors import Problem, RadarMotionError

Diagnose = Callable[[Excerpt], Problem | None]

_MAX_FAULTS = 3
"""One fault can hide another, so this many are mended in turn."""


@dataclass(frozen=True)
class Misreading(Problem):
    """A problem that a change to the layout may mend. `advised` finishes its fix."""

    changes: dict[str, Any] = field(default_factory=dict)


def misread(
    code: str,
    message: str,
    fix: str = "Use the config that it was recorded with",
    is_certain: bool = True,
    **changes: Any,
) -> Misreading:
    return Misreading(code, message, fix, is_certain, changes)


def advised(problem: Problem, recording: Recording, diagnose: Diagnose) -> Problem:
    """The problem with its whole fix, in which every setting is one that passes `diagnose`."""
    fix = problem.fix
    if changes := _mending_changes(problem, recording, diagnose):
        if set(changes) == {"reordered"} and recording.config.takes_capture_json:
            fix += ", or put beside it the capture JSON that has its reorderEnable"
        settings = "` and `".join(f"{key} = {str(value).lower()}" for key, value in changes.items())
        fix += (
            f", or state `{settings}` under [layout] in a radar.toml whose `base` names the "
            "config, and pass that with `config=` (see docs/formats.md)."
        )
    elif isinstance(problem, Misreading):
        fix += ". No layout reads it rightly with this one, so it may be from another radar."
    if problem.spoils_results and problem.code in IGNORABLE_FAULTS:
        line = f'ignore = ["{problem.code}"]'
        fix += f" To read it all the same, put `{line}` below `base` in a radar.toml."
    return Problem(problem.code, problem.message, fix, problem.spoils_results)


def _mending_changes(
    problem: Problem | None, recording: Recording, diagnose: Diagnose
) -> dict[str, Any]:
    config, changes = recording.config, dict[str, Any]()
    for _ in range(_MAX_FAULTS):
        if not isinstance(problem, Misreading):
            break
        changes |= problem.changes
        try:
            mended = parse_toml(Table({"layout": changes}), config)
            excerpt = Excerpt.of(recording.with_config(mended), 3)
        except RadarMotionError:
            break
        problem = diagnose(excerpt)
        if excerpt.usable and not (problem and problem.spoils_results):
            if config.takes_capture_json and not mended.takes_capture_json:
                # The TOML file takes the place of the capture JSON, and must say what that said.
                kept = ("reordered", "offset_binary")
                changes |= {key: True for key in kept if getattr(mended.layout, key)}
            return changes
    return {}
