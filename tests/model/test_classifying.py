import numpy as np
import pytest

import radarmotion as rm
from radarmotion.core.maps import Kind
from radarmotion.preprocess.preprocessing import Preprocessing


class Lengths(rm.Method):
    def enroll(self, examples):
        self.classes, self.enrolled = ["wave"], [len(example.clip) for example in examples]

    def score(self, clips):
        self.asked = [len(clip) for clip in clips]
        return np.zeros((len(clips), 1))


@pytest.mark.parametrize(
    ("moving", "events", "enrolled", "asked"),
    [
        (slice(40, 60), (rm.Event(4, 6, "wave"),), [26], 26),
        (slice(20, 80), (rm.Event(4, 6, "wave"),), [26, 100], 100),
        (slice(40, 60), None, [100], 100),
    ],
    ids=["marked", "other movement around the marks", "not marked"],
)
def test_a_query_is_cut_only_if_that_makes_it_like_the_examples(moving, events, enrolled, asked):
    levels = np.zeros((100, 16), np.float32)
    levels[moving, 2:5] = 1
    clip = rm.Clip({Kind.MICRO_DOPPLER: levels}, 0.1)
    model = rm.Recognizer(Lengths(), Preprocessing(inputs=(Kind.MICRO_DOPPLER,)))
    model.add_examples([rm.Example(clip, "wave", events)])
    model.classify(clip)
    assert model.method.enrolled == enrolled
    assert model.method.asked == pytest.approx([asked], abs=1)
