import numpy as np

from radarmotion.core.examples import Example
from radarmotion.core.maps import Kind
from radarmotion.core.timeline import Event
from radarmotion.methods.default.method import DefaultMethod
from radarmotion.model.method import Episode
from tests.methods.default.test_encoders import noise


def test_an_episode_gives_exactly_what_enrolling_and_predicting_give():
    clips = [noise(steps, Kind.MICRO_DOPPLER) for steps in range(60, 68)]
    examples = [Example(clip, label) for clip, label in zip(clips, "abcabca", strict=False)]
    examples.append(Example(clips[-1], events=(Event(0.2, 1.0, "b"), Event(1.5, 2.5, "d"))))
    episodes = [Episode([4, 0, 2], [1, 3, 5]), Episode([7, 6, 3], [0, 1, 2, 4])]
    found = list(DefaultMethod().run_episodes(examples, episodes))
    for episode, scores in zip(episodes, found, strict=True):
        method = DefaultMethod()
        method.enroll([examples[index] for index in episode.support])
        expected = method.predict([clips[index] for index in episode.query])
        np.testing.assert_equal(vars(scores), vars(expected))
