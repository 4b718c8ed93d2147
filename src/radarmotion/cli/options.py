"""Arguments and options that mean the same in every command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from radarmotion.errors import suggest

if TYPE_CHECKING:
    from radarmotion.maps import Kind

Data = Annotated[
    Path, Argument(metavar="DATA", help="A folder with one subfolder a class, or an index.csv.")
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A model from `enroll` or `train`.")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Force = Annotated[bool, Option("--force", help="Overwrite the output if it exists.")]
Seed = Annotated[int, Option("--seed", min=0, help="The same seed gives the same result.")]
Config = Annotated[
    Path | None, Option("--config", help="The radar's config, if it is not beside the recording.")
]
Where = Annotated[
    list[str] | None,
    Option("--where", metavar="COLUMN=VALUE[,VALUE]", help="Use only these rows. Repeatable."),
]
Pattern = Annotated[
    str | None,
    Option("--pattern", help="Read columns from file names, as in {label}_{take}_{person}."),
]
Idle = Annotated[
    list[str] | None,
    Option("--idle", metavar="LABEL", help="A class to learn but never report. Repeatable."),
]
Preset = Annotated[str | None, Option("--preset", help="`small` for a laptop, or `paper`.")]
Input = Annotated[
    str | None,
    Option("--input", metavar="KIND[,KIND]", help="micro-doppler, range-doppler or range-time."),
]
Base = Annotated[Path | None, Option("--base", metavar="MODEL", help="Start from this model.")]
Steps = Annotated[int | None, Option("--steps", min=0, help="Train for this many steps.")]
Minutes = Annotated[float | None, Option("--minutes", min=0, help="Train for this long.")]
Device = Annotated[str, Option("--device", help="auto, cpu, cuda or another PyTorch device.")]


def split_list(text: str | None) -> list[str]:
    """The items of a comma-separated option."""
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def parse_kinds(text: str | None) -> list["Kind"]:
    from radarmotion.maps import Kind

    names = [name.lower().replace("_", "-") for name in split_list(text)]
    for name in names:
        if name not in list(Kind):
            raise BadParameter(f"There is no kind of map {name!r}. {suggest(name, Kind)}")
    return [Kind(name) for name in dict.fromkeys(names)]
