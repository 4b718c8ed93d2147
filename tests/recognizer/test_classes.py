import numpy as np
import pytest

from radarmotion import Dataset, Method, RadarMotionError, Recognizer, micro_doppler
from radarmotion.core.errors import DataError, ModelError
from radarmotion.model import support
from radarmotion.simulate.room import Room
from radarmotion.simulate.takes import simulate_room
from tests.recognizer.conftest import CLASSES, SMALL


@pytest.mark.parametrize("label", CLASSES)
def test_another_persons_take_is_named(recognizer, perform, label):
    answer = recognizer.classify(perform(label, seed=60))
    assert (answer.label, answer.best_label) == (label, label)
    assert 0.5 < answer.score <= 1


@pytest.mark.parametrize("motion", ["walk_across", "wave_right_hand", "idle"])
def test_a_motion_that_was_not_enrolled_is_unknown(recognizer, perform, motion):
    take = perform(motion, seed=61)
    assert recognizer.classify(take).label == "unknown"
    assert recognizer.classify(take, closed_set=True).label in CLASSES


def test_classes_are_added_and_removed_after_loading(recognizer, perform, tmp_path):
    recognizer.add("fall", [perform("fall", 0, seed=seed) for seed in range(3)])
    recognizer.remove("walk")
    recognizer.save(tmp_path / "new.safetensors")
    loaded, take = Recognizer.load(tmp_path / "new.safetensors"), perform("fall", seed=62)
    assert loaded.classes == ["fall", "jump", "squat", "stand_up"]
    assert loaded.classify(take) == recognizer.classify(take)
    assert loaded.classify(take).best_label == "fall"


def test_enrolled_takes_replace_training_takes_and_extend_each_other(examples, perform):
    trained = Recognizer.train(examples, steps=2)
    for count in 1, 2:
        trained.add("jump", [perform("jump", seed=count)])
        assert sum(example.label == "jump" for example in trained.examples) == count
    assert sum(example.label == "walk" for example in trained.examples) == 5


def test_enrolling_on_a_base_leaves_the_base_alone(recognizer, examples):
    jumps = Dataset.open(examples, "label=jump")
    assert len(Recognizer.enroll(jumps, base=recognizer, remove="walk").examples) == 15
    assert recognizer.classes == CLASSES
    assert len(recognizer.examples) == 20


@pytest.mark.parametrize("inputs", [["range-doppler"], ["micro-doppler", "range-time"]])
def test_other_inputs_and_their_fusion(examples, perform, inputs):
    recognizer = Recognizer.enroll(examples, inputs=inputs)
    assert [recognizer.classify(perform(c, 0, seed=63)).best_label for c in CLASSES] == CLASSES


def test_views_from_two_radars_give_one_answer(recognizer, perform):
    views = [perform("squat", seed=64, aspect_deg=aspect_deg) for aspect_deg in (0, 45)]
    assert recognizer.classify(*views).best_label == "squat"


class NearestMean(Method):
    def enroll(self, examples):
        self.classes = sorted({example.label for example in examples})
        clips = [[e.clip for e in examples if e.label == label] for label in self.classes]
        self.means = np.array([np.mean([*map(self.profile, some)], axis=0) for some in clips])

    def profile(self, clip):
        return clip.levels[self.inputs[0]].mean(0)

    def score(self, clips):
        return np.array([-50 * np.square(self.means - self.profile(c)).sum(1) for c in clips])


OWN = f"{__name__}:NearestMean"


def test_a_method_that_only_scores_clips_slides_along_a_stream(examples, perform):
    take = perform("jump", 0, seed=65, margin_s=4)
    timeline = Recognizer.train(examples, OWN).recognize(take)
    longest = max(timeline, key=lambda event: event.duration_s)
    assert longest.label == "jump"
    assert 3 < timeline[0].start_s < timeline[-1].end_s < take.duration_s - 3


def test_a_file_alone_never_imports_its_method(examples, tmp_path):
    Recognizer.train(examples, OWN).save(tmp_path / "own.safetensors")
    with pytest.raises(ModelError, match="If you trust that code"):
        Recognizer.load(tmp_path / "own.safetensors")
    assert Recognizer.load(tmp_path / "own.safetensors", OWN).classes == CLASSES


def test_a_notebook_shows_classes_and_events_as_text(recognizer, perform):
    recognizer.add("<b>run", [perform("run", 0, seed=seed) for seed in range(3)])
    for shown in recognizer, recognizer.recognize(perform("run", 0, seed=1)):
        assert "&lt;b&gt;run" in shown._repr_html_() and "<b>" not in shown._repr_html_()


def test_a_take_whose_performer_missed_the_cue_is_no_example(recognizer, perform, caplog):
    empty, standing = simulate_room(Room(), SMALL, duration_s=4), perform([("idle", 4.0)])
    with pytest.raises(DataError, match="found none"):
        recognizer.add("squat", empty)
    recognizer.add("squat", [empty, standing, perform("squat", seed=80)])
    assert len(recognizer.examples) == 5 * len(CLASSES) + 1 and "Nothing moves" in caplog.text
    for rest in simulate_room(Room(), SMALL, duration_s=20, seed=1), perform([("idle", 20.0)], 2):
        assert not recognizer.recognize(rest).events


@pytest.mark.parametrize(
    ("label", "cause"), [(" ", "some text"), (3, "some text"), ("Jump", "letter case")]
)
def test_a_bad_name_for_a_class_is_refused(recognizer, perform, label, cause):
    with pytest.raises(DataError, match=cause):
        recognizer.add(label, perform("jump"))
    assert recognizer.classes == CLASSES


def test_one_name_or_take_needs_no_list(examples, perform):
    recognizer = Recognizer.enroll(examples, idle="walk", inputs="micro-doppler")
    recognizer.add("run", micro_doppler(perform("run")))
    assert (recognizer.idle, recognizer.classes) == (("walk",), sorted([*CLASSES, "run"]))
    with pytest.raises(RadarMotionError, match="Did you mean 'range-time'"):
        Recognizer.enroll(examples, inputs="range_time")


def test_a_take_that_is_enrolled_again_counts_once_with_its_latest_label(
    examples, recognizer, caplog
):
    again = Recognizer.enroll(examples, base=recognizer)
    again.add("hop", examples / "jump/0.bin")
    counts = support.count_examples(again.examples)
    assert counts == {"hop": 1, "jump": 4, "squat": 5, "stand_up": 5, "walk": 5}
    assert "A take of jump is now one of hop" in caplog.text


def test_a_class_whose_examples_vary_more_admits_more(perform):
    alike = [perform("jump", 0, seed=seed) for seed in range(5)]
    varied = [perform("squat", n, seed=n, aspect_deg=12 * n, distance_m=1 + n) for n in range(5)]
    recognizer = Recognizer.blank(alike)
    recognizer.add("jump", alike)
    recognizer.add("squat", varied)
    for_jump, for_squat = np.exp(recognizer.method.head.verifier.usual[:2].mean(0))
    assert for_squat > 1.5 * for_jump
