import numpy as np
import pytest

from radarmotion.core.examples import Clip
from radarmotion.core.maps import Kind
from radarmotion.core.timeline import Event
from radarmotion.core.tracks import Sighting
from radarmotion.preprocess.performer import Seen, likeliest, performer, whole_tracks
from radarmotion.preprocess.tracks import TrackClip

LABELS = [Event(start_s, start_s + 2, "push") for start_s in (1, 5, 9, 13)]
SPANS = [(event.start_s, event.end_s) for event in LABELS]


def moving(*spans, level=0.6, otherwise=0.0):
    levels = np.zeros((160, 32), np.float32)
    levels[:, 20:26] = otherwise
    for start_s, end_s in spans:
        levels[10 * start_s : 10 * end_s, 20:26] = level
    return Seen(Clip({Kind.MICRO_DOPPLER: levels}, 0.1))


def levels_of(seen):
    return seen.clip.levels[Kind.MICRO_DOPPLER]


def test_someone_still_is_not_chosen_over_a_performer_who_moves_more_between_the_labels():
    tracks = {0: moving(), 1: moving(*SPANS, level=0.4, otherwise=0.9)}
    np.testing.assert_array_equal(levels_of(performer("", tracks, LABELS)[0]), levels_of(tracks[1]))
    assert likeliest(tracks, LABELS[0]) == 1


def test_the_warning_says_where_each_track_moved_most(caplog):
    def block(track, span):
        path = tuple(Sighting(t + 0.5, (track, t // 4), True, False) for t in range(16))
        return TrackClip(track, 0.0, 0.0, moving(span).clip, path, True)

    performer("take", whole_tracks([block(0, (13, 15)), block(1, (5, 7))]))
    assert "track 0 at (0.0, 3.0) m, track 1 at (1.0, 1.0) m" in caplog.text


def test_a_twitch_is_not_chosen_over_a_performer_who_never_rests():
    tracks = {0: moving((6, 8), level=0.156), 1: moving((0, 16), level=0.4)}
    np.testing.assert_array_equal(levels_of(performer("", tracks)[0]), levels_of(tracks[1]))


@pytest.mark.parametrize("before", [1, 2, 3])
def test_no_label_is_lost_when_the_performers_number_changes(before):
    tracks = {0: moving(*SPANS[:before]), 1: moving(*SPANS[before:])}
    seen, events = performer("", tracks, LABELS)
    np.testing.assert_array_equal(levels_of(seen), levels_of(moving(*SPANS)))
    assert list(events) == LABELS
    assert performer("", tracks, LABELS, track=1)[0] is tracks[1]


def test_a_missed_cue_is_not_filled_with_a_restless_bystander():
    tracks = {0: moving((0, 16), level=0.9), 1: moving(*SPANS[1:], level=0.3)}
    np.testing.assert_array_equal(levels_of(performer("", tracks, LABELS)[0]), levels_of(tracks[1]))
