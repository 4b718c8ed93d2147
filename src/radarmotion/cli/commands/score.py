from typing import Annotated

import radarmotion as rm
from radarmotion.cli import options
from radarmotion.cli.options import Texts
from radarmotion.cli.output import say_json
from radarmotion.cli.results import say_evaluation
from radarmotion.cli.values import option

HEADINGS = {
    "Streams": "--streams --background --causal --threshold --grammar",
    "Output": "--report --csv --latex --predictions --figures",
}
_BACKGROUND = "More takes, in which nothing should be found. Repeatable."


def command(
    model: options.Model,
    data: options.Data,
    closed_set: options.ClosedSet = False,
    cut_events: options.CutEvents = False,
    streams: Annotated[bool, option("--streams", "Score events, also in takes of one.")] = False,
    background: Annotated[Texts, option("--background PATH", _BACKGROUND)] = None,
    causal: options.Causal = False,
    threshold: options.Threshold = None,
    grammar: options.GrammarFile = None,
    where: options.Where = None,
    pattern: options.Pattern = None,
    config: options.Config = None,
    zone: options.Zone = None,
    empty_room: options.EmptyRoomTake = None,
    height_m: options.Height = None,
    tilt_deg: options.Tilt = None,
    method: options.OwnMethod = None,
    device: options.Device = "auto",
    report: options.Report = None,
    csv: options.ResultsCsv = None,
    latex: options.Latex = None,
    predictions: options.Predictions = None,
    figures: options.Figures = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Score a saved model as it stands, on labelled takes.

    Takes of one motion are classified, and the events of longer takes are recognised.
    """
    thresholds = options.parse_thresholds(threshold)

    from radarmotion.data.streams import open_streams
    from radarmotion.evaluate.report.outputs import ReportFiles

    outputs = ReportFiles(report, csv, latex, None, predictions, figures, force)
    evaluation = rm.score_model(
        rm.Recognizer.load(model, method, device),
        rm.Dataset.open(data, where or (), config, pattern),
        closed_set=closed_set,
        cut_events=cut_events,
        background=rm.Dataset(open_streams(background or (), config)),
        streams=streams,
        causal=causal,
        grammar=grammar,
        thresholds=thresholds,
        scene=options.parse_scene(zone, empty_room, config, height_m, tilt_deg),
    )
    outputs.write(evaluation)
    if as_json:
        found = evaluation.to_json()
        say_json(found["results"][0] | found)
    else:
        say_evaluation(evaluation)
