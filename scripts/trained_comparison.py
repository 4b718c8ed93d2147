"""The default against channel-DN4 on real people, each trained on the others for the same time.

The eight cells are two data sets under `adapt` and `cross`, with 1 and 5 shots. The default fits a
classifier after its `--minutes`, so each later method gets as long as the first took in all.

    python scripts/trained_comparison.py DATA --out comparison --workers 2
"""

from functools import partial
from pathlib import Path

import pandas as pd
from reproduction import base_for, make_parser, publish, run
from table_cells import Cell, add_options, fill

from radarmotion.evaluate.report.tables import TextTable, percent
from radarmotion.evaluate.run import evaluate_methods

# The people whom settings were tuned on, and the others.
PEOPLE = {
    "ci4r-77ghz": {"tuning": ["p10", "p14"], "others": ["p29", "p30"]},
    "har60": {"tuning": [*"ABCD"], "others": [*"EFGH"]},
}


def score(arguments, person, folder, training):
    rows = []
    for method in arguments.method:
        minutes = rows[0]["training_s"] / 60 if rows else arguments.minutes
        evaluation = evaluate_methods(
            folder,
            methods=[method],
            hold_out=[f"person={person}"],
            protocols=["adapt", "cross"],
            episodes=arguments.episodes,
            base=base_for(arguments, method),
            **training | {"minutes": minutes, "until_plateau": False},
        )
        rows += evaluation.to_json()["results"]
    return rows


def make_table(title, results, methods):
    cells = results.pivot_table("accuracy", ["data", "protocol", "shots"], "method")[methods]
    lines = [[*map(str, names), *map(percent, row)] for names, row in cells.iterrows()]
    errors, spent = 1 - cells.mean(), results.groupby("method").mean(numeric_only=True)
    for name, texts in {
        "Mean error": map(percent, errors),
        f"as a share of {methods[-1]}'s": (f"{e / errors.iloc[-1]:.2f}" for e in errors),
        "Training (s)": (f"{spent.training_s[m]:.0f}" for m in methods),
        "Steps": (f"{spent.training_steps[m]:,.0f}" for m in methods),
    }.items():
        lines.append([name, "", "", *texts])
    return TextTable(
        f"Trained on the other people: {title} (%)", [*cells.index.names, *methods], lines, 3
    )


def main(arguments):
    arguments.minutes = arguments.usual_minutes if arguments.minutes is None else arguments.minutes
    cells = {
        (data, group, person): Cell(
            f"{data}-{person}",
            partial(Path, arguments.data, data),
            partial(score, arguments, person),
        )
        for group in arguments.people
        for data, people in PEOPLE.items()
        for person in people[group]
    }
    settings = [arguments.method, arguments.minutes, arguments.episodes]
    done = fill(arguments, [*cells.values()], settings)
    results = pd.DataFrame(
        row | {"data": data, "group": group}
        for (data, group, _), cell in cells.items()
        for row in done.get(cell.name, ())
    )
    if len(results):
        groups = dict(list(results.groupby("group")))
        parts = groups | {"everybody": results} if len(groups) > 1 else groups
        tables = [make_table(title, own, arguments.method) for title, own in parts.items()]
        publish(arguments.out / "trained_comparison.tex", tables)


if __name__ == "__main__":
    parser = make_parser(__doc__, ["default", "channel-dn4"], minutes=1)
    add_options(parser)
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help=f"the folder that holds {' and '.join(PEOPLE)}")
    add("--people", nargs="+", choices=["others", "tuning"], default=["others", "tuning"])
    add("--episodes", type=int, default=100)
    run(main, parser)
