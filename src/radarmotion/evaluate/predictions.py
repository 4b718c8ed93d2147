"""The rows of the table of predictions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from radarmotion.core.timeline import UNKNOWN
from radarmotion.evaluate.cells import Cell
from radarmotion.evaluate.outcomes import Outcome, Row
from radarmotion.evaluate.plan import Plan
from radarmotion.evaluate.request import Protocol
from radarmotion.model.classifying import MIN_OPEN_SET_SCORE


def query_table(plan: Plan, method: str, cell: Cell, outcome: Outcome) -> pd.DataFrame:
    """A row for each clip of a cell, episode after episode."""
    codes, labels = plan.samples.label.factorize()
    classes = labels.get_indexer(cell.classes)
    enrolled = [
        np.isin(codes[e.query], codes[e.support] if cell.shots else classes) for e in cell.episodes
    ]
    asked = plan.samples.iloc[np.concatenate([episode.query for episode in cell.episodes])]
    is_closed = cell.protocol is Protocol.SAVED and not plan.answers_unknown
    table = pd.DataFrame(
        {
            "method": method,
            **cell.names,
            "task": cell.task,
            "episode": np.repeat(range(len(enrolled)), [*map(len, enrolled)]),
            **asked[["path", "piece", *["event"] * plan.request.cut_events, "label"]].reset_index(
                drop=True
            ),
            "predicted": outcome.predicted,
            "best_label": outcome.predicted,
            "score": np.multiply(
                outcome.closed_set_scores, 1 if is_closed else outcome.open_set_scores or 1
            ),
            "closed_set_score": outcome.closed_set_scores,
            "enrolled": np.concatenate(enrolled),
            "open_set_score": outcome.open_set_scores or np.nan,
            **asked[["performance", "aspect_deg"]].reset_index(drop=True),
        }
    )
    if plan.answers_unknown:
        table.loc[table.open_set_score < MIN_OPEN_SET_SCORE, "predicted"] = UNKNOWN
    return table


def event_rows(method: str, cell: Cell, outcome: Outcome) -> Iterator[Row]:
    """A row with a `label` for each true event, and one with `predicted` for each that is found."""
    for take in outcome.takes:
        row = {"method": method, **cell.names, "task": cell.task, "episode": take.episode}
        row |= {"path": take.name, "label": None, "predicted": None}
        for event in take.truth:
            times = {"start_s": event.start_s, "end_s": event.end_s}
            yield row | {"label": event.label} | (times if take.known == "times" else {})
        for event in take.found:
            times = {"start_s": event.start_s, "end_s": event.end_s}
            yield row | {"predicted": event.label, **times, "score": event.score}
