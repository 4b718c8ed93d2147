from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from radarmotion.cli import options
from radarmotion.cli.output import fail, say, say_json


def command(
    paths: Annotated[list[Path], Argument(metavar="PATH", help="Recordings, or saved maps.")],
    out: Annotated[
        Path, Option(help="A .nc, .npy, .png, .pdf or .svg file, or a folder for several maps.")
    ],
    kind: Annotated[
        str,
        Option(
            metavar="KIND[,KIND]",
            autocompletion=options.KINDS,
            help="micro-doppler, range-doppler or range-time.",
        ),
    ] = "micro-doppler",
    file_format: options.MapFormat = None,
    keep_static: Annotated[
        bool, Option("--keep-static", help="Keep the echoes of things that do not move.")
    ] = False,
    zone: options.Zone = None,
    empty_room: options.EmptyRoomTake = None,
    config: options.Config = None,
    scheduler: options.Scheduler = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Turn recordings into range-time, range-Doppler or micro-Doppler maps."""
    from dataclasses import replace

    from radarmotion.core.errors import RadarMotionError
    from radarmotion.feature_files import plan_jobs, write_all

    kinds = options.parse_kinds(kind) or options.parse_kinds("micro-doppler")
    jobs = plan_jobs(paths, kinds, out, file_format)
    scene = replace(options.parse_scene(zone, empty_room, config), keep_static=keep_static)
    written, failed = [], []
    for job, error in write_all(jobs, config, scene, force, scheduler):
        result = {"path": str(job.source), "kind": job.kind}
        if error is None:
            written.append({**result, "out": str(job.out)})
            if not as_json:
                say(f"Wrote {job.out}")
        elif len(jobs) == 1:
            raise RadarMotionError(error)
        else:
            failed.append({**result, "error": error})
            fail(error if job.source.name in error else f"{job.source}: {error}")
    if as_json:
        say_json({"written": written, "failed": failed})
    if failed:
        raise RadarMotionError(f"{len(failed)} of {len(jobs)} maps could not be written.")
