"""From what a user names (motions, presets, BVH files or an index of them) to planned takes."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from radarmotion._runtime.files import PathLike
from radarmotion._runtime.progress import track
from radarmotion._runtime.tables import parse_number
from radarmotion.core.errors import suggest
from radarmotion.core.timeline import IDLE
from radarmotion.data.dataset import Dataset, Entry
from radarmotion.data.entries import find_index
from radarmotion.simulate.mocap import read_motion
from radarmotion.simulate.motions import MOTIONS, normal_name
from radarmotion.simulate.plans import Design, Failure, PlannedTake
from radarmotion.simulate.presets import continuous, daily_life, multi_aspect
from radarmotion.simulate.room import Room
from radarmotion.simulate.scripts import read_script
from radarmotion.simulate.settings import SimulationError
from radarmotion.simulate.takes import simulate_room

EMPTY_ROOM = "empty-room"


def plan_study(
    sources: Iterable[PathLike], design: Design
) -> tuple[list[PlannedTake], list[Failure]]:
    """The takes of all the sources, each with a file name of its own, and the unreadable files."""
    texts = dict.fromkeys(os.fspath(source) for source in sources)
    found = [each for text in texts for each in _plan_source(text, design)]
    planned = [each for each in found if isinstance(each, PlannedTake)]
    failed = [each for each in found if isinstance(each, Failure)]
    if not planned:
        nothing = "There is nothing to simulate. Name a motion, such as 'walk'."
        raise SimulationError(failed[0].error if failed else nothing)
    seen: Counter[str] = Counter()
    for index, take in enumerate(planned):
        seen[take.stem.casefold()] += 1
        if (count := seen[take.stem.casefold()]) > 1:
            planned[index] = replace(take, stem=f"{take.stem}_{count}")
    return planned, failed


def _plan_source(text: str, design: Design) -> Iterator[PlannedTake | Failure]:
    name, path = normal_name(text), Path(text)
    study = name.replace("_", "-")
    is_path = path.suffix.lower() == ".csv" or os.path.isdir(text)  # noqa: PTH112 (overlong names)
    if is_path and name not in MOTIONS and study not in _STUDIES:
        return _captured(_entries(path, design), design)
    if design.where:
        raise SimulationError(f"`where=` picks rows of an index, which {text!r} is not. Omit it.")
    if path.suffix.lower() == ".bvh":
        return _captured([Entry(path, path.stem, columns={"label": path.stem})], design)
    return _STUDIES[study](design) if study in _STUDIES else _scripted(text, design)


def _scripted(text: str, design: Design) -> Iterator[PlannedTake]:
    """A script as it is typed: `walk:3+squat+stand_up`."""
    script = []
    for step in text.split("+"):
        name, has_seconds, seconds = step.partition(":")
        if normal_name(name) not in MOTIONS:
            hint = suggest(name, [*_STUDIES, *MOTIONS])
            raise SimulationError(f"{name!r} is no motion, study, .bvh file or index. {hint}")
        duration_s = parse_number(seconds.removesuffix("s"))
        if has_seconds and duration_s is None:
            raise SimulationError(f"Expected seconds after the colon, as in walk:3, not {step!r}.")
        script.append((normal_name(name), duration_s))
    steps = read_script(script)
    title = "+".join(name + (f"-{seconds:g}s" if seconds else "") for name, seconds in script)
    columns = {"label": script[0][0] if len(script) == 1 else ""}
    for number, take in product(range(design.people or 1), range(design.takes or 1)):
        person = design.person(f"p{number + 1}")
        yield from design.views(f"{person.name}_{title}_{take + 1}", steps, person, columns)


def _empty_room(design: Design) -> Iterator[PlannedTake]:
    design, room = design.with_defaults(duration_s=10.0), Room(**design.room)
    for name in (f"{EMPTY_ROOM}_{take + 1}" for take in range(design.takes or 1)):
        options: dict[str, Any] = {"duration_s": design.duration_s, "seed": design.seed_of(name)}
        simulate = partial(simulate_room, room, design.radar, **options)
        yield PlannedTake(name, {"label": IDLE, "recording": name}, simulate, design.raw_bytes)


_STUDIES = {
    "multi-aspect": multi_aspect,
    "continuous": continuous,
    "daily-life": daily_life,
    EMPTY_ROOM: _empty_room,
}


def _entries(path: Path, design: Design) -> list[Entry]:
    index = find_index(path)
    if index is None:
        raise SimulationError(
            f"Expected an index.csv of BVH files in {path}, but found none. Write one with a path "
            "column, or name the .bvh files themselves."
        )
    entries = list(Dataset.open(index, design.where))
    people = list(dict.fromkeys(entry.columns.get("person") for entry in entries))[: design.people]
    return [entry for entry in entries if entry.columns.get("person") in people]


def _captured(entries: list[Entry], design: Design) -> Iterator[PlannedTake | Failure]:
    """The takes of one file share a `recording`, since they show the same performance."""
    for entry in track(entries, "Reading motion capture"):
        try:
            motion = read_motion(entry.path, entry.label, entry.events)
        except SimulationError as error:
            yield Failure(str(entry.path), str(error))
            continue
        carried = {k: v for k, v in entry.columns.items() if k not in ("path", "events", "config")}
        stem = f"{entry.path.absolute().parent.name}_{entry.path.stem}"
        columns = carried | {"recording": carried.get("recording") or stem, "bvh": entry.path.name}
        # The capture already has its performer's tempo and amplitude.
        person = replace(design.person(carried.get("person") or "performer"), tempo=1, amplitude=1)
        aspect_deg = parse_number(carried.get("aspect_deg", "")) or 0
        distance_m = parse_number(carried.get("distance_m", "")) or 2
        placed = design.with_defaults(aspects_deg=[aspect_deg], distances_m=[distance_m])
        is_labelled = entry.events is not None or bool(entry.label and not entry.order)
        for take in range(1, (design.takes or 1) + 1):
            for view in placed.views(f"{stem}_{take}", motion, person, columns):
                yield replace(view, is_labelled=is_labelled)
