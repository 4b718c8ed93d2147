"""The figures of one method in one cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radarmotion.evaluate import statistics
from radarmotion.evaluate.cells import Cell
from radarmotion.evaluate.outcomes import Outcome, TakeAnswer
from radarmotion.evaluate.plan import Plan
from radarmotion.events.metrics import Tally, compare, merge_equal_neighbours

Row = dict[str, Any]
Values = NDArray[np.float64]

REJECTED_BELOW = 0.5


@dataclass(frozen=True)
class Queries:
    """Every query of a cell, episode after episode."""

    episode: NDArray[np.intp]
    item: NDArray[np.intp]
    performance: NDArray[np.intp]
    labels: list[str]
    truth: NDArray[np.intp]
    predicted: NDArray[np.intp]
    """Both are places in `labels`."""
    is_enrolled: NDArray[np.bool_]
    open_set_score: Values | None


@dataclass(frozen=True, eq=False)
class Result:
    plan: Plan
    method: str
    cell: Cell
    outcome: Outcome

    @cached_property
    def row(self) -> Row:
        cell, trained = self.cell, self.outcome.trained
        return {
            "method": self.method,
            "protocol": str(cell.protocol),
            "held_out": cell.fold.name,
            "shots": cell.shots,
            **(self._sequence_figures() if cell.is_sequence else self._clip_figures()),
            "episodes": len(cell.draws),
            "parameters": trained.parameters,
            "training_s": round(trained.seconds, 1),
            "training_steps": trained.steps,
        }

    @property
    def score_name(self) -> str:
        """The figure that methods are compared by."""
        if not self.cell.is_sequence:
            return "accuracy"
        return "f1_50" if any(take.known == "times" for take in self.outcome.takes) else "edit"

    @cached_property
    def units(self) -> Values:
        """Values whose mean is the score, for episodes or takes. They pair up across methods."""
        if self.cell.is_sequence:
            return self._take_units()
        queries = self.queries
        known = queries.is_enrolled
        is_right = (queries.truth == queries.predicted)[known]
        if len(self.cell.draws) > 1:
            return statistics.means_by(queries.episode[known], is_right)
        return statistics.ratio_units(queries.performance[known], is_right, np.ones(known.sum()))

    @cached_property
    def queries(self) -> Queries:
        answers, items, draws = self.outcome.clips, self.plan.items, self.cell.draws
        assert answers is not None
        names = sorted({*answers.labels, *(item.label for item in items)})
        labels = np.searchsorted(names, [item.label for item in items])
        classes = np.searchsorted(names, self.cell.classes)
        performances = np.array([self.plan.takes[item.take].performance for item in items])
        item = np.concatenate([draw.query for draw in draws])
        enrolled = [
            np.isin(labels[d.query], labels[d.support] if len(d.support) else classes)
            for d in draws
        ]
        return Queries(
            episode=np.repeat(np.arange(len(draws)), [len(draw.query) for draw in draws]),
            item=item,
            performance=performances[item],
            labels=names,
            truth=labels[item],
            predicted=np.searchsorted(names, answers.labels)[answers.predicted],
            is_enrolled=np.concatenate(enrolled),
            open_set_score=None
            if answers.open_set_score is None
            else np.array(answers.open_set_score),
        )

    def _clip_figures(self) -> Row:
        queries, accuracy = self.queries, float(np.clip(self.units.mean(), 0, 1))
        known = queries.is_enrolled
        takes = len(np.unique(queries.performance[known]))
        over_takes = statistics.share_interval(accuracy, takes)
        over_episodes = statistics.mean_interval(self.units) if len(self.cell.draws) > 1 else None
        figures = {
            "accuracy": accuracy,
            "ci95": min(1.0, over_takes if over_episodes is None else over_episodes),
            "ci95_takes": over_takes,
            "macro_f1": statistics.macro_f1(confusion([self])[1]),
            "ways": len(np.unique(queries.truth[known & (queries.episode == 0)])),
            "takes": takes,
        }
        return figures | (_open_set_figures(queries) if self.plan.request.unenrolled else {})

    @cached_property
    def tallies(self) -> list[Tally]:
        return [_tally(take) for take in self.outcome.takes]

    def _take_units(self) -> Values:
        pairs = list(zip(self.outcome.takes, self.tallies, strict=True))
        if self.score_name == "f1_50":
            pairs = [(take, tally) for take, tally in pairs if take.known == "times"]
            counts = [(2 * t.hits(0.5), t.true_events + t.found_events) for _, t in pairs]
        else:
            counts = [(t.most_edits - t.edits, t.most_edits) for _, t in pairs]
        right, possible = np.array(counts, float).T
        return statistics.ratio_units([take.name for take, _ in pairs], right, possible)

    def _sequence_figures(self) -> Row:
        takes = self.outcome.takes
        timed = [t for take, t in zip(takes, self.tallies, strict=True) if take.known == "times"]
        figures: Row = sum(timed, Tally()).to_json() if timed else dict.fromkeys(Tally().to_json())
        figures["edit"] = sum(self.tallies, Tally()).edit
        figures[f"{self.score_name}_ci95"] = statistics.mean_interval(self.units)
        if self.plan.grammar:
            figures |= _verdict_figures(takes)
        return figures | {"takes": len(takes), "spliced": bool(self.plan.request.splice)}


def confusion(results: Sequence[Result]) -> tuple[list[str], NDArray[np.int64]]:
    """The classes, and (truth, predicted) counts over the queries of enrolled classes."""
    labels = sorted({label for result in results for label in result.queries.labels})
    counts = np.zeros((len(labels), len(labels)), np.int64)
    for queries in (result.queries for result in results):
        places, known = np.searchsorted(labels, queries.labels), queries.is_enrolled
        np.add.at(counts, (places[queries.truth[known]], places[queries.predicted[known]]), 1)
    occurring = np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1))
    return [labels[place] for place in occurring], counts[np.ix_(occurring, occurring)]


def _open_set_figures(queries: Queries) -> Row:
    open_set_score, known = queries.open_set_score, queries.is_enrolled
    if open_set_score is None:
        return dict.fromkeys(["auroc", "auroc_pooled", "known_rejected", "unenrolled_rejected"])
    starts = np.flatnonzero(np.diff(queries.episode)) + 1
    episodes = zip(np.split(open_set_score, starts), np.split(known, starts), strict=True)
    return {
        "auroc": float(np.mean([statistics.auroc(f[k], f[~k]) for f, k in episodes])),
        "auroc_pooled": statistics.auroc(open_set_score[known], open_set_score[~known]),
        "known_rejected": float(np.mean(open_set_score[known] < REJECTED_BELOW)),
        "unenrolled_rejected": float(np.mean(open_set_score[~known] < REJECTED_BELOW)),
    }


def _tally(take: TakeAnswer) -> Tally:
    if take.known == "label":
        truth, found = merge_equal_neighbours(take.truth), merge_equal_neighbours(take.found)
        return compare(truth, found, take.duration_s)
    return compare(take.truth, take.found, take.duration_s)


def _verdict_figures(takes: Sequence[TakeAnswer]) -> Row:
    illegal = sum(not take.is_legal for take in takes)
    flagged = sum(bool(take.violations) for take in takes)
    both = sum(bool(take.violations) and not take.is_legal for take in takes)
    return {
        "illegal_takes": illegal,
        "illegal_precision": both / flagged if flagged else None,
        "illegal_recall": both / illegal if illegal else None,
    }
