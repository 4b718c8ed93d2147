"""Asking a recognizer for the events of held-out takes, whole or spliced."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from heapq import nlargest
from typing import Any

import numpy as np
from PIL import Image

from radarmotion._runtime import progress
from radarmotion.core.examples import Clip, Example
from radarmotion.core.timeline import IDLE, Event, Timeline
from radarmotion.data.dataset import Entry
from radarmotion.data.loading import TRACKS_SEEN, events_within
from radarmotion.evaluate.cells import Cell
from radarmotion.evaluate.outcomes import Known, TakeAnswer
from radarmotion.evaluate.plan import Plan
from radarmotion.preprocess.splicing import splice_takes
from radarmotion.recognizer import Recognizer

PICTURES = 24
PICTURE_STEPS = 1200


def recognize_takes(
    model: Recognizer,
    plan: Plan,
    takes: Sequence[Example],
    cell: Cell,
    episode: int = 0,
    *,
    thresholds: Mapping[str, float] | None = None,
    **options: Any,
) -> list[TakeAnswer]:
    """Thresholds only filter events, so one pass without them gives both answer and curve."""
    support, grammar = cell.episodes[episode].support, plan.grammar
    count = plan.request.splice or len(cell.episodes[episode].query)
    tests = progress.track(_tests(plan, takes, cell, episode), "Recognising takes", count)
    enrolled = set(plan.samples.label[support] if support else cell.classes) & set(cell.classes)
    least = model.thresholds_in_force(thresholds)
    recognize: Callable[..., Timeline] = partial(
        model.recognize, grammar=grammar, thresholds=dict.fromkeys(least, 0.0), **options
    )
    answers: list[TakeAnswer] = []
    worst: list[tuple[int, int, Clip]] = []
    for name, known, take, crowded in tests:
        events = recognize(crowded.path, config=crowded.config) if crowded else recognize(take.clip)
        found, truth = tuple(e for e in events if e.score >= least[e.label]), take.events or ()
        actions = truth if known == "times" else [event.label for event in truth]
        answer = TakeAnswer(
            episode=episode,
            name=name,
            duration_s=take.clip.duration_s,
            known=known,
            truth=tuple(event for event in truth if event.label in enrolled),
            found=found,
            below_threshold=tuple(e for e in events if e.score < least[e.label]),
            is_legal=not grammar.check(actions) if grammar else None,
            violations=tuple(v.message for v in grammar.check(found, events.gaps))
            if grammar
            else (),
        )
        if episode == 0:
            worst = nlargest(PICTURES, [*worst, (answer.errors(), -len(answers), take.clip)])
        answers.append(answer)
    for _, place, clip in worst:
        answers[-place] = answers[-place].model_copy(update={"picture": picture(clip)})
    return answers


def _tests(
    plan: Plan, takes: Sequence[Example], cell: Cell, episode: int
) -> Iterator[tuple[str, Known, Example, Entry | None]]:
    """The name of each take, what is known of it, and the take with its true events.

    Last comes its entry if it shows several people, since its clip then holds only one of them.
    """
    samples = plan.samples.iloc[cell.episodes[episode].query]
    if plan.request.splice:
        is_timed = samples.timed[samples.motions > 0].all()
        singles = [_only(takes[sample.row], sample.label) for sample in samples.itertuples()]
        spliced = _spliced(singles, plan, np.random.default_rng([cell.seed, episode]))
        for number, take in enumerate(spliced, 1):
            yield f"spliced {episode + 1}.{number}", "times" if is_timed else "label", take, None
        return
    for row in samples.row:
        about, take = plan.takes[row], takes[row]
        crowded = plan.dataset[row] if TRACKS_SEEN in take.columns else None
        if about.timed or not about.motions:
            everyones = events_within(plan.dataset[row], len(take.clip), take.clip.step_s)
            yield about.path, "times", replace(take, events=everyones), crowded
        else:
            share_s = take.clip.duration_s / len(about.motions)
            events = (Event(n * share_s, (n + 1) * share_s, m) for n, m in enumerate(about.motions))
            known: Known = "order" if take.order else "label"
            yield about.path, known, replace(take, events=(*events,)), crowded


def _only(take: Example, label: str) -> Example:
    """A take of one motion, with any other labels that it has left to be idle time."""
    events = take.events and tuple(event for event in take.events if event.label == label)
    return replace(take, label=label, events=() if label == IDLE else events, order=None)


def _spliced(singles: list[Example], plan: Plan, rng: np.random.Generator) -> Iterator[Example]:
    request, grammar = plan.request, plan.grammar
    if request.inner_seams:
        singles = [_with_inner_seam(take, singles, rng) for take in singles]
    illegal = request.splice // 2 if grammar else 0
    for number in range(request.splice):  # One at a time, so that memory stays flat.
        yield from splice_takes(singles, 1, rng, grammar, legal=number < request.splice - illegal)


def _with_inner_seam(take: Example, pool: Sequence[Example], rng: np.random.Generator) -> Example:
    """The first half of a motion, and the second half of another take of it, as one event."""
    if take.label == IDLE:
        return take
    others = [other for other in pool if other.label == take.label and other is not take] or [take]
    other = others[rng.integers(len(others))]
    step_s = take.clip.nominal_step_s

    def middle(example: Example) -> int:
        if not example.events:
            return len(example.clip) // 2
        return round((example.events[0].start_s + example.events[0].end_s) / 2 / step_s)

    clip = Clip.join([take.clip[: middle(take)], other.clip[middle(other) :]])
    if not (take.events and other.events):
        return replace(take, clip=clip, events=None)
    end_s = other.events[0].end_s + (middle(take) - middle(other)) * step_s
    return replace(take, clip=clip, events=(replace(take.events[0], end_s=end_s),))


def picture(clip: Clip) -> bytes:
    """Time to the right; approach, or the nearest range, at the top."""
    image = Image.fromarray((255 * np.clip(clip.overview[1].T, 0, 1)).astype(np.uint8))
    image = image.resize((min(image.width, PICTURE_STEPS), min(image.height, 64)))
    image.save(png := io.BytesIO(), "PNG")
    return png.getvalue()
