"""The clips that were misnamed most often, each with the example that it looks most like."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image

from radarmotion.core.examples import Clip, Example
from radarmotion.evaluate.evaluation import Evaluation
from radarmotion.evaluate.outcomes import Row
from radarmotion.evaluate.request import Protocol
from radarmotion.evaluate.samples import WHOLE, cut_samples
from radarmotion.evaluate.sequences import picture
from radarmotion.preprocess.activity import active_steps
from radarmotion.preprocess.segments import single_motions

MAX_MISTAKES = 12
MAX_EXAMPLES = 100
_THUMBNAIL = (32, 16)


def worst_mistakes(evaluation: Evaluation, method: str) -> list[Row]:
    """The nearest example is among those of the wrong class that were enrolled at the time."""
    plan, labels = evaluation.plan, evaluation.plan.samples.label.tolist()
    asked: Counter[int] = Counter()
    wrong: Counter[tuple[int, str]] = Counter()
    enrolled: dict[tuple[int, str], set[int]] = defaultdict(set)
    for (name, cell), outcome in evaluation.outcomes.items():
        answers = iter(outcome.predicted)
        for episode in cell.episodes if name == method and outcome.predicted else ():
            support = (
                episode.support or plan.samples.index[plan.samples.row.isin(cell.fold.training)]
            )
            known = {labels[i] for i in support} if cell.shots else set(cell.classes)
            for query, answer in zip(episode.query, answers, strict=False):
                if labels[query] in known:
                    asked[query] += 1
                    if answer != labels[query]:
                        wrong[query, answer] += 1
                        enrolled[query, answer].update(i for i in support if labels[i] == answer)
    if not wrong:
        return []
    takes = evaluation.load_takes(method)

    @cache
    def sample(index: int) -> tuple[str, Clip]:
        row = plan.samples.iloc[[index]]
        path, event = row.path.iloc[0], row.event.iloc[0]
        name = "/".join(path.replace("\\", "/").split("/")[-2:])
        clip = cut_samples(row, takes, plan.request)[0].clip
        return name + f", motion {event + 1}" * int(event != WHOLE), clip

    worst: dict[int, str] = {}
    for query, answer in sorted(wrong, key=lambda key: (-wrong[key] / asked[key[0]], -wrong[key])):
        worst.setdefault(query, answer)
    rows = []
    for query, answer in [*worst.items()][:MAX_MISTAKES]:
        name, clip = sample(query)
        examples = [*map(sample, sorted(enrolled[query, answer])[:MAX_EXAMPLES])]
        if plan.cells[0].protocol is Protocol.SAVED:
            examples = _of_class(evaluation.saved_examples, answer)
        own = _thumbnail(clip)
        nearest = min(examples, key=lambda e: np.square(_thumbnail(e[1]) - own).sum(), default=None)
        rows.append(
            {
                "name": name,
                "label": labels[query],
                "predicted": answer,
                "times": (wrong[query, answer], asked[query]),
                "picture": picture(clip),
                "example": nearest and (nearest[0], picture(nearest[1])),
            }
        )
    return rows


def _of_class(examples: Sequence[Example], label: str) -> list[tuple[str, Clip]]:
    own = [e for e in examples if label in e.labels and (e.events or len(set(e.labels)) == 1)]
    return [(m.name, m.clip) for m in single_motions(own[:MAX_EXAMPLES]) if m.label == label]


def _thumbnail(clip: Clip) -> np.ndarray:
    """The part that moves, at a size at which timing and noise matter little."""
    levels = np.ascontiguousarray(clip[active_steps(clip)].overview[1], np.float32)
    return np.asarray(Image.fromarray(levels).resize(_THUMBNAIL))
