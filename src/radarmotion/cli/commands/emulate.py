from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from radarmotion.cli import options
from radarmotion.cli.output import say, say_json


def command(
    take: Annotated[Path, Argument(metavar="TAKE", help="The recording to play.")],
    at: Annotated[
        str,
        Option(metavar="ADDRESS", help="A loopback address: HOST or HOST:COMMAND_PORT:DATA_PORT."),
    ] = "127.0.0.2",
    config: options.Config = None,
    speed: Annotated[float, Option(help="1 is the take's own pace.")] = 1.0,
    loop: Annotated[bool, Option("--loop", help="Play the take over and over.")] = False,
    console: Annotated[
        int | None,
        Option(
            metavar="PORT",
            min=0,
            max=65535,
            help="Offer a serial console as socket://HOST:PORT, and wait for its sensorStart.",
        ),
    ] = None,
    drop: Annotated[float, Option(min=0, max=1, help="The share of packets to lose.")] = 0.0,
    repeat: Annotated[float, Option(min=0, max=1, help="The share to send twice.")] = 0.0,
    reorder: Annotated[float, Option(min=0, max=1, help="The share to send late.")] = 0.0,
    stall_at: Annotated[
        float | None, Option(min=0, help="Fall silent at this second of the take.")
    ] = None,
    stall_for: Annotated[
        float | None, Option(min=0, help="Go on after this many seconds, not at the next start.")
    ] = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Stand in for a radar and its DCA1000 on loopback, playing a take."""
    if stall_for is not None and stall_at is None:
        raise BadParameter("--stall-for needs --stall-at.")
    import numpy as np

    from radarmotion.capture.recording import open_recording
    from radarmotion.live.emulator import Emulator
    from radarmotion.live.playback import Faults
    from radarmotion.live.signals import stop_on_signals

    faults = Faults(
        drop=drop, repeat=repeat, reorder=reorder, stall_at_s=stall_at, stall_s=stall_for
    )
    recording, rng = open_recording(take, config), np.random.default_rng(seed)
    with (
        stop_on_signals() as stop,
        Emulator(
            recording, at, rng, speed=speed, faults=faults, console_port=console, loop=loop
        ) as emulator,
    ):
        emulator.run(stop)
    if as_json:
        say_json({"frames": emulator.frames_played, "dropped_bytes": emulator.dropped_bytes})
    else:
        say(f"Played {emulator.frames_played:,} frames; dropped {emulator.dropped_bytes:,} bytes.")
