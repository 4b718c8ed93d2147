"""Telling what a path holds, and its facts and problems as `inspect` prints them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from radarmotion._runtime import file_kinds
from radarmotion._runtime.files import check_output, protecting
from radarmotion.capture.config import ENDINGS
from radarmotion.capture.config_files import parse_file, radar_config
from radarmotion.capture.dialects.dca1000 import CaptureSettings
from radarmotion.capture.opening import open_recording
from radarmotion.capture.settings import NotAConfigError
from radarmotion.capture.shipped import or_shipped
from radarmotion.checks.config import check_config, check_recorded_config
from radarmotion.checks.description import describe_config, describe_recording
from radarmotion.checks.recording import check_recording
from radarmotion.cli.output import say, say_table, with_flags
from radarmotion.core.errors import Problem, RadarMotionError
from radarmotion.sources import point_files
from radarmotion.sources.readers import open_source, reader_for
from radarmotion.waveform import Row

_INDEX_SUFFIXES = (".csv", ".tsv")
_NO_TIME_SCALE = Problem(
    "no-time-scale",
    "Its time scale is unknown, so it can be classified but not searched for events.",
    "Give `time_step_s` or `duration_s` in an axes.json in or above its folder.",
)


@dataclass(frozen=True)
class Findings:
    kind: str
    path: Path
    facts: dict[str, Any]
    problems: Sequence[Problem] = ()
    rows: Sequence[Row] = ()
    """What a reader sees, where that is not simply the facts."""

    def to_json(self) -> dict[str, Any]:
        problems = [asdict(problem) for problem in self.problems]
        return {"kind": self.kind, "path": str(self.path), **self.facts, "problems": problems}


class DatasetOptions(NamedTuple):
    where: Sequence[str] = ()
    pattern: str | None = None
    idle: Sequence[str] = ()
    sheet: Path | None = None


def inspect_path(path: Path, config: Path | None, options: DatasetOptions, force: bool) -> Findings:
    path = or_shipped(path)
    if not path.exists():
        raise RadarMotionError(f"There is no file or folder {path}. Check the path.")
    suffix = path.suffix.lower()
    reader = reader_for(path, config)
    if not reader and (suffix in _INDEX_SUFFIXES or path.is_dir()):
        with _without_point_warnings():
            return _dataset(path, config, options, force)
    if any(options):
        raise RadarMotionError(
            f"--where, --pattern, --idle and --sheet are for a data set, but {path} is a single "
            "file. Name a folder or an index.csv."
        )
    if suffix in (".safetensors", ".onnx") or _begins_as_model(path):
        from radarmotion.model.file import describe_model

        return Findings("model", path, describe_model(path))
    if reader and reader.holds == point_files.HOLDS:
        return _points(path, config)
    if reader and reader.holds != "recording":
        return _maps(reader.holds, path, config)
    if not reader and suffix in (*ENDINGS, ".txt"):
        return _config(path)
    if reader or config:
        return _recording(path, config)
    try:
        return _config(path)  # Configs and streams are also saved under other names.
    except NotAConfigError:
        return _recording(path, config)


@contextmanager
def _without_point_warnings() -> Iterator[None]:
    """Opening a take of points warns of its problems, which the findings list too."""
    point_files.log.disabled = True
    try:
        yield
    finally:
        point_files.log.disabled = False


def _begins_as_model(path: Path) -> bool:
    """A model may have any name. In safetensors, a JSON header follows its 8-byte length."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(32)[8:].startswith(b'{"__metadata__"')


def _config(path: Path) -> Findings:
    parsed = parse_file(path)
    if isinstance(parsed, CaptureSettings):
        return Findings("capture settings", path, asdict(parsed))
    config = radar_config(parsed, path)
    rows = list(config.summary())
    return Findings("config", path, describe_config(config), check_config(config), rows)


def _recording(path: Path, config: Path | None) -> Findings:
    recording = open_recording(path, config)
    problems = [*check_recording(recording), *check_recorded_config(recording.config)]
    rows = list(recording.summary())
    return Findings("recording", path, describe_recording(recording), problems, rows)


def _maps(holds: str, path: Path, config: Path | None) -> Findings:
    source = open_source(path, config)
    for _ in source.maps(source.kinds[0]):
        pass  # Values that every other command would refuse show only when they are read.
    maps = [{**asdict(source.axes(kind)), "steps": source.steps(kind)} for kind in source.kinds]
    problems = [_NO_TIME_SCALE] * any(facts["time_step_s"] is None for facts in maps)
    return Findings(holds, path, {"maps": maps}, problems)


def _points(path: Path, config: Path | None) -> Findings:
    take = point_files.open_point_file(path, config)
    period_s, heat_axes = take.frame_period_s, take.heat_axes
    facts = {
        "format": take.format,
        "frames": take.frames,
        "points": take.points,
        "frame_period_s": period_s,
        "duration_s": period_s and round(take.steps * period_s, 6),
        "offers": list(point_files.offered_axes(take)),
        "heat_maps": heat_axes
        and {"range_bins": heat_axes.range_bins, "velocity_bins": heat_axes.velocity_bins},
        "frames_with_tracks": {f"{n} track(s)": f for n, f in take.frames_by_tracks.items() if n},
    }
    problems = [*take.problems, *[_NO_TIME_SCALE] * (period_s is None)]
    return Findings(point_files.HOLDS, path, facts, problems)


def _dataset(path: Path, config: Path | None, options: DatasetOptions, force: bool) -> Findings:
    from radarmotion.data.dataset import Dataset
    from radarmotion.data.dataset_checks import check_dataset, describe_dataset

    dataset = Dataset.open(path, options.where, config, options.pattern)
    if sheet := options.sheet:
        with protecting(entry.path for entry in dataset):
            check_output(sheet, force, file_kinds.PICTURE, file_kinds.PICTURE.suffixes)
    is_lone_take = path.is_dir() and len(dataset) == 1 and not dataset.classes
    if is_lone_take and not any(options):  # A capture's own folder.
        return inspect_path(dataset[0].path, dataset[0].config, options, force)
    facts, problems = describe_dataset(dataset, options.idle), check_dataset(dataset, options.idle)
    if sheet:
        from radarmotion.plot.contact_sheet import contact_sheet
        from radarmotion.plot.figures import save_picture

        save_picture(contact_sheet(dataset), sheet, force)
        facts["sheet"] = str(sheet)
    return Findings("data set", path, facts, problems)


def say_findings(findings: Findings) -> None:
    plain_facts = findings.facts.get("details", {}) if findings.rows else findings.facts
    # A model states all about itself, so what it lacks is not there.
    rows = _plain_rows(plain_facts, "none" if findings.kind == "model" else "unknown")
    say_table((findings.kind, str(findings.path)), [*findings.rows, *rows])
    count = len(findings.problems)
    say(f"\n{count} problem{'s' * (count > 1)}:" if count else "\nNo problems found.")
    for problem in findings.problems:
        say(f"- {'Results would be wrong. ' * problem.spoils_results}{with_flags(problem.message)}")
        say(f"  Fix: {with_flags(problem.fix)}")


def _plain_rows(facts: Mapping[str, Any], missing: str) -> Iterator[Row]:
    """A row for each fact, and for each member of one that holds tables."""
    for key, value in facts.items():
        name = key.replace("_", " ")
        if isinstance(value, dict) and any(isinstance(item, dict) for item in value.values()):
            yield from ((f"{name}: {inner}", _text(item, missing)) for inner, item in value.items())
        elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
            yield from ((name, _text(item, missing)) for item in value)
        elif value not in (None, {}, [], ""):
            yield name, _text(value, missing)


def _text(value: Any, missing: str) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_text(item, missing)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(_text(item, missing) for item in value)
    if value is None:
        return missing
    return f"{value:.4g}" if isinstance(value, float) else "; ".join(str(value).splitlines())
