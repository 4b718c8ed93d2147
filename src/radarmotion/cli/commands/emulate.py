from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter

from radarmotion.cli import options
from radarmotion.cli.options import Count, Number
from radarmotion.cli.output import note, say, say_json
from radarmotion.cli.values import check_card, option

HEADINGS = {"Faults": "--drop --repeat --reorder --stall-at --stall-for"}

_TAKE = (
    "The recording to play. Or a config, such as whole-body-60ghz or usb-60ghz, for a simulated "
    "person who follows the prompts of a study."
)
_AT = "A loopback address: HOST or HOST:COMMAND_PORT:DATA_PORT."
_BOARD = "Be a board on USB, not a card. Points and the usb- configs imply it."
_STALL_AT = "Fall silent at this time. A board has its cable pulled."
_CONSOLE = "With a card, offer a console as socket://HOST:PORT, and wait for its sensorStart."
_STALL_FOR = "Go on after this many seconds, not at the next start."


def command(
    source: Annotated[Path, Argument(metavar="TAKE", autocompletion=options.CONFIGS, help=_TAKE)],
    at: Annotated[str, option("--at ADDRESS", _AT, check_card)] = "127.0.0.2",
    config: options.Config = None,
    board: Annotated[bool, option("--board", _BOARD)] = False,
    speed: Annotated[float, option("--speed X", "1 is the take's own pace.")] = 1.0,
    loop: Annotated[bool, option("--loop", "Play the take over and over.")] = False,
    console: Annotated[Count, option("--console PORT", _CONSOLE, min=0, max=65535)] = None,
    drop: Annotated[float, option("--drop SHARE", "Packets to lose.", min=0, max=1)] = 0.0,
    repeat: Annotated[float, option("--repeat SHARE", "Those to send twice.", min=0, max=1)] = 0.0,
    reorder: Annotated[float, option("--reorder SHARE", "Those to send late.", min=0, max=1)] = 0.0,
    stall_at: Annotated[Number, option("--stall-at S", _STALL_AT, min=0)] = None,
    stall_for: Annotated[Number, option("--stall-for S", _STALL_FOR, min=0)] = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Stand in for a radar with its DCA1000, or a board on USB, on loopback."""
    if stall_for is not None and stall_at is None:
        raise BadParameter("--stall-for needs --stall-at.")
    if not speed > 0:
        raise BadParameter(f"Expected a --speed above 0, not {speed:g}. Real time is 1.")
    import numpy as np

    from radarmotion.devices.emulation import Faults
    from radarmotion.live.signals import stop_on_signals
    from radarmotion.simulate.performer import emulator_for

    faults = Faults(
        drop=drop, repeat=repeat, reorder=reorder, stall_at_s=stall_at, stall_s=stall_for
    )
    rng = np.random.default_rng(seed)
    playing = {"speed": speed, "faults": faults, "loop": loop}
    with (
        stop_on_signals() as stop,
        emulator_for(
            source, config, at, rng, board=board, console_port=console, **playing
        ) as emulator,
    ):
        note(f"Ready. Connect with {emulator.connection}")
        emulator.run(stop)
    dropped = emulator.dropped_bytes
    if as_json:
        say_json({"frames": emulator.frames_played, "dropped_bytes": dropped})
    else:
        say(f"Played {emulator.frames_played:,} frames; dropped {dropped:,} bytes.")
