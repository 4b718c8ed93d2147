"""The tables of an evaluation as text, for the terminal, LaTeX and the HTML report alike."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from radarmotion.evaluate.curves import RATES
from radarmotion.evaluate.folds import natural_order
from radarmotion.evaluate.outcomes import Row
from radarmotion.evaluate.plan import Skip
from radarmotion.evaluate.summaries import differences, means, records

MISSING = "-"
INTERVAL_NOTE = (
    "± is half of a 95% interval: over groups in a mean of three or more, and otherwise over "
    "episodes or takes."
)
SCORE_NAMES = {"accuracy": "accuracy", "f1_50": "segment F1 at 50%", "edit": "edit score"}


@dataclass(frozen=True)
class TextTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    names: int
    """How many columns name a row. The rest hold figures."""
    ranks: bool = False
    """Whether each column's highest figure is the best."""


def percent(share: float | None, interval: float | None = None, sign: str = "") -> str:
    if share is None:
        return MISSING
    figure = f"{100 * share:{sign}.1f}"
    # Scores that are all equal give no interval, not one of no width.
    if interval is None or interval < 1e-9:
        return figure
    return f"{figure} ± {max(100 * interval, 0.1):.1f}"


def setting_name(protocol: str, shots: int) -> str:
    return f"{protocol}, {shots}-shot" if shots else protocol


def _share(key: str) -> Callable[[Row], str]:
    def text(row: Row) -> str:
        own = "ci95" if row.get("score", "accuracy") == key else f"{key}_ci95"
        return percent(row[key], row.get(own))

    return text


def _number(key: str, style: str) -> Callable[[Row], str]:
    return lambda row: MISSING if row[key] is None else format(row[key], style)


_NAMES: dict[str, tuple[str, Callable[[Row], str]]] = {
    "method": ("Method", lambda row: row["method"] + " (untrained)" * row.get("untrained", False)),
    "protocol": ("Protocol", lambda row: row["protocol"]),
    "shots": ("Shots", lambda row: str(row["shots"] or MISSING)),
    "against": ("Minus", lambda row: row["against"]),
    "held_out": ("Held out", lambda row: row["held_out"] or "mean"),
    "preset": ("Preset", lambda row: row["preset"]),
    "inputs": ("Input", lambda row: ", ".join(row["inputs"])),
    "base": ("Base", lambda row: row["base"] or MISSING),
}
_FIGURES: dict[str, tuple[str, Callable[[Row], str]]] = {
    "groups": ("Groups", _number("groups", "d")),
    "ways": ("Ways", _number("ways", "d")),
    "takes": ("Takes", _number("takes", ",d")),
    "accuracy": ("Accuracy", _share("accuracy")),
    "ci95_takes": ("± by takes", lambda row: percent(row["ci95_takes"])),
    "frame_accuracy": ("Frames", _share("frame_accuracy")),
    "f1_10": ("F1@10", _share("f1_10")),
    "f1_25": ("F1@25", _share("f1_25")),
    "f1_50": ("F1@50", _share("f1_50")),
    "edit": ("Edit", _share("edit")),
    "spread": ("Spread", _share("spread")),
    "lowest": ("Lowest", _share("lowest")),
    "macro_f1": ("Macro F1", _share("macro_f1")),
    "auroc": ("AUROC", _number("auroc", ".3f")),
    "known_rejected": ("Known rejected", _share("known_rejected")),
    "unenrolled_rejected": ("Unenrolled rejected", _share("unenrolled_rejected")),
    "boundary_error_s": ("Boundary (s)", _number("boundary_error_s", ".2f")),
    "found_share": ("Found", _share("found_share")),
    "false_events_per_hour": ("False/h", _number("false_events_per_hour", ".1f")),
    "background_events_per_hour": ("In background", _number("background_events_per_hour", ".1f")),
    "ece": ("ECE", _number("ece", ".3f")),
    "illegal_precision": ("Illegal P", _share("illegal_precision")),
    "illegal_recall": ("Illegal R", _share("illegal_recall")),
    "difference": ("Difference", lambda row: percent(row["difference"], row["ci95"], "+")),
    "groups_better": ("Better in", _number("groups_better", "d")),
    "p_value": ("p", _number("p_value", ".2g")),
}
_COSTS: dict[str, tuple[str, Callable[[Row], str]]] = {
    "parameters": ("Parameters", _number("parameters", ",d")),
    "training_steps": ("Steps", _number("training_steps", ",.0f")),
    "training_s": ("Training (s)", _number("training_s", ",.0f")),
}


def text_tables(
    results: Mapping[str, pd.DataFrame],
    curves: Sequence[Row],
    aspects: Sequence[Row],
    methods: Sequence[Row],
) -> list[TextTable]:
    """`results` holds the results of each task, under its title."""
    found = [table for kind, own in results.items() for table in _scores(kind, own)]
    found += [_found_at_rates(curves), _aspects(aspects), scores_table("Methods", methods, _COSTS)]
    return [table for table in found if table.rows]


def _scores(kind: str, results: pd.DataFrame) -> Iterator[TextTable]:
    summary = _side_by_side(means(results))
    if len(summary) < len(results):
        yield scores_table(f"{kind}: mean over held-out groups (%)", summary)
    each = ": each held-out group" if len(results) > 1 else ""
    yield scores_table(f"{kind}{each} (%)", _side_by_side(records(results)))
    paired = [row for row in differences(results) if row["held_out"] is None]
    yield scores_table(f"{kind}: paired differences (points)", _side_by_side(paired))


def _side_by_side(rows: Sequence[Row]) -> list[Row]:
    """Ordered so that the methods of one setting stand together."""
    first: dict[Any, int] = {}
    for row in rows:
        first.setdefault(row["protocol"], len(first))
        first.setdefault((row.get("held_out"),), len(first))
    return sorted(rows, key=lambda r: (first[r["protocol"]], r["shots"], first[r.get("held_out"),]))


def scores_table(
    title: str,
    rows: Sequence[Row],
    figures: Mapping[str, tuple[str, Callable[[Row], str]]] = _FIGURES,
) -> TextTable:
    def filled(columns: Mapping[str, Any]) -> list[Any]:
        return [c for key, c in columns.items() if any(row.get(key) is not None for row in rows)]

    names = filled(_NAMES)
    columns = names + filled(figures)
    cells = [[text(row) for _, text in columns] for row in rows]
    return TextTable(title, [heading for heading, _ in columns], cells, len(names))


def comparison_table(kind: str, results: pd.DataFrame) -> TextTable:
    rows, lines = _side_by_side(means(results)), defaultdict[str, dict[str, str]](dict)
    for row in rows:
        setting = setting_name(row["protocol"], row["shots"])
        lines[_NAMES["method"][1](row)][setting] = percent(row[row["score"]], row["ci95"])
    settings = list(dict.fromkeys(setting for line in lines.values() for setting in line))
    cells = [[name, *(line.get(s, MISSING) for s in settings)] for name, line in lines.items()]
    title = f"{kind}: mean {SCORE_NAMES[rows[0]['score']]} (%)"
    return TextTable(title, ["Method", *settings], cells, 1, ranks=True)


def _found_at_rates(curves: Sequence[Row]) -> TextTable:
    rows = [row | row["found_at"] for row in curves if {*row["found_at"].values()} != {None}]
    columns = {str(rate): (f"{rate} an hour", _share(str(rate))) for rate in RATES}
    return scores_table("Events found at a rate of false events (%)", rows, columns)


def _aspects(by_aspect: Sequence[Row]) -> TextTable:
    lines: dict[tuple[str, ...], dict[str, str]] = {}
    for row in by_aspect:
        names = tuple(_NAMES[key][1](row) for key in ("method", "protocol", "shots"))
        lines.setdefault(names, {})[row["aspect_deg"]] = percent(row["accuracy"])
    aspects = sorted({aspect for line in lines.values() for aspect in line}, key=natural_order)
    rows = [[*names, *(line.get(a, MISSING) for a in aspects)] for names, line in lines.items()]
    header = ["Method", "Protocol", "Shots", *(f"{aspect}°" for aspect in aspects)]
    return TextTable("Accuracy by aspect (%)", header, rows if len(aspects) > 1 else [], 3)


def skip_lines(skipped: Sequence[Skip]) -> list[str]:
    """What was skipped, with one line for each reason."""
    places: dict[str, dict[str, None]] = {}
    for skip in skipped:
        places.setdefault(skip.reason, {})[skip.place] = None
    return [
        f"{reason} ({'; '.join(where)})" if any(where) else reason
        for reason, where in places.items()
    ]
