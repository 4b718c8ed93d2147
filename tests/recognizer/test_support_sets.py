"""What users enrol is seldom tidy: classes differ in size, and takes hold long waits."""

import numpy as np
import pytest

from radarmotion import Clip, Dataset, Event, Example, Recognizer
from radarmotion.methods.default import balance
from radarmotion.model.support import drop_static
from radarmotion.preprocess.activity import with_events
from radarmotion.sources.readers import open_source
from tests.model.test_classifying import Lengths


@pytest.fixture(scope="module")
def blank(perform):
    take = perform("jump")
    return lambda: Recognizer.blank([take])


@pytest.fixture(scope="module")
def clip_of(blank, perform):
    preprocessing = blank().preprocessing
    return lambda *args, **options: preprocessing.clip(open_source(perform(*args, **options)))


@pytest.fixture(scope="module")
def crowd(clip_of):
    """Takes of a motion by many people, at aspects up to 40 degrees."""
    return lambda motion, people: [
        clip_of(motion, person, aspect_deg=10 * (person % 5), seed=person) for person in people
    ]


@pytest.fixture(scope="module")
def amid_idle(clip_of):
    """Puts a clip between two stretches of someone standing, and as long as is asked for."""
    standing = clip_of([("idle", 20.0)])
    return lambda clip, *spans_s: Clip.join(
        [Clip.join([standing] * 6).crop(0, spans_s[0]), clip, standing.crop(0, spans_s[1])]
    )


@pytest.fixture(scope="module")
def lopsided(blank, crowd, tmp_path_factory):
    model, path = blank(), tmp_path_factory.mktemp("lopsided") / "model.safetensors"
    model.add("squat", crowd("squat", range(10, 30)))
    model.add("stand_up", crowd("stand_up", [0]))
    model.save(path)
    return Recognizer.load(path)


@pytest.mark.parametrize("label", ["stand_up", "squat"])
def test_many_examples_of_one_class_do_not_erase_another(lopsided, crowd, label):
    takes = crowd(label, range(40, 50))
    assert sum(lopsided.classify(take).label == label for take in takes) >= 8
    found = [event.label for event in lopsided.recognize(Clip.join(takes))]
    assert found.count(label) > 5 and len(found) - found.count(label) <= 2


AFTER_MOTION = pytest.mark.xfail(strict=True, reason="7 are found: earlier motion costs score")


@pytest.mark.parametrize("label", [pytest.param("stand_up", marks=AFTER_MOTION), "squat"])
def test_eight_of_ten_strangers_are_found_in_one_stream(lopsided, crowd, label):
    found = lopsided.recognize(Clip.join(crowd(label, range(40, 50))))
    assert [event.label for event in found].count(label) >= 8


def test_one_real_fall_is_still_found_beside_many_waves(real_data):
    dataset = Dataset.open(real_data / "har60", "person=A,B,C,D")
    model = Recognizer.start(dataset)
    examples = model.load_examples(dataset)
    falls, waves = ([e for e in examples if e.label == label] for label in ("fall", "wave"))
    model.add_examples([falls[0], *waves])
    assert np.mean([model.classify(fall.clip).label == "fall" for fall in falls[1:]]) > 0.7


@pytest.mark.parametrize(
    ("counts", "tiers"),
    [([5, 5], [0, 0]), ([5, 11, 8], [0, 0, 0]), ([50, 1], [1, 0]), ([1, 4, 40, 6], [0, 1, 2, 1])],
)
def test_bags_are_balanced_and_keep_every_example_of_the_smallest_class(counts, tiers):
    classes = np.repeat([*range(len(counts)), -1], [*counts, 30])
    assert balance.tiers_of(classes).tolist() == tiers
    bags = list(balance.bags(classes))
    for bag in bags:
        assert len(set(bag)) == len(bag)
        sizes = np.bincount(classes[bag] + 1)
        assert sizes.min() == min(counts) and sizes.max() <= balance.max_beside(min(counts))
    assert len({tuple(bag) for bag in bags}) == len(bags)


@pytest.mark.parametrize(("before_s", "after_s"), [(20, 19), (115, 0.5)])
def test_idle_time_around_an_example_does_not_matter(blank, clip_of, amid_idle, before_s, after_s):
    model, script = blank(), ["squat", "stand_up", "squat", "stand_up"]
    takes = [(label, clip_of(label, 0, seed=seed)) for label in script[:2] for seed in range(3)]
    model.add_examples(
        [Example(amid_idle(clip, before_s, after_s), label) for label, clip in takes]
    )
    assert all(0.5 < with_events(e).events[0].duration_s < 2 for e in model.examples)
    assert [event.label for event in model.recognize(clip_of(script, seed=3))] == script
    for label in script[:2]:
        take = clip_of(label, seed=9)
        assert model.classify(take).label == model.classify(amid_idle(take, 60, 9)).label == label


def test_a_brief_motion_in_a_long_take_is_not_taken_for_a_missed_cue(clip_of):
    squat = clip_of("squat")
    still = Clip({kind: np.zeros((2000, 96), np.float32) for kind in squat.levels}, squat.step_s)
    examples = [Example(clip, "squat") for clip in (squat, squat, Clip.join([still, squat]), still)]
    assert drop_static(examples, ()) == examples[:3]


def test_every_method_gets_long_takes_cut_to_their_motion(clip_of, amid_idle, recognizer):
    model = Recognizer(Lengths(), recognizer.preprocessing)
    long = amid_idle(clip_of("squat"), 15, 15)
    model.add_examples([Example(long, "wave")])
    model.classify(long)
    assert model.method.enrolled == model.method.asked < [len(long) / 3]


@pytest.mark.parametrize("name", ["Unknown", "UNKNOWN"])
def test_unknown_is_no_class_in_any_letter_case(blank, clip_of, name):
    def enrolled(unknown):
        model = blank()
        both = Example(other, events=(Event(0.5, 1.0, unknown), Event(1.2, 2.0, "jump")))
        model.add_examples([Example(jump, "jump"), Example(walk, unknown), both])
        return model

    jump, walk, other = clip_of("jump"), clip_of("walk"), clip_of("jump", 2)
    model = enrolled(name)
    assert model.classes == ["jump"]
    np.testing.assert_equal(model.method.state().arrays, enrolled("unknown").method.state().arrays)
