"""The default method on real streams: five examples, default settings and no training.

    python scripts/real_streams.py DATA [--causal] [--tuning]

It scores the people, and the halves, on which nothing was tuned; `--tuning` scores the others,
but not their everyday takes, from which the points' encoder has its clusters of everyday movement.
"""

import argparse
import copy
import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from radarmotion import Dataset, Event, Example, Recognizer
from radarmotion.core.annotations import is_motion
from radarmotion.evaluate.curves import calibration
from radarmotion.events.metrics import Tally, compare, touching_pairs

SHOTS = 5
MARGIN_S = 0.3
PARRAD_MIDDLE_S = 302
DRAWS = 10


class Bench:
    def __init__(self, data: Path, causal: bool, tuning: bool) -> None:
        self.data, self.causal, self.tuning = data, causal, tuning
        self.scored: list[tuple[float, bool]] = []

    def find(self, model: Recognizer, source: object, truth: Sequence[Event]) -> Tally:
        found = model.recognize(source, causal=self.causal)
        self.scored += marked(truth, list(found))
        return compare(truth, found, found.duration_s)

    def parrad(self) -> Iterator[str]:
        blank, halves = parrad_halves(self.data)
        shown, tested = halves[::-1] if self.tuning else halves
        rng, shots, tallies = np.random.default_rng(0), 3 if self.tuning else SHOTS, []
        for _ in range(DRAWS):
            model = enrolled(blank, drawn_from(shown, shots, rng))
            tallies.append(self.find(model, tested.clip, tested.events))
        scores, total = [tally.f1(0.5) for tally in tallies], sum(tallies, Tally())
        yield f"F1 {np.mean(scores):.3f} ({min(scores):.2f} to {max(scores):.2f}), {shots} examples"
        yield f"{total.false_events_per_hour:.0f} false events an hour"

    def mhomeges(self) -> Iterator[str]:
        totals = [Tally()] * (2 if self.tuning else 3)
        for person in ["p806"] if self.tuning else ["p807", "p819", "p822"]:
            blank, takes = load(self.data / "mhomeges/index.csv", f"person={person}")
            examples, later = split_gestures(takes, min(map(distance_of, takes)))
            model, own = enrolled(blank, examples), [Tally()] * 2
            for is_near, take in later:
                own[not is_near] += self.find(model, take.clip, take.events)
            if not self.tuning:
                own.append(self.find(model, self.data / f"mhomeges/everyday/{person}.csv", ()))
            totals = [total + tally for total, tally in zip(totals, own, strict=True)]
            yield f"{person}: {everyday_line(*own)}"
        yield f"all: {everyday_line(*totals)}"

    def har60(self) -> Iterator[str]:
        """Only `fall` is enrolled."""
        gives_event: dict[bool, list[bool]] = {True: [], False: []}
        for person in "ABCD" if self.tuning else "EFGH":
            blank, takes = load(self.data / "har60", f"person={person}")
            examples = [take for take in takes if take.label == "fall"][:SHOTS]
            model = enrolled(blank, examples)
            for take in (take for take in takes if take not in examples):
                truth = [Event(0, take.clip.duration_s, take.label)]
                found = self.find(model, take.clip, truth).found_events
                gives_event[take.label == "fall"].append(found > 0)
        for name, own in zip(("falls", "other takes"), gives_event.values(), strict=True):
            yield f"{sum(own)} of {len(own)} {name} give an event ({np.mean(own):.1%})"

    def kaiku(self) -> Iterator[str]:
        """The takes of one half, joined as one file."""
        blank, takes = load(self.data / "kaiku", "half=early")
        labels = np.array([take.label for take in takes])
        chosen = [i for label in np.unique(labels) for i in np.flatnonzero(labels == label)[:SHOTS]]
        model = enrolled(blank, [takes[index] for index in chosen], "background")
        with joined_kaiku(self.data, *(("early", chosen) if self.tuning else ("late", ()))) as take:
            tally = self.find(model, *take)
        yield f"F1 {tally.f1(0.5):.3f}, {tally.false_events_per_hour:.0f} false events an hour"


def load(path: Path, *where: str) -> tuple[Recognizer, list[Example]]:
    """A model with no classes that suits the data, and the takes."""
    dataset = Dataset.open(path, where)
    blank = Recognizer.start(dataset)
    return blank, blank.load_examples(dataset)


def parrad_halves(data: Path) -> tuple[Recognizer, list[Example]]:
    blank, (take,) = load(data / "parrad")
    return blank, [take.crop(0, PARRAD_MIDDLE_S), take.crop(PARRAD_MIDDLE_S, take.clip.duration_s)]


def distance_of(take: Example) -> float:
    return float(take.columns["distance_m"])


def split_gestures(
    takes: Sequence[Example], distance_m: float
) -> tuple[list[Example], list[tuple[bool, Example]]]:
    """The first gestures at a distance, and the rest of each take, with whether it is there."""
    examples, later = [], []
    for take in takes:
        is_near = distance_of(take) == distance_m
        events = first_of_each(take.events, SHOTS * is_near)
        examples += [cut(take, event) for event in events]
        start_s = events[-1].end_s + MARGIN_S if events else 0
        later.append((is_near, take.crop(start_s, take.clip.duration_s)))
    return examples, later


@contextmanager
def joined_kaiku(data: Path, half: str, skip: Sequence[int]) -> Iterator[tuple[Path, list[Event]]]:
    """The takes of a half, shuffled into one file, and its events."""
    dataset = Dataset.open(data / "kaiku", f"half={half}")
    entries = [entry for index, entry in enumerate(dataset) if index not in skip]
    with tempfile.TemporaryDirectory() as folder:
        axes = Path(shutil.copy(data / "kaiku/axes.json", folder))
        step_s, arrays, truth = json.loads(axes.read_text())["time_step_s"], [], []
        for index in np.random.default_rng(0).permutation(len(entries)):
            at_s, entry = sum(map(len, arrays)) * step_s, entries[index]
            truth += [
                replace(e, start_s=at_s + e.start_s, end_s=at_s + e.end_s) for e in entry.events
            ]
            with np.load(entry.path) as file:
                arrays.append(file[file.files[0]])
        np.save(joined := Path(folder, "joined.npy"), np.concatenate(arrays))
        yield joined, truth


def drawn_from(take: Example, shots: int, rng: np.random.Generator) -> list[Example]:
    events = [take.events[index] for index in rng.permutation(len(take.events))]
    return [cut(take, event) for event in first_of_each(events, shots)]


def first_of_each(events: Sequence[Event], count: int) -> list[Event]:
    labels = sorted({event.label for event in events if is_motion(event.label)})
    return [event for label in labels for event in [e for e in events if e.label == label][:count]]


def cut(take: Example, event: Event) -> Example:
    return Example(take.clip.crop(event.start_s - MARGIN_S, event.end_s + MARGIN_S), event.label)


def enrolled(blank: Recognizer, examples: Sequence[Example], *idle: str) -> Recognizer:
    model = copy.deepcopy(blank)
    model.idle = tuple(dict.fromkeys([*blank.idle, *idle]))
    model.add_examples(examples)
    return model


def everyday_line(near: Tally, far: Tally, everyday: Tally | None = None) -> str:
    found = [
        f"{t.hits(0.25)} of {t.true_events} ({t.hits(0.25) / max(t.true_events, 1):.0%})"
        for t in (near, far)
    ]
    line = f"found {found[0]} at the enrolled distance and {found[1]} at the other"
    if everyday is None:
        return line
    return f"{line}; {everyday.false_events_per_hour:.0f} events an hour in everyday movement"


def marked(truth: Sequence[Event], found: list[Event]) -> list[tuple[float, bool]]:
    """Each event's score, and whether it is right: whether it touches a true one of its class."""
    right = {index for *_, index in touching_pairs(sorted(truth), found)}
    return [(event.score, index in right) for index, event in enumerate(found)]


def error_of(scored: Sequence[tuple[float, bool]]) -> float:
    return calibration(*zip(*scored, strict=True))["ece"]


def main() -> None:
    names = ["parrad", "mhomeges", "har60", "kaiku"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--causal", action="store_true", help="decide as live recognition does")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    args = parser.parse_args()
    bench, every = Bench(args.data, args.causal, args.tuning), []
    for name in args.only:
        bench.scored = []
        for line in getattr(bench, name)():
            print(f"{name}: {line}")
        print(f"{name}: calibration error {error_of(bench.scored):.3f}")
        every += bench.scored
    print(f"All {len(every)} events: calibration error {error_of(every):.3f}")


if __name__ == "__main__":
    main()
