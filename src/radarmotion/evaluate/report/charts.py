"""Confusion matrices and curves, as figures that can go into a paper as they are."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from radarmotion.evaluate.evaluation import Evaluation
from radarmotion.evaluate.outcomes import Row
from radarmotion.evaluate.report.tables import setting_name
from radarmotion.plot.figures import LITERAL, shorten

MAX_CLASSES_NUMBERED = 20
MAX_CLASSES_NAMED = 60
_SIDE_IN = 3.5
_STYLES = ("-", "--", ":", "-.")


def curve_figures(evaluation: Evaluation) -> Iterator[tuple[str, Figure]]:
    """Each with the stem of its file."""
    curves = evaluation.curves
    if drawn := [row for row in curves if row["as_reported"]["found_share"] is not None]:
        yield "found-against-false", _found_against_false(drawn)
    events = [row | row["calibration"] for row in curves]
    for name, rows in {"events": events, "clips": evaluation.clip_calibration()}.items():
        if drawn := [row for row in rows if row["bins"]]:
            yield f"calibration-of-{name}", _reliability(drawn, name)


def confusion_figures(confusions: Sequence[Row]) -> Iterator[tuple[str, Figure]]:
    used: set[str] = set()
    for row in confusions:
        stem = re.sub(r"[^a-z0-9+]+", "-", f"confusion {_name(row)}".lower())[:100]
        used.add(stem := f"{stem}-{len(used)}" if stem in used else stem)
        yield stem, _confusion(row)


def _name(row: Row) -> str:
    return f"{shorten(row['method'], 30)}, {setting_name(row['protocol'], row['shots'])}"


def _panel(width_in: float, height_in: float) -> tuple[Figure, Panel]:
    figure = Figure((width_in, height_in), layout="constrained")
    panel = figure.subplots()
    panel.tick_params(labelsize=8)
    return figure, panel


def _curves_panel(count: int, x_label: str, y_label: str) -> tuple[Figure, Panel]:
    figure, panel = _panel(_SIDE_IN, 2.8 + 0.16 * count)
    panel.set_xlabel(x_label, fontsize=9)
    panel.set_ylabel(y_label, fontsize=9)
    panel.grid(alpha=0.3)
    return figure, panel


def _style(number: int) -> Row:
    return {
        "color": f"C{number % 10}",
        "linestyle": _STYLES[number // 10 % len(_STYLES)],
        "label": "-",
    }


def _legend(figure: Figure, names: Sequence[str]) -> None:
    legend = figure.legend(loc="outside lower center", fontsize=7, frameon=False)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **LITERAL)


def _found_against_false(rows: Sequence[Row]) -> Figure:
    figure, panel = _curves_panel(
        len(rows), "False events an hour (dot: as reported)", "Events found (%)"
    )
    highest = max(100, *(1.3 * row["points"][-1]["false_events_per_hour"] for row in rows))
    for number, row in enumerate(rows):
        points, own = (
            [*row["points"], row["points"][-1] | {"false_events_per_hour": highest}],
            row["as_reported"],
        )
        rates, shares = (
            [p[key] for p in points] for key in ("false_events_per_hour", "found_share")
        )
        [line] = panel.step(rates, np.multiply(shares, 100), where="post", **_style(number))
        dot = own["false_events_per_hour"], 100 * own["found_share"]
        panel.plot(*dot, "o", color=line.get_color(), markersize=4, clip_on=False)
    panel.set_xscale("symlog", linthresh=1, linscale=0.4)
    panel.xaxis.set_major_formatter(ScalarFormatter())
    panel.set(xlim=(0, highest), ylim=(0, 102))
    _legend(figure, [*map(_name, rows)])
    return figure


def _reliability(rows: Sequence[Row], what: str) -> Figure:
    figure, panel = _curves_panel(
        len(rows), f"Mean score of {what} (area: how many)", "Share that is right"
    )
    panel.plot([0, 1], [0, 1], color="0.6", linewidth=0.8)
    for number, row in enumerate(rows):
        counts, scores, right = (
            np.array([b[key] for b in row["bins"]]) for key in ("count", "score", "right")
        )
        [line] = panel.plot(scores, right, linewidth=1, **_style(number))
        panel.scatter(
            scores, right, 3 + 100 * counts / counts.sum(), line.get_color(), clip_on=False
        )
    panel.set(xlim=(0, 1), ylim=(0, 1))
    _legend(figure, [f"{_name(row)}: pooled ECE {row['ece']:.3f}" for row in rows])
    return figure


def _confusion(row: Row) -> Figure:
    counts, names = np.array(row["counts"]), [shorten(name, 20) for name in row["classes"]]
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    is_numbered = len(names) <= MAX_CLASSES_NUMBERED
    side_in = max(_SIDE_IN, min(1.6 + (0.27 if is_numbered else 0.14) * len(names), 10))
    figure, panel = _panel(side_in, side_in)
    image = panel.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="none")
    if len(names) <= MAX_CLASSES_NAMED:
        panel.set_yticks(range(len(names)), names, **LITERAL)
        panel.set_xticks(
            range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor", **LITERAL
        )
    if not is_numbered:
        figure.colorbar(image, shrink=0.6)
    for truth, named in np.argwhere((shares > 0.5) & is_numbered):
        share = shares[truth, named]
        colour = "white" if share > 55 else "black"
        panel.text(named, truth, f"{share:.0f}", ha="center", va="center", size=7, color=colour)
    figure.suptitle(f"{_name(row)} (%)", fontsize=9, wrap=True, **LITERAL)
    panel.set_xlabel("Predicted class", fontsize=9)
    panel.set_ylabel("True class", fontsize=9)
    return figure
