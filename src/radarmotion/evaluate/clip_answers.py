"""Asking a method to classify the queries of some cells."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from radarmotion._runtime import progress
from radarmotion.core.errors import ModelError
from radarmotion.evaluate.cells import Cell
from radarmotion.evaluate.material import Material
from radarmotion.evaluate.outcomes import ClipAnswers
from radarmotion.evaluate.takes import is_unreported
from radarmotion.model.method import Episode, Method, Scores


def answer_episodes(
    method: Method, material: Material, cells: Sequence[Cell]
) -> Iterator[ClipAnswers]:
    """The episodes of all the cells go to the method at once, so it embeds each sample once."""
    if not cells:
        return
    items = material.plan.items
    draws = [draw for cell in cells for draw in cell.draws]
    used = np.unique(np.concatenate([part for d in draws for part in (d.support, d.query)]))
    episodes = [
        Episode(used.searchsorted(d.support).tolist(), used.searchsorted(d.query).tolist())
        for d in draws
    ]
    scores = method.run_episodes([material.sample(items[i]) for i in used], episodes)
    tracked = progress.track(scores, f"Testing {material.contender.name}", len(episodes))
    for cell in cells:
        enrolled = [sorted({items[i].label for i in draw.support}) for draw in cell.draws]
        yield _collect(material, cell, enrolled, islice(tracked, len(cell.draws)))
    next(tracked, None)  # Lets the task end.


def answer_supervised(method: Method, material: Material, cell: Cell) -> ClipAnswers:
    clips = [material.sample(material.plan.items[i]).clip for i in cell.draws[0].query]
    return _collect(material, cell, [method.classes], [method.predict(clips)])


def _collect(
    material: Material, cell: Cell, classes: Sequence[Sequence[str]], scores: Iterable[Scores]
) -> ClipAnswers:
    """Only the best class of each query is kept, so memory does not grow with the classes."""
    name, idle = material.contender.name, material.plan.request.idle
    labels = sorted({label for own in classes for label in own})
    predicted: list[int] = []
    told = []
    for draw, own, answer in zip(cell.draws, classes, scores, strict=False):
        logits, shape = np.asarray(answer.logits), (len(draw.query), len(own))
        if logits.shape != shape or np.isnan(logits).any():
            found = "NaN" if logits.shape == shape else f"the shape {logits.shape}"
            raise ModelError(
                f"Expected {name} to give scores of the shape {shape}, one for each clip and "
                f"class, but found {found}. Check its `score`, and that it sets `classes`."
            )
        # Every query shows a motion, and `unknown` is off: so is idle.
        is_motion = [not is_unreported(label, idle) for label in own]
        best = np.where(is_motion, logits, -np.inf).argmax(axis=1)
        predicted += np.searchsorted(labels, own)[best].tolist()
        told.append(answer.open_set_score)
    if len(told) != len(cell.draws):
        raise ModelError(f"{name} gave scores for {len(told)} of {len(cell.draws)} episodes.")
    given = [own for own in told if own is not None]
    open_set_score = np.concatenate(given).tolist() if len(given) == len(told) else None
    if open_set_score and (
        len(open_set_score) != len(predicted) or not np.isfinite(open_set_score).all()
    ):
        raise ModelError(f"Expected {name} to give one finite familiarity for each clip.")
    return ClipAnswers(labels=labels, predicted=predicted, open_set_score=open_set_score)
