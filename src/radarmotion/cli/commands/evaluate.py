from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from radarmotion.cli import options, output

HEADINGS = {
    "Episodes": "--hold-out --protocol --ways --shots --queries --episodes --unenrolled --control",
    "Pieces and sequences": "--pieces --piece-seconds --splice --inner-seams --grammar",
    "Output": "--report --csv --latex --splits --predictions",
}

_File = Path | None


def command(
    data: options.Data,
    method: options.Methods = None,
    hold_out: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN[=VALUE,...]",
            help="Each value in turn, or these values together. Repeatable. "
            "By default person, or else takes.",
        ),
    ] = None,
    protocol: options.Protocols = None,
    ways: Annotated[int | None, Option(min=2, help="Classes an episode; all by default.")] = None,
    shots: Annotated[
        str | None, Option(metavar="K,...", help="Examples a class; 1,5 by default.")
    ] = None,
    queries: Annotated[int | None, Option(min=1, help="The most queries a class.")] = None,
    episodes: Annotated[
        int | None, Option(min=1, help="By default 100, or 3 for sequences.")
    ] = None,
    unenrolled: Annotated[
        float, Option(min=0, max=1, help="The share of classes to leave unenrolled, for `unknown`.")
    ] = 0.0,
    pieces: Annotated[int, Option(min=1, help="Cut each take into this many samples.")] = 1,
    piece_seconds: Annotated[
        float | None, Option(min=0, help="The length of a piece; 0 for one frame.")
    ] = None,
    splice: Annotated[
        int, Option(min=0, help="Join held-out single motions into this many test sequences.")
    ] = 0,
    inner_seams: Annotated[
        bool, Option("--inner-seams", help="Splice inside each motion too.")
    ] = False,
    grammar: options.GrammarFile = None,
    control: Annotated[
        bool, Option("--control", help="Also score the first four frames alone.")
    ] = False,
    preset: options.Preset = None,
    inputs: options.Input = None,
    base: options.Base = None,
    steps: options.Steps = None,
    minutes: options.Minutes = None,
    where: options.Where = None,
    pattern: options.Pattern = None,
    config: options.Config = None,
    idle: options.Idle = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    scheduler: options.Scheduler = None,
    cache: Annotated[
        bool | None,
        Option(help="Reuse and keep trained states and scores. By default, for built-in methods."),
    ] = None,
    report: Annotated[_File, Option(metavar="F.html", help="Write an HTML report.")] = None,
    csv: Annotated[_File, Option(metavar="F.csv", help="Write the results.")] = None,
    latex: Annotated[_File, Option(metavar="F.tex", help="Write the tables.")] = None,
    splits: Annotated[_File, Option(metavar="F.csv", help="Write every episode's takes.")] = None,
    predictions: Annotated[_File, Option(metavar="F.csv", help="Write every answer.")] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Compare methods on held-out people, aspects or takes, with no leak.

    After a stop, the same command goes on where it was.
    """
    counts = options.split_list(shots)
    if not all(count.isdecimal() and len(count) < 10 and int(count) for count in counts):
        raise BadParameter(f"Expected --shots to be numbers from 1 up, such as 1,5, not {shots!r}.")
    kinds = options.parse_kinds(inputs)

    from radarmotion.data.dataset import Dataset
    from radarmotion.evaluate.report.outputs import Outputs
    from radarmotion.evaluate.run import evaluate_methods
    from radarmotion.evaluate.tables import tables

    outputs = Outputs(report, csv, latex, splits, predictions, force)
    evaluation = evaluate_methods(
        Dataset.open(data, where or (), config, pattern),
        methods=options.split_list(method),
        hold_out=hold_out or (),
        protocols=options.split_list(protocol),
        ways=ways,
        shots=[int(count) for count in counts],
        queries=queries,
        episodes=episodes,
        unenrolled=unenrolled,
        pieces=pieces,
        piece_s=piece_seconds,
        splice=splice,
        inner_seams=inner_seams,
        grammar=grammar,
        control=control,
        idle=idle or (),
        preset=preset,
        inputs=kinds,
        base=base,
        steps=steps,
        minutes=minutes,
        seed=seed,
        device=device,
        scheduler=scheduler,
        cache=cache,
    )
    outputs.write(evaluation)
    if as_json:
        output.say_json(evaluation.to_json())
        return
    for table in tables(evaluation):
        output.say(table.title)
        output.say_table(table.header, table.rows)
        output.say()
    for line in evaluation.remarks():
        output.say(line)
