"""Options that mean the same in every command that talks to a radar."""

from pathlib import Path
from typing import Annotated

from typer import Option

from radarmotion.cli.options import CONFIGS
from radarmotion.cli.values import check_card

_CARD = Option(
    "--card",
    metavar="ADDRESS",
    callback=check_card,
    help="The DCA1000, as HOST or HOST:COMMAND_PORT:DATA_PORT. From the factory it is at "
    "192.168.33.180, and sends to this computer at 192.168.33.30.",
)
Card = Annotated[str, _CARD]
OptionalCard = Annotated[str | None, _CARD]
RadarConfig = Annotated[
    Path,
    Option(
        "--config",
        metavar="FILE",
        autocompletion=CONFIGS,
        help="The radar's config, a take made with it, whole-body-60ghz or whole-body-77ghz.",
    ),
]
Serial = Annotated[
    str | None,
    Option(
        "--serial",
        metavar="PORT",
        help="Configure and start the radar on this port, as COM4 or /dev/ttyACM0. Without it, "
        "start the radar yourself once the card is armed.",
    ),
]
Wait = Annotated[
    float,
    Option("--wait", metavar="S", min=0, help="Give up on a silent radar after this many seconds."),
]
Stall = Annotated[
    float,
    Option("--stall", metavar="S", min=0, help="The seconds of silence that count as a stall."),
]
