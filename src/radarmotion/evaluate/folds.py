"""Dividing takes into a source group and a held-out group, with no performance in both."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod

import numpy as np

from radarmotion._runtime.tables import column_name, parse_number
from radarmotion.core.errors import DataError, suggest
from radarmotion.data.columns import names_people
from radarmotion.evaluate.takes import Take

logger = logging.getLogger(__name__)

TAKES = "takes"
LABEL = "label"
TAKE_FOLDS = 3
MAX_FOLDS = 1000


@dataclass(frozen=True)
class Fold:
    """Indices of takes."""

    name: str
    training: tuple[int, ...] = ()
    held_out: tuple[int, ...] = ()
    cross_support: tuple[int, ...] = ()
    """The source group. Where classes are held out, its takes of those classes."""
    adapt_support: tuple[int, ...] = ()
    """The held-out group. Where only takes are held out, that is like the rest, and joins it."""
    unseen: frozenset[int] = frozenset()
    """The takes of any of its groups, which nothing may have learnt from."""


@dataclass(frozen=True)
class _Group:
    """One choice of values in one column. A take whose value is missing is on neither side."""

    column: str
    name: str
    inside: frozenset[int]
    outside: frozenset[int]


def choose_hold_out(takes: Sequence[Take], asked: Sequence[str]) -> tuple[str, ...]:
    if asked:
        return tuple(asked)
    columns = {column for take in takes for column in take.columns}
    for column in sorted(filter(names_people, columns), key=lambda c: (c != "person", c)):
        if len(_values(takes, column)) > 1:
            return (column,)
    logger.info("Holding out whole takes, since the data does not name two or more people.")
    return (TAKES,)


def make_folds(takes: Sequence[Take], hold_out: Sequence[str], seed: int) -> list[Fold]:
    """A fold for each combination of groups. Performances may still be shared: see `separate`."""
    choices = [_groups(takes, rule, seed) for rule in hold_out]
    columns = [groups[0].column for groups in choices]
    if len(set(columns)) < len(columns):
        raise DataError(
            f"A column is held out twice in {', '.join(hold_out)}. Write COLUMN=A,B to hold two "
            "values out together, or COLUMN alone for each value in turn."
        )
    if (count := prod(map(len, choices))) > MAX_FOLDS:
        raise DataError(
            f"Holding out {' and '.join(columns)} makes {count:,} folds, over the limit of "
            f"{MAX_FOLDS:,}. Name the values to hold out, or use `hold_out=takes`."
        )
    return [_fold(groups, len(takes)) for groups in product(*choices)]


def _fold(groups: Sequence[_Group], count: int) -> Fold:
    def common(sides: Iterable[frozenset[int]]) -> tuple[int, ...]:
        return tuple(sorted(frozenset(range(count)).intersection(*sides)))

    held_out = common(group.inside for group in groups)
    cross = common(group.inside if group.column == LABEL else group.outside for group in groups)
    return Fold(
        name=" & ".join(group.name for group in groups),
        training=common(group.outside for group in groups),
        held_out=held_out,
        cross_support=() if cross == held_out else cross,
        adapt_support=common(group.inside for group in groups if group.column != TAKES),
        unseen=frozenset().union(*(group.inside for group in groups)),
    )


def separate(fold: Fold, takes: Sequence[Take]) -> Fold:
    """Leave each performance that is on both sides on one only.

    It goes to the side with fewer performances of its class. So a stray duplicate stays in the
    test, and a study seen from all aspects at once is halved.
    """
    sides = [{*fold.training, *fold.cross_support}, set(fold.held_out)]
    classes = [{takes[i].performance: takes[i].label for i in sorted(side)} for side in sides]
    shared = classes[0].keys() & classes[1].keys()
    sizes = [Counter(label for p, label in side.items() if p not in shared) for side in classes]
    kept_by: dict[int, int] = {}
    for performance in sorted(shared):
        label = classes[1][performance]
        side = kept_by[performance] = int(sizes[1][label] <= sizes[0][label])
        sizes[side][label] += 1

    def keep(indices: Sequence[int], side: int) -> tuple[int, ...]:
        return tuple(i for i in indices if kept_by.get(takes[i].performance, side) == side)

    return replace(
        fold,
        training=keep(fold.training, 0),
        cross_support=keep(fold.cross_support, 0),
        held_out=keep(fold.held_out, 1),
    )


def _groups(takes: Sequence[Take], rule: str, seed: int) -> list[_Group]:
    typed, equals, listed = (part.strip() for part in rule.partition("="))
    columns = list(dict.fromkeys([*(c for take in takes for c in take.columns), LABEL, TAKES]))
    column = _match(column_name(typed), columns, f"The data has no column {typed!r} to hold out.")
    if column == TAKES:
        if equals:
            raise DataError("Expected `takes` alone. To hold out named takes, use a column.")
        return _take_groups(takes, seed)
    values = _values(takes, column)
    if len(values) < 2:
        found = f"every take has {column}={values[0]}" if values else "that column is empty"
        raise DataError(
            f"Holding out {column} needs two groups or more, but {found}. Add takes of another "
            "group, or use `hold_out=takes`."
        )
    if equals:
        wanted = [listed] if listed in values else [value.strip() for value in listed.split(",")]
        chosen = {_match(value, values, f"No take has {column}={value}.") for value in wanted}
        if len(chosen) == len(values):
            raise DataError(f"{rule} holds out every group. Leave at least one to train on.")
        return [_group(takes, column, [value for value in values if value in chosen])]
    if column == LABEL:
        return [_group(takes, column, half) for half in _halves(values, seed)]
    return [_group(takes, column, [value]) for value in values]


def _cells(take: Take, column: str) -> set[str]:
    return set(take.motions) if column == LABEL else {take.columns.get(column, "")} - {""}


def _values(takes: Sequence[Take], column: str) -> list[str]:
    return sorted({value for take in takes for value in _cells(take, column)}, key=natural_order)


def natural_order(value: str) -> tuple[int, float, str]:
    """A sort key that puts 30 before 120."""
    number = parse_number(value)
    return (1, 0.0, value) if number is None else (0, number, value)


def _match(typed: str, names: Sequence[str], complaint: str) -> str:
    number = parse_number(typed)
    alike = [
        name
        for name in names
        if name.casefold() == typed.casefold()
        or (number is not None and number == parse_number(name))
    ]
    if typed in names or alike:
        return typed if typed in names else alike[0]
    raise DataError(f"{complaint} {suggest(typed, names)}")


def _group(takes: Sequence[Take], column: str, values: Sequence[str]) -> _Group:
    cells = [_cells(take, column) for take in takes]
    # An idle take has no class, so no class that is held out can leak through it.
    outside = (
        i for i, cell in enumerate(cells) if cell.isdisjoint(values) and (cell or column == LABEL)
    )
    inside = (i for i, cell in enumerate(cells) if cell and cell.issubset(values))
    return _Group(column, f"{column}={','.join(values)}", frozenset(inside), frozenset(outside))


def _halves(classes: Sequence[str], seed: int) -> list[list[str]]:
    """One class alone makes no episode, so classes are held out by halves."""
    if len(classes) < 4:
        raise DataError(
            f"Holding out classes needs four or more, two for each side; found {len(classes)}."
        )
    order = np.random.default_rng(seed).permutation(len(classes))
    return [[classes[i] for i in sorted(half)] for half in np.array_split(order, 2)]


def _take_groups(takes: Sequence[Take], seed: int) -> list[_Group]:
    """Whole performances, dealt class by class so that each part has its share of each."""
    by_class = defaultdict(list)
    for performance, label in {take.performance: take.label for take in takes}.items():
        by_class[label].append(performance)
    rng = np.random.default_rng(seed)
    dealt = [p for performances in by_class.values() for p in rng.permutation(performances)]
    part_of = {performance: place % TAKE_FOLDS for place, performance in enumerate(dealt)}
    groups = []
    for part in range(TAKE_FOLDS):
        inside = frozenset(i for i, take in enumerate(takes) if part_of[take.performance] == part)
        outside = frozenset(range(len(takes))) - inside
        groups.append(_Group(TAKES, f"takes={part + 1}/{TAKE_FOLDS}", inside, outside))
    return groups
