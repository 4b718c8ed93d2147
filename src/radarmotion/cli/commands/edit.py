import re
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import BadParameter

import radarmotion as rm
from radarmotion._runtime import file_kinds
from radarmotion._runtime.files import atomic_output, check_output, protecting
from radarmotion.cli import options
from radarmotion.cli.options import File, Texts
from radarmotion.cli.output import say_json, say_table
from radarmotion.cli.results import say_saved
from radarmotion.cli.values import option
from radarmotion.core.errors import ModelError

MAY_REPLACE = ("model",)
"""The model that is replaced is kept, for --undo."""
HEADINGS = {"Changes": "--remove-example --remove --rename --wrong --background --undo"}

_RENAME = "Rename a class, or merge it into another. Repeatable."
_EXAMPLE = "Forget one example, named as in the list. Repeatable."
_WRONG = (
    "These seconds show no enrolled motion. With no times: the one event in the take's label "
    "file, or else the whole take. Repeatable."
)
_UNDO = "Go back to MODEL.bak, which an edit in place leaves. Again, to redo."
_SECONDS = r"\s*(\d+(?:[.,]\d*)?)\s*"


def command(
    model: options.Model,
    out: Annotated[File, option("--out MODEL", "The changed model.")] = None,
    remove_example: Annotated[Texts, option("--remove-example NAME", _EXAMPLE)] = None,
    remove: Annotated[Texts, option("--remove LABEL", "Forget a class. Repeatable.")] = None,
    rename: Annotated[Texts, option("--rename OLD=NEW", _RENAME)] = None,
    wrong: Annotated[Texts, option("--wrong TAKE[@START-END]", _WRONG)] = None,
    background: options.Background = None,
    undo: Annotated[bool, option("--undo", _UNDO)] = False,
    config: options.Config = None,
    method: options.OwnMethod = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """List a model's examples, or correct the model.

    With no change asked for, it lists them. Changes are made in the order of this help.
    """
    has_changes = any((remove_example, remove, rename, wrong, background))
    if undo and (has_changes or out):
        raise BadParameter("--undo works on MODEL in place, with no --out and no other change.")
    if has_changes and not out:
        raise BadParameter("Name the changed model with --out.")
    for pair in rename or ():
        if not re.fullmatch(r".+=.+", pair, re.S):
            raise BadParameter(f"Expected --rename OLD=NEW, not {pair!r}.")
    stretches = [*map(_stretch, wrong or ())]
    if out:
        with protecting(take for take, _ in stretches):
            check_output(out, force, file_kinds.MODEL)
    if undo:
        _swap_with_backup(model)
        return say_saved(rm.Recognizer.load(model, method), model, as_json)
    recognizer = rm.Recognizer.load(model, method)
    if not out:
        return _say_examples(recognizer, as_json)
    for name in remove_example or ():
        recognizer.remove_example(name)
    for label in remove or ():
        recognizer.remove(label)
    for pair in rename or ():
        # Either name may hold an equals sign.
        olds = [label for label in recognizer.classes if pair.startswith(f"{label}=")]
        old = max(olds, key=len, default=pair.partition("=")[0])
        recognizer.rename(old, pair[len(old) + 1 :])
    for take, between_s in stretches:
        recognizer.add("unknown", take, config, between_s=between_s)
    if background:
        from radarmotion.data.streams import open_streams

        recognizer.add_background(open_streams(background, config))
    with ExitStack() as stack:
        if out.exists() and out.samefile(model):
            shutil.copyfile(model, stack.enter_context(atomic_output(_backup(model), force=True)))
        recognizer.save(out, force)
    return say_saved(recognizer, out, as_json)


def _stretch(text: str) -> tuple[Path, tuple[float, float] | None]:
    """With no times, a take whose label file marks one event means that event."""
    from radarmotion.data.entries import label_file_beside
    from radarmotion.events.labels import read_labels

    if not Path(text).exists() and (found := re.fullmatch(f"(.+)@{_SECONDS}-{_SECONDS}", text)):
        start_s, end_s = (float(time.replace(",", ".")) for time in found.group(2, 3))
        return Path(found[1]), (start_s, end_s)
    labels = label_file_beside(Path(text))
    events = (read_labels(labels).events if labels else None) or ()
    if len(events) > 1:
        raise BadParameter(f"{labels} marks several events. Name one, as {text}@START-END.")
    return Path(text), (events[0].start_s, events[0].end_s) if events else None


def _backup(model: Path) -> Path:
    return model.with_name(f"{model.name}.bak")


def _swap_with_backup(model: Path) -> None:
    if not (backup := _backup(model)).is_file():
        raise ModelError(
            f"There is no {backup} to go back to. Only an edit whose --out is the model itself "
            "leaves one; any other leaves the earlier model as it was."
        )
    with atomic_output(backup, force=True) as later, atomic_output(model, force=True) as earlier:
        shutil.copyfile(model, later)
        shutil.copyfile(backup, earlier)


def _say_examples(recognizer: "rm.Recognizer", as_json: bool) -> None:
    names, misfits = recognizer.example_names(), recognizer.misfits()
    if as_json:
        return say_json({"examples": names, "misfits": misfits})
    rows = [(label, name, misfits.get(name, "")) for label, own in names.items() for name in own]
    return say_table(("class", "example", "looks like" * bool(misfits)), rows)
