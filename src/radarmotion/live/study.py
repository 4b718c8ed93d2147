"""A prompted study: classes times repeats in shuffled order, with the index written as it goes."""

import itertools
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Protocol

import numpy as np

from radarmotion._runtime.files import atomic_output, check_output
from radarmotion._runtime.scratch import claim
from radarmotion._runtime.tables import parse_number
from radarmotion.capture.opening import open_recording
from radarmotion.checks.recording import check_recording
from radarmotion.core.annotations import SITTING_COLUMNS
from radarmotion.core.errors import DataError, DeviceError, Problem, suggest
from radarmotion.core.points import VELOCITY
from radarmotion.data.columns import usual_spellings
from radarmotion.data.dataset import write_index
from radarmotion.data.entries import INDEX_NAME, index_rows, locate
from radarmotion.devices.device import Device
from radarmotion.live.recorder import RecordedTake, capture, require_space
from radarmotion.sources.readers import open_source
from radarmotion.sources.source import Source

logger = logging.getLogger(__name__)

ATTEMPTS = 3
MAX_LOST_SHARE = 0.05

Row = dict[str, str]


class Prompter(Protocol):
    """Tells the person what to do."""

    def announce(self, label: str, number: int, total: int) -> None: ...

    def count(self, seconds_left: int) -> None:
        """Called each second. 0 is the start of the take."""

    def review(self, take: RecordedTake, problems: Sequence[Problem]) -> bool:
        """Called at the end of a take. False has it recorded again."""


@dataclass(frozen=True, kw_only=True)
class Study:
    """One sitting. A folder may hold many, which differ in their `details`."""

    folder: Path
    classes: Sequence[str] = ()
    repeats: int = 5
    frames: int
    details: Mapping[str, str] = field(default_factory=dict)
    """Columns of the index: person, aspect_deg and so on."""
    redo: Sequence[str] = ()
    """Takes of the index to record again. Their files stay, but leave the index."""
    countdown_s: int = 3

    @property
    def index(self) -> Path:
        return self.folder / INDEX_NAME

    def rows(self) -> list[Row]:
        return [row for row, _ in index_rows(self.index)] if self.index.exists() else []

    def remaining(self, rng: np.random.Generator) -> list[Row]:
        """The rows still to record: each round holds every class once, in a new order."""
        rows = self.rows()
        by_path = {row["path"]: row for row in rows}
        for name in self.redo:
            if name not in by_path:
                raise DataError(f"{self.index} has no take {name!r}. {suggest(name, by_path)}")
        _require_distinct(self.classes)
        # As in a data set, `Walk` is the `walk` that the index already has.
        usual = usual_spellings([*(row.get("label", "") for row in rows), *self.classes])
        classes = list(dict.fromkeys(usual[label] for label in self.classes))
        ours = {
            row["path"]: _meaning(usual[row.get("label", "")])
            for row in rows
            if self._is_this_sitting(row)
        }
        done, again = list(ours.values()), list(self.redo)
        for name in (name for name in by_path if not locate(name, self.folder)):
            if name in ours and ours[name] in map(_meaning, classes):
                logger.info("%s is missing, so it is recorded again.", name)
                again.append(name)
            elif name not in again:
                # Another person must not stand in for it.
                logger.warning(
                    f"{self.index} lists {name}, which is missing and is not of this sitting. "
                    "Record it with `redo=`, or delete its row."
                )
        rounds = (
            (n, classes[i]) for n in range(self.repeats) for i in rng.permutation(len(classes))
        )
        fresh = [
            {"label": label, **self.details}
            for repeat, label in rounds
            if repeat >= done.count(_meaning(label))
        ]
        return [by_path[name] for name in dict.fromkeys(again)] + fresh

    def _is_this_sitting(self, row: Row) -> bool:
        return all(
            _meaning(row.get(name, "")) == _meaning(self.details.get(name, ""))
            for name in (*SITTING_COLUMNS, *self.details)
        )


def _require_distinct(classes: Sequence[str]) -> None:
    for label, usual in usual_spellings(classes).items():
        if label != usual:
            raise DataError(
                f"{usual!r} and {label!r} would be enrolled as one class. Give them names that "
                "differ in more than case or spacing."
            )


def _meaning(cell: str) -> str | float:
    """A spreadsheet that saves the index again may turn 30 into 30.0."""
    number = parse_number(cell)
    return cell.strip() if number is None else number


def record_study(
    device: Device, study: Study, prompter: Prompter, rng: np.random.Generator, stop: Event
) -> Iterator[RecordedTake]:
    """Record what the study still lacks, and yield each take once it is in the index."""
    if study.folder.is_file():
        raise DataError(f"A study needs a folder, but {study.folder} is a file. Name a folder.")
    study.folder.mkdir(parents=True, exist_ok=True)
    if not study.index.exists() and any(study.folder.glob(f"*/*{device.take_suffix}")):
        raise DataError(
            f"{study.folder} holds takes in subfolders, which a new index would hide. Record "
            "into another folder, or list them in an index.csv first."
        )
    with claim(study.folder):
        check_output(study.index, force=True)
        if not (remaining := study.remaining(rng)):
            return
        require_space(study.folder, len(remaining) * study.frames, device)
        # The radar runs throughout: one that is started by hand cannot be lined up again.
        with device:
            while not (stop.is_set() or device.read()):
                pass
            for number, row in enumerate(remaining, 1):
                take = _good_take(device, study, row, prompter, (number, len(remaining)), stop)
                if take is None:
                    return
                _enter(study, row, take)
                yield take


def _good_take(
    device: Device, study: Study, row: Row, prompter: Prompter, place: tuple[int, int], stop: Event
) -> RecordedTake | None:
    """Record until a take passes its checks and is accepted. None if the study was stopped."""
    failures, label = 0, row.get("label", "")
    details = {name: row[name] for name in ("label", *SITTING_COLUMNS) if row.get(name)}
    while not stop.is_set():
        device.cue(label)
        prompter.announce(label, *place)
        for seconds_left in range(study.countdown_s, 0, -1):
            prompter.count(seconds_left)
            if stop.wait(1.0):
                return None
        writer = device.take_writer(_free_path(study, label, device.take_suffix), details)
        device.cue(label, study.frames * device.config.waveform.frame_period_s)
        prompter.count(0)
        take = capture(device, writer, study.frames, stop)
        if take.ended_by == "stop":
            break
        if take.ended_by == "silence":
            raise DeviceError(
                f"The radar fell silent during {take.path.name}, which is not in the index. "
                f"{device.explain_stall()} Then run the same command again to go on."
            )
        problems = _problems(take, device)
        is_accepted = prompter.review(take, problems)
        faults = [problem for problem in problems if problem.spoils_results]
        if is_accepted and not faults:
            return take
        failures += bool(faults)
        if failures == ATTEMPTS:
            raise DeviceError(f"{ATTEMPTS} takes in a row failed their check: {faults[0]}")
    return None


def _problems(take: RecordedTake, device: Device) -> list[Problem]:
    if device.sends_points:
        problems = _point_problems(open_source(take.path))
    else:
        problems = check_recording(open_recording(take.path))
    if take.lost_share > MAX_LOST_SHARE:
        message = f"{take.lost_share:.0%} of the take was lost."
        problems.insert(0, Problem("lossy-take", message, "Connect the radar directly.", True))
    return problems


def _point_problems(take: Source) -> list[Problem]:
    if take.points and any(block.values[:, VELOCITY].any() for block in take.points()):
        return []
    fix = "Unless the class is to be still, come closer, or lower the thresholds in cfarCfg."
    return [Problem("no-motion", "The board found no moving point.", fix)]


def _free_path(study: Study, label: str, suffix: str) -> Path:
    """The number keeps classes apart whose names a file system would confuse or refuse."""
    # Under the name of a missing take, a new one would pass for it before it is accepted.
    paths = [*study.folder.iterdir(), *(Path(row["path"]) for row in study.rows())]
    used = {path.name.partition("-")[0] for path in paths}
    number = next(text for n in itertools.count(1) if (text := f"{n:04}") not in used)
    words = re.findall(r"[^\W_]+", label[:40].lower())
    return study.folder / f"{number}-{'-'.join(words) or 'take'}{suffix}"


def _enter(study: Study, row: Row, take: RecordedTake) -> None:
    # The labels and the config of a take that was redone do not describe the new one.
    entered = {name: cell for name, cell in row.items() if name not in {"events", "config"}}
    rows = [each for each in study.rows() if each["path"] != row.get("path")]
    with atomic_output(study.index, updates=True) as draft:
        write_index(draft, [*rows, entered | {"path": take.path.name}])
