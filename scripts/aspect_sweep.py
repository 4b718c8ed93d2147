"""Accuracy from 0 to 180 degrees of aspect, on radar simulated from real people's motion.

    python scripts/aspect_sweep.py mocap/clips/index.csv --out sweep

The index lists BVH files with a `label` and a `person`. Each method trains on the other actors
at 0 degrees and enrols their takes (`cross`); it is tested on a held-out actor at every aspect.
"""

from matplotlib.figure import Figure
from reproduction import (
    choose,
    make_parser,
    numbers,
    publish,
    run,
    simulated,
    training_options,
)

from radarmotion.cli.options import split_list
from radarmotion.core.maps import POWER_KINDS, Kind
from radarmotion.evaluate.report.tables import MISSING, TextTable, percent
from radarmotion.evaluate.run import evaluate_methods
from radarmotion.simulate.plans import Design

HDM05_ACTORS = ["hdm_bd", "hdm_bk", "hdm_dg", "hdm_mm", "hdm_tr"]
PAPER_NOTE = (
    "From other data, for context: the channel-DN4 paper (arXiv 2501.11028) reports 69.3% 1-shot "
    "and 83.4% 5-shot at 90 degrees, on 3 ways and with the support from the test's own takes."
)


def sweep(arguments, folder, actor):
    """Two evaluations with the same source group, so the second finds its training cached."""
    options = {
        "methods": arguments.method,
        "protocols": ["cross"],
        "shots": [int(shots) for shots in arguments.shots],
        "episodes": arguments.episodes,
        "preset": arguments.preset,
        "inputs": arguments.input,
        "base": arguments.base,
        **training_options(arguments),
    }
    yield evaluate_methods(choose(folder, aspect_deg=0), hold_out=[f"person={actor}"], **options)
    if turned := ",".join(f"{aspect:g}" for aspect in arguments.aspects if aspect):
        hold_out = [f"person={actor}", f"aspect_deg={turned}"]
        yield evaluate_methods(choose(folder), hold_out=hold_out, **options)


def mean_curves(evaluations):
    """For each number of shots and method, the mean over actors at each aspect."""
    scores = {}
    for row in (row for evaluation in evaluations for row in evaluation.to_json()["by_aspect"]):
        curve = scores.setdefault((row["shots"], row["method"]), {})
        curve.setdefault(float(row["aspect_deg"]), []).append(row["accuracy"])
    return {
        key: {aspect: sum(own) / len(own) for aspect, own in sorted(curve.items())}
        for key, curve in sorted(scores.items(), key=lambda item: item[0][0])
    }


def make_tables(curves, aspects, methods):
    header = ["Method", "Shots", *(f"{aspect:g}°" for aspect in aspects)]
    lines, ratios = [], []
    for (shots, method), curve in curves.items():
        lines.append([method, str(shots), *(percent(curve.get(aspect)) for aspect in aspects)])
        if method != methods[-1]:
            errors = [(1 - curve[a], 1 - curves[shots, methods[-1]][a]) for a in aspects]
            own = [f"{ours / theirs:.2f}" if theirs else MISSING for ours, theirs in errors]
            ratios.append([method, str(shots), *own])
    tables = [
        TextTable("Accuracy by aspect, trained at 0°; simulated (%)", header, lines, 2),
        TextTable(f"Error as a share of {methods[-1]}'s; simulated", header, ratios, 2),
    ]
    return [table for table in tables if table.rows]


def draw(path, curves, aspects):
    counts = list(dict.fromkeys(shots for shots, _ in curves))
    figure = Figure(figsize=(1 + 4.5 * len(counts), 3.8), layout="constrained")
    figure.suptitle("Trained at 0°, tested on a held-out actor (simulated)")
    panels = dict(zip(counts, figure.subplots(1, len(counts), squeeze=False)[0], strict=True))
    for (shots, method), curve in curves.items():
        panels[shots].plot(list(curve), [100 * a for a in curve.values()], "o-", label=method)
    for shots, panel in panels.items():
        panel.set(title=f"{shots}-shot", xlabel="Aspect (°)", ylabel="Accuracy (%)")
        panel.set(xticks=aspects, ylim=(0, 102))
        panel.grid(alpha=0.3)
        panel.legend()
    figure.savefig(path, dpi=130)


def main(arguments):
    aspects = sorted({0.0, *arguments.aspects})
    where = [f"person={','.join(arguments.actors)}", *arguments.where]
    design = Design(aspects_deg=aspects, where=where, seed=arguments.seed)
    folder = simulated(arguments, arguments.index, design, [Kind(k) for k in arguments.input])
    actors = arguments.held_out or arguments.actors
    evaluations = [evaluation for actor in actors for evaluation in sweep(arguments, folder, actor)]
    curves = mean_curves(evaluations)
    notes = [f"The mean over {', '.join(actors)}, each held out in turn.", PAPER_NOTE]
    tables = make_tables(curves, aspects, arguments.method)
    publish(arguments.out / "aspect_sweep.tex", tables, evaluations, notes)
    draw(arguments.out / "aspect_sweep.png", curves, aspects)


if __name__ == "__main__":
    parser = make_parser(__doc__, ["default", "channel-dn4"], minutes=3)
    add = parser.add_argument
    add("index", help="an index.csv of labelled BVH files")
    add("--actors", type=split_list, default=HDM05_ACTORS, help="default: the five of HDM05")
    add("--held-out", type=split_list, help="the actors to test on; default: each in turn")
    add("--where", action="append", default=[], metavar="COLUMN=VALUE[,VALUE]")
    add("--aspects", type=numbers, default=[0.0, 30.0, 60.0, 90.0, 120.0, 150.0, 180.0])
    add("--shots", type=numbers, default=[1, 5])
    add("--episodes", type=int, default=50)
    add("--preset", default="small")
    add(
        "--input", nargs="+", choices=[str(kind) for kind in POWER_KINDS], default=["micro-doppler"]
    )
    run(main, parser)
