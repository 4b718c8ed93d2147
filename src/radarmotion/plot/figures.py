"""Figures that can go into a paper as they are. They never touch pyplot or a display."""

from collections.abc import Iterable, Sequence
from io import BytesIO
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes as Panel
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure, FigureBase
from matplotlib.patches import Patch, Rectangle
from PIL.PngImagePlugin import PngInfo

from radarmotion._runtime.file_kinds import PICTURE
from radarmotion._runtime.files import PathLike, atomic_output, check_output
from radarmotion.core.examples import require_time_scale
from radarmotion.core.maps import Kind, Map
from radarmotion.core.timeline import UNKNOWN, Event, Timeline, by_track
from radarmotion.sources.overview import COLOUR_MAP, PNG_CHUNK, colour_limits, embed, overview
from radarmotion.sources.saving import coordinate
from radarmotion.sources.source import Source, shared_kinds

_WIDTH_IN, _MAP_IN, _STRIP_IN = 7.0, 3.0, 0.3
_DPI = 200
_LETTERS_ACROSS = 110
"""About how many letters of a label fit along the time axis."""
_MAX_LEGEND = _MAX_LANES = 20
_SCENE_CAPTION = "Whole scene, not split by track: the strongest mover can hide the others"
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Users' words are never read as formulae."""


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Notebooks show it without pyplot."""
        self.savefig(picture := BytesIO(), format="png", dpi=_DPI // 2)
        return picture.getvalue()


def map_figure(
    map: Map | Iterable[Map],
    timeline: Iterable[Event] | None = None,
    truth: Iterable[Event] | None = None,
    title: str | None = None,
    classes: Sequence[str] = (),
) -> Figure:
    """Draw a map, whole or in blocks, under the events that were found and the true ones.

    Approach is at the top. A range-Doppler map shows its peak over time or, under a timeline,
    its peak over range. Several tracks get a lane each, and with zones, a view from above.
    Each of `classes` has the same colour in every figure.
    """
    strips = _lanes("found", timeline) | _lanes("truth", truth)
    shown = overview([map] if isinstance(map, Map) else map, over_time=bool(strips))
    if any(strips.values()):
        require_time_scale(shown.axes.time_step_s)
    heights = [_STRIP_IN] * len(strips) + [_MAP_IN - 0.6]
    has_floor = isinstance(timeline, Timeline) and (len(timeline.paths) > 1 or bool(timeline.zones))
    rows = [sum(heights) + 0.6, *[_MAP_IN] * has_floor]
    figure = _Figure((_WIDTH_IN, sum(rows)), dpi=_DPI, layout="constrained")
    parts: Any = figure.subfigures(2, height_ratios=rows) if has_floor else [figure]
    panels = parts[0].subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[
        :, 0
    ]
    if has_floor and isinstance(timeline, Timeline):
        _draw_floor(parts[1].subplots(), timeline)
    _draw_map(parts[0], panels[-1], shown)
    if isinstance(timeline, Timeline) and len(timeline.paths) > 1:
        panels[-1].set_title(_SCENE_CAPTION, loc="left", fontsize=8, pad=3)
    _draw_strips(figure, list(panels[:-1]), strips, classes)
    if title:
        panels[0].set_title(shorten(title, 80), fontsize=10, **LITERAL)
    return figure


def timeline_figure(
    source: Source,
    timeline: Iterable[Event] | None,
    truth: Iterable[Event] | None = None,
    title: str | None = None,
    classes: Sequence[str] = (),
) -> Figure:
    """Events over the most telling map that a take of any length offers."""
    return map_figure(source.maps(shared_kinds([source])[0]), timeline, truth, title, classes)


def save_map_picture(blocks: Iterable[Map], path: PathLike, force: bool = False) -> None:
    """Draw a map. A PNG also holds the numbers that it shows, so it opens again as a take."""
    shown, chunks = overview(blocks), PngInfo()
    chunks.add(PNG_CHUNK, embed(shown))
    # Noise hardly shrinks with more effort.
    png = {"pil_kwargs": {"pnginfo": chunks, "compress_level": 3}}
    save_picture(
        map_figure(shown), path, force, **(png if Path(path).suffix.lower() == ".png" else {})
    )


def save_picture(figure: Figure, path: PathLike, force: bool = False, **options: Any) -> None:
    """Write a figure as PNG, PDF, SVG or JPEG. `options` go to Matplotlib."""
    check_output(path, force, PICTURE, PICTURE.suffixes)
    # Publishers refuse the Type 3 fonts that Matplotlib puts in a PDF by default.
    with mpl.rc_context({"pdf.fonttype": 42}):
        # In memory, since its PDF writer answers a full disk with an error of another kind.
        figure.savefig(picture := BytesIO(), format=Path(path).suffix[1:].lower(), **options)
    with atomic_output(path, force) as scratch:
        scratch.write_bytes(picture.getvalue())


def _draw_map(figure: FigureBase, panel: Panel, shown: Map) -> None:
    if shown.axes.kind == Kind.RANGE_DOPPLER:
        pixels, across, upward = shown.power_db[0], "range", "velocity"
    else:
        pixels, (across, upward) = shown.power_db.T, shown.axes.kind.dims
    x_label, x_edges = _describe(shown, across)
    y_label, y_edges = _describe(shown, upward)
    lowest, highest = colour_limits(pixels)
    image = panel.imshow(
        pixels,
        cmap=mpl.colormaps[COLOUR_MAP].with_extremes(bad="0.8"),
        vmin=lowest,
        vmax=highest,
        origin="lower",
        extent=(*x_edges, *y_edges),
        aspect="auto",
    )
    panel.set_xlim(x_edges)
    panel.set_ylim(y_edges[::-1] if upward == "velocity" else y_edges)
    panel.set_xlabel(x_label, fontsize=9)
    panel.set_ylabel(y_label, fontsize=9)
    bar = figure.colorbar(image, ax=panel, pad=0.015, aspect=25)
    bar.set_label("Peak power (dB)" if across == "range" else "Power (dB)", fontsize=9)
    for each in (panel, bar.ax):
        each.tick_params(labelsize=8)


def _describe(shown: Map, dim: str) -> tuple[str, tuple[float, float]]:
    """The label of an axis and its two ends."""
    first = shown.first_step if dim == "time" else -0.5
    count = shown.power_db.shape[shown.dims.index(dim)]
    _, (start, end), attributes = coordinate(shown.axes, dim, [first, first + count])
    sign = ", positive is away" if dim == "velocity" else ""
    unit = "steps" if dim == "time" and not shown.axes.time_step_s else attributes["units"]
    return f"{dim.title()} ({unit}){sign}", (start, end)


def _lanes(name: str, events: Iterable[Event] | None) -> dict[str, list[Event]]:
    if events is None:
        return {}
    walked = events.paths if isinstance(events, Timeline) else ()
    tracks = {track: list[Event]() for track in walked} | by_track(events)
    if not any(tracks):
        return {name: tracks.get(0, [])}
    prefix = "track" if name == "found" else name
    return {f"{prefix} {track}": tracks[track] for track in sorted(tracks)[:_MAX_LANES]}


def _draw_floor(panel: Panel, timeline: Timeline) -> None:
    """The zones, each track's path, and a dot for each event."""
    for zone in timeline.zones:
        (left, right), (near, far) = zone.x_m, zone.y_m
        panel.add_patch(Rectangle((left, near), right - left, far - near, fc="0.93", ec="0.7"))
        name = f" {shorten(zone.name, 24)}"
        panel.text(left, far, name, va="top", size=7, color="0.3", clip_on=True, **LITERAL)
    events = by_track(timeline)
    for track, path in timeline.paths.items():
        _, x_m, y_m = zip(*path, strict=True)
        (line,) = panel.plot(x_m, y_m, marker=".", ms=3, lw=1, label=f"track {track}")
        if places := [event.position_m for event in events.get(track, ()) if event.position_m]:
            panel.plot(*zip(*places, strict=True), "o", ms=6, color=line.get_color(), mec="white")
    panel.plot(0, 0, "k^", label="radar")
    has_angles = any(point.x_m for path in timeline.paths.values() for point in path)
    panel.set_xlabel("To the right (m)", fontsize=9)
    panel.set_ylabel("Ahead (m)" if has_angles else "Range (m), with no angles", fontsize=9)
    panel.set_aspect("equal", "datalim")
    panel.margins(0.08)
    panel.tick_params(labelsize=8)
    panel.legend(fontsize=7, frameon=False)


def _draw_strips(
    figure: Figure, panels: Sequence[Panel], strips: dict[str, list[Event]], classes: Sequence[str]
) -> None:
    labels = sorted({event.label for events in strips.values() for event in events})
    palette = [mpl.colormaps["tab20"](i) for i in (*range(1, 20, 2), *range(0, 20, 2))]
    palette = [colour for colour in palette if len(set(to_rgb(colour))) > 1]
    colours: dict[str, Any] = dict(zip(dict.fromkeys([*classes, *labels]), cycle(palette)))
    colours[UNKNOWN] = "0.85"
    are_all_named = True
    for panel, (name, events) in zip(panels, strips.items(), strict=True):
        are_all_named &= _draw_events(panel, events, colours)
        panel.set_ylim(0, 1)
        panel.set_yticks([0.5], [name], fontsize=8)
        panel.tick_params(length=0)
        panel.spines[:].set_color("0.8")
    if not are_all_named:
        _draw_legend(figure, {label: colours[label] for label in labels[:_MAX_LEGEND]})


def _draw_events(panel: Panel, events: list[Event], colours: dict[str, Any]) -> bool:
    """Returns whether every event had room for its name."""
    start_s, end_s = panel.get_xlim()
    letter_s = (end_s - start_s) / _LETTERS_ACROSS
    for is_crowded in (False, True):
        some = [event for event in events if event.several_people == is_crowded]
        panel.broken_barh(
            [(event.start_s, event.duration_s) for event in some],
            (0, 1),
            facecolors=[colours[event.label] for event in some],
            edgecolor="white",
            linewidth=0.6 if len(events) < _LETTERS_ACROSS else 0,
            hatch="///" if is_crowded else None,
        )
    roomy = [event for event in events if event.duration_s >= (len(event.label) + 1) * letter_s]
    for event in roomy:
        middle_s = event.start_s + event.duration_s / 2
        name = shorten(event.label, _LETTERS_ACROSS)
        panel.text(middle_s, 0.47, name, ha="center", va="center", size=7, clip_on=True, **LITERAL)
    return len(roomy) == len(events)


def _draw_legend(figure: Figure, colours: dict[str, Any]) -> None:
    names = [shorten(label, 24) for label in colours]
    columns = min(len(names), _LETTERS_ACROSS // (max(map(len, names)) + 8))
    patches = [Patch(color=colour) for colour in colours.values()]
    # The names go in afterwards, since a legend leaves out those that start with an underscore.
    legend = figure.legend(
        patches, ["-"] * len(names), loc="outside lower center", ncols=columns, fontsize=7
    )
    legend.set_frame_on(False)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **LITERAL)
    figure.set_figheight(figure.get_figheight() + 0.15 * -(-len(names) // columns) + 0.1)


def shorten(text: str, letters: int) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= letters else f"{text[: letters - 1]}…"
