"""What a method is given to learn from and to classify, and the answers made of its scores."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from radarmotion.core.annotations import is_unknown
from radarmotion.core.errors import ModelError
from radarmotion.core.examples import Clip, Example
from radarmotion.core.numerics import softmax
from radarmotion.core.timeline import UNKNOWN
from radarmotion.model import support
from radarmotion.model.method import Episode, Method, Scores
from radarmotion.preprocess.activity import active_steps, trim_idle
from radarmotion.preprocess.segments import CONTEXT_S, single_motions

MIN_OPEN_SET_SCORE = 0.5
"""Below it, a clip is `unknown`."""
MIN_CUT_OVERLAP = 0.8
"""Of a marked motion with the stretch in which something moves, as intersection over union."""


@dataclass(frozen=True)
class Answer:
    """What a clip shows."""

    label: str
    """`best_label`, or `unknown` if the clip is like none of the classes."""
    best_label: str
    score: float
    """The probability that `best_label` is right."""


def answer(views: Scores, closed_set: bool) -> Answer:
    """One answer from the scores of every view of a motion."""
    logits = views.logits.mean(axis=0)
    best = views.classes[int(logits.argmax())]
    known = 1.0 if closed_set or views.open_set_score is None else views.open_set_score.mean()
    label = best if known >= MIN_OPEN_SET_SCORE else UNKNOWN
    return Answer(label, best, float(softmax(logits).max() * known))


def for_method(
    method: Method, examples: Sequence[Example], idle: Collection[str]
) -> Sequence[Example]:
    """Whole takes, or one clip for each motion, as the method wants them."""
    is_cut = _cuts_queries(method, examples)
    return [clip for example in examples for clip in _prepared(method, example, idle, is_cut)]


def trimmed(query: Clip) -> Clip:
    """A long take, cut down to its motion as long examples are."""
    return trim_idle(Example(query)).clip


def predict(method: Method, enrolled: Sequence[Example], clips: Sequence[Clip]) -> Scores:
    """The scores of clips, by a method whose classes come from the examples `enrolled`."""
    is_cut = _cuts_queries(method, enrolled)
    queries = [_query(clip, is_cut) for clip in clips]
    return _checked(method, method.predict(queries), method.classes, len(clips))


def predict_episodes(
    method: Method, examples: Sequence[Example], episodes: Sequence[Episode], idle: Collection[str]
) -> Iterator[Scores]:
    """As enrolling each support set and predicting its queries, but embedding each clip once."""
    given: list[Example] = []

    def give(some: Sequence[Example]) -> range:
        given.extend(some)
        return range(len(given) - len(some), len(given))

    @cache
    def as_support(example: Example, is_cut: bool) -> range:
        return give(_prepared(method, example, idle, is_cut))

    @cache
    def as_query(index: int, is_cut: bool) -> int:
        return give([Example(_query(trimmed(examples[index].clip), is_cut))])[0]

    planned = []
    for episode in episodes:
        enrolled = support.extended([], [examples[i] for i in episode.support], idle)
        is_cut = _cuts_queries(method, enrolled)
        supports = [place for example in enrolled for place in as_support(example, is_cut)]
        planned.append(Episode(supports, [as_query(i, is_cut) for i in episode.query]))
    results = iter(method.run_episodes(given, planned))
    for number, episode in enumerate(planned):
        if (scores := next(results, None)) is None:
            raise ModelError(f"{method.name} gave scores for {number} of {len(planned)} episodes.")
        labels = {name for i in episode.support for name in given[i].labels if not is_unknown(name)}
        # A method that runs episodes in its own way need not enrol them.
        is_enrolled = labels == set(method.classes) or not method.defines("run_episodes")
        classes = method.classes if is_enrolled else sorted(labels)
        yield _checked(method, scores, classes, len(episode.query))


def _prepared(method: Method, take: Example, idle: Collection[str], is_cut: bool) -> list[Example]:
    """Marked motions are cut out, as in a stream. Where queries stay whole, the take joins them."""
    if method.learns_sequences:
        return [take]
    take = trim_idle(take)
    clips = single_motions([take], idle)
    if not is_cut and len(take.events or ()) == 1 and len(clips[0].clip) < len(take.clip):
        clips.append(replace(take, label=take.labels[0]))
    return [clip for clip in clips if not is_unknown(clip.labels[0])]


def _query(clip: Clip, is_cut: bool) -> Clip:
    return clip[_motion_steps(clip)] if is_cut else clip


def _cuts_queries(method: Method, enrolled: Sequence[Example]) -> bool:
    """Whether a cut without labels gives clips like most of those that the method learns from."""
    motions = [example for example in enrolled if example.events != ()]
    return not method.learns_sequences and 2 * sum(map(_is_cut_alike, motions)) > len(motions)


@support.once_per_example
def _is_cut_alike(take: Example) -> bool:
    """Not if it has no times, or if other movement surrounds its one motion."""
    if not take.events or len(take.events) > 1:
        return bool(take.events)
    marked = take.clip.steps_between(
        take.events[0].start_s - CONTEXT_S, take.events[0].end_s + CONTEXT_S
    )
    found = _motion_steps(take.clip)
    shared = min(marked.stop, found.stop) - max(marked.start, found.start)
    return shared >= MIN_CUT_OVERLAP * (
        max(marked.stop, found.stop) - min(marked.start, found.start)
    )


def _motion_steps(clip: Clip) -> slice:
    """The stretch in which something moves, with the margins that a marked motion gets."""
    active, step_s = active_steps(clip), clip.nominal_step_s
    return clip.steps_between(active.start * step_s - CONTEXT_S, active.stop * step_s + CONTEXT_S)


def _checked(method: Method, scores: Scores, classes: Sequence[str], clips: int) -> Scores:
    logits, shape = np.asarray(scores.logits), (clips, len(classes))
    if logits.shape != shape or np.isnan(logits).any():
        found = "NaN" if logits.shape == shape else f"the shape {logits.shape}"
        raise ModelError(
            f"Expected {method.name} to give scores of the shape {shape}, one for each clip and "
            f"class, but found {found}. Check its `score`, and that it sets `classes`."
        )
    known = scores.open_set_score
    if known is not None and not (np.shape(known) == (clips,) and np.isfinite(known).all()):
        raise ModelError(f"Expected {method.name} to give one finite open-set score for each clip.")
    return replace(scores, logits=logits, classes=tuple(classes))
