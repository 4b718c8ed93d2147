from pathlib import Path
from typing import Annotated

from typer import Argument

import radarmotion as rm
from radarmotion._runtime import file_kinds
from radarmotion._runtime.files import check_output
from radarmotion.cli import options
from radarmotion.cli.options import File
from radarmotion.cli.output import say_json
from radarmotion.cli.results import say_timeline, timeline_json
from radarmotion.cli.values import option


def command(
    model: options.Model,
    path: Annotated[Path, Argument(metavar="PATH", help="A recording or a map, of any length.")],
    out: Annotated[File, option("--out FILE", "The events: .csv, or .txt for Audacity.")] = None,
    picture: Annotated[File, option("--picture FILE", "Draw the timeline: .png or .pdf.")] = None,
    grammar: options.GrammarFile = None,
    causal: options.Causal = False,
    threshold: options.Threshold = None,
    report_unknown: options.ReportUnknown = False,
    zone: options.Zone = None,
    empty_room: options.EmptyRoomTake = None,
    height_m: options.Height = None,
    tilt_deg: options.Tilt = None,
    config: options.Config = None,
    method: options.OwnMethod = None,
    device: options.Device = "auto",
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Find the motions in a long recording, with their times."""
    from radarmotion.events.labels import require_not_marked, write_labels

    thresholds = options.parse_thresholds(threshold)
    if out:
        check_output(out, force, file_kinds.LABELS, file_kinds.LABELS.suffixes)
        require_not_marked(out)
    if picture:
        check_output(picture, force, file_kinds.PICTURE, file_kinds.PICTURE.suffixes)
    scene = options.parse_scene(zone, empty_room, config, height_m, tilt_deg)
    recognizer = rm.Recognizer.load(model, method, device)
    sample = recognizer.open(path, config, scene)
    timeline = recognizer.recognize(
        sample, causal=causal, grammar=grammar, thresholds=thresholds, report_unknown=report_unknown
    )
    if picture:
        from radarmotion.plot.figures import save_picture, timeline_figure

        save_picture(timeline_figure(sample, timeline), picture, force)
    if out:
        write_labels(out, timeline.events, force)
    if as_json:
        say_json(timeline_json(timeline))
    else:
        say_timeline(timeline, has_grammar=bool(grammar or recognizer.grammar))
