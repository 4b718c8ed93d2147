"""Columns read from the names of files, by a pattern such as `{label}_{take}_{person}`."""

import re
import unicodedata

from radarmotion._runtime.tables import column_name
from radarmotion.core.errors import DataError
from radarmotion.data.entries import ALIASES, TOOL_ENDINGS, Rows
from radarmotion.sources.readers import SUFFIXES

_LETTERS_MEET_DIGITS = r"(?:(?<=\d)[ _-]?(?=\D)|(?<=\D)[ _-]?(?=\d))"
_FIELD = re.compile(r"\{([^{}]*)\}")


def add_pattern_columns(rows: Rows, pattern: str) -> None:
    compiled = compile_pattern(pattern)
    for columns, place in rows:
        stem = _stem(columns["path"])
        match = compiled.search(TOOL_ENDINGS.sub("", stem)) or compiled.search(stem)
        if match is None:
            raise DataError(
                f"{place}: the name {columns['path']!r} does not fit the pattern {pattern!r}. "
                f"{_misfit(_stem(pattern), stem)}Change the pattern, or rename or move the file."
            )
        columns.update(match.groupdict())


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """An expression that matches the end of a path, less its suffix."""
    pieces = _FIELD.split(_stem(pattern))
    names = [ALIASES.get(name, name) for name in map(column_name, pieces[1::2])]
    named = [name for name in names if name]
    is_valid = all(name.isidentifier() and name != "path" for name in named)
    if not named or not is_valid or len(set(named)) < len(named):
        raise DataError(
            f"Expected a pattern such as {{label}}_{{take}}_{{person}}, but found {pattern!r}. "
            "Name each column once."
        )
    regex, texts = re.escape(pieces[0]), pieces[2::2]
    for place, (name, after) in enumerate(zip(names, texts, strict=True)):
        # Only the label may hold the separator, as `stand_up` does; so no name reads two ways.
        stop = "" if name == "label" else re.escape(after[:1] or pieces[-3][-1:])
        is_joined = not after and place < len(names) - 1
        # Fields with nothing between them part where letters meet digits, as in `fall12`.
        has_neighbour = is_joined or (place > 0 and not texts[place - 1])
        field = rf"\d+|[^/\d{stop}]+?" if has_neighbour else f"[^/{stop}]+"
        regex += f"({f'?P<{name}>' if name else ''}{field})"
        regex += _LETTERS_MEET_DIGITS if is_joined else re.escape(after)
    return re.compile(f"(?:^|/){regex}$", re.IGNORECASE)


def _misfit(pattern: str, stem: str) -> str:
    """A sentence on the likeliest cause: the file's name has more or fewer fields."""
    texts = stem.rpartition("/")[2], _FIELD.sub("", pattern.rpartition("/")[2])
    for separator in re.findall(r"[\W_]", texts[1])[:1]:
        found, expected = (text.count(separator) + 1 for text in texts)
        if found != expected:
            counts = f"The name has {found} fields between {separator!r}, and the pattern"
            return f"{counts} {expected}; {{}} skips one. "
    return ""


def _stem(path: str) -> str:
    path = unicodedata.normalize("NFC", path).replace("\\", "/")
    return path.rpartition(".")[0] if path.lower().endswith(SUFFIXES) else path
