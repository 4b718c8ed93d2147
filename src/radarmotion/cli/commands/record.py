from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Exit, Option

from radarmotion.cli import options, radar_options
from radarmotion.cli.output import say, say_json

if TYPE_CHECKING:
    from radarmotion.live.recorder import RecordedTake

_STUDY_TAKE_S = 4.0
_REPEATS = 5


def command(
    card: radar_options.Card,
    config: radar_options.RadarConfig,
    out: Annotated[
        Path, Option(metavar="PATH", help="The .bin file of a take, or the folder of a study.")
    ],
    serial: radar_options.Serial = None,
    frames: Annotated[
        int | None, Option(metavar="N", min=1, help="The length of a take in frames.")
    ] = None,
    seconds: Annotated[
        float | None,
        Option(
            metavar="S", min=0, help="Its length in seconds. Default: until Ctrl-C; 4 in a study."
        ),
    ] = None,
    classes: Annotated[
        str | None, Option(metavar="LABEL,...", help="Record a study of these motions.")
    ] = None,
    repeats: Annotated[
        int, Option(metavar="N", min=1, max=1000, help="Takes of each motion.")
    ] = _REPEATS,
    countdown: Annotated[
        int, Option(metavar="S", min=0, help="Seconds before each take of a study.")
    ] = 3,
    confirm: Annotated[
        bool, Option("--confirm", help="Ask after each take whether to keep it.")
    ] = False,
    redo: Annotated[
        list[str] | None, Option(metavar="TAKE", help="Record this take again. Repeatable.")
    ] = None,
    person: Annotated[str | None, Option(metavar="NAME", help="Who moves.")] = None,
    aspect: Annotated[
        float | None, Option(metavar="DEG", help="Degrees; 0 faces the radar.")
    ] = None,
    distance: Annotated[
        float | None, Option(metavar="M", min=0, help="Metres from the radar.")
    ] = None,
    room: Annotated[str | None, Option(metavar="NAME", help="Where.")] = None,
    session: Annotated[str | None, Option(metavar="NAME", help="A name for this sitting.")] = None,
    wait: radar_options.Wait = 15.0,
    stall: radar_options.Stall = 2.0,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Record a take, or a prompted study. The same command resumes a study."""
    if frames is not None and seconds is not None:
        raise BadParameter("Give --frames or --seconds, not both.")
    if classes is not None and not options.split_list(classes):
        raise BadParameter("Expected --classes LABEL,..., but it names none.")
    if not (classes or redo or out.suffix):
        raise BadParameter("Give --out a .bin file for one take, or add --classes for a study.")
    if not (classes or redo) and (confirm or repeats != _REPEATS):
        raise BadParameter("--repeats and --confirm are for a study. Add --classes LABEL,...")
    import numpy as np

    from radarmotion.core.errors import DeviceError
    from radarmotion.devices.dca1000.radar import Radar
    from radarmotion.live.recorder import frames_in, record_take
    from radarmotion.live.signals import stop_on_signals

    numbers = {"aspect_deg": aspect, "distance_m": distance}
    given = {"person": person, "room": room, "session": session}
    given |= {name: f"{value:g}" for name, value in numbers.items() if value is not None}
    details = {name: text for name, text in given.items() if text}
    radar = Radar(card, config, serial, wait_s=wait)
    frames = frames if seconds is None else frames_in(seconds, radar.config)
    if not (classes or redo):
        with stop_on_signals() as stop:
            take = record_take(radar, out, frames, details, force=force, stop=stop, stall_s=stall)
        if take.ended_by == "silence" and frames:
            raise DeviceError(
                f"The radar fell silent after {take.frames:,} of {frames:,} frames, which are in "
                f"{out}. Check its power and cables, and the frame count in its config."
            )
        say_json(_as_json(take)) if as_json else say(_summary(take))
        return

    from radarmotion.cli.prompts import TerminalPrompter
    from radarmotion.live.study import Study, record_study

    study = Study(
        folder=out,
        classes=options.split_list(classes),
        repeats=repeats,
        frames=frames or frames_in(_STUDY_TAKE_S, radar.config),
        details=details,
        redo=[Path(name).as_posix().removeprefix(f"{out.as_posix()}/") for name in redo or ()],
        countdown_s=countdown,
    )
    with stop_on_signals() as stop:
        prompter, rng = TerminalPrompter(confirm), np.random.default_rng(seed)
        takes = list(record_study(radar, study, prompter, rng, stop, stall))
    if stop.is_set():
        prompter.end_line()
    if as_json:
        listed = list(map(_as_json, takes))
        say_json({"index": str(study.index), "takes": listed, "complete": not stop.is_set()})
    else:
        rest = "Run the same command again to go on." if stop.is_set() else "The study is complete."
        say(f"Added {len(takes)} take(s) to {study.index}. {rest}")
    if stop.is_set():
        raise Exit(1)


def _as_json(take: "RecordedTake") -> dict[str, Any]:
    return vars(take) | {"path": str(take.path)}


def _summary(take: "RecordedTake") -> str:
    if not take.frames:
        return "Stopped before the first frame. Nothing was written."
    ending = " Then the radar fell silent." if take.ended_by == "silence" else ""
    return (
        f"Wrote {take.frames:,} frames ({take.duration_s:.1f} s) to {take.path}; "
        f"{take.lost_bytes:,} bytes were lost ({take.lost_share:.2%}).{ending}"
    )
