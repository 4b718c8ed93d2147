from collections.abc import Generator
from dataclasses import asdict
from typing import Annotated, Any

from typer import Argument

import radarmotion as rm
from radarmotion._runtime import progress
from radarmotion.cli import options
from radarmotion.cli.output import going_on, say_json, say_table
from radarmotion.cli.values import option
from radarmotion.core.errors import RadarMotionError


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
    groups = [paths] if views else [[path] for path in paths]

    def outcomes() -> Generator[dict[str, Any], None, None]:
        for group in progress.track(groups, "Classifying"):
            try:
                answer = recognizer.classify(
                    *group, config=config, closed_set=closed_set, scene=scene, track=track
                )
                yield from ({"path": path, **asdict(answer)} for path in group)
            except (RadarMotionError, OSError) as error:
                yield {"path": group[0], "error": str(error)}

    with going_on(outcomes(), len(groups), "files could not be classified") as (results, failed):
        if as_json:
            say_json({"results": results, "failed": failed})
        elif results:
            rows = [(r["path"], r["label"], r["best_label"], f"{r['score']:.2f}") for r in results]
            say_table(("path", "label", "best_label", "score"), rows)
