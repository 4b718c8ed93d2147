"""What episodes are drawn from: whole takes, their pieces, and the events of longer takes."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from radarmotion.core.errors import DataError
from radarmotion.core.examples import Example
from radarmotion.evaluate.request import Request
from radarmotion.evaluate.takes import Take
from radarmotion.preprocess.segments import single_motions

MAX_PIECES = 1_000_000
WHOLE = -1
"""The `event` of a sample that is not one event of its take."""


def list_samples(takes: Sequence[Take], request: Request) -> pd.DataFrame:
    """A row for each sample. A whole take of several motions has an empty label."""
    pieces = request.pieces
    if pieces > 1 and len(takes) * pieces > MAX_PIECES:
        raise DataError(f"That makes over {MAX_PIECES:,} samples. Ask for fewer `pieces=`.")
    rows = []
    for index, take in enumerate(takes):
        parts = [(take.label or "", piece, WHOLE) for piece in range(pieces)]
        motions = len(take.motions)
        if request.cut_events and take.timed and motions:
            parts = [(m, piece, n) for n, m in enumerate(take.motions) for piece in range(pieces)]
            motions = 1
        elif take.label is None:
            parts += [(label, 0, event) for event, label in enumerate(take.motions)]
        columns = (take.columns.get(name, "") for name in ("session", "aspect_deg"))
        about = index, take.path, motions, take.timed, take.performance, *columns
        rows += [(*part, *about) for part in parts]
    names = ["row", "path", "motions", "timed", "performance", "session", "aspect_deg"]
    return pd.DataFrame(rows, columns=["label", "piece", "event", *names])


def cut_samples(samples: pd.DataFrame, takes: Sequence[Example], request: Request) -> list[Example]:
    """The samples as examples. A whole take stays as it is, since a user's would."""

    @cache
    def motions(row: int) -> list[Example]:
        return [m for m in single_motions([takes[row]], request.idle) if m.motions(request.idle)]

    examples = []
    for sample in samples.itertuples():
        example = takes[sample.row]
        if sample.event != WHOLE or request.cuts_pieces:
            example = motions(sample.row)[max(sample.event, 0)]
        examples.append(_piece(example, sample.piece, request) if request.cuts_pieces else example)
    return examples


def _piece(motion: Example, piece: int, request: Request) -> Example:
    clip = motion.clip
    steps = len(clip) // request.pieces
    if request.piece_s is not None:
        steps = round(request.piece_s / clip.nominal_step_s)
    steps = int(np.clip(steps, 1, len(clip)))
    centre = (piece + 0.5) * len(clip) / request.pieces
    start = int(np.clip(round(centre - steps / 2), 0, len(clip) - steps))
    return Example(clip[start : start + steps], motion.label, columns=motion.columns)
