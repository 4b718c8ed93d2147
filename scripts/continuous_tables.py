"""The results of Journal of Sensors 2023, article 2951812, on the simulated continuous study.

It gives the single-action table, the sequence comparison, strategy 1's own accuracy and both
strategies' loss curves. The last people are held out. The range-Doppler maps that pca-lstm and
cae-lstm read need 8 MB a take, or 15 GB in all, unless --spectrograms-only. A smaller run:

    python scripts/continuous_tables.py --out tables --people 5 --takes 60 --minutes 2
"""

import numpy as np
from matplotlib.figure import Figure
from reproduction import (
    OTHER_DATA,
    beside,
    choose,
    make_parser,
    publish,
    run,
    simulated,
    training_options,
)

from radarmotion.core.maps import Kind
from radarmotion.evaluate.candidates import make_candidates
from radarmotion.evaluate.cells import CLIPS, SEQUENCES
from radarmotion.evaluate.jobs import Job
from radarmotion.evaluate.report.page import write_report
from radarmotion.evaluate.report.tables import TextTable, percent, scores_table
from radarmotion.evaluate.run import evaluate_methods
from radarmotion.evaluate.summaries import records
from radarmotion.model.file import read_model
from radarmotion.model.registry import method_class
from radarmotion.simulate.plans import Design

FOR_SEQUENCES = [
    "transformer",
    "transformer-pretrained",
    "transformer-ctc",
    "bilstm-ctc",
    "default",
]
FOR_SINGLE_ACTIONS = ["pca-svm", "dcnn", "cnn-lstm", "pca-lstm", "cae-lstm"]
ACTIONS = ["walk", "run", "squat", "stand_up", "jump"]
# The figures that the paper's text quotes. It gives one set for its two range-Doppler methods.
PAPER = {
    "transformer": {"walk": 97.23, "squat": 85.19, "stand_up": 89.25},
    "pca-svm": {"squat": 76.2, "stand_up": 77.1, "mean": 85.4},
    "dcnn": {"squat": 92.1, "jump": 98.9},
    "cae-lstm": {"squat": 87.0, "stand_up": 86.1},
}
PAPER_STRATEGY_1 = "over 94"


def evaluate_all(arguments):
    """Each evaluation by name. Single-action methods train on single actions, as in the paper."""
    kinds = {method_class(name).input_choices[0] for name in arguments.method}
    kinds = set() if arguments.spectrograms_only else kinds
    design = Design(people=arguments.people, takes=arguments.takes, seed=arguments.seed)
    folder = simulated(arguments, "continuous", design, sorted({Kind.MICRO_DOPPLER, *kinds}))
    people = [f"p{number + 1}" for number in range(arguments.people)]
    shared = {"hold_out": [f"person={','.join(people[-arguments.held_out :])}"]}
    shared |= training_options(arguments)
    held = arguments.base and read_model(arguments.base).header.method

    def run_methods(methods, dataset, **options):
        base = arguments.base if held in methods else None
        return evaluate_methods(dataset, methods=methods, base=base, **shared | options)

    supervised = {"protocols": ["supervised"], "preset": arguments.preset}
    if single := [name for name in arguments.method if name in FOR_SINGLE_ACTIONS]:
        yield "single-actions", run_methods(single, choose(folder, actions=1), **supervised)
    shared |= {"grammar": "paper", "inputs": [Kind.MICRO_DOPPLER]}
    if rest := [name for name in arguments.method if name not in single]:
        yield "sequences", run_methods(rest, choose(folder), **supervised)
    if arguments.shots:
        enrolled = {"protocols": ["adapt", "cross"], "shots": [arguments.shots], "steps": 0}
        yield "enrolled", run_methods(["default"], choose(folder), **enrolled)


def single_action_table(evaluations):
    lines = []
    for evaluation, row in results(evaluations, CLIPS):
        if row["shots"]:
            continue
        own = evaluation.clip_predictions.groupby("method").get_group(row["method"])
        recalls = dict((own.label == own.predicted).groupby(own.label).mean())
        recalls["mean"] = np.mean(list(recalls.values()))
        papers = PAPER.get(row["method"], {})
        cells = [beside(percent(recalls.get(a)), papers.get(a)) for a in [*ACTIONS, "mean"]]
        lines.append([row["method"], *cells, f"{row['training_s']:.0f}"])
    header = ["Method", *ACTIONS, "Mean", "Training (s)"]
    return TextTable("Single actions; simulated (% right)", header, lines, 1)


def results(evaluations, task):
    return [(e, row) for e in evaluations for row in records(e.by_task[task])]


def strategy_table(evaluation, cell):
    """How often the whole order of a take's actions is right."""
    plan, answers = evaluation.plan, evaluation.outcomes["transformer", cell].takes
    candidate = next(c for c in make_candidates(plan) if c.name == "transformer")
    method = Job(candidate, [cell]).train()[0].method
    takes = plan.samples.row[cell.episodes[0].query]
    truths = [plan.takes[take].motions for take in takes]
    found = {
        "strategy 1 alone": method.orders([candidate.takes[take].clip for take in takes]),
        "both, merged": [tuple(e.label for e in take.found) for take in answers],
    }
    lengths = sorted(set(map(len, truths)))
    lines = []
    for name, orders in found.items():
        pairs = list(zip(truths, orders, strict=True))
        shares = [np.mean([t == order for t, order in pairs if len(t) == n]) for n in lengths]
        lines.append([name, *map(percent, shares)])
    lines[0][1] += f" [{PAPER_STRATEGY_1}]"
    header = ["Transformer", *(f"{n} action{'s' * (n > 1)}" for n in lengths)]
    return TextTable("Takes whose whole order is right; simulated (%)", header, lines, 1)


def draw_losses(path, losses):
    figure = Figure(figsize=(4.8 * len(losses), 3.6), layout="constrained")
    figure.suptitle("Training of the Transformer (simulated study)")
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
    evaluations = {}
    for name, evaluation in evaluate_all(arguments):
        evaluations[name] = evaluation
        write_report(arguments.out / f"{name}.html", evaluation, force=True)
    tables = [single_action_table(evaluations.values())]
    if sequences := [row for _, row in results(evaluations.values(), SEQUENCES)]:
        tables.append(scores_table("Sequences; simulated (%)", sequences))
    if "transformer" in arguments.method:
        evaluation = evaluations["sequences"]
        cell = evaluation.plan.cells[0]
        tables.append(strategy_table(evaluation, cell))
        losses = evaluation.outcomes["transformer", cell].trained.losses
        draw_losses(arguments.out / "losses.png", losses)
    notes = ["The illegal takes are spliced.", OTHER_DATA]
    notes += ["Every method reads spectrograms."] if arguments.spectrograms_only else []
    notes += ["Rows with shots are enrolled only, with no training."] if arguments.shots else []
    publish(arguments.out / "continuous_tables.tex", tables, evaluations.values(), notes)


if __name__ == "__main__":
    parser = make_parser(__doc__, FOR_SEQUENCES + FOR_SINGLE_ACTIONS, minutes=5)
    add = parser.add_argument
    add("--people", type=int, default=10)
    add("--held-out", type=int, default=2, help="how many of the people to test on")
    add("--takes", type=int, default=166, help="of each person")
    add("--spectrograms-only", action="store_true", help="for pca-lstm and cae-lstm too")
    add("--preset", default="small")
    add("--shots", type=int, default=5, help="for the default with no training; 0 leaves it out")
    run(main, parser)
