"""What the scripts that reproduce the papers share: options, simulated studies and printing."""

import argparse
import hashlib
import sys
from pathlib import Path

from radarmotion.cli.options import split_list
from radarmotion.cli.output import fail, reporting, say, say_table
from radarmotion.core.errors import RadarMotionError
from radarmotion.data.dataset import Dataset
from radarmotion.evaluate.report.latex import write_latex
from radarmotion.evaluate.report.tables import skip_lines
from radarmotion.model.file import read_model
from radarmotion.simulate.studies import simulate_study

OTHER_DATA = (
    "Figures in brackets are the paper's own, from other data: measured takes that are not "
    "public. They are context, and cannot be compared with ours."
)


def numbers(text):
    return [float(item) for item in split_list(text)]


def make_parser(description, methods, minutes=None):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--out", type=Path, required=True, help="for studies and results; studies there are reused")
    add("--method", type=split_list, default=methods, help=f"default: {','.join(methods)}")
    add("--minutes", type=float, help=f"the most to train a method; default: {minutes}")
    add("--steps", type=int, help="the most to train a method")
    add("--base", type=Path, help="a model for its method to start from")
    add("--seed", type=int, default=0)
    add("--device", default="auto")
    parser.set_defaults(usual_minutes=minutes)
    return parser


def training_options(arguments):
    is_limited = arguments.minutes is not None or arguments.steps is not None
    return {
        "minutes": arguments.minutes if is_limited else arguments.usual_minutes,
        "steps": arguments.steps,
        "seed": arguments.seed,
        "device": arguments.device,
    }


def simulated(arguments, source, design, kinds):
    """The folder of a study. Its name holds the settings, so another size never reuses it."""
    settings = hashlib.sha256(repr((str(source), design, sorted(kinds))).encode()).hexdigest()
    folder = arguments.out / f"{Path(source).stem}-{settings[:8]}"
    if not folder.exists():
        print(f"Simulating {folder} ...", file=sys.stderr)
        simulate_study([source], folder, design, features=kinds)
    return folder


def choose(folder, **columns):
    return Dataset.open(folder, [f"{name}={value}" for name, value in columns.items()])


def beside(ours, papers):
    return ours if papers is None else f"{ours} [{papers:.1f}]"


def base_for(arguments, method):
    return (
        arguments.base
        if arguments.base and read_model(arguments.base).header.method == method
        else None
    )


def publish(path, tables, evaluations=(), notes=()):
    """Print the tables, and write them as LaTeX."""
    stated = [note for evaluation in evaluations for note in evaluation.notes()]
    notes = list(dict.fromkeys([*notes, *stated]))
    for table in tables:
        say(table.title)
        say_table(table.header, table.rows)
        say()
    skipped = dict.fromkeys(
        f"Skipped: {line}" for e in evaluations for line in skip_lines(e.plan.skipped)
    )
    for line in [*notes, *skipped]:
        say(line)
    write_latex(path, tables, notes, force=True)


def run(main, parser):
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    try:
        with reporting():
            main(arguments)
    except RadarMotionError as error:
        fail(str(error))
        sys.exit(1)
