"""Tables as LaTeX. They need the booktabs package."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from radarmotion._runtime.files import PathLike, atomic_output
from radarmotion.evaluate.report.tables import TextTable

LINE_LETTERS = 80
"""About what the text of an article holds in small type."""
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
    for row, column in _best(table):
        rows[row + 1][column] = rf"\textbf{{{rows[row + 1][column]}}}"
    caption = " ".join([f"{table.title}.", *notes]).translate(_ESCAPES)
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", rf"\label{{{label}}}"]
    lines.append(r"\smallskip\footnotesize\setlength{\tabcolsep}{4pt}")
    for part, columns in enumerate(_parts_that_fit(table)):
        header, *body = (" & ".join(row[c] for c in columns) + r" \\" for row in rows)
        alignment = "l" * table.names + "r" * (len(columns) - table.names)
        lines += [r"\par\medskip"] * bool(part) + [rf"\begin{{tabular}}{{{alignment}}}"]
        lines += [r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join([*lines, r"\end{table}", ""])


def _parts_that_fit(table: TextTable) -> list[list[int]]:
    """The columns of each part of a wide table. Every part repeats the names of the rows."""
    widths = [2 + max(map(len, cells)) for cells in zip(table.header, *table.rows, strict=True)]
    names = [*range(table.names)]
    parts = [[*names]]
    for column in range(table.names, len(widths)):
        if parts[-1] != names and sum(widths[c] for c in [*parts[-1], column]) > LINE_LETTERS:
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
