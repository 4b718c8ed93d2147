import numpy as np
import pytest

from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Kind
from radarmotion.core.timeline import Event
from radarmotion.preprocess.activity import with_events
from radarmotion.preprocess.augment import Augmentation, augment, transform

MICRO = Kind.MICRO_DOPPLER


def blob(first=40, last=60):
    """A motion away from the radar, 16 bins from zero velocity."""
    levels = np.zeros((100, 65), np.float32)
    levels[first:last, 46:51] = 0.8
    return Example(Clip({MICRO: levels}, 0.1), "a", (Event(first / 10, last / 10, "a"),))


def centre_bin(clip):
    profile = clip.levels[MICRO].sum(0)
    return profile @ np.arange(65) / profile.sum() - 32


def test_a_quicker_take_is_shorter_and_faster():
    clip = transform(blob().clip, Augmentation(tempo=1.25), np.random.default_rng(0), 0, 80)
    assert (clip.levels[MICRO].max(1) > 0.4).sum() == 16
    assert centre_bin(clip) == pytest.approx(20, abs=0.2)


def test_turning_away_scales_velocity_but_not_time():
    clip = transform(blob().clip, Augmentation(aspect_scale=0.5), np.random.default_rng(0), 0, 100)
    assert (clip.levels[MICRO].max(1) > 0.4).sum() == 20
    assert centre_bin(clip) == pytest.approx(8, abs=0.2)


@pytest.mark.parametrize("keep_length", [True, False])
@pytest.mark.parametrize("span", [(40, 60), (1, 30), (75, 99)])
def test_events_stay_on_the_motion_and_nothing_flips(keep_length, span):
    for seed in range(25):
        varied = augment(blob(*span), np.random.default_rng(seed), keep_length=keep_length)
        steps, bins = np.nonzero(varied.clip.levels[MICRO] > 0.35)
        (event,) = varied.events
        assert (steps.min() / 10, (steps.max() + 1) / 10) == pytest.approx(
            (event.start_s, event.end_s), abs=0.26
        )
        assert bins.min() > 32
        assert len(varied.clip) == 100 or not keep_length


@pytest.mark.parametrize("span", [(40, 60), (0, 100)])
def test_a_label_alone_gets_the_time_in_which_something_moves(span):
    (event,) = with_events(Example(blob(*span).clip, "a")).events
    assert (event.start_s, event.end_s) == pytest.approx(np.divide(span, 10), abs=0.15)
