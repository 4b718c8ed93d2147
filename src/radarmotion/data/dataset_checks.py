"""What a data set holds, and what is wrong with it."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from statistics import median
from typing import Any

from radarmotion._runtime.progress import track
from radarmotion._runtime.tables import parse_number
from radarmotion.core.annotations import require_idle_among
from radarmotion.core.errors import Problem, RadarMotionError
from radarmotion.core.timeline import Event
from radarmotion.data.arrangement import unlisted_takes
from radarmotion.data.dataset import Dataset, Entry
from radarmotion.data.loading import events_within
from radarmotion.events.grammar_text import one_slip_apart
from radarmotion.preprocess.preprocessing import Preprocessing
from radarmotion.sources.source import Source, shared_kinds

MIN_EXAMPLES = 5
OVERLAP_TOLERANCE_S = 0.01
MAX_CLASSES_COMPARED = 1000
MAX_NAMED = 5


def describe_dataset(dataset: Dataset, idle: Collection[str] = ()) -> dict[str, Any]:
    """Counts, as JSON values. Classes count motions; people and aspects count takes."""
    require_idle_among(idle, dataset.classes)
    by_person: dict[str, list[str]] = defaultdict(list)
    for entry in dataset:
        by_person[entry.columns.get("person", "")] += entry.labels
    return {
        "takes": len(dataset),
        "events": sum(len(entry.events or ()) for entry in dataset),
        "columns": list(dataset.columns),
        "classes": _counts(label for entry in dataset for label in entry.labels),
        "idle": sorted(set(idle)),
        "people": _counts(entry.columns.get("person", "") for entry in dataset),
        "aspects": _counts(entry.columns.get("aspect_deg", "") for entry in dataset),
        "classes_by_person": {name: _counts(by_person[name]) for name in _counts(by_person)},
    }


def check_dataset(dataset: Dataset, idle: Collection[str] = ()) -> list[Problem]:
    """Reads every take. A bad one becomes a problem, and the rest are still checked."""
    problems, twins = list(dataset.problems), defaultdict(list)
    sorts: dict[object, Source] = {}  # The first take stands for all that are read like it.
    for entry in track(dataset, "Checking takes"):
        try:
            source = entry.open()
            twins[source.fingerprint()].append(entry)
            problems += [replace(p, message=f"{entry.path}: {p.message}") for p in source.problems]
            kind = source.kinds[0]
            events_within(entry, source.steps(kind), source.axes(kind).time_step_s)
            if (sort := (*source.all_axes.values(), source.assumed_scale)) not in sorts:
                sorts[sort] = entry.without_values(source)
        except RadarMotionError as failure:
            fix = "Until then, leave the take out."
            problems.append(Problem("unusable-take", str(failure), fix, spoils_results=True))
    index = dataset.index_file
    return [
        *problems,
        *_mixed_sources([*sorts.values()]),
        *(_duplicates(group) for group in twins.values() if len(group) > 1),
        *(problem for entry in dataset for problem in _overlaps(entry)),
        *(unlisted_takes(index, (entry.path for entry in dataset)) if index else ()),
        *_unlabelled(dataset),
        *_odd_people(dataset),
        *_similar_names(dataset.classes),
        *_small_classes(dataset, idle),
    ]


def _counts(names: Iterable[str]) -> dict[str, int]:
    counts = Counter(filter(None, names))
    return {n: counts[n] for n in sorted(counts, key=lambda n: (parse_number(n) or 0.0, n))}


def _some(names: Sequence[object]) -> str:
    more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return ", ".join(map(str, names[:MAX_NAMED])) + more


def _mixed_sources(sources: Sequence[Source]) -> Iterator[Problem]:
    fix = "Or keep the two sorts of take in separate data sets."
    if not (kinds := shared_kinds(sources)):
        message = "No kind of map is offered by every take. Save them all as the same kind."
        yield Problem("mixed-samples", message, fix, spoils_results=True)
    elif sources:
        try:
            Preprocessing(inputs=kinds[:1]).fit(sources)
        except RadarMotionError as failure:
            yield Problem("mixed-samples", str(failure), fix, spoils_results=True)


def _duplicates(group: Sequence[Entry]) -> Problem:
    differ = len({entry.labels for entry in group}) > 1
    return Problem(
        "duplicate-takes",
        f"{_some([entry.path for entry in group])} hold the same values"
        f"{', but their labels differ' if differ else ''}.",
        "Keep one of them.",
        spoils_results=differ,
    )


def _overlaps(entry: Entry) -> Iterator[Problem]:
    """Within one track: two people may move at once."""
    found, latest_of = [], dict[int, Event]()
    for event in sorted(entry.events or ()):
        latest = latest_of.get(event.track)
        if latest and latest.end_s - event.start_s > OVERLAP_TOLERANCE_S:
            found.append(
                f"{event.label!r} starts at {event.start_s:g} s, before {latest.label!r} ends "
                f"at {latest.end_s:g} s"
            )
        if latest is None or event.end_s > latest.end_s:
            latest_of[event.track] = event
    if found:
        fix = "End each event where the next begins, or earlier."
        yield Problem("overlapping-events", f"In {entry.path}, {_some(found)}.", fix)


def _unlabelled(dataset: Dataset) -> Iterator[Problem]:
    if paths := [entry.path for entry in dataset if not entry.is_labelled]:
        fix = "Put each in a folder named after its class, label it in an index, or use `pattern=`."
        yield Problem("unlabelled-takes", f"No label is given for {_some(paths)}.", fix)


def _odd_people(dataset: Dataset) -> Iterator[Problem]:
    counts = Counter(entry.columns.get("person", "") for entry in dataset)
    is_reported = any(problem.code == "merged-cells" for problem in dataset.problems)
    if (blank := counts.pop("", 0)) and counts and not is_reported:
        message = f"{blank} take(s) name no person, so they are left out when people are chosen."
        yield Problem("blank-person", message, "Unless they show nobody, fill in their person.")
    lone = [repr(name) for name, count in counts.items() if count == 1]
    if lone and median(counts.values()) >= MIN_EXAMPLES:
        yield Problem(
            "one-take-person",
            f"These people have one take each, while the others have many: {_some(lone)}.",
            "If that is a slip for another person, correct it, or a test on them is not leak-free.",
        )


def _similar_names(classes: Sequence[str]) -> Iterator[Problem]:
    letters = {name: re.sub(r"[\W_]", "", name.casefold()) for name in classes}
    for one, other in combinations(classes[:MAX_CLASSES_COMPARED], 2):
        if _is_slip(letters[one], letters[other]):
            message = f"The classes {one!r} and {other!r} have nearly the same name."
            yield Problem("similar-classes", message, "If they are one class, spell it one way.")


def _is_slip(one: str, other: str) -> bool:
    """Numbers tell classes apart on purpose, as `walk1` and `walk2` do; one letter seldom does."""
    short, long = sorted((one, other), key=len)
    if len(short) < 3 or re.findall(r"\d+", one) != re.findall(r"\d+", other):
        return False
    if long.startswith(short) and long[len(short) :] in {"", "s", "ing", f"{short[-1]}ing", "ed"}:
        return True
    # In a short name, one other letter makes another word, as in `kick` and `pick`.
    may_be_slip = len(long) > 4 or (len(short) == 4 and sorted(one) == sorted(other))
    return may_be_slip and one_slip_apart(one, other)


def _small_classes(dataset: Dataset, idle: Collection[str]) -> Iterator[Problem]:
    """One long take is enough of an idle class."""
    counts = Counter(label for entry in dataset for label in entry.labels if label not in idle)
    if small := [f"{name!r} ({n})" for name, n in sorted(counts.items()) if n < MIN_EXAMPLES]:
        message = f"These classes have fewer than {MIN_EXAMPLES} examples: {_some(small)}."
        yield Problem("few-examples", message, "Record more takes of them.")
