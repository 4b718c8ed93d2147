"""An evaluation as one HTML file that needs no network, scripts or other files."""

import base64
import io
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from radarmotion._runtime.files import PathLike, atomic_output
from radarmotion.evaluate.evaluation import Evaluation
from radarmotion.evaluate.outcomes import Row
from radarmotion.evaluate.report.mistakes import worst_mistakes
from radarmotion.evaluate.report.tables import (
    INTERVAL_NOTE,
    SCORE_NAMES,
    percent,
    setting_name,
    skip_lines,
)
from radarmotion.evaluate.summaries import SETTING, confusions, means, records

MAX_CLASSES_DRAWN = 30
MAX_TIMELINES = 600


def write_report(path: PathLike, evaluation: Evaluation, force: bool = False) -> None:
    environment = Environment(
        loader=PackageLoader("radarmotion.evaluate.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    plan = evaluation.plan
    classes = sorted({motion for take in plan.takes for motion in take.motions})
    page = environment.get_template("evaluation.html").render(
        takes=len(plan.takes),
        classes=classes,
        hues={label: round(210 + 137.5 * n) % 360 for n, label in enumerate(classes)},
        methods=[row["method"] for row in evaluation.described],
        request=plan.request,
        notes=evaluation.notes(),
        charts=[chart for results in evaluation.by_task.values() for chart in _charts(results)],
        tables=evaluation.tables(),
        confusions=[_confusion(row) for row in confusions(evaluation.clip_predictions)],
        curves=list(_curves(evaluation)),
        mistakes={
            row["method"]: worst_mistakes(evaluation, row["method"]) for row in evaluation.described
        },
        coloured=_coloured,
        timelines=_timelines(evaluation),
        skipped=skip_lines(plan.skipped),
        settings=evaluation.settings(),
        percent=percent,
        interval_note=INTERVAL_NOTE,
    )
    with atomic_output(path, force) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _curves(evaluation: Evaluation) -> Iterator[tuple[str, str]]:
    from radarmotion.evaluate.report.charts import curve_figures

    for stem, figure in curve_figures(evaluation):
        figure.savefig(svg := io.BytesIO(), format="svg")
        yield stem.replace("-", " "), _data_url("svg+xml", svg)


def _data_url(kind: str, content: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"


def _charts(results: pd.DataFrame) -> list[Row]:
    """For each setting, each method's mean as a bar and each held-out group as a dot."""
    charts: dict[str, Row] = {}
    groups = records(results)
    for mean in means(results):
        title, score = setting_name(mean["protocol"], mean["shots"]), mean["score"]
        rows = [row for row in groups if all(row[key] == mean[key] for key in SETTING)]
        dots = [(row["held_out"], row[score]) for row in rows if row[score] is not None]
        chart = charts.setdefault(title, {"title": title, "score": SCORE_NAMES[score], "bars": []})
        chart["bars"].append({"method": mean["method"], "mean": mean[score], "dots": dots})
    return list(charts.values())


def _confusion(row: Row) -> Row:
    counts, classes = np.array(row["counts"]), row["classes"]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    mistakes = shares * (1 - np.eye(len(classes)))
    worst = np.column_stack(np.unravel_index(np.argsort(-mistakes, axis=None)[:15], shares.shape))
    return {
        "method": row["method"],
        "setting": setting_name(row["protocol"], row["shots"]),
        "classes": classes,
        "shares": shares.tolist() if len(classes) <= MAX_CLASSES_DRAWN else None,
        "counts": row["counts"],
        "worst": [(classes[i], classes[j], shares[i, j]) for i, j in worst if mistakes[i, j]],
    }


def _timelines(evaluation: Evaluation) -> list[Row]:
    """For each cell, the first method's worst takes, each with the events of every method."""
    by_cell = defaultdict(list)
    for (method, cell), outcome in evaluation.outcomes.items():
        if cell.is_sequence:
            by_cell[cell].append((method, outcome.takes))
    groups = []
    for cell, own in by_cell.items():
        answers = own[0][1]
        pictured = [n for n, take in enumerate(answers) if take.picture]
        pictured.sort(key=lambda n: -answers[n].errors())
        takes: list[dict[str, Any]] = [
            {
                "first": answers[n],
                "picture": _coloured(answers[n].picture or b""),
                "answers": [(method, found[n]) for method, found in own],
            }
            for n in pictured[: -(-MAX_TIMELINES // len(by_cell))]
        ]
        title = f"{cell.fold.name}, {setting_name(cell.protocol, cell.shots)}"
        groups.append({"title": title, "takes": takes, "count": len(answers)})
    return groups


def _coloured(grey_png: bytes) -> str:
    image = Image.open(io.BytesIO(grey_png))
    image.putpalette(_palette())
    image.convert("RGB").save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return _data_url("jpeg", jpeg)


@cache
def _palette() -> bytes:
    from matplotlib import colormaps

    return colormaps["viridis"](np.arange(256), bytes=True)[:, :3].tobytes()
