"""Writing the maps and the points of recordings to files."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from radarmotion._runtime import file_kinds, progress
from radarmotion._runtime.cluster import map_jobs, require_shared
from radarmotion._runtime.files import DiskFullError, drafting, protecting, require_replaceable
from radarmotion.capture.shipped import or_shipped
from radarmotion.core.errors import RadarMotionError, suggest
from radarmotion.core.maps import Kind, Map
from radarmotion.dsp.scene import Scene
from radarmotion.sources.readers import open_source
from radarmotion.sources.saving import write_map

ARRAY_FORMATS = ("nc", "npy")
FORMATS = (*ARRAY_FORMATS, "csv", "png", "pdf", "svg")
_FILE_KINDS = dict.fromkeys(ARRAY_FORMATS, file_kinds.MAP) | {"csv": file_kinds.POINTS}


@dataclass(frozen=True)
class FeatureJob:
    """One map of one recording, and the file for it."""

    source: Path
    kind: Kind
    out: Path
    is_in_folder: bool = False
    """Whether `out` lies in an output folder, which is made when the first map is ready for it."""

    @property
    def format(self) -> str:
        return self.out.suffix.lower().lstrip(".")


def plan_jobs(
    sources: Sequence[Path], kinds: Sequence[Kind], out: Path, file_format: str | None = None
) -> list[FeatureJob]:
    """One map goes to the file `out`, or any number into the folder `out`, as STEM.KIND.FORMAT."""
    sources = list({source.resolve(): source for source in sources}.values())
    named_format = out.suffix.lower().lstrip(".")
    file_format = file_format and file_format.lower().lstrip(".")
    if file_format and file_format not in FORMATS:
        raise RadarMotionError(f"Cannot write {file_format!r}. {suggest(file_format, FORMATS)}")
    count = len(sources) * len(kinds)
    is_new_folder = named_format not in FORMATS and (count > 1 or file_format or not named_format)
    if out.is_dir() or is_new_folder:
        formats = {
            k: _suiting(k, file_format or "nc", len(kinds) > 1 or not file_format) for k in kinds
        }
        return [
            FeatureJob(source, kind, out / f"{stem}.{kind}.{formats[kind]}", True)
            for source, stem in zip(sources, _distinct_stems(sources), strict=True)
            for kind in kinds
        ]
    if count > 1:
        raise RadarMotionError(
            f"{count} maps cannot go into the one file {out}. "
            f"Give a folder as --out, with --format {named_format}."
        )
    if named_format not in FORMATS or file_format not in (None, named_format):
        endings = ", ".join(f".{each}" for each in ([file_format] if file_format else FORMATS))
        raise RadarMotionError(f"Expected --out to be a folder or end in {endings}, not {out}.")
    _suiting(kinds[0], named_format, may_change=False)
    return [FeatureJob(sources[0], kinds[0], out)]


def _suiting(kind: Kind, file_format: str, may_change: bool) -> str:
    """Points go into a table, and maps into arrays. A picture shows either."""
    own = ("csv",) if kind is Kind.POINTS else ARRAY_FORMATS
    if file_format in own or file_format not in _FILE_KINDS:
        return file_format
    if may_change:
        return own[0]
    raise RadarMotionError(
        f"--kind {kind} is saved as .{' or .'.join(own)} or as a picture, not as .{file_format}. "
        "A table is for --kind points."
    )


def _distinct_stems(sources: Sequence[Path]) -> list[str]:
    """Capture tools give every take the same name, so its folders are added as far as needed."""
    for ends in ([s.absolute().with_suffix("") for s in sources], [s.resolve() for s in sources]):
        for depth in range(1, max(len(end.parts) for end in ends)):
            stems = ["_".join(end.parts[1:][-depth:]) for end in ends]
            if len({stem.casefold() for stem in stems}) == len(stems):
                return stems
    return [f"{source.stem}_{number}" for number, source in enumerate(sources, 1)]


def write_all(
    jobs: Sequence[FeatureJob],
    config: Path | None,
    scene: Scene,
    force: bool = False,
    scheduler: str | None = None,
) -> Generator[tuple[FeatureJob, str | None], None, None]:
    """Yield each job with its error, or None, so that one bad file does not lose the rest.

    Maps are drafted in a scratch folder, and only this process moves them into place. So a worker
    that dies, or works on after a stop, never touches the user's files.
    """
    if not jobs:
        return
    out = jobs[0].out.parent if jobs[0].is_in_folder else jobs[0].out
    with protecting(job.source for job in jobs):
        refusals = [_error_of(_check_place, job, force) for job in jobs]
    config = config and or_shipped(config).absolute()
    folder = jobs[0].out.parent
    if jobs[0].is_in_folder:
        if out.exists() and not out.is_dir():
            raise RadarMotionError(f"Expected a folder for the maps, but {out} is a file.")
        folder = next(place for place in (out, *out.absolute().parents) if place.is_dir())
    with drafting(folder, out) as scratch:
        drafts = [FeatureJob(j.source.absolute(), j.kind, scratch / j.out.name) for j in jobs]
        allowed = (draft for draft, refusal in zip(drafts, refusals, strict=True) if not refusal)
        write = partial(_error_of, _write_draft, config=config, scene=scene)
        errors = map_jobs(write, allowed, scheduler=scheduler, if_lost=str)
        with closing(errors):
            tracked = progress.track(jobs, "Writing maps")
            for job, draft, refusal in zip(tracked, drafts, refusals, strict=True):
                yield job, refusal or next(errors) or _error_of(_publish, draft.out, job, force)


def _error_of(step: Callable[..., None], *arguments: Any, **options: Any) -> str | None:
    try:
        step(*arguments, **options)
    except DiskFullError:
        raise
    except (RadarMotionError, OSError) as error:
        return str(error)
    return None


def _check_place(job: FeatureJob, force: bool) -> None:
    require_replaceable(job.out, force, _FILE_KINDS.get(job.format, file_kinds.PICTURE))


def _write_draft(job: FeatureJob, config: Path | None, scene: Scene) -> None:
    """Stream one map to its file, in flat memory."""
    require_shared(job.out.parent)
    source = open_source(job.source, config, scene)
    with progress.task(source.name, source.steps(job.kind)) as advance:

        def blocks() -> Iterator[Map]:
            for block in source.maps(job.kind):
                yield block
                advance(len(block.power_db))

        if job.format in ARRAY_FORMATS:
            write_map(job.out, blocks(), force=True)
        elif job.format == "csv":
            from radarmotion.sources.point_tables import write_points

            write_points(job.out, source)
        elif job.kind is Kind.POINTS:
            from radarmotion.plot.figures import save_picture
            from radarmotion.plot.points import points_figure

            save_picture(points_figure(blocks(), source.scene.height_m is not None), job.out, True)
        else:
            from radarmotion.plot.figures import save_map_picture

            save_map_picture(blocks(), job.out, force=True)


def _publish(draft: Path, job: FeatureJob, force: bool) -> None:
    if not job.out.parent.is_dir():
        job.out.parent.mkdir(parents=True, exist_ok=True)
    _check_place(job, force)
    draft.replace(job.out)
