from dataclasses import asdict
from typing import Annotated

from typer import Argument

import radarmotion as rm
from radarmotion._runtime import progress
from radarmotion.cli import options
from radarmotion.cli.batch import Result, reporting_failures, try_each
from radarmotion.cli.output import say_json, say_table
from radarmotion.cli.values import option


def command(
    model: options.Model,
    paths: Annotated[list[str], Argument(metavar="PATH", help="Recordings, arrays or pictures.")],
    closed_set: options.ClosedSet = False,
    views: Annotated[bool, option("--views", "All show one motion, from several radars.")] = False,
    config: options.Config = None,
    zone: options.Zone = None,
    track: options.Track = None,
    empty_room: options.EmptyRoomTake = None,
    height_m: options.Height = None,
    tilt_deg: options.Tilt = None,
    method: options.OwnMethod = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Name the one motion in each file."""
    recognizer = rm.Recognizer.load(model, method, device)
    scene = options.parse_scene(zone, empty_room, config, height_m, tilt_deg)
    firsts = paths[:1] if views else paths

    def classify(path: str) -> Result:
        seen_from = paths if views else [path]
        answer = recognizer.classify(
            *seen_from, config=config, closed_set=closed_set, scene=scene, track=track
        )
        return asdict(answer)

    answers = try_each(progress.track(firsts, "Classifying"), classify)
    complaint = "files could not be classified"
    with reporting_failures(answers, len(firsts), complaint) as (results, failed):
        if views:
            results = [results[0] | {"path": path} for path in paths]
        if as_json:
            say_json({"results": results, "failed": failed})
        elif results:
            rows = [(r["path"], r["label"], r["best_label"], f"{r['score']:.2f}") for r in results]
            say_table(("path", "label", "best_label", "score"), rows)
