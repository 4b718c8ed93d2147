from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from radarmotion.cli import options
from radarmotion.cli.output import fail, say_json, say_table


def command(
    model: options.Model,
    paths: Annotated[list[str], Argument(metavar="PATH", help="Recordings, arrays or pictures.")],
    closed_set: Annotated[
        bool, Option("--closed-set", help="Always name a class, never `unknown`.")
    ] = False,
    views: Annotated[
        bool, Option("--views", help="The files show one motion from several radars.")
    ] = False,
    config: options.Config = None,
    method: options.OwnMethod = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Name the one motion in each file."""
    from radarmotion._runtime.progress import track
    from radarmotion.core.errors import RadarMotionError
    from radarmotion.recognizer import Recognizer

    recognizer = Recognizer.load(model, method, device)
    groups = [paths] if views else [[path] for path in paths]
    results, failed = [], []
    for group in track(groups, "Classifying"):
        try:
            answer = recognizer.classify(*group, config=config, closed_set=closed_set)
        except (RadarMotionError, OSError) as error:
            if len(groups) == 1:
                raise
            failed.append({"path": group[0], "error": str(error)})
            fail(str(error) if Path(group[0]).name in str(error) else f"{group[0]}: {error}")
        else:
            results += [{"path": path, **asdict(answer)} for path in group]
    if as_json:
        say_json({"results": results, "failed": failed})
    elif results:
        rows = [(r["path"], r["label"], r["best_label"], f"{r['score']:.2f}") for r in results]
        say_table(("path", "label", "best_label", "score"), rows)
    if failed:
        raise RadarMotionError(f"{len(failed)} of {len(groups)} files could not be classified.")
