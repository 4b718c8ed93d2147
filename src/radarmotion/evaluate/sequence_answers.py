"""Asking a recognizer for the events of held-out takes, whole or spliced."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from PIL import Image

from radarmotion._runtime import progress
from radarmotion.core.examples import Clip, Example
from radarmotion.core.timeline import IDLE, Event
from radarmotion.evaluate.cells import Cell
from radarmotion.evaluate.material import Material
from radarmotion.evaluate.outcomes import TakeAnswer
from radarmotion.preprocess.splicing import splice_takes
from radarmotion.recognizer import Recognizer

PICTURES = 24
PICTURE_STEPS = 1200


def answer_takes(
    recognizer: Recognizer, material: Material, cell: Cell, episode: int
) -> Iterator[TakeAnswer]:
    grammar = material.plan.grammar
    count = material.plan.request.splice or len(cell.draws[episode].query)
    tests = progress.track(takes_to_test(material, cell, episode), "Recognising takes", count)
    shown = np.linspace(0, count - 1, PICTURES).round() if episode == 0 else ()
    for number, (name, known, take) in enumerate(tests):
        timeline = recognizer.recognize(take.clip)
        truth = take.events or ()
        actions = truth if known == "times" else [event.label for event in truth]
        yield TakeAnswer(
            episode=episode,
            name=name,
            duration_s=take.clip.duration_s,
            known=known,
            truth=tuple(event for event in truth if event.label in cell.classes),
            found=timeline.events,
            is_legal=not grammar.check(actions) if grammar else None,
            violations=tuple(violation.message for violation in timeline.violations),
            picture=_picture(take.clip) if number in shown else None,
        )


def takes_to_test(
    material: Material, cell: Cell, episode: int
) -> Iterator[tuple[str, Literal["times", "order", "label"], Example]]:
    """The name of each take, what is known of it, and the take with its true events."""
    plan = material.plan
    items = [plan.items[i] for i in cell.draws[episode].query]
    if plan.request.splice:
        is_timed = all(plan.takes[item.take].timed for item in items if item.label != IDLE)
        rng = np.random.default_rng([cell.seed, episode])
        singles = [material.motion_only(item) for item in items]
        for number, take in enumerate(_spliced(singles, material, rng), 1):
            yield f"spliced {episode + 1}.{number}", "times" if is_timed else "label", take
        return
    for item in items:
        about, take = plan.takes[item.take], material.takes[item.take]
        if about.timed or not about.motions:
            yield about.path, "times", take
        else:
            share_s = take.clip.duration_s / len(about.motions)
            events = (Event(n * share_s, (n + 1) * share_s, m) for n, m in enumerate(about.motions))
            known: Literal["order", "label"] = "order" if take.order else "label"
            yield about.path, known, replace(take, events=tuple(events))


def _spliced(
    singles: list[Example], material: Material, rng: np.random.Generator
) -> Iterator[Example]:
    request, grammar = material.plan.request, material.plan.grammar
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


def _picture(clip: Clip) -> bytes:
    """Time to the right; approach, or the nearest range, at the top."""
    _, levels = min(clip.levels.items(), key=lambda item: "velocity" not in item[0].dims)
    levels = levels.max(axis=2) if levels.ndim == 3 else levels
    image = Image.fromarray((255 * np.clip(levels.T, 0, 1)).astype(np.uint8))
    image = image.resize((min(image.width, PICTURE_STEPS), min(image.height, 64)))
    image.save(png := io.BytesIO(), "PNG")
    return png.getvalue()
