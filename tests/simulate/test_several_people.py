from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import radarmotion as rm
from radarmotion.simulate.waveforms import PAPER2_WAVEFORM

WAVEFORM = replace(PAPER2_WAVEFORM, samples=64, loops=32, frame_period_s=0.1)
BARE = rm.Room(floor_reflection=0)


def level_db(take, range_m):
    profile = rm.range_time(take).sel(range_m=slice(range_m - 0.3, range_m + 0.3))
    return 10 * np.log10(float((10 ** (profile / 10)).mean()))


def test_each_person_has_their_events_and_place_with_or_without_the_others():
    left = rm.Participant(script=["squat", "stand_up"], distance_m=4, azimuth_deg=30)
    people = [rm.Participant(script="jump"), left]
    events = rm.simulate_people(people, WAVEFORM).events
    assert sorted((e.track, e.label) for e in events) == [
        (0, "jump"),
        (1, "squat"),
        (1, "stand_up"),
    ]
    alone = rm.simulate_people(people, WAVEFORM, only=1).events
    assert alone == tuple(event for event in events if event.track == 1)
    assert alone[0].position_m == approx((-2, 3.46), abs=0.3)


def test_a_person_shadows_only_who_is_behind_them():
    def loss_db(azimuth_deg):
        near = rm.Participant(script="stand_still", distance_m=1.5, azimuth_deg=azimuth_deg)
        people = [near, rm.Participant(script="wave_right_hand", distance_m=4)]
        takes = (rm.simulate_people(people, WAVEFORM, room=BARE, only=n) for n in (1, None))
        return np.subtract(*(level_db(take, 4) for take in takes))

    assert loss_db(0) > 3
    assert loss_db(40) == approx(0, abs=0.5)


def test_a_wall_gives_ghosts_at_the_mirror_image_and_halfway_there():
    wall = rm.Wall(distance_m=2.83, azimuth_deg=90, reflection=0.5)
    room = replace(BARE, walls=[wall], beam_width_deg=(360, 360), snr_db=80)
    take = rm.simulate_take([("run", 1.0)], WAVEFORM, room=room)
    person_db, once_db, nothing_db, twice_db = (level_db(take, m) for m in (2, 4, 5, 6))
    # Two paths of 0.5 * 2 / 6 each, and one of 0.25 * (2 / 6) ** 2.
    assert once_db - person_db == approx(-13, abs=5)
    assert twice_db - person_db == approx(-31, abs=6)
    assert twice_db > nothing_db + 3


def test_a_saved_take_opens_with_its_samples_and_everyones_labels(tmp_path):
    people = [rm.Participant(script="jump"), rm.Participant(script="fall", distance_m=4)]
    take = rm.simulate_people(people, WAVEFORM)
    take.save(path := tmp_path / "both.bin")
    np.testing.assert_array_equal(rm.range_time(rm.open(path)), rm.range_time(take))
    (entry,) = rm.Dataset.open(tmp_path)
    assert [(e.track, e.label, e.position_m) for e in entry.events] == [
        (e.track, e.label, e.position_m) for e in take.events
    ]
    rm.simulate_take("squat", WAVEFORM).save(path, force=True)
    assert [event.label for event in next(iter(rm.Dataset.open(tmp_path))).events] == ["squat"]


@pytest.mark.parametrize(("name", "message"), [("take.bin", "exists"), ("take.nc", r"\.bin")])
def test_a_take_that_cannot_be_saved_leaves_nothing(tmp_path, name, message):
    (labels := tmp_path / "take.labels.csv").write_text("start_s,end_s,label\n0,1,mine\n")
    with pytest.raises(rm.RadarMotionError, match=message):
        rm.simulate_take("jump", WAVEFORM).save(tmp_path / name)
    assert list(tmp_path.iterdir()) == [labels] and "mine" in labels.read_text()
