from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter

import radarmotion as rm
from radarmotion.cli import options
from radarmotion.cli.options import CONFIGS, KINDS, Count, File, Number, Text
from radarmotion.cli.output import say, say_json
from radarmotion.cli.values import offering, option

HEADINGS = {
    "Takes": "--people --takes --seconds --aspect --distance --where",
    "Room and radar": "--fan --second-person --snr-db --radar-height --config",
}

_SOURCES = Argument(
    metavar="SOURCE",
    autocompletion=offering("simulate.motions:MOTIONS", besides_files=True),
    help="A motion (walk, run, squat, stand_up, jump, sit_down, fall, idle, ...), a script such as "
    "walk:3+squat+stand_up, a study (daily-life, multi-aspect or continuous), empty-room, a BVH "
    "file, or an index.csv of BVH files.",
)
_TAKES = "Of each motion by each person; in `continuous` and `daily-life`, a person."
_FEATURES = "Write these maps instead of raw samples."
_SNR = "Of 1 square metre at 2 m after both FFTs; 65 unless given."
_CONFIG = "The radar to simulate; the source's own unless given."


def command(
    sources: Annotated[list[str], _SOURCES],
    out: Annotated[Path, option("--out DIR", "The folder for the takes and index.csv.")],
    aspect: Annotated[Text, option("--aspect DEG,...", "Views; 0 faces the radar.")] = None,
    distance: Annotated[Text, option("--distance M,...", "How near the performer comes.")] = None,
    people: Annotated[Count, option("--people N", "How many people perform.", min=1)] = None,
    takes: Annotated[Count, option("--takes N", _TAKES, min=1)] = None,
    seconds: Annotated[Number, option("--seconds S", "The length of every take.", min=0.2)] = None,
    features: Annotated[Text, option("--features KIND[,KIND]", _FEATURES, offers=KINDS)] = None,
    fan: Annotated[bool, option("--fan", "Put a running fan in the room.")] = False,
    second_person: Annotated[bool, option("--second-person", "Someone paces behind.")] = False,
    snr_db: Annotated[Number, option("--snr-db DB", _SNR)] = None,
    radar_height: Annotated[Number, option("--radar-height M", "Above the floor.")] = None,
    config: Annotated[File, option("--config FILE", _CONFIG, offers=CONFIGS)] = None,
    where: options.Where = None,
    workers: Annotated[Count, option("--workers N", "Takes at once; one a core.", min=1)] = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Simulate labelled takes of people in motion, or a whole study."""
    from radarmotion.capture.config import read_config
    from radarmotion.simulate.plans import Design
    from radarmotion.simulate.studies import simulate_study

    room = {
        "fan": rm.Fan() if fan else None,
        "second_person": rm.Bystander() if second_person else None,
        "snr_db": snr_db,
        "radar_height_m": radar_height,
    }
    design = Design(
        aspects_deg=_numbers("--aspect", aspect),
        distances_m=_numbers("--distance", distance),
        people=people,
        takes=takes,
        duration_s=seconds,
        waveform=read_config(config) if config else None,
        room={name: value for name, value in room.items() if value is not None},
        where=where or (),
        seed=seed,
    )
    kinds = options.parse_kinds(features)
    study = simulate_study(
        sources, out, design, features=kinds, workers=workers, scheduler=scheduler, force=force
    )
    if as_json:
        made = {"index": str(study.index), "duration_s": study.duration_s, "takes": study.rows}
        say_json(made | {"failed": [asdict(failure) for failure in study.failed]})
    else:
        say(f"Simulated {len(study.rows)} take(s), {study.duration_s:.0f} s in all: {study.index}")
    if study.failed:
        raise rm.RadarMotionError(
            f"The study lacks {len(study.failed)} file(s) or take(s), named above."
        )


def _numbers(flag: str, text: str | None) -> list[float]:
    try:
        return [float(item) for item in options.split_list(text)]
    except ValueError:
        raise BadParameter(f"Expected numbers such as 0,45.5 for {flag}, not {text!r}.") from None
