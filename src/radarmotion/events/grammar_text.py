"""Reading the lines of a grammar file, as people type them."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, product

from radarmotion.core.annotations import is_motion
from radarmotion.core.errors import DataError

MAX_ACTIONS = 1000
MAX_LINE_CHARACTERS = 20_000

_QUOTED = r'"[^"]*"|\u201c[^\u201d]*\u201d'
_DASH = r"[-=\u2013\u2014]"
_TOKEN = re.compile(
    rf"(?P<quoted>{_QUOTED})|(?P<comment>#.*)|(?P<both><{_DASH}{{0,3}}>|\u2194)"
    rf"|(?P<back><{_DASH}{{1,3}}|\u2190)|(?P<arrow>{_DASH}{{0,3}}>|[\u2192\u21d2\u27f6])"
    r"|(?P<colon>:[^#]*)|(?P<separator>[,;|])|(?P<letter>.)"
)
_AMOUNT = r"(\d{1,9}(?:[.,]\d+)?|[.,]\d+) ?(ms|s|secs?|seconds?|min|mins|minutes?)?"
_BETWEEN = re.compile(rf"(?:from )?{_AMOUNT} ?(?:to|\.\.\.?|\u2026|{_DASH}) ?{_AMOUNT}")
_AT_LEAST = re.compile(rf"(?:at least|min|>=?|\u2265) ?{_AMOUNT}")
_AT_MOST = re.compile(rf"(?:at most|up to|max|<=?|\u2264) ?{_AMOUNT}")


def name_key(name: str) -> str:
    """What two spellings of one action share: `Stand up`, `stand_up` and `stand-up` are one."""
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


@dataclass
class Rules:
    """What a grammar file says. Actions go by their `name_key`."""

    names: dict[str, str] = field(default_factory=dict)
    """Each action as it was first spelt."""
    first_lines: dict[str, int] = field(default_factory=dict)
    quoted: set[str] = field(default_factory=set)
    transitions: set[tuple[str, str]] = field(default_factory=set)
    durations_s: dict[str, tuple[float, float]] = field(default_factory=dict)

    def written(self, name: str) -> str:
        """As a grammar file has to spell it."""
        return f'"{name}"' if name_key(name) in self.quoted else name


def parse_rules(text: str, source: str) -> Rules:
    rules = Rules()
    for number, line in enumerate(text.lstrip("\ufeff").splitlines(), 1):
        try:
            _read_line(line, number, rules)
        except ValueError as failure:
            raise DataError(f"{source}, line {number}: {failure}") from None
    if not rules.names:
        raise DataError(f"{source} holds no rule. Write one a line, such as 'squat -> stand up'.")
    _refuse_typos(rules, source)
    return rules


def _read_line(line: str, number: int, rules: Rules) -> None:
    if len(line) > MAX_LINE_CHARACTERS:
        raise ValueError(f"it is over {MAX_LINE_CHARACTERS:,} characters long. Split the rule.")
    groups: list[dict[str, None]] = [{}]
    links: list[tuple[str, str]] = []
    for kind, text in _tokens(line):
        if kind in {"name", "quoted"}:
            groups[-1][_note_action(text, number, rules, quoted=kind == "quoted")] = None
        else:
            links.append((kind, text))
            groups.append({})
    kinds = [kind for kind, _ in links]
    if kinds == ["colon"] and groups[0]:
        _note_durations(list(groups[0]), _read_duration(links[0][1][1:]), rules)
    elif links and all(groups):
        for kind, (left, right) in zip(kinds, pairwise(groups), strict=True):
            if kind != "back":
                rules.transitions.update(product(left, right))
            if kind != "arrow":
                rules.transitions.update(product(right, left))
    elif links or groups[0]:
        raise ValueError(
            "expected a transition such as 'squat -> stand up' or a duration such as "
            f"'squat: 0.5 to 3 s', but found {line.strip()[:80]!r}. Start a remark with #."
        )


def _tokens(line: str) -> Iterator[tuple[str, str]]:
    """The names of a line and the marks that link them, each with its kind."""
    letters = ""
    for token in _TOKEN.finditer(f"{line}#"):
        kind = str(token.lastgroup)
        if kind == "letter":
            letters += token[0]
            continue
        if letters.strip():
            yield "name", " ".join(letters.split())
        letters = ""
        if kind == "quoted":
            yield kind, token[0][1:-1].strip()
        elif kind not in {"separator", "comment"}:
            yield kind, token[0]


def _note_action(name: str, line: int, rules: Rules, quoted: bool) -> str:
    key = name_key(name)
    if not is_motion(key):
        raise ValueError(f"{name!r} is no action: it may come anywhere. Leave it out.")
    if not key or (not quoted and re.search(r'["\u201c\u201d<\x00-\x1f]', name)):
        raise ValueError(f"expected an action, but found {name!r}. Check its quotes and arrows.")
    rules.names.setdefault(key, name)
    rules.first_lines.setdefault(key, line)
    if quoted:
        rules.quoted.add(key)
    if len(rules.names) > MAX_ACTIONS:
        raise ValueError(f"a grammar holds {MAX_ACTIONS} actions at most.")
    return key


def _note_durations(keys: list[str], limits_s: tuple[float, float], rules: Rules) -> None:
    for key in keys:
        shortest_s, longest_s = rules.durations_s.get(key, limits_s)
        shortest_s, longest_s = max(shortest_s, limits_s[0]), min(longest_s, limits_s[1])
        if shortest_s > longest_s:
            raise ValueError(
                f"{rules.names[key]!r} cannot last at least {shortest_s:g} s and at most "
                f"{longest_s:g} s. Give one range, the shortest time first."
            )
        rules.durations_s[key] = (shortest_s, longest_s)


def _read_duration(text: str) -> tuple[float, float]:
    text = " ".join(text.casefold().split()).strip(",;").rstrip(". ")
    if match := _BETWEEN.fullmatch(text):
        return _seconds(match[1], match[2] or match[4]), _seconds(match[3], match[4])
    if match := _AT_LEAST.fullmatch(text):
        return _seconds(match[1], match[2]), math.inf
    if match := _AT_MOST.fullmatch(text):
        return 0.0, _seconds(match[1], match[2])
    raise ValueError(
        "expected a duration such as '0.5 to 3 s', 'at least 1 s' or 'at most 2 min' after the "
        f"colon, but found {text[:80]!r}. Write a transition with ->."
    )


def _seconds(number: str, unit: str | None) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", number):
        raise ValueError(
            f"{number!r} can be read in two ways. Write {number.replace(',', '')} or "
            f"{number.replace(',', '.')}."
        )
    value = float(number.replace(",", "."))
    if unit == "ms":
        return value / 1000
    return value * 60 if unit and unit.startswith("min") else value


def _refuse_typos(rules: Rules, source: str) -> None:
    """A misspelt action is one that is only reached, only left, or only timed."""
    connected = {key for key, _ in rules.transitions} & {key for _, key in rules.transitions}
    for key in reversed(rules.names):
        if key in connected or key in rules.quoted:
            continue
        for other in rules.names:
            if other not in rules.quoted and one_slip_apart(key, other):
                raise DataError(
                    f"{source}, line {rules.first_lines[key]}: {rules.names[key]!r} is spelt "
                    f"nearly like {rules.names[other]!r} on line {rules.first_lines[other]}. Did "
                    f"you mean {rules.names[other]!r}? If they are two actions, put one in "
                    "double quotes."
                )


def one_slip_apart(first: str, second: str) -> bool:
    """Whether one letter was added, lost, changed or swapped with its neighbour."""
    if abs(len(first) - len(second)) > 1 or max(len(first), len(second)) < 3:
        return False
    # A last word of one letter tells actions apart, as in "gesture a" and "gesture b".
    if first[-2:-1] == " " and first[:-1] == second[:-1]:
        return False
    for _end in range(2):
        while first and first[0] == second[:1]:
            first, second = first[1:], second[1:]
        first, second = first[::-1], second[::-1]
    is_swap = len(first) == 2 and first == second[::-1]
    return (first + second).isalpha() and (is_swap or max(len(first), len(second)) == 1)
