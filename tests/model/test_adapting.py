"""On motions that are points in a plane, where a new person's lie to one side of the examples."""

import numpy as np
import pytest

import radarmotion as rm
from radarmotion.core.maps import Kind
from radarmotion.model.method import Scores
from radarmotion.preprocess.preprocessing import Preprocessing

CENTRES = {"left": (-1, 0), "right": (1, 0), "up": (0, 3)}


class NearestMean(rm.Method):
    def embeddings(self, clips):
        return np.array([20 * clip.levels[Kind.MICRO_DOPPLER][0] - 10 for clip in clips])

    def enroll(self, examples):
        self.classes = sorted({example.label for example in examples})
        own = ([e.clip for e in examples if e.label == label] for label in self.classes)
        self.means = np.array([self.embeddings(clips).mean(axis=0) for clips in own])

    def score(self, clips):
        return -np.square(self.embeddings(clips)[:, None] - self.means).sum(axis=2)

    def predict(self, clips):
        return Scores(logits := self.score(clips), (logits.max(axis=1) > -9).astype(float))


def takes(centre, count, shift=0.0, seed=0):
    points = np.random.default_rng(seed).normal(centre, 0.15, (count, 2)) + np.array([shift, 0])
    return [rm.Clip({Kind.MICRO_DOPPLER: np.float32([(p + 10) / 20])}, 0.1) for p in points]


def person(counts, shift):
    pairs = zip(CENTRES, counts, strict=True)
    own = [(c, n) for seed, (n, k) in enumerate(pairs) for c in takes(CENTRES[n], k, shift, seed)]
    return [clip for clip, _ in own], [label for _, label in own]


@pytest.fixture
def model():
    model = rm.Recognizer(NearestMean(), Preprocessing(inputs=(Kind.MICRO_DOPPLER,)))
    model.add_examples([rm.Example(takes(c, 1, seed=9)[0], n, name=n) for n, c in CENTRES.items()])
    return model


def errors(model, clips, labels):
    return sum(model.classify(c).best_label != n for c, n in zip(clips, labels, strict=True))


@pytest.mark.parametrize(
    ("counts", "shift", "even"), [((12, 12, 12), 1.2, True), ((20, 3, 0), 0.75, False)]
)
def test_adapting_mends_a_shift_and_is_one_step_to_undo(model, counts, shift, even):
    clips, labels = person(counts, shift)
    before = errors(model, clips, labels)
    guesses = model.adapt(clips, even_classes=even)
    assert errors(model, clips, labels) == 0 < before
    assert all(labels[int(name.split()[1]) - 1] == label for name, label in guesses.items())
    model.undo()
    assert len(model.examples) == 3 and errors(model, clips, labels) == before


def test_no_guess_is_made_of_a_strange_take_or_of_an_example(model):
    strange, example = takes((0, -8), 5), model.examples[0].clip
    assert model.adapt([*strange, example, *takes((1, 0), 1)]) == {"take 7 (guessed)": "right"}
    with pytest.raises(rm.RadarMotionError, match="No take is like any"):
        model.adapt(strange)


def test_a_stream_is_not_enrolled_as_one_motion(model):
    stream = rm.Clip.join(takes((1, 0), 400))
    with pytest.raises(rm.RadarMotionError, match="take 2 moves for 40 s"):
        model.adapt([*takes((1, 0), 1), stream])


def test_what_is_worth_labelling_is_one_of_each_doubtful_group(model):
    sure = takes((0, 3), 20)
    doubtful = takes((-0.1, -1), 4, seed=1) + takes((0.5, 1.4), 4, seed=2)
    places = model.worth_labelling([model.examples[0].clip, *sure, *doubtful], 2)
    assert sorted((place - 21) // 4 for place in places) == [0, 1]
