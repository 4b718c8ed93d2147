"""Long takes as a user names them: one by one, or as a folder or an index."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from radarmotion._runtime.files import PathLike
from radarmotion.core.errors import DataError
from radarmotion.data.dataset import Dataset, Entry
from radarmotion.data.entries import label_file_beside
from radarmotion.events.labels import read_labels
from radarmotion.sources.readers import reader_for

Streams = Dataset | PathLike | Iterable[Dataset | PathLike]


def open_streams(data: Streams, config: Any = None) -> list[Entry]:
    """Their takes. In one that has no labels, nothing is to be found."""
    parts = [data] if isinstance(data, Dataset | str | os.PathLike) else data
    takes = [take for part in parts for take in _takes(part, config)]
    return [take if take.is_labelled else replace(take, events=()) for take in takes]


def marked_take(path: Path, config: Any = None) -> Entry:
    """One take, with the events of the label file beside it if there is one."""
    labels = label_file_beside(path, (".csv", ".txt"))
    return Entry(path, events=read_labels(labels).events if labels else None, config=config)


def _takes(part: Dataset | PathLike, config: Any) -> Iterable[Entry]:
    if not isinstance(part, Dataset | str | os.PathLike):
        raise DataError(f"Expected a path or a Dataset, but found a {type(part).__name__}.")
    if not isinstance(part, Dataset) and reader_for(Path(part), config):
        return [marked_take(Path(part), config)]
    dataset = part if isinstance(part, Dataset) else Dataset.open(part, config=config)
    dataset.require_sound()
    return dataset
