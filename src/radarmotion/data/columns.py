"""The values in a data set's columns: one spelling for each, and choosing rows by them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from radarmotion._runtime.tables import column_name, parse_number
from radarmotion.core.errors import DataError, suggest
from radarmotion.data.entries import Columns, Rows

_GROUP_COLUMNS = ("person", "room", "session")
_UNITS = {"aspect_deg": ("\u00b0", "deg"), "distance_m": ("m",)}
_PEOPLE = re.compile(
    r"(person|people|subject|subj|participant|user|volunteer|actor|performer|patient|individual)"
    r"s?_?(id|name|no|nr|num|number)?"
)


def names_people(column: str) -> bool:
    return bool(_PEOPLE.fullmatch(column))


def tidy(rows: Sequence[Columns]) -> None:
    """One spelling for each group, or a person held out as `P1` would be trained on as `p1`.

    Where people stand under another heading, such as `subject`, it serves as `person` as well.
    """
    people = sorted(filter(names_people, {name for row in rows for name in row}))
    for row in rows if people and "person" not in people else ():
        row["person"] = row.get(people[0], "")
    for name in {*_GROUP_COLUMNS, *people}:
        usual = usual_spellings(row[name] for row in rows if name in row)
        for row in rows:
            if name in row:
                row[name] = usual[row[name]]
    for name, units in _UNITS.items():
        for row in rows:
            spellings = (row.get(name, "").removesuffix(unit) for unit in units)
            if numbers := [n for n in map(parse_number, spellings) if n is not None]:
                row[name] = f"{numbers[0] + 0.0:g}"


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the commonest of those that differ from it only in case or spacing."""
    usual: dict[str, str] = {}
    return {name: usual.setdefault(_plain(name), name) for name, _ in Counter(names).most_common()}


def select(rows: Rows, condition: str) -> Rows:
    """The rows that meet a condition such as `person=p1,p2`."""
    written, equals, values = condition.partition("=")
    name, names = column_name(written), dict.fromkeys(n for row, _ in rows for n in row)
    if not equals or not values.strip(", "):
        raise DataError(f"Expected a condition such as person=p1,p2, but found {condition!r}.")
    if name not in names:
        raise DataError(f"The data has no column {written!r}. {suggest(name, names)}")
    present = dict.fromkeys(row.get(name, "") for row, _ in rows)
    chosen: set[str] = set()
    for value in [values] if values in present else filter(None, map(str.strip, values.split(","))):
        if not (matches := _matches(value, list(present))):
            hint = suggest(value, filter(None, present))
            raise DataError(f"No take that is left has {name}={value}. {hint}")
        chosen.update(matches)
    return [row for row in rows if row[0].get(name, "") in chosen]


def _matches(value: str, present: Sequence[str]) -> list[str]:
    number = parse_number(value)
    return (
        [text for text in present if _plain(text) == _plain(value)]
        or [text for text in present if number is not None and parse_number(text) == number]
        or [text for text in present if text.casefold() == value.casefold()]
    )


def _plain(name: str) -> str:
    """Single letters keep their case: in air writing, `a` and `A` are two classes."""
    return " ".join(name.casefold().split()) if len(name) > 1 else name
