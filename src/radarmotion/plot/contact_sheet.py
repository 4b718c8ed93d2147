"""A few takes of each class on one page, to spot a wrong label or an empty take at a glance."""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure

from radarmotion._runtime.progress import track
from radarmotion.core.errors import RadarMotionError
from radarmotion.core.examples import Clip
from radarmotion.core.maps import overview_kind
from radarmotion.data.dataset import Dataset, Entry
from radarmotion.preprocess.preprocessing import Preprocessing
from radarmotion.sources.overview import COLOUR_MAP
from radarmotion.sources.source import Source

MAX_CLASSES = 40
MAX_STEPS = 600
"""Only the start of a longer take is shown."""
PANEL_INCHES = (2.0, 1.15)
LABEL_INCHES = 1.2
HEADING_INCHES = 0.55

log = logging.getLogger(__name__)


def contact_sheet(dataset: Dataset, takes_per_class: int = 6) -> Figure:
    """A row for each class, with takes drawn in turn from each person."""
    by_class: dict[str, list[Entry]] = defaultdict(list)
    for entry in dataset:
        for label in dict.fromkeys(entry.labels or ["(no label)"]):
            by_class[label].append(entry)
    names = sorted(by_class)[:MAX_CLASSES]
    columns = max(3, min(takes_per_class, max(map(len, by_class.values()), default=0)))
    figure = _page(dataset, len(names), len(by_class), columns)
    panels = figure.add_gridspec(max(len(names), 1), columns)
    for row, name in enumerate(track(names, "Drawing takes")):
        for column, entry in enumerate(_spread(by_class[name], takes_per_class)):
            panel = figure.add_subplot(panels[row, column], xticks=[], yticks=[])
            _draw_take(panel, entry, name)
            if column == 0:
                text = f"{_tail(name, 16)}\n({len(by_class[name])})"
                panel.set_ylabel(text, rotation=0, ha="right", va="center", size=8)
                panel.yaxis.label.set_parse_math(False)
    return figure


def _page(dataset: Dataset, rows: int, classes: int, columns: int) -> Figure:
    width = LABEL_INCHES + columns * PANEL_INCHES[0]
    height = HEADING_INCHES + max(rows, 1) * PANEL_INCHES[1]
    figure = Figure(figsize=(width, height))
    figure.subplots_adjust(
        LABEL_INCHES / width, 0.08 / height, 0.99, 1 - (HEADING_INCHES + 0.1) / height, 0.04, 0.24
    )
    shown = f"{classes} classes" if rows == classes else f"the first {rows} of {classes} classes"
    figure.suptitle(
        f"{_tail(dataset.name, 50)}: {len(dataset)} takes, {shown}\n"
        "Time runs to the right, and approach is at the top. A bar marks the class's events.",
        y=1 - 0.08 / height,
        size=9,
        parse_math=False,
    )
    return figure


def _spread(entries: Sequence[Entry], count: int) -> list[Entry]:
    by_person: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_person[entry.columns.get("person", "")].append(entry)
    turns = math.ceil(count / len(by_person))
    ranked = [
        # Evenly through each person's takes first, since neighbours are often alike.
        ((position % max(len(takes) // turns, 1), position), entry)
        for takes in by_person.values()
        for position, entry in enumerate(takes)
    ]
    return [entry for _, entry in sorted(ranked, key=lambda item: item[0])[:count]]


def _draw_take(panel: Panel, entry: Entry, label: str) -> None:
    person = entry.columns.get("person")
    caption = (f"{_tail(person, 8)}: " if person else "") + _tail(entry.path.name, 26)
    panel.set_title(caption, size=6, pad=2, y=1, parse_math=False)
    try:
        clip = _opening_clip(entry.open())
    except RadarMotionError as failure:
        log.debug("Not drawn: %s", failure)
        panel.text(0.5, 0.5, "cannot be read", ha="center", va="center", color="firebrick", size=8)
        return
    (levels,) = clip.levels.values()
    duration = clip.duration_s
    top = max(float(np.quantile(levels, 0.999)), 0.4)
    panel.imshow(levels.T, COLOUR_MAP, vmin=0, vmax=top, aspect="auto", extent=(0, duration, 0, 1))
    spans = [(e.start_s, e.duration_s) for e in entry.events or () if e.label == label]
    panel.broken_barh(spans, (0, 0.05), color="white")
    panel.set(xlim=(0, duration), ylim=(0, 1))


def _opening_clip(source: Source) -> Clip:
    kind = overview_kind(source.kinds)
    blocks = []
    for block in Preprocessing(inputs=(kind,)).fit([source]).blocks(source):
        blocks.append(block)
        if sum(map(len, blocks)) >= MAX_STEPS:
            break
    return Clip.join(blocks)[:MAX_STEPS]


def _tail(text: str, letters: int) -> str:
    """File names differ at their ends."""
    return text if len(text) <= letters else f"\u2026{text[1 - letters :]}"
