"""The comparisons of Journal of Sensors 2023, article 2951812, on data that can rank methods.

DATA holds these sets, of which `--sets` chooses:

  mocap        streams simulated from motion capture, with no pauses; two actors are held out
  parrad       ten real, continuous minutes; each half is held out in turn
  ci4r-77ghz   real single actions; two people are held out
  kaiku        real range-Doppler gestures; the late half is held out

    python scripts/continuous_tables.py DATA --out tables --workers 2

With no DATA, it compares the sequence methods on the paper's own study, simulated (`continuous`).
"""

from dataclasses import replace
from functools import cache, partial
from itertools import cycle, product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from reproduction import OTHER_DATA, base_for, make_parser, publish, run, simulated
from table_cells import TRAINING_NOTE, Cell, add_options, fill, steps_text

from radarmotion._runtime.cluster import map_jobs
from radarmotion._runtime.files import atomic_folder
from radarmotion._runtime.parallel import thread_count
from radarmotion.core.errors import DataError
from radarmotion.core.maps import Kind
from radarmotion.data.dataset import Dataset, write_index
from radarmotion.evaluate.candidates import make_candidates
from radarmotion.evaluate.jobs import Job
from radarmotion.evaluate.report.tables import MISSING, TextTable, percent
from radarmotion.evaluate.run import evaluate_methods
from radarmotion.events.labels import write_labels
from radarmotion.simulate.mocap import read_motion
from radarmotion.simulate.plans import Design
from radarmotion.simulate.room import Room
from radarmotion.simulate.takes import simulate_take
from radarmotion.sources.readers import open_source
from radarmotion.sources.saving import write_map

ENROLLED = "default-enrolled"
"""The default method with five examples of each class from the training takes, and no training."""
FOR_STREAMS = ["transformer", "transformer-pretrained", "bilstm-ctc", "transformer-ctc"]
FOR_CLIPS = ["dcnn", "cnn-lstm", "pca-lstm", "cae-lstm", "pca-svm"]
OURS = ["default", ENROLLED]
# What each set is, the groups that it holds out in turn, and its methods.
SETS = {
    "continuous": ("simulated", ["person=p9,p10"], FOR_STREAMS),
    "mocap": ("simulated", ["person=hdm_mm,hdm_tr"], FOR_STREAMS),
    "parrad": ("real", ["half=late", "half=early"], FOR_STREAMS),
    "ci4r-77ghz": ("real", ["person=p29,p30"], ["transformer", *FOR_CLIPS]),
    "kaiku": ("real", ["half=late"], FOR_CLIPS),
}
ACTORS = ["hdm_bd", "hdm_bk", "hdm_dg", "hdm_mm", "hdm_tr"]
ACTIONS_A_TAKE = (1, 2, 3, 4, 3, 4)
MAX_ASPECT_DEG = 60
PARRAD_MIDDLE_S = 302
# The figures that the paper's text quotes. It gives one set for its two range-Doppler methods.
PAPER = {
    "transformer": "85.2 (squat) to 97.2 (walk)",
    "pca-svm": "76.2 (squat); mean 85.4",
    "dcnn": "92.1 (squat) to 98.9 (jump)",
    "cae-lstm": "86.1 (stand up), 87.0 (squat)",
}
PAPER_STRATEGY_1 = "over 94"


def mocap_streams(arguments):
    """Each actor's clips in random orders, one running into the next, from a random aspect."""
    out = arguments.out / f"mocap-{arguments.takes}-{arguments.seed}"
    if out.exists():
        return out
    clips = Dataset.open(arguments.data / "mocap" / "clips", f"person={','.join(ACTORS)}")
    design, motion = Design(seed=arguments.seed), cache(read_motion)

    def write(folder, take):
        actor, (number, actions) = take
        name = f"{actor}_{number:03}"
        rng, own = design.rng(name), [c for c in clips if c.columns["person"] == actor]
        # No captured motion leads back up from the floor.
        labels = rng.permutation(sorted({clip.label for clip in own} - {"lie_down"}))[:actions]
        paths = [rng.choice([c.path for c in own if c.label == label]) for label in labels]
        stream = simulate_take(
            [*map(motion, paths, labels.tolist())],
            person=replace(design.person(actor), tempo=1, amplitude=1),
            aspect_deg=rng.uniform(-MAX_ASPECT_DEG, MAX_ASPECT_DEG),
            room=Room(radar_height_m=0.8),
            pause_s=0,
            margin_s=(0.3, 1.0),
            seed=design.seed_of(name),
        )
        blocks = open_source(stream).blocks([Kind.MICRO_DOPPLER])
        write_map(folder / f"{name}.nc", (maps[Kind.MICRO_DOPPLER] for maps in blocks))
        write_labels(folder / f"{name}.csv", stream.events, scores=False)
        return {"path": f"{name}.nc", "events": f"{name}.csv", "person": actor, "simulated": "true"}

    takes = product(ACTORS, zip(range(arguments.takes), cycle(ACTIONS_A_TAKE)))
    with atomic_folder(out, False) as folder:
        rows = map_jobs(partial(write, folder), takes, threads=thread_count())
        write_index(folder / "index.csv", rows)
    return out


def parrad_halves(arguments):
    out = arguments.out / "parrad"
    if out.exists():
        return out
    [session] = Dataset.open(arguments.data / "parrad")
    step_s = session.open().axes(Kind.MICRO_DOPPLER).time_step_s
    middle = round(PARRAD_MIDDLE_S / step_s)
    halves = zip(
        ("early", "late"),
        (0, middle * step_s),
        np.split(np.load(session.path), [middle]),
        strict=True,
    )
    with atomic_folder(out, False) as folder:
        rows = []
        for half, from_s, values in halves:
            events = [
                replace(e, start_s=max(e.start_s - from_s, 0), end_s=e.end_s - from_s)
                for e in session.events
                if 0 <= (e.start_s + e.end_s) / 2 - from_s < len(values) * step_s
            ]
            np.save(folder / f"{half}.npy", values)
            write_labels(folder / f"{half}.csv", events, scores=False)
            rows.append({"path": f"{half}.npy", "events": f"{half}.csv", "half": half})
        (folder / "axes.json").write_bytes(session.path.with_name("axes.json").read_bytes())
        write_index(folder / "index.csv", rows)
    return out


def folder_of(arguments, name):
    if name == "continuous":
        design = Design(takes=arguments.takes, seed=arguments.seed)
        return simulated(arguments, name, design, [Kind.MICRO_DOPPLER])
    make = {"mocap": mocap_streams, "parrad": parrad_halves}.get(name)
    return make(arguments) if make else arguments.data / name


def score(arguments, name, hold_out, method, folder, training):
    options = training | {"protocols": ["supervised"], "methods": [method]}
    if method == ENROLLED:
        options |= {"protocols": ["cross"], "methods": ["default"], "shots": [5], "steps": 0}
    elif method == "default":  # It looks for no plateau, and stops after its usual steps.
        options |= {"minutes": arguments.minutes, "until_plateau": False}
    else:
        options |= {"preset": arguments.preset}
    if name == "kaiku":
        options |= {"idle": ["background"], "control": method == "pca-svm"}
    base = base_for(arguments, options["methods"][0])
    evaluation = evaluate_methods(folder, hold_out=[hold_out], base=base, **options)
    found = evaluation.to_json()
    result = {"rows": found["results"], "confusions": found["confusions"]}
    if method == "transformer" and SETS[name][0] == "simulated":
        cell = evaluation.plan.cells[0]
        losses = evaluation.outcomes[method, cell].trained.losses
        result["losses"] = {part: np.round(own, 4).tolist() for part, own in losses.items()}
        result["orders"] = right_orders(evaluation, cell)
    return result


def right_orders(evaluation, cell):
    """For each strategy and number of actions, the share of takes whose whole order is right."""
    plan, answers = evaluation.plan, evaluation.outcomes["transformer", cell].takes
    [candidate] = make_candidates(plan)
    method = Job(candidate, [cell]).train()[0].method
    takes = plan.samples.row[cell.episodes[0].query]
    truths = [plan.takes[take].motions for take in takes]
    found = {
        "strategy 1 alone": method.orders([candidate.takes[take].clip for take in takes]),
        "both, merged": [tuple(e.label for e in take.found) for take in answers],
    }
    return {
        name: {
            count: np.mean([t == o for t, o in zip(truths, orders, strict=True) if len(t) == count])
            for count in sorted(set(map(len, truths)))
        }
        for name, orders in found.items()
    }


def stream_table(title, results):
    lines = [
        [
            method,
            row["held_out"],
            *(percent(row[key]) for key in ("frame_accuracy", "f1_25", "f1_50", "edit")),
            MISSING if row["boundary_error_s"] is None else f"{row['boundary_error_s']:.2f}",
            f"{row['false_events_per_hour']:.0f}",
            steps_text(row),
        ]
        for method, result in results
        for row in result["rows"]
    ]
    figures = ["Frames", "F1@25", "F1@50", "Edit", "Boundary (s)", "False/h", "Steps"]
    return TextTable(f"Sequences: {title} (%)", ["Method", "Held out", *figures], lines, 2)


def clip_table(title, results):
    lines = []
    for method, result in results:
        for row, confusion in zip(result["rows"], result["confusions"], strict=True):
            counts = np.array(confusion["counts"])
            is_tested = counts.any(axis=1)
            worst = min(counts.diagonal()[is_tested] / counts.sum(axis=1)[is_tested])
            name = method if method == ENROLLED else row["method"]
            papers = f"[{PAPER[name]}]" if name in PAPER else ""
            accuracy = percent(row["accuracy"], row["ci95_takes"])
            lines.append([name, accuracy, percent(worst), steps_text(row), papers])
    header = ["Method", "Accuracy", "Worst class", "Steps", "The paper's classes"]
    return TextTable(f"Single actions: {title} (%)", header, lines, 1)


def strategy_table(orders):
    lines = [[name, *map(percent, shares.values())] for name, shares in orders.items()]
    lines[0][1] += f" [{PAPER_STRATEGY_1}]"
    header = ["Transformer", *(f"{n} action{'s' * (n != '1')}" for n in orders["both, merged"])]
    return TextTable("Takes whose whole order is right; simulated (%)", header, lines, 1)


def draw_losses(path, losses):
    figure = Figure(figsize=(4.8 * len(losses), 3.6), layout="constrained")
    figure.suptitle("Training of the Transformer (simulated streams)")
    panels = figure.subplots(1, len(losses), squeeze=False, sharey=True)[0]
    for panel, (name, values) in zip(panels, losses.items(), strict=True):
        steps, width = np.arange(1, len(values) + 1), max(1, len(values) // 40)
        panel.plot(steps, values, color="C0", alpha=0.25, linewidth=0.7)
        if len(values):
            smooth = (np.convolve(x, np.ones(width) / width, "valid") for x in (steps, values))
            panel.plot(*smooth, color="C0")
        panel.set(title=name.capitalize(), xlabel="Step", ylabel="KL divergence")
        panel.grid(alpha=0.3)
    panels[0].set_ylim(bottom=0)
    figure.savefig(path, dpi=130)


def main(arguments):
    if not arguments.data and set(arguments.sets or ()) - {"continuous"}:
        raise DataError("Name the folder that holds those sets, as DATA.")
    arguments.sets = arguments.sets or (list(SETS)[1:] if arguments.data else ["continuous"])
    cells = {}
    for name in arguments.sets:
        _, hold_outs, methods = SETS[name]
        data = partial(folder_of, arguments, name)
        for method, hold_out in product([*methods, *OURS], hold_outs):
            if method in arguments.method:
                work = partial(score, arguments, name, hold_out, method)
                weight = {"pca-svm": 0.2, ENROLLED: 0.2}.get(
                    method, 2 if method in FOR_STREAMS[:2] else 1
                )
                cells[name, method, hold_out] = Cell(
                    f"{name}-{hold_out}-{method}", data, work, weight
                )
    done = fill(arguments, [*cells.values()], [arguments.preset, arguments.takes])
    tables = []
    for name in arguments.sets:
        results = [
            (k[1], done[c.name]) for k, c in cells.items() if k[0] == name and c.name in done
        ]
        make_table = stream_table if SETS[name][2] is FOR_STREAMS else clip_table
        tables.append(make_table(f"{name}, {SETS[name][0]}", results))
        for result in (result for _, result in results if "orders" in result):
            tables.append(strategy_table(result["orders"]))
            draw_losses(arguments.out / "losses.png", result["losses"])
    notes = [f"The {arguments.preset} preset.", TRAINING_NOTE, OTHER_DATA]
    publish(arguments.out / "continuous_tables.tex", [t for t in tables if t.rows], notes=notes)


if __name__ == "__main__":
    parser = make_parser(__doc__, FOR_STREAMS + FOR_CLIPS + OURS)
    add_options(parser)
    add = parser.add_argument
    add("data", type=Path, nargs="?", metavar="DATA", help="the folder that holds the sets")
    add("--sets", nargs="+", choices=SETS)
    add("--takes", type=int, default=96, help="the streams of each actor")
    add("--preset", default="small", help="paper needs a GPU")
    run(main, parser)
