"""A take's points: their height and distance over time, and the floor from above."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from radarmotion.core.maps import Map
from radarmotion.core.points import FIELDS, SNR, VELOCITY, X, Y, Z
from radarmotion.dsp.point_maps import MID_BODY_M

MAX_DRAWN = 40_000
"""Of more points, an even share is drawn."""


def points_figure(blocks: Iterable[Map], is_height_known: bool = False) -> Figure:
    """Draw the blocks of a map of points, coloured by their velocity."""
    shown, stride, seen = np.empty((0, len(FIELDS) + 1)), 1, 0
    end, time_unit = 1.0, "steps"
    for block in blocks:
        steps, slots = np.nonzero(block.power_db[..., SNR] > 0)
        times = (block.first_step + steps + 0.5) * block.axes.nominal_step_s
        rows = np.column_stack([block.power_db[steps, slots], times])
        shown, seen = np.concatenate([shown, rows[-seen % stride :: stride]]), seen + len(rows)
        while len(shown) > MAX_DRAWN:
            shown, stride = shown[::3], 3 * stride  # An odd share does not favour some slots.
        end = (block.first_step + len(block.power_db)) * block.axes.nominal_step_s
        time_unit = "s" if block.axes.time_step_s else "steps"
    shown = shown[np.abs(shown[:, VELOCITY]).argsort()]  # The fastest lie on top.
    top_m_s = max(np.quantile(np.abs(shown[:, VELOCITY]), 0.98) if len(shown) else 0, 0.1)
    dots: dict[str, Any] = {"c": shown[:, VELOCITY], "vmin": -top_m_s, "vmax": top_m_s}
    dots["cmap"] = "coolwarm_r"
    dots |= {"s": 2 if len(shown) > 5000 else 6, "linewidths": 0, "rasterized": True}

    figure = Figure((7.0, 3.4), dpi=200, layout="constrained")
    panels = figure.subplot_mosaic("za;ya", width_ratios=(2, 1))
    panels["z"].sharex(panels["y"])
    panels["z"].scatter(shown[:, -1], shown[:, Z] + MID_BODY_M * is_height_known, **dots)
    panels["z"].set_ylabel(f"Above the {'floor' if is_height_known else 'radar'} (m)", fontsize=9)
    panels["z"].tick_params(labelbottom=False)
    panels["y"].scatter(shown[:, -1], shown[:, Y], **dots)
    panels["y"].set_xlim(0, end)
    panels["y"].set_xlabel(f"Time ({time_unit})", fontsize=9)
    panels["y"].set_ylabel("Ahead (m)", fontsize=9)
    drawn = panels["a"].scatter(shown[:, X], shown[:, Y], **dots)
    panels["a"].plot(0, 0, "k^", markersize=5)
    panels["a"].set_aspect("equal", adjustable="box")
    panels["a"].set_xlabel("To the right (m)", fontsize=9)
    panels["a"].set_ylabel("Ahead (m)", fontsize=9)
    bar = figure.colorbar(drawn, ax=panels["a"], aspect=30)
    bar.set_label("Velocity (m/s), positive is away", fontsize=9)
    for panel in (*panels.values(), bar.ax):
        panel.tick_params(labelsize=8)
    return figure
