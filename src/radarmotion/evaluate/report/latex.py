"""Tables as LaTeX. They need the booktabs package."""

from collections.abc import Iterable, Sequence

from radarmotion._runtime.files import PathLike, atomic_output
from radarmotion.evaluate.report.tables import TextTable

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
    """Each caption carries the notes, so that a table copied alone still states its terms."""
    text = "% Needs \\usepackage{booktabs}.\n" + "\n".join(_table(t, notes) for t in tables)
    with atomic_output(path, force) as scratch:
        scratch.write_text(text, encoding="utf-8")


def _table(table: TextTable, notes: Sequence[str]) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(cell.translate(_ESCAPES) for cell in cells) + r" \\"

    caption = " ".join([f"{table.title}.", *notes]).translate(_ESCAPES)
    alignment = "l" * table.names + "r" * (len(table.header) - table.names)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{caption}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line(table.header),
        r"\midrule",
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
