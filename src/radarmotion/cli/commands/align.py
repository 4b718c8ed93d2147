from pathlib import Path
from typing import Annotated

import radarmotion as rm
from radarmotion.cli import options
from radarmotion.cli.output import say, say_json
from radarmotion.cli.values import option


def command(
    model: options.Model,
    data: options.Data,
    out: Annotated[Path, option("--out DIR", "The folder for label files and an index.")],
    again: Annotated[bool, option("--again", "Also align takes that already have times.")] = False,
    where: options.Where = None,
    pattern: options.Pattern = None,
    config: options.Config = None,
    idle: options.Idle = None,
    method: options.OwnMethod = None,
    device: options.Device = "auto",
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Find the times of actions whose labels give only their order."""
    from radarmotion.data.entries import INDEX_NAME
    from radarmotion.methods.sequence.alignment import write_aligned

    dataset = rm.Dataset.open(data, where or (), config, pattern)
    recognizer = rm.Recognizer.load(model, method, device)
    rows = write_aligned(
        recognizer.method,
        recognizer.preprocessing,
        dataset.in_scene(recognizer.scene),
        out,
        idle=[*recognizer.idle, *(idle or ())],
        again=again,
        force=force,
    )
    aligned = sum(row["times"] == "aligned" for row in rows)
    if as_json:
        say_json({"index": str(out / INDEX_NAME), "takes": len(rows), "aligned": aligned})
    else:
        say(f"Wrote {out / INDEX_NAME}: {aligned} aligned, {len(rows) - aligned} had times.")
