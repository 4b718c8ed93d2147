"""The cases on which the score is fitted, each with the name of its figure. Tuning people only."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import real_streams as real
from numpy.random import Generator
from pretrain import everyday
from real_streams import SHOTS, enrolled, load
from replay import Answers, Replay, classified

from radarmotion import Clip, Example, Person, Recognizer, simulate_take
from radarmotion.core.maps import Kind
from radarmotion.devices.device import choose_config
from radarmotion.methods.default.encoders import Encoder
from radarmotion.methods.default.extractor import FeatureExtractor
from radarmotion.methods.default.support_set import SupportCache
from radarmotion.preprocess.splicing import splice
from radarmotion.simulate.daily import DailyLife
from radarmotion.simulate.waveforms import PAPER2_WAVEFORM

Cases = Iterator[tuple[str, Replay | Answers]]

GESTURE_PEOPLE, EVERYDAY_ONLY = ["p804", "p805", "p806"], "p826"
"""The shipped clusters of everyday movement come from these four."""
GESTURES_A_TAKE = 6
MOUNTS = [(0, 0), (30, 0.05)]
"""A board's tilt in degrees, and the level that its points lose."""
SMALL_RADAR = replace(PAPER2_WAVEFORM, samples=32, slope_hz_per_s=100e12, frame_period_s=0.04)
SCRIPTED = ["jump", "squat", "stand_up", "walk"]
SCRIPT = "walk squat stand_up jump walk wave_right_hand jump rotate squat stand_up"
DAILY = DailyLife(seconds=100, labels=("walk", "sit_down", "stand_up", "fall", "get_up", "pick_up"))


def parrad(data: Path, rng: Generator) -> Cases:
    blank, (tested, shown) = real.parrad_halves(data)
    for shots in [SHOTS] * 7 + [3] * 3:
        yield "parrad", Replay(enrolled(blank, real.drawn_from(shown, shots, rng)), tested)


def kaiku(data: Path, rng: Generator) -> Cases:
    blank, takes = load(data / "kaiku", "half=early")
    for order in takes, takes[::-1], *(shuffled(takes, rng) for _ in range(5)):
        model = enrolled(blank, examples := pick(order), "background")
        with real.joined_kaiku(data, "early", [*map(takes.index, examples)]) as (path, truth):
            yield "kaiku", Replay(model, Example(clip_of(blank, path), events=tuple(truth)))


def har60(data: Path, rng: Generator) -> Cases:
    blank, takes = load(data / "har60", "person=A,B,C,D")
    for own, others in by_person(takes):
        for label in "fall", "fall", rng.choice(["drink", "wave", "cough"]):
            model = enrolled(blank, examples := pick(shuffled(own, rng), [label]))
            for take in (take for take in own if take not in examples):
                yield "falls" if label == "fall" else "one class", Replay(model, splice([take]))
        for pool in others, own:
            examples = pick(shuffled(pool, rng))
            rest = shuffled([take for take in own if take not in examples], rng)
            yield "spliced", Replay(enrolled(blank, examples), splice(rest[:20]))


def clips(data: Path, rng: Generator) -> Cases:
    for name, people in ("har60", "A,B,C,D"), ("ci4r-77ghz", "p10,p14"):
        blank, takes = load(data / name, f"person={people}")
        for own, others in by_person(takes):
            labels = sorted({take.label for take in own} & {take.label for take in others})
            count = len(labels)
            sizes = (SHOTS, count), (SHOTS, count * 2 // 3), (1, count), (SHOTS, 1), (2, 3)
            for (mode, pool), size in product([("adapt", own), ("cross", others)], sizes):
                examples = pick(shuffled(pool, rng), shuffled(labels, rng)[: size[1]], size[0])
                asked = [take for take in own if take not in examples]
                figure = f"{name} {mode}" if size == sizes[0] else "other clips"
                yield figure, classified(enrolled(blank, examples), asked)


def mhomeges(data: Path, rng: Generator) -> Cases:
    """No model has the clusters of the person whose take it scores."""
    paths = {p: data / f"mhomeges/everyday/{p}.csv" for p in [*GESTURE_PEOPLE, EVERYDAY_ONLY]}
    seen = {p: everyday.recorded(Encoder.pretrained(Kind.POINTS), paths[p], rng) for p in paths}
    without = {p: with_clusters_of([seen[q] for q in seen if q != p]) for p in seen}
    for person in GESTURE_PEOPLE:
        blank, takes = load(data / "mhomeges/index.csv", f"person={person}")
        whose = person, EVERYDAY_ONLY
        at_home = [Example(clip_of(blank, paths[p]), events=()) for p in whose]
        for mount, distance_m in product(MOUNTS, sorted({*map(real.distance_of, takes)})):
            examples, later = real.split_gestures(mounted(takes, *mount, rng), distance_m)
            models = [enrolled(with_encoder(blank, without[p]), examples) for p in whose]
            for is_near, take in later:
                take = take.crop(0, take.events[:GESTURES_A_TAKE][-1].end_s + real.MARGIN_S)
                yield "same distance" if is_near else "other distance", Replay(models[0], take)
            for model, take in zip(models, mounted(at_home, *mount, rng), strict=True):
                yield "everyday", Replay(model, take)


def inras(data: Path, rng: Generator) -> Cases:
    blank, takes = load(data / "inras")
    for shown, tested in takes, takes[::-1]:
        yield "inras", Replay(enrolled(blank, [shown]), tested)


def simulated(data: Path, rng: Generator) -> Cases:
    def perform(kind: str, script: object, person: Person, **options: object) -> Example:
        seed = int(rng.integers(2**31))
        take = simulate_take(script, radars[kind], person=person, seed=seed, **options)
        return Example(clip_of(blanks[kind], take), events=tuple(take.events))

    radars = {"maps": SMALL_RADAR, "points": choose_config(Path("room-60ghz"))}
    blanks = {kind: Recognizer.blank([simulate_take("walk", radars[kind])]) for kind in radars}
    people = [Person.random(rng) for _ in range(8)]
    takes = [perform("maps", SCRIPT.split(), person, pause_s=(0, 0.8)) for person in people]
    for person in people[:2]:
        examples = [Example(perform("maps", name, person).clip, name) for name in SCRIPTED * SHOTS]
        model = enrolled(blanks["maps"], examples)
        yield from (("simulated script", Replay(model, take)) for take in takes)
    for kind, shown in ("maps", 3), ("maps", 3), ("points", 2):
        person = Person.random(rng)
        takes = [perform(kind, DAILY, person) for _ in range(shown + 2)]
        for order in [takes, takes[::-1]] if kind == "points" else [takes]:
            model = enrolled(blanks[kind], real.drawn_from(splice(order[:shown]), SHOTS, rng))
            yield from ((f"simulated {kind}", Replay(model, take)) for take in order[shown:])


SOURCES = {f.__name__: f for f in (parrad, kaiku, har60, clips, mhomeges, inras, simulated)}


def with_clusters_of(features: Sequence[np.ndarray]) -> Encoder:
    """The points' encoder with its simulated clusters, and these in place of its recorded ones."""
    shipped = Encoder.pretrained(Kind.POINTS)
    kept = shipped.everyday[: everyday.CLUSTERS["simulated"]]
    clusters = np.vstack([kept, everyday.centres(recorded=np.vstack(features))])
    return Encoder(Kind.POINTS, shipped.weights | {f"{Kind.POINTS}.everyday": clusters})


def with_encoder(blank: Recognizer, encoder: Encoder) -> Recognizer:
    encoders = (encoder if e.kind is encoder.kind else e for e in blank.method.extractor.encoders)
    model = copy.deepcopy(blank)
    model.method.support = SupportCache(FeatureExtractor(tuple(encoders)))
    return model


def mounted(takes: Sequence[Example], tilt_deg: float, loss: float, rng: Generator) -> list:
    clips = (everyday.moved(everyday.weakened(take.clip, loss, rng), tilt_deg) for take in takes)
    return [replace(take, clip=clip) for take, clip in zip(takes, clips, strict=True)]


def clip_of(blank: Recognizer, source: object) -> Clip:
    return blank.preprocessing.clip(blank.open(source))


def by_person(takes: Sequence[Example]) -> Iterator[tuple[list[Example], list[Example]]]:
    """Each person's takes, and everyone else's."""
    for person in sorted({take.columns["person"] for take in takes}):
        own = [take for take in takes if take.columns["person"] == person]
        yield own, [take for take in takes if take not in own]


def shuffled(items: Sequence, rng: Generator) -> list:
    return [items[index] for index in rng.permutation(len(items))]


def pick(takes: Sequence[Example], labels: Sequence[str] = (), shots: int = SHOTS) -> list[Example]:
    """The first takes of each label."""
    labels = sorted(labels or {take.label for take in takes})
    return [take for label in labels for take in [t for t in takes if t.label == label][:shots]]
