from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter

import radarmotion as rm
from radarmotion._runtime import file_kinds
from radarmotion._runtime.files import check_output
from radarmotion.cli import options
from radarmotion.cli.batch import Result, reporting_failures, try_each
from radarmotion.cli.options import File
from radarmotion.cli.output import note, say, say_json
from radarmotion.cli.results import say_timeline, timeline_json
from radarmotion.cli.values import option
from radarmotion.core.errors import DataError


def command(
    model: options.Model,
    paths: Annotated[list[Path], Argument(metavar="PATH", help="Takes of any length.")],
    out: Annotated[File, option("--out FILE", "The events: .csv, or .txt for Audacity.")] = None,
    picture: Annotated[File, option("--picture FILE", "The timeline: .png, .pdf, .svg.")] = None,
    grammar: options.GrammarFile = None,
    causal: options.Causal = False,
    threshold: options.Threshold = None,
    report_unknown: options.ReportUnknown = False,
    zone: options.Zone = None,
    zones: options.Zones = None,
    empty_room: options.EmptyRoomTake = None,
    height_m: options.Height = None,
    tilt_deg: options.Tilt = None,
    config: options.Config = None,
    method: options.OwnMethod = None,
    device: options.Device = "auto",
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Find the motions in long recordings, with their times.

    For several files, write {name} in --out and --picture: it stands for each take's name.
    """
    from radarmotion.events.labels import require_not_marked, write_labels

    thresholds, paths = options.parse_thresholds(threshold), list(dict.fromkeys(paths))
    outs, pictures = _for_each(paths, out, "--out"), _for_each(paths, picture, "--picture")
    for file in outs.values():
        check_output(file, force, file_kinds.LABELS, file_kinds.LABELS.suffixes)
        require_not_marked(file)
    for file in pictures.values():
        check_output(file, force, file_kinds.PICTURE, file_kinds.PICTURE.suffixes)
    scene = options.parse_scene(zone, empty_room, config, height_m, tilt_deg, zones)
    recognizer = rm.Recognizer.load(model, method, device)

    def recognize(path: Path) -> Result:
        take = recognizer.open(path, config, scene)
        timeline = recognizer.recognize(
            take,
            scene=scene,
            causal=causal,
            grammar=grammar,
            thresholds=thresholds,
            report_unknown=report_unknown,
        )
        if picture:
            from radarmotion.plot.figures import save_picture, timeline_figure

            figure = timeline_figure(take, timeline, _truth(path), classes=recognizer.classes)
            save_picture(figure, pictures[path], force)
        if out:
            write_labels(outs[path], timeline.events, force)
        if not as_json:
            if len(paths) > 1:
                say(f"{path}:")
            say_timeline(timeline, has_grammar=bool(grammar or recognizer.grammar))
        return timeline_json(timeline)

    found, complaint = try_each(paths, recognize), "files could not be recognised"
    with reporting_failures(found, len(paths), complaint) as (results, failed):
        if as_json:
            every = {"results": results, "failed": failed}
            say_json(every if len(paths) > 1 else results[0])


def _for_each(paths: list[Path], output: Path | None, flag: str) -> dict[Path, Path]:
    if not output:
        return {}
    files = {path: Path(str(output).replace("{name}", path.stem)) for path in paths}
    if len({str(file).casefold() for file in files.values()}) < len(paths):
        raise BadParameter(
            f"{flag} would write several takes to one file. Put {{name}} in it, as in "
            f"'{{name}}-found{output.suffix}', and give takes of different names."
        )
    return files


def _truth(take: Path) -> Iterable["rm.Event"] | None:
    from radarmotion.data.streams import marked_take

    try:
        return marked_take(take).events
    except DataError as error:
        note(f"warning: The picture shows no true labels. {error}")
        return None
