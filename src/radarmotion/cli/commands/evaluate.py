from typing import Annotated

from typer import BadParameter, Option

import radarmotion as rm
from radarmotion.cli import options, output
from radarmotion.cli.options import Count, File, Number, Text, Texts
from radarmotion.cli.results import say_evaluation
from radarmotion.cli.values import option

HEADINGS = {
    "Episodes": "--hold-out --protocol --ways --shots --queries --episodes --unenrolled --control",
    "Pieces and sequences": "--cut-events --pieces --piece-seconds --splice --inner-seams "
    "--grammar",
    "Output": "--report --csv --latex --splits --predictions --figures",
}

_HOLD_OUT = "Each value in turn, or these together. Repeatable. By default person, or else takes."
_UNENROLLED = "The share of classes to leave unenrolled, for `unknown`."
_PIECE = "The length of a piece; 0 for one frame."
_SPLICE = "Join held-out single motions into N test sequences."
_ENROLL_ONLY = "Do not train these methods, though the others train."
_BASE = "Start from this model's weights and preprocessing, not its examples. See also `score`."


def command(
    data: options.Data,
    method: options.Methods = None,
    hold_out: Annotated[Texts, option("--hold-out COLUMN[=VALUE,...]", _HOLD_OUT)] = None,
    protocol: options.Protocols = None,
    ways: Annotated[Count, option("--ways N", "Classes an episode; all by default.", min=2)] = None,
    shots: Annotated[Text, option("--shots K,...", "Examples a class; 1,5 by default.")] = None,
    queries: Annotated[Count, option("--queries N", "The most queries a class.", min=1)] = None,
    episodes: Annotated[Count, option("--episodes N", "100, or 3 for sequences.", min=1)] = None,
    unenrolled: Annotated[float, option("--unenrolled SHARE", _UNENROLLED, min=0, max=1)] = 0.0,
    cut_events: options.CutEvents = False,
    pieces: Annotated[int, option("--pieces N", "Cut each take into N samples.", min=1)] = 1,
    piece_seconds: Annotated[Number, option("--piece-seconds S", _PIECE, min=0)] = None,
    splice: Annotated[int, option("--splice N", _SPLICE, min=0)] = 0,
    inner_seams: Annotated[bool, option("--inner-seams", "Splice inside each motion too.")] = False,
    grammar: options.GrammarFile = None,
    control: Annotated[bool, option("--control", "Also score the first 4 frames alone.")] = False,
    preset: options.Preset = None,
    inputs: options.Input = None,
    base: Annotated[File, option("--base MODEL", _BASE)] = None,
    steps: options.Steps = None,
    minutes: options.Minutes = None,
    until_plateau: options.UntilPlateau = False,
    enroll_only: Annotated[Text, option("--enroll-only NAME,...", _ENROLL_ONLY)] = None,
    where: options.Where = None,
    pattern: options.Pattern = None,
    config: options.Config = None,
    zone: options.Zone = None,
    empty_room: options.EmptyRoomTake = None,
    height_m: options.Height = None,
    tilt_deg: options.Tilt = None,
    idle: options.Idle = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    scheduler: options.Scheduler = None,
    cache: Annotated[
        bool | None,
        Option(help="Reuse and keep trained states and scores. By default, for built-in methods."),
    ] = None,
    report: options.Report = None,
    csv: options.ResultsCsv = None,
    latex: options.Latex = None,
    splits: Annotated[File, option("--splits F.csv", "Write every episode's takes.")] = None,
    predictions: options.Predictions = None,
    figures: options.Figures = None,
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

    from radarmotion.evaluate.report.outputs import ReportFiles

    outputs = ReportFiles(report, csv, latex, splits, predictions, figures, force)
    evaluation = rm.evaluate_methods(
        rm.Dataset.open(data, where or (), config, pattern),
        methods=options.split_list(method),
        hold_out=hold_out or (),
        protocols=options.split_list(protocol),
        ways=ways,
        shots=[int(count) for count in counts],
        queries=queries,
        episodes=episodes,
        unenrolled=unenrolled,
        cut_events=cut_events,
        pieces=pieces,
        piece_s=piece_seconds,
        splice=splice,
        inner_seams=inner_seams,
        grammar=grammar,
        control=control,
        scene=options.parse_scene(zone, empty_room, config, height_m, tilt_deg),
        idle=idle or (),
        preset=preset,
        inputs=kinds,
        base=base,
        steps=steps,
        minutes=minutes,
        until_plateau=until_plateau,
        enroll_only=options.split_list(enroll_only),
        seed=seed,
        device=device,
        scheduler=scheduler,
        cache=cache,
    )
    outputs.write(evaluation)
    if as_json:
        output.say_json(evaluation.to_json())
    else:
        say_evaluation(evaluation)
