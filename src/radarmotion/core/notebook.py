"""How objects show themselves in a notebook."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice

MAX_ROWS = 50


def html_table(caption: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """For `_repr_html_`: the first rows, with every cell as plain text."""
    shown = list(islice(rows, MAX_ROWS + 1))
    if len(shown) > MAX_ROWS:
        shown[-1] = ["..."] * len(shown[-1])
    lines = _line("th", header) + "".join(_line("td", row) for row in shown)
    # Jupyter would read what lies between two dollar signs as a formula, but for this class.
    return f'<table class="mathjax_ignore"><caption>{escape(caption)}</caption>{lines}</table>'


def _line(tag: str, cells: Sequence[object]) -> str:
    text = "".join(f'<{tag} style="text-align:left">{escape(str(c))}</{tag}>' for c in cells)
    return f"<tr>{text}</tr>" if cells else ""
