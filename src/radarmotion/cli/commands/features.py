from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument

from radarmotion.cli import options
from radarmotion.cli.batch import reporting_failures
from radarmotion.cli.options import KIND_NAMES, KINDS, Text
from radarmotion.cli.output import say, say_json
from radarmotion.cli.values import check_format, offering, option

_OUT = "A .nc, .npy, .csv, .png, .pdf or .svg file, or a folder for several maps."
_FORMAT = "For a folder: nc (the default), npy, csv for points, png, pdf or svg."
_FORMATS = offering("feature_files:FORMATS")


def command(
    paths: Annotated[list[Path], Argument(metavar="PATH", help="Recordings, points or maps.")],
    out: Annotated[Path, option("--out PATH", _OUT)],
    kind: Annotated[str, option("--kind KIND[,KIND]", KIND_NAMES, offers=KINDS)] = "micro-doppler",
    file_format: Annotated[Text, option("--format FORMAT", _FORMAT, check_format, _FORMATS)] = None,
    keep_static: Annotated[bool, option("--keep-static", "Keep echoes of still things.")] = False,
    zone: options.Zone = None,
    empty_room: options.EmptyRoomTake = None,
    height_m: options.Height = None,
    tilt_deg: options.Tilt = None,
    config: options.Config = None,
    scheduler: options.Scheduler = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Turn recordings into range-time, range-Doppler or micro-Doppler maps, or points."""
    from radarmotion.feature_files import plan_jobs, write_all

    kinds = options.parse_kinds(kind) or options.parse_kinds("micro-doppler")
    jobs = plan_jobs(paths, kinds, out, file_format)
    scene = replace(
        options.parse_scene(zone, empty_room, config, height_m, tilt_deg), keep_static=keep_static
    )

    results = write_all(jobs, config, scene, force, scheduler)

    def outcomes() -> Generator[dict[str, str], None, None]:
        for job, error in results:
            if not (error or as_json):
                say(f"Wrote {job.out}")
            result = {"error": error} if error else {"out": str(job.out)}
            yield {"path": str(job.source), "kind": job.kind, **result}

    complaint = "maps could not be written"
    with (
        closing(results),
        reporting_failures(outcomes(), len(jobs), complaint) as (written, failed),
    ):
        if as_json:
            say_json({"written": written, "failed": failed})
