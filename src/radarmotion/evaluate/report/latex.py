"""Tables as LaTeX. They need the booktabs package."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from radarmotion._runtime.files import PathLike, atomic_output
from radarmotion.evaluate.report.tables import INTERVAL_NOTE, TextTable

LINE_LETTERS = {"footnotesize": 80, "scriptsize": 87}
"""About what the text of an article holds in each size of type."""
PAGE_ROWS, HEADER_ROWS = 42, 3
"""What a page holds under a long caption, and what a header and its rules take of that."""
COLUMN_NOTES = {
    "Spread": "Spread is the standard deviation over held-out groups.",
    "Lowest": "Lowest is the worst group.",
    "Better in": "Better in counts groups, and p is from a paired t-test over them.",
}
_ESCAPES = str.maketrans(
    {
        **{character: rf"\{character}" for character in "&%$#_{}"},
        **dict.fromkeys(map(chr, [*range(32), 127]), " "),
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After a row's end, these two would be read as its arguments.
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "°": r"$^\circ$",
    }
)


def write_latex(
    path: PathLike, tables: Iterable[TextTable], notes: Sequence[str] = (), force: bool = False
) -> None:
    """Each caption carries the notes, so that a table copied alone still states its terms.

    The tables are labelled `tab:NAME-1` and so on, after the file.
    """
    name = re.sub(r"[^A-Za-z0-9]+", "-", Path(path).stem)
    parts = (_table(table, notes, f"tab:{name}-{n}") for n, table in enumerate(tables, 1))
    with atomic_output(path, force) as scratch:
        scratch.write_text("% Needs \\usepackage{booktabs}.\n" + "\n".join(parts), encoding="utf-8")


def _table(table: TextTable, notes: Sequence[str], label: str) -> str:
    rows = [[cell.translate(_ESCAPES) for cell in row] for row in (table.header, *table.rows)]
    for cells in rows[1:]:
        cells[table.names :] = [re.sub(r"^-(?=\d)", "$-$", cell) for cell in cells[table.names :]]
    for row, column in _best(table):
        rows[row + 1][column] = rf"\textbf{{{rows[row + 1][column]}}}"
    size = min(LINE_LETTERS, key=lambda size: len(_parts_that_fit(table, LINE_LETTERS[size])))
    pages, room, most = list[list[str]](), 0, PAGE_ROWS - HEADER_ROWS
    for columns in _parts_that_fit(table, LINE_LETTERS[size]):
        header, *body = (" & ".join(row[c] for c in columns) + r" \\" for row in rows)
        alignment = "l" * table.names + "r" * (len(columns) - table.names)
        for some in (body[first : first + most] for first in range(0, len(body), most)):
            if room < len(some) + HEADER_ROWS:
                pages, room = [*pages, []], PAGE_ROWS
            room -= len(some) + HEADER_ROWS
            pages[-1] += [r"\par\medskip", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
            pages[-1] += [header, r"\midrule", *some, r"\bottomrule", r"\end{tabular}"]
    lines, heading = [], rf"\caption{{{_caption(table, notes)}}}\label{{{label}}}"
    for page in pages:
        lines += [r"\begin{table}[htp]", r"\centering", heading]
        lines += [rf"\{size}\setlength{{\tabcolsep}}{{4pt}}", *page, r"\end{table}", ""]
        heading = rf"\tablename~\ref{{{label}}}, continued"
    return "\n".join(lines)


def _caption(table: TextTable, notes: Sequence[str]) -> str:
    has_intervals = any("±" in cell for row in table.rows for cell in row)
    own = ["The best of each column is bold."] * any(_best(table)) + [INTERVAL_NOTE] * has_intervals
    own += [COLUMN_NOTES[heading] for heading in table.header if heading in COLUMN_NOTES]
    text = " ".join([f"{table.title}.", *own, *notes])
    return re.sub("`([^`]*)`", r"\\texttt{\1}", text.translate(_ESCAPES).replace("--", "-{}-"))


def _parts_that_fit(table: TextTable, letters: int) -> list[list[int]]:
    """The columns of each part of a wide table. Every part repeats the names of the rows."""
    widths = [2 + max(map(len, cells)) for cells in zip(table.header, *table.rows, strict=True)]
    names = [*range(table.names)]
    parts = [[*names]]
    for column in range(table.names, len(widths)):
        if parts[-1] != names and sum(widths[c] for c in [*parts[-1], column]) > letters:
            parts.append([*names])
        parts[-1].append(column)
    return parts


def _best(table: TextTable) -> Iterator[tuple[int, int]]:
    """The row and column of each column's highest figure as it is printed, and of its equals."""
    for column in range(table.names, len(table.header)) if table.ranks else ():
        found = (re.match(r"\d+\.\d+", row[column]) for row in table.rows)
        figures = {row: float(match[0]) for row, match in enumerate(found) if match}
        if len(figures) > 1:
            yield from ((row, column) for row in figures if figures[row] == max(figures.values()))
