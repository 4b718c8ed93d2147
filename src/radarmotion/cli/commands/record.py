from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Exit

import radarmotion as rm
from radarmotion.cli import options
from radarmotion.cli.options import Count, Number, Text, Texts
from radarmotion.cli.output import say, say_json
from radarmotion.cli.values import option

if TYPE_CHECKING:
    from radarmotion.live.recorder import RecordedTake

HEADINGS = {
    "Length": "--frames --seconds",
    "Study": "--classes --repeats --countdown --confirm --redo",
    "Noted with each take": "--person --aspect --distance --room --session",
}

_STUDY_TAKE_S = 4.0
_REPEATS = 5
_SECONDS = "Its length in seconds. Default: until Ctrl-C; 4 in a study."


def command(
    config: options.RadarConfig,
    out: Annotated[Path, option("--out PATH", "A take's file, or the folder of a study.")],
    card: options.Card = None,
    serial: options.Serial = None,
    board: options.Board = None,
    frames: Annotated[Count, option("--frames N", "The length of a take in frames.", min=1)] = None,
    seconds: Annotated[Number, option("--seconds S", _SECONDS, min=0)] = None,
    classes: Annotated[Text, option("--classes LABEL,...", "The motions to record.")] = None,
    repeats: Annotated[int, option("--repeats N", "Takes of each.", min=1, max=1000)] = _REPEATS,
    countdown: Annotated[int, option("--countdown S", "Seconds before each take.", min=0)] = 3,
    confirm: Annotated[bool, option("--confirm", "Ask whether to keep each take.")] = False,
    redo: Annotated[Texts, option("--redo TAKE", "Record this take again. Repeatable.")] = None,
    person: Annotated[Text, option("--person NAME", "Who moves.")] = None,
    aspect: Annotated[Number, option("--aspect DEG", "Degrees; 0 faces the radar.")] = None,
    distance: Annotated[Number, option("--distance M", "Metres from the radar.", min=0)] = None,
    room: Annotated[Text, option("--room NAME", "Where.")] = None,
    session: Annotated[Text, option("--session NAME", "A name for this sitting.")] = None,
    height: options.Height = None,
    tilt: options.Tilt = None,
    wait: options.Wait = 15.0,
    stall: options.Stall = 2.0,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Record a take, or a prompted study. The same command resumes a study."""
    options.require_one_radar(card, serial, board)
    if frames is not None and seconds is not None:
        raise BadParameter("Give --frames or --seconds, not both.")
    if classes is not None and not options.split_list(classes):
        raise BadParameter("Expected --classes LABEL,..., but it names none.")
    if not (classes or redo or (out.suffix and not out.is_dir())):
        raise BadParameter(
            "Give --out a .bin or .dat file for one take, or add --classes for a study."
        )
    if not (classes or redo) and (confirm or repeats != _REPEATS):
        raise BadParameter("--repeats and --confirm are for a study. Add --classes LABEL,...")
    import numpy as np

    from radarmotion.devices.table import connect
    from radarmotion.live.recorder import frames_in, record_take
    from radarmotion.live.signals import stop_on_signals

    numbers = {"aspect_deg": aspect, "distance_m": distance}
    given = {"person": person, "room": room, "session": session}
    given |= {name: f"{value:g}" for name, value in numbers.items() if value is not None}
    details = {name: text for name, text in given.items() if text}
    radar = connect(config, card, serial, board, wait_s=wait, stall_s=stall)
    radar.config = radar.config.mounted_at(height, tilt)
    frames = frames if seconds is None else frames_in(seconds, radar.config)
    if not (classes or redo):
        with stop_on_signals() as stop:
            take = record_take(radar, radar.take_writer(out, details, force), frames, stop)
        if take.ended_by == "silence" and frames:
            raise rm.DeviceError(
                f"The radar fell silent after {take.frames:,} of {frames:,} frames, which are in "
                f"{out}. {radar.explain_stall()}"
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
        takes = list(record_study(radar, study, prompter, rng, stop))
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
