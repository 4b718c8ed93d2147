"""Arguments and options that mean the same in every command."""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter

from radarmotion.cli import values
from radarmotion.cli.values import offering, option, split_list

if TYPE_CHECKING:
    from radarmotion.core.maps import Kind
    from radarmotion.dsp.scene import Scene

KINDS = offering("core.maps:Kind")
CONFIGS = offering("capture.shipped:SHIPPED_CONFIGS", besides_files=True)
GRAMMARS = offering("events.grammar:BUILT_IN", besides_files=True)
KIND_NAMES = "micro-doppler, range-doppler, range-time or points."

# The types of options that may be left out.
Text = str | None
Texts = list[str] | None
File = Path | None
Count = int | None
Number = float | None

Model = Annotated[Path, Argument(metavar="MODEL", help="A model from `enroll` or `train`.")]
ModelOut = Annotated[Path, option("--out MODEL", "The .safetensors file to write.")]
Json = Annotated[bool, option("--json", "Print the result as one JSON object.")]
Force = Annotated[bool, option("--force", "Overwrite the output if it exists.")]
Seed = Annotated[int, option("--seed N", "The same seed gives the same result.", min=0)]

Data = Annotated[
    Path, Argument(metavar="DATA", help="A folder with one subfolder a class, or an index.csv.")
]
_CONFIG = "The radar's config, if it is not beside the recording."
Config = Annotated[File, option("--config FILE", _CONFIG, offers=CONFIGS)]
_WHERE = "Use only these rows. Repeatable."
Where = Annotated[Texts, option("--where COLUMN=VALUE[,VALUE]", _WHERE, values.check_conditions)]
_PATTERN = "Read columns from file names, as in {label}_{take}_{person}."
Pattern = Annotated[Text, option("--pattern FORM", _PATTERN, values.check_pattern)]
Idle = Annotated[Texts, option("--idle LABEL", "A class to learn but never report. Repeatable.")]
Zone = Annotated[Text, option("--zone NEAR,FAR", "Watch only this range, in metres.")]
Zones = Annotated[File, option("--zones F.csv", "Named parts of the floor, such as bed and door.")]
Track = Annotated[Count, option("--track N", "Who performs, if several are in view.", min=0)]
_EMPTY_ROOM = "A take of the room alone, to ignore what moves in it."
EmptyRoomTake = Annotated[File, option("--empty-room TAKE", _EMPTY_ROOM)]
Height = Annotated[Number, option("--height M", "The radar's height above the floor.", min=0)]
Tilt = Annotated[Number, option("--tilt DEG", "How far the radar looks down.", min=-90, max=90)]

_METHOD = "default, channel-dn4, transformer, ... or your own package.module:Class."
# Eager, because --preset is checked against it.
_method = partial(
    option, check=values.check_methods, offers=offering("model.registry:METHODS"), is_eager=True
)
Method = Annotated[Text, _method("--method NAME", _METHOD)]
Methods = Annotated[Text, _method("--method NAME,...", _METHOD)]
_OWN_METHOD = "Trust this method of yours in the model."
OwnMethod = Annotated[Text, option("--method MODULE:CLASS", _OWN_METHOD, values.check_methods)]
_PRESET, _PRESETS = "`small` for a laptop, or `paper`.", offering(values.PRESETS)
Preset = Annotated[
    Text, option("--preset NAME", _PRESET, offers=_PRESETS, callback=values.check_preset)
]
Input = Annotated[Text, option("--input KIND[,KIND]", KIND_NAMES, offers=KINDS)]
Background = Annotated[
    Texts, option("--background TAKE", "What else goes on in the room, unlabelled. Repeatable.")
]
Base = Annotated[File, option("--base MODEL", "Start from this model.")]
Steps = Annotated[Count, option("--steps N", "Train for this many steps.", min=0)]
Minutes = Annotated[Number, option("--minutes M", "Train for this long.", min=0)]
_PLATEAU = "Stop the papers' methods once their loss on held-back takes stops falling."
UntilPlateau = Annotated[bool, option("--until-plateau", _PLATEAU)]
_PROTOCOL = "adapt (the default), cross, paper, supervised or unlabelled."
_PROTOCOLS = offering(values.PROTOCOLS)
Protocols = Annotated[
    Text, option("--protocol NAME,...", _PROTOCOL, values.check_protocols, _PROTOCOLS)
]

_GRAMMAR = "The allowed transitions: a file, or `paper`."
GrammarFile = Annotated[Text, option("--grammar FILE", _GRAMMAR, offers=GRAMMARS)]
_THRESHOLD = "The lowest score to report. Repeatable."
Threshold = Annotated[Texts, option("--threshold LABEL=SCORE", _THRESHOLD)]
_REPORT_UNKNOWN = "Also report motion that was not enrolled."
ReportUnknown = Annotated[bool, option("--report-unknown", _REPORT_UNKNOWN)]

_SCHEDULER = "Run on the workers of this Dask scheduler."
Scheduler = Annotated[Text, option("--scheduler ADDRESS", _SCHEDULER)]
_DEVICE, _DEVICES = "auto, cpu, cuda, cuda:N, mps or xpu.", offering(values.DEVICES)
Device = Annotated[str, option("--device DEVICE", _DEVICE, values.check_device, _DEVICES)]

_CARD = option(
    "--card ADDRESS",
    "The DCA1000, as HOST or HOST:COMMAND_PORT:DATA_PORT. From the factory it is at "
    "192.168.33.180, and sends to this computer at 192.168.33.30.",
    values.check_card,
)
Card = Annotated[Text, _CARD]
_BOARD = (
    "A board on USB, with no card: its command and data ports as COM4,COM5, the one port of an "
    "xWRL6432, `infineon`, or an emulator's address."
)
Board = Annotated[Text, option("--board PORTS", _BOARD)]
_RADAR_CONFIG = (
    "The radar's config, a take made with it, or a shipped one: room-60ghz, usb-60ghz, ..."
)
RadarConfig = Annotated[Path, option("--config FILE", _RADAR_CONFIG, offers=CONFIGS)]
_SERIAL = (
    "With --card, set up and start the radar on this port, as COM4 or /dev/ttyACM0. Without it, "
    "start the radar yourself once the card is armed."
)
Serial = Annotated[Text, option("--serial PORT", _SERIAL)]
Wait = Annotated[float, option("--wait S", "Give up on a radar that is silent this long.", min=0)]
Stall = Annotated[float, option("--stall S", "Seconds of silence that count as a stall.", min=0)]
ClosedSet = Annotated[bool, option("--closed-set", "Name a class, never `unknown`.")]
Causal = Annotated[bool, option("--causal", "Decide within a fixed lag, as `live` does.")]
Report = Annotated[File, option("--report F.html", "Write an HTML report.")]
ResultsCsv = Annotated[File, option("--csv F.csv", "Write the results.")]
Latex = Annotated[File, option("--latex F.tex", "Write the tables.")]
Figures = Annotated[File, option("--figures DIR", "Write curves and confusions, as PDF and SVG.")]
CutEvents = Annotated[bool, option("--cut-events", "Score each marked motion as a clip.")]
Predictions = Annotated[File, option("--predictions F.csv", "Write every answer.")]

EventLog = Annotated[File, option("--log F.jsonl", "Add each event and gap to this file.")]
SaveTakes = Annotated[File, option("--save-takes FOLDER", "Save a labelled take of each event.")]
_DISK_LIMIT = "Delete the oldest of those takes beyond this."
DiskLimit = Annotated[float, option("--disk-limit-mb N", _DISK_LIMIT)]
_MQTT = (
    "Send events to this broker, and announce them to Home Assistant: HOST[:PORT], or "
    "mqtt[s]://USER@HOST[:PORT] with the password in RADARMOTION_MQTT_PASSWORD."
)
Mqtt = Annotated[Text, option("--mqtt BROKER", _MQTT)]
Webhook = Annotated[Text, option("--webhook URL", "POST each event to this address, as JSON.")]
_NAME = "Of this radar, in topics and events. By default, that of the computer."
RadarName = Annotated[Text, option("--name NAME", _NAME)]


def require_one_radar(card: str | None, serial: str | None, board: str | None) -> None:
    if bool(card) == bool(board) or (serial and board):
        raise BadParameter(
            "Name one radar: --card ADDRESS, with or without --serial, for a DCA1000; or --board "
            "PORTS alone for a board on USB."
        )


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


def parse_scene(
    zone: str | None,
    empty_room: Path | None,
    config: Path | None,
    height_m: Number = None,
    tilt_deg: Number = None,
    zones: File = None,
) -> "Scene":
    from radarmotion.dsp.scene import EmptyRoom, Scene
    from radarmotion.events.zone_files import read_zones
    from radarmotion.sources.recordings import open as open_recording

    try:
        near_m, far_m = map(float, split_list(zone or "0,0"))
    except ValueError:
        raise BadParameter(f"Expected --zone NEAR,FAR in metres, not {zone!r}.") from None
    room = EmptyRoom.measure(open_recording(empty_room, config)) if empty_room else None
    return Scene(
        zone_m=(near_m, far_m) if zone else None,
        empty_room=room,
        height_m=height_m,
        tilt_deg=tilt_deg,
        zones=read_zones(zones) if zones else (),
    )
