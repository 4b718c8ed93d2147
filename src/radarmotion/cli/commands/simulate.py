from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from radarmotion.cli import options, values
from radarmotion.cli.output import say, say_json

_SOURCES = (
    "A motion (walk, run, squat, stand_up, jump, sit_down, fall, idle, ...), a script such as "
    "walk:3+squat+stand_up, a study (multi-aspect or continuous), empty-room, a BVH file, or an "
    "index.csv of BVH files."
)


def command(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE",
            autocompletion=values.offering_besides_files("simulate.motions:MOTIONS"),
            help=_SOURCES,
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the takes and index.csv.")],
    aspect: Annotated[
        str | None, Option(metavar="DEG,...", help="0 faces the radar; a view from each.")
    ] = None,
    distance: Annotated[
        str | None, Option(metavar="M,...", help="The nearest that the performer comes.")
    ] = None,
    people: Annotated[int | None, Option(min=1, help="How many people perform.")] = None,
    takes: Annotated[
        int | None, Option(min=1, help="Of each motion by each person; in `continuous`, a person.")
    ] = None,
    seconds: Annotated[float | None, Option(min=0.2, help="The length of every take.")] = None,
    features: Annotated[
        str | None,
        Option(
            metavar="KIND[,KIND]",
            autocompletion=options.KINDS,
            help="Write these maps instead of raw samples.",
        ),
    ] = None,
    fan: Annotated[bool, Option("--fan", help="Put a running fan in the room.")] = False,
    second_person: Annotated[
        bool, Option("--second-person", help="Have someone pace behind the performer.")
    ] = False,
    snr_db: Annotated[
        float | None, Option(help="Of 1 square metre at 2 m after both FFTs; 65 unless given.")
    ] = None,
    radar_height: Annotated[float | None, Option(metavar="M", help="Above the floor.")] = None,
    config: Annotated[
        Path | None,
        Option(
            autocompletion=options.CONFIGS, help="The radar to simulate; a paper's unless given."
        ),
    ] = None,
    where: options.Where = None,
    workers: Annotated[int | None, Option(min=1, help="Takes at once; one a core.")] = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Simulate labelled takes of people in motion, or a whole study."""
    from radarmotion.capture.config import read_config
    from radarmotion.core.errors import RadarMotionError
    from radarmotion.simulate.plans import Design
    from radarmotion.simulate.room import Bystander, Fan
    from radarmotion.simulate.studies import simulate_study

    room = {
        "fan": Fan() if fan else None,
        "second_person": Bystander() if second_person else None,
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
        raise RadarMotionError(
            f"The study lacks {len(study.failed)} file(s) or take(s), named above."
        )


def _numbers(option: str, text: str | None) -> list[float]:
    try:
        return [float(item) for item in options.split_list(text)]
    except ValueError:
        raise BadParameter(f"Expected numbers such as 0,45.5 for {option}, not {text!r}.") from None
