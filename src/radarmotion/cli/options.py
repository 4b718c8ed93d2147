"""Arguments and options that mean the same in every command."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from radarmotion.cli import values
from radarmotion.cli.values import offering, offering_besides_files, split_list

if TYPE_CHECKING:
    from radarmotion.core.maps import Kind
    from radarmotion.dsp.scene import Scene

_METHODS = offering("model.registry:METHODS")
KINDS = offering("maps:Kind")
CONFIGS = offering_besides_files("capture.shipped:SHIPPED_CONFIGS")
GRAMMARS = offering_besides_files("events.grammar:BUILT_IN")

Data = Annotated[
    Path, Argument(metavar="DATA", help="A folder with one subfolder a class, or an index.csv.")
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A model from `enroll` or `train`.")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Force = Annotated[bool, Option("--force", help="Overwrite the output if it exists.")]
Seed = Annotated[
    int, Option("--seed", metavar="N", min=0, help="The same seed gives the same result.")
]
Config = Annotated[
    Path | None,
    Option(
        "--config",
        metavar="FILE",
        autocompletion=CONFIGS,
        help="The radar's config, if it is not beside the recording.",
    ),
]
Where = Annotated[
    list[str] | None,
    Option(
        "--where",
        metavar="COLUMN=VALUE[,VALUE]",
        callback=values.check_conditions,
        help="Use only these rows. Repeatable.",
    ),
]
Pattern = Annotated[
    str | None,
    Option(
        "--pattern",
        metavar="FORM",
        callback=values.check_pattern,
        help="Read columns from file names, as in {label}_{take}_{person}.",
    ),
]
Idle = Annotated[
    list[str] | None,
    Option("--idle", metavar="LABEL", help="A class to learn but never report. Repeatable."),
]
# Eager, because --preset is checked against it.
Method = Annotated[
    str | None,
    Option(
        "--method",
        metavar="NAME",
        is_eager=True,
        callback=values.check_methods,
        autocompletion=_METHODS,
        help="default, channel-dn4, transformer, ... or your own package.module:Class.",
    ),
]
Methods = Annotated[
    str | None,
    Option(
        "--method",
        metavar="NAME,...",
        is_eager=True,
        callback=values.check_methods,
        autocompletion=_METHODS,
        help="default, channel-dn4, transformer, ... or your own package.module:Class.",
    ),
]
Protocols = Annotated[
    str | None,
    Option(
        "--protocol",
        metavar="NAME,...",
        callback=values.check_protocols,
        autocompletion=offering(values.PROTOCOLS),
        help="adapt (the default), cross, paper or supervised.",
    ),
]
MapFormat = Annotated[
    str | None,
    Option(
        "--format",
        metavar="FORMAT",
        callback=values.check_format,
        autocompletion=offering("report.features:FORMATS"),
        help="For a folder: nc (the default), npy, png, pdf or svg.",
    ),
]
Preset = Annotated[
    str | None,
    Option(
        "--preset",
        metavar="NAME",
        callback=values.check_preset,
        autocompletion=offering(values.PRESETS),
        help="`small` for a laptop, or `paper`.",
    ),
]
Input = Annotated[
    str | None,
    Option(
        "--input",
        metavar="KIND[,KIND]",
        autocompletion=KINDS,
        help="micro-doppler, range-doppler or range-time.",
    ),
]
Base = Annotated[Path | None, Option("--base", metavar="MODEL", help="Start from this model.")]
OwnMethod = Annotated[
    str | None,
    Option(
        "--method",
        metavar="MODULE:CLASS",
        callback=values.check_methods,
        help="Trust this method of yours in the model.",
    ),
]
GrammarFile = Annotated[
    str | None,
    Option(
        "--grammar",
        metavar="FILE",
        autocompletion=GRAMMARS,
        help="The allowed transitions: a file, or `paper`.",
    ),
]
ModelOut = Annotated[Path, Option("--out", metavar="MODEL", help="The .safetensors file to write.")]
Threshold = Annotated[
    list[str] | None,
    Option("--threshold", metavar="LABEL=SCORE", help="The lowest score to report. Repeatable."),
]
ReportUnknown = Annotated[
    bool, Option("--report-unknown", help="Also report motion that was not enrolled.")
]
Zone = Annotated[
    str | None, Option("--zone", metavar="NEAR,FAR", help="Watch only this range, in metres.")
]
EmptyRoomTake = Annotated[
    Path | None,
    Option("--empty-room", metavar="TAKE", help="A take of the room alone, to ignore a fan."),
]
Steps = Annotated[
    int | None, Option("--steps", metavar="N", min=0, help="Train for this many steps.")
]
Minutes = Annotated[
    float | None, Option("--minutes", metavar="M", min=0, help="Train for this long.")
]
Scheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler."),
]
Device = Annotated[
    str,
    Option(
        "--device",
        metavar="DEVICE",
        callback=values.check_device,
        autocompletion=offering(values.DEVICES),
        help="auto, cpu, cuda, cuda:N, mps or xpu.",
    ),
]


def parse_kinds(text: str | None) -> list["Kind"]:
    from radarmotion.core.maps import Kind, KindError

    names = [name.lower().replace("_", "-") for name in split_list(text)]
    try:
        return [Kind(name) for name in dict.fromkeys(names)]
    except KindError as error:
        raise BadParameter(str(error)) from None


def parse_thresholds(items: list[str] | None) -> dict[str, float]:
    thresholds = {}
    for item in items or []:
        label, _, score = item.rpartition("=")
        if not (label and re.fullmatch(r"0?\.\d+|[01](\.0*)?", score)):
            raise BadParameter(f"Expected --threshold LABEL=SCORE, from 0 to 1, not {item!r}.")
        thresholds[label] = float(score)
    return thresholds


def parse_scene(zone: str | None, empty_room: Path | None, config: Path | None) -> "Scene":
    from radarmotion.dsp.scene import EmptyRoom, Scene
    from radarmotion.sources.recordings import open as open_recording

    try:
        near_m, far_m = map(float, split_list(zone or "0,0"))
    except ValueError:
        raise BadParameter(f"Expected --zone NEAR,FAR in metres, not {zone!r}.") from None
    room = EmptyRoom.measure(open_recording(empty_room, config)) if empty_room else None
    return Scene(zone_m=(near_m, far_m) if zone else None, empty_room=room)
