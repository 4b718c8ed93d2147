"""Signs that a data set's folders or index do not say what its owner means."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path

from radarmotion.core.annotations import SITTING_COLUMNS
from radarmotion.core.errors import DataError, Problem
from radarmotion.data import entries
from radarmotion.data.entries import Columns

_SPLIT_NAME = re.compile(r"train(ing)?|test(ing)?|val(id(ation)?)?|dev", re.IGNORECASE)
_MAX_TABLES_TRIED = 20


def empty_classes(root: Path) -> Iterator[Problem]:
    """Subfolders with nothing in them: classes whose takes never arrived."""
    for folder in entries.visible(root):
        if folder.is_dir() and not entries.visible(folder):
            yield Problem(
                "empty-class",
                f"Expected at least one example of {folder.name!r}, but {folder} is empty.",
                "Put takes in it (five are enough), or remove the folder.",
                spoils_results=True,
            )


def two_levels(root: Path, rows: Sequence[Columns]) -> Iterator[Problem]:
    """`anna/walk/` and `walk/anna/` look alike, so neither level can be taken for the classes."""
    inner: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        if "events" not in row:
            top, *below = row["path"].split("/")
            inner[top].update(below[:-1][:1])
    if len(inner) < 2 or len(shared := set.intersection(*inner.values())) < 2:
        return
    other = "split" if all(map(_SPLIT_NAME.fullmatch, inner)) else "person"
    tops, names = (", ".join(sorted(level)[:3]) for level in (inner, shared))
    yield Problem(
        "ambiguous-folders",
        f"Each folder in {root} ({tops}) holds the same subfolders ({names}), so either could be "
        "the classes.",
        f'If the subfolders are, pass `pattern="{{{other}}}/{{label}}/{{}}"`. If the top folders '
        'are, pass `pattern="{label}/{person}/{}"`.',
        spoils_results=True,
    )


def unused_indexes(root: Path, rows: Sequence[Columns]) -> Iterator[Problem]:
    """Tables of paths in a folder that was read by its subfolders."""
    label_files = {row.get("events") for row in rows}
    tables = (p for p in entries.visible(root) if p.suffix.lower() in (".csv", ".tsv"))
    for table in islice((p for p in tables if p.name not in label_files), _MAX_TABLES_TRIED):
        with suppress(DataError):
            if next(entries.index_rows(table), None):
                yield Problem(
                    "unused-index",
                    f"{table} looks like an index, but only {entries.INDEX_NAME} is read unasked, "
                    "so its columns are not used.",
                    f"To use it, name it in place of the folder, or call it {entries.INDEX_NAME}.",
                )


def merged_cells(index: Path, rows: Sequence[Columns]) -> Iterator[Problem]:
    """A spreadsheet saves a merged cell as its value, and then blanks."""
    for name in SITTING_COLUMNS:
        cells = [row.get(name, "") for row in rows]
        is_repeated = any(cell and cell == following for cell, following in pairwise(cells))
        if cells[0] and not is_repeated and cells.count("") > max(len(cells) / 2, 2):
            yield Problem(
                "merged-cells",
                f"In {index}, {name} is blank in {cells.count('')} of {len(cells)} rows, as when "
                "cells were merged in a spreadsheet.",
                "Unmerge them and fill in every row, or delete the column.",
                spoils_results=True,
            )


def unlisted_takes(index: Path, listed: Iterable[Path]) -> Iterator[Problem]:
    """Files beside and below an index that are like its takes, but that it leaves out."""
    paths = set(map(str, listed))
    suffixes = tuple({os.path.splitext(path)[1].lower() for path in paths} - {""})  # noqa: PTH122
    others = []
    for folder, subfolders, names in os.walk(index.parent):
        subfolders[:] = (name for name in subfolders if not name.startswith(entries.HIDDEN))
        prefix = "" if folder == "." else folder.removeprefix(f".{os.sep}") + os.sep
        others += [
            Path(prefix + name)
            for name in names
            if prefix + name not in paths
            and name.lower().endswith(suffixes)
            and not name.startswith(entries.HIDDEN)
        ]
    # A take may have several files: parts, or kinds of map.
    known = {_take_key(Path(path)) for path in paths} if others else set()
    if missing := sorted(path for path in others if _take_key(path) not in known):
        yield Problem(
            "unlisted-takes",
            f"{index} leaves out {len(missing)} file(s) in its folder, such as {missing[0]}.",
            "If they belong to the data set, add their rows.",
        )


def _take_key(path: Path) -> str:
    return os.path.abspath(path.parent / entries.take_key(path)).casefold()  # noqa: PTH100
