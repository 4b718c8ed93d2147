"""Tables I to III of the channel-DN4 paper (arXiv 2501.11028), on the simulated multi-aspect study.

Within one person and one distance, each method trains at 0 degrees to a plateau, and is tested
3-way at 90, on single range-Doppler frames. The paper can be read in two ways, and both are given.
With a GPU, and then with patience:

    python scripts/paper_tables.py --out tables --workers 6
    python scripts/paper_tables.py --out tables --preset small --input micro-doppler \\
        --pieces 25 --piece-seconds 2
"""

from dataclasses import replace
from functools import partial

from reproduction import OTHER_DATA, base_for, beside, choose, make_parser, publish, run, simulated
from table_cells import TRAINING_NOTE, Cell, add_options, fill, mark, steps_text

from radarmotion.cli.options import split_list
from radarmotion.core.maps import Kind
from radarmotion.data.dataset import Dataset
from radarmotion.evaluate.report.tables import MISSING, TextTable, percent
from radarmotion.evaluate.run import evaluate_methods
from radarmotion.simulate.plans import Design

READINGS = {
    "paper": "support and query at 90°, from one take (its section III-A)",
    "cross": "support at 0° and query at 90° (its section II-B)",
    "adapt": "support and query at 90°, from different takes",
}
SETTLING_S = 0.8
"""The first frames are left out: they are blank until the static background is known."""
SLOW_STEPS = ("dn4", "channel-dn4", "maml")
# Each column is a heading, then a person, a distance in metres and the shots.
TABLES = {
    "I": (
        "1.92 m tall at 1.2 m, by shots",
        [(f"3-way {shots}-shot", "p1", 1.2, shots) for shots in (1, 5, 10)],
    ),
    "II": (
        "1.92 m tall, 3-way 10-shot, by distance",
        [(f"{distance_m} m", "p1", distance_m, 10) for distance_m in (1.2, 2.4, 3.6)],
    ),
    "III": (
        "at 1.2 m, 3-way 10-shot, by height",
        [("1.92 m", "p1", 1.2, 10), ("1.77 m", "p2", 1.2, 10), ("1.70 m", "p3", 1.2, 10)],
    ),
}
PAPER_CELLS = [
    *(("p1", 1.2, shots) for shots in (1, 5, 10)),
    *(("p1", distance_m, 10) for distance_m in (2.4, 3.6)),
    *((person, 1.2, 10) for person in ("p2", "p3")),
]
# Millions of parameters, then the accuracy in each of PAPER_CELLS.
PAPER = {
    "baseline": (0.22, [63.822, 77.467, 81.733, 61.689, 70.600, 53.600, 71.422]),
    "baseline++": (0.12, [69.156, 77.089, 80.444, 73.289, 68.400, 74.778, 76.444]),
    "relationnet": (0.11, [33.333] * 7),
    "maml": (0.23, [61.333, 70.333, 62.311, 33.867, 36.200, 35.044, 41.956]),
    "protonet": (0.13, [54.867, 57.200, 63.067, 61.489, 65.356, 60.844, 66.533]),
    "dn4": (0.11, [66.156, 81.622, 86.089, 81.222, 80.956, 79.333, 84.489]),
    "channel-dn4": (0.11, [69.333, 83.356, 87.533, 82.756, 80.667, 80.067, 84.778]),
}


def study(arguments, distance_m):
    # The people at one distance are one study, so that none is simulated twice.
    design = Design(
        distances_m=[distance_m],
        people=3 if distance_m == 1.2 and "III" in arguments.tables else 1,
        takes=arguments.takes,
        duration_s=arguments.seconds,
        seed=arguments.seed,
    )
    return simulated(arguments, "multi-aspect", design, [*map(Kind, arguments.input)])


def as_in_paper(take):
    """With no `recording`, the two radars' views of one performance may be on either side."""
    events = tuple(replace(e, start_s=max(e.start_s, SETTLING_S)) for e in take.events)
    return replace(take, events=events, columns={**take.columns, "recording": ""})


def score(arguments, method, person, shots, folder, training):
    evaluation = evaluate_methods(
        Dataset(map(as_in_paper, choose(folder, person=person))),
        methods=[method],
        hold_out=["aspect_deg=90"],
        protocols=arguments.protocol,
        ways=3,
        shots=shots,
        queries=15,
        episodes=arguments.episodes,
        pieces=arguments.pieces,
        piece_s=arguments.piece_seconds,
        preset=arguments.preset,
        inputs=[*map(Kind, arguments.input)],
        base=base_for(arguments, method),
        **training,
    )
    return evaluation.to_json()["results"]


def accuracy_table(number, protocol, methods, rows):
    title, columns = TABLES[number]
    lines = []
    for method in methods:
        papers = dict(zip(PAPER_CELLS, PAPER.get(method, (None, []))[1], strict=False))
        lines.append([method])
        for _, *cell in columns:
            row = rows.get((method, protocol, *cell))
            ours = percent(row["accuracy"], row["ci95"]) + mark(row) if row else MISSING
            lines[-1].append(beside(ours, papers.get(tuple(cell))))
    header = ["Method", *(heading for heading, *_ in columns)]
    return TextTable(
        f"Table {number}: {title}; {READINGS[protocol]}; simulated (%)", header, lines, 1, True
    )


def training_table(methods, places, rows):
    trained = {(method, *place): row for (method, _, *place, _), row in rows.items()}
    lines = []
    for method in methods:
        own = [trained.get((method, *place)) for place in places]
        ours = max((row["parameters"] or 0 for row in own if row), default=0) / 1e6
        size = f"{ours:.2f}" + (f" [{PAPER[method][0]}]" if method in PAPER else "")
        lines.append([method, *(steps_text(row) if row else MISSING for row in own), size])
    header = ["Method", *(f"{person}, {m} m" for person, m in places), "Parameters (M)"]
    return TextTable("Training steps", header, lines, 1)


def main(arguments):
    shots = {}
    for number in arguments.tables:
        for _, person, distance_m, _ in TABLES[number][1]:
            place = person, distance_m
            shots[place] = [count for *own, count in PAPER_CELLS if tuple(own) == place]
    studies = {distance_m: partial(study, arguments, distance_m) for _, distance_m in shots}
    cells = {
        (method, person, distance_m): Cell(
            f"{person}-{distance_m}m-{method.replace(':', '.')}",
            studies[distance_m],
            partial(score, arguments, method, person, counts),
            weight=1 + (method in SLOW_STEPS),
        )
        for (person, distance_m), counts in shots.items()
        for method in sorted(arguments.method, key=lambda method: method not in SLOW_STEPS)
    }
    names = "protocol preset input takes seconds pieces piece_seconds episodes".split()  # noqa: SIM905
    done = fill(arguments, [*cells.values()], [getattr(arguments, name) for name in names])
    rows = {
        (method, row["protocol"], *place, row["shots"]): row
        for (method, *place), cell in cells.items()
        for row in done.get(cell.name, ())
    }
    tables = [
        accuracy_table(number, protocol, arguments.method, rows)
        for protocol in arguments.protocol
        for number in arguments.tables
    ]
    tables.append(training_table(arguments.method, shots, rows))
    sample = f"{arguments.piece_seconds:g} s" if arguments.piece_seconds else "one frame"
    terms = f"A sample is {sample} of {' and '.join(arguments.input)}; {arguments.preset} preset."
    publish(arguments.out / "paper_tables.tex", tables, notes=[terms, TRAINING_NOTE, OTHER_DATA])


if __name__ == "__main__":
    parser = make_parser(__doc__, list(PAPER))
    add_options(parser)
    add = parser.add_argument
    add("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    add("--protocol", type=split_list, default=["paper", "cross"], help="adapt needs --takes 2")
    add("--preset", default="paper")
    add("--input", nargs="+", choices=[str(kind) for kind in Kind], default=["range-doppler"])
    add("--takes", type=int, default=1, help="of each motion, person and distance")
    add("--seconds", type=float, default=10, help="the length of a take")
    add("--pieces", type=int, default=90, help="the samples cut from a take")
    add("--piece-seconds", type=float, default=0, help="the length of a sample; 0 for one frame")
    add("--episodes", type=int, default=600)
    run(main, parser)
