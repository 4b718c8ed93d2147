from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter

import radarmotion as rm
from radarmotion._runtime import file_kinds
from radarmotion._runtime.files import check_output
from radarmotion.cli import options
from radarmotion.cli.options import Count, File
from radarmotion.cli.output import note, say, say_json, say_table
from radarmotion.cli.values import option

_PATHS = "Takes of one enrolled motion each, or folders or indexes of them. No label is read."
_EVEN = "Every take shows one of the model's classes, and each class about equally often."
_SUGGEST = "Instead, name the N takes that are most worth labelling."


def command(
    model: options.Model,
    paths: Annotated[list[Path], Argument(metavar="PATH", help=_PATHS)],
    out: Annotated[File, option("--out MODEL", "The adapted model.")] = None,
    even_classes: Annotated[bool, option("--even-classes", _EVEN)] = False,
    suggest: Annotated[Count, option("--suggest N", _SUGGEST, min=1)] = None,
    config: options.Config = None,
    method: options.OwnMethod = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Adapt a model to a new person from unlabelled takes."""
    from radarmotion.data.streams import open_streams

    if bool(out) == bool(suggest) or (suggest and even_classes):
        raise BadParameter("Give either --out, perhaps with --even-classes, or else --suggest.")
    if out:
        check_output(out, force, file_kinds.MODEL)
    recognizer, takes = rm.Recognizer.load(model, method), rm.Dataset(open_streams(paths, config))
    if not out:
        chosen = [str(takes[i].path) for i in recognizer.worth_labelling(takes, suggest or 1)]
        return say_json({"worth_labelling": chosen}) if as_json else say("\n".join(chosen))
    guesses = recognizer.adapt(takes, even_classes)
    recognizer.save(out, force)
    guessed = {*guesses.values(), *recognizer.idle}
    if missed := [name for name in recognizer.classes if name not in guessed]:
        note(
            f"warning: No take was guessed to be {', '.join(missed)}. If some are, they are now "
            "misnamed more surely: enrol a few first, such as those that --suggest names."
        )
    if as_json:
        return say_json({"model": str(out), "guesses": guesses})
    say_table(("example", "class"), guesses.items())
    return say(f"Wrote {out}, with {len(guesses)} of the {len(takes)} takes as examples.")
