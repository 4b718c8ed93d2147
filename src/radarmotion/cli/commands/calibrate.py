from pathlib import Path
from typing import Annotated

from typer import Argument

import radarmotion as rm
from radarmotion._runtime import file_kinds
from radarmotion._runtime.files import check_output
from radarmotion.cli import options
from radarmotion.cli.output import say, say_json
from radarmotion.cli.values import option

MAY_REPLACE = ("model",)
"""Only its thresholds change."""

_PATHS = "Takes, folders or indexes. In a take with no labels, every event is false."


def command(
    model: options.Model,
    paths: Annotated[list[Path], Argument(metavar="PATH", help=_PATHS)],
    false_per_hour: Annotated[float, option("--false-per-hour N", "The rate to allow.", min=0)],
    out: options.ModelOut,
    causal: options.Causal = False,
    config: options.Config = None,
    method: options.OwnMethod = None,
    device: options.Device = "auto",
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Set a model's thresholds for a rate of false events."""
    check_output(out, force, file_kinds.MODEL)
    recognizer = rm.Recognizer.load(model, method, device)
    point = rm.set_thresholds(recognizer, paths, false_per_hour, config=config, causal=causal)
    recognizer.save(out, force)
    if as_json:
        return say_json({"model": str(out), **point._asdict(), "thresholds": recognizer.thresholds})
    say(f"Wrote {out}: it reports events from a score of {point.threshold:.3f}.")
    say(f"On these takes that gives {point.false_events_per_hour:.1f} false events an hour.")
    if point.found_share is None:
        return say(
            "They hold no labelled motion. `radarmotion score` shows how many it still finds."
        )
    return say(f"It finds {point.found_share:.0%} of their labelled motions.")
