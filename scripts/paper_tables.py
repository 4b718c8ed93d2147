"""Tables I to III of the channel-DN4 paper (arXiv 2501.11028), on the simulated multi-aspect study.

Within one person and one distance, each method trains at 0 degrees and is tested 3-way at 90, on
single range-Doppler frames. The `paper` preset wants a GPU. On a laptop:

    python scripts/paper_tables.py --out tables --preset small --input micro-doppler \\
        --piece-seconds 2 --minutes 1
"""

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

from radarmotion.cli.options import split_list
from radarmotion.core.maps import POWER_KINDS, Kind
from radarmotion.evaluate.report.page import write_report
from radarmotion.evaluate.report.tables import MISSING, TextTable, percent
from radarmotion.evaluate.run import evaluate_methods
from radarmotion.simulate.plans import Design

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


def evaluate_cell(arguments, person, distance_m, shots):
    # The people at one distance are one study, so that none is simulated twice.
    people = 3 if distance_m == 1.2 and "III" in arguments.tables else 1
    design = Design(
        distances_m=[distance_m],
        people=people,
        takes=arguments.takes,
        duration_s=arguments.seconds,
        seed=arguments.seed,
    )
    kinds = [Kind(kind) for kind in arguments.input]
    evaluation = evaluate_methods(
        choose(simulated(arguments, "multi-aspect", design, kinds), person=person),
        methods=arguments.method,
        hold_out=["aspect_deg=90"],
        protocols=arguments.protocol,
        ways=3,
        shots=shots,
        queries=15,
        episodes=arguments.episodes,
        pieces=arguments.pieces,
        piece_s=arguments.piece_seconds,
        preset=arguments.preset,
        inputs=kinds,
        base=arguments.base,
        **training_options(arguments),
    )
    write_report(arguments.out / f"{person}-{distance_m}m.html", evaluation, force=True)
    return evaluation


def make_table(number, protocol, methods, rows):
    title, columns = TABLES[number]
    lines = []
    for method in methods:
        millions, figures = PAPER.get(method, (None, []))
        papers = dict(zip(PAPER_CELLS, figures, strict=False)) if protocol == "paper" else {}
        own = [rows.get((method, protocol, *cell)) for _, *cell in columns]
        cells = [
            beside(percent(row["accuracy"], row["ci95"]), papers.get(tuple(cell)))
            if row
            else MISSING
            for row, (_, *cell) in zip(own, columns, strict=True)
        ]
        parameters = max((row["parameters"] for row in own if row), default=0) / 1e6
        lines.append([method, *cells, f"{parameters:.2f}" + (f" [{millions}]" if millions else "")])
    header = ["Method", *(heading for heading, *_ in columns), "Parameters (M)"]
    return TextTable(
        f"Table {number}: {title}; {protocol} protocol, simulated (%)", header, lines, 1
    )


def main(arguments):
    shots = {}
    for number in arguments.tables:
        for _, person, distance_m, count in TABLES[number][1]:
            shots.setdefault((person, distance_m), []).append(count)
    evaluations = {place: evaluate_cell(arguments, *place, own) for place, own in shots.items()}
    rows = {
        (row["method"], row["protocol"], *place, row["shots"]): row
        for place, evaluation in evaluations.items()
        for row in evaluation.to_json()["results"]
    }
    tables = [
        make_table(number, protocol, arguments.method, rows)
        for protocol in dict.fromkeys(key[1] for key in rows)
        for number in arguments.tables
    ]
    sample = f"{arguments.piece_seconds:g} s" if arguments.piece_seconds else "one frame"
    terms = f"A sample is {sample} of {' and '.join(arguments.input)}; {arguments.preset} preset."
    publish(arguments.out / "paper_tables.tex", tables, evaluations.values(), [terms, OTHER_DATA])


if __name__ == "__main__":
    parser = make_parser(__doc__, list(PAPER), minutes=3)
    add = parser.add_argument
    add("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    add("--protocol", type=split_list, default=["paper"], help="add adapt,cross for leak-free ones")
    add("--preset", default="paper")
    add(
        "--input", nargs="+", choices=[str(kind) for kind in POWER_KINDS], default=["range-doppler"]
    )
    add("--takes", type=int, default=3, help="of each motion, person and distance")
    add("--seconds", type=float, default=10, help="the length of a take")
    add("--pieces", type=int, default=25, help="the samples cut from a take")
    add("--piece-seconds", type=float, default=0, help="the length of a sample; 0 for one frame")
    add("--episodes", type=int, default=600)
    run(main, parser)
