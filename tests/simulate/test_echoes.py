from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from radarmotion.core.errors import ConfigError
from radarmotion.simulate.body import SEGMENTS, Body
from radarmotion.simulate.echoes import NOISE_LSB, ReceiverModel, trace
from radarmotion.simulate.gaits import Gait
from radarmotion.simulate.people import Person
from radarmotion.simulate.room import Bystander, Fan, Room, place
from radarmotion.simulate.scripts import perform
from radarmotion.simulate.settings import SimulationError
from radarmotion.simulate.skeleton import Joint
from radarmotion.simulate.takes import simulate_room, simulate_take
from radarmotion.simulate.targets import PointTargets
from tests.dsp.echoes import VECTOR
from tests.simulate.scenes import (
    FREE_SPACE,
    QUIET,
    SMALL,
    cube,
    direct_frame,
    power,
    simulate_point,
    velocities_m_s,
)

FINE = replace(VECTOR, frame_period_s=0.04)


def peak(take, frame=0):
    """(velocity, range) in bins."""
    cells = power(take)[frame, :, : take.waveform.range_bins]
    velocity, distance = np.unravel_index(cells.argmax(), cells.shape)
    return velocity - take.waveform.loops // 2, distance


def level_db(take):
    return 10 * np.log10(np.mean(np.abs(cube(take)) ** 2))


def body(script, aspect_deg, seed=0):
    rng = np.random.default_rng(seed)
    joints = perform(script, Person(), rng, margin_s=0).joints
    return Body(place(joints, 2, aspect_deg), Person(), rng)


@pytest.mark.parametrize("is_complex", [True, False])
def test_point_at_2_m_receding_at_1_m_s_is_in_the_known_bins(is_complex):
    assert peak(simulate_point(2, 1, replace(FINE, is_complex=is_complex))) == (5, 41)


@pytest.mark.parametrize("range_m, velocity_m_s", [(0.6, 0), (3.3, -2.4), (11, 5.1)])
def test_range_and_velocity_are_within_a_bin(range_m, velocity_m_s):
    velocity, distance = peak(simulate_point(range_m, velocity_m_s, replace(FINE, samples=255)))
    assert distance * 0.04899 == approx(range_m, abs=0.049)
    assert velocity * 0.18554 == approx(velocity_m_s, abs=0.186)


def test_speed_beyond_the_limit_aliases():
    assert peak(simulate_point(3, 8, FINE))[0] == round((8 - 2 * 5.937) / 0.18554)


def test_a_target_moves_on_during_the_gaps_between_frames():
    take = simulate_point(2, 1, FINE, frames=26)
    assert peak(take, 25)[1] == approx(3 / 0.048794, abs=1)


def test_phase_runs_on_across_frames_without_gaps():
    waveform = replace(SMALL, frame_period_s=64 * 200e-6)
    chirps = cube(simulate_point(2, 0.5, waveform, frames=3, room=QUIET))[..., 0, 0, 16].ravel()
    steps = np.angle(chirps[1:] / chirps[:-1])
    assert steps == approx(4 * np.pi * 0.5 * 200e-6 / waveform.wavelength_m, abs=0.02)


def test_power_falls_with_the_fourth_power_of_range():
    ranges_m = np.array([1, 2, 4, 8])
    levels_db = [level_db(simulate_point(r, 0, SMALL, room=QUIET)) for r in ranges_m]
    assert np.polyfit(np.log10(ranges_m), levels_db, 1)[0] == approx(-40, abs=0.2)


@pytest.mark.parametrize("waveform", [SMALL, FINE])
def test_snr_is_as_stated_for_any_waveform(waveform):
    noise = cube(simulate_room(FREE_SPACE, waveform, duration_s=0.2))
    assert noise.real.std() == approx(NOISE_LSB, rel=0.03)
    signal_db = level_db(simulate_point(2, 0, waveform, cross_section_m2=100)) - 20
    gain_db = 10 * np.log10(waveform.samples * waveform.loops / noise.var())
    assert signal_db + gain_db == approx(65, abs=0.3)


def test_noise_is_white_and_new_in_every_frame():
    noise = cube(simulate_room(FREE_SPACE, SMALL, duration_s=5))[:, :, 0, 0]
    cells = (np.abs(np.fft.fft2(noise)) ** 2).mean(0)
    assert cells.std() / cells.mean() == approx(len(noise) ** -0.5, rel=0.2)
    assert len({frame.tobytes() for frame in noise}) == len(noise)


def test_the_beam_is_6_db_down_both_ways_at_its_edge():
    ahead, edge = (simulate_point(2, 0, SMALL, azimuth_deg=a, room=QUIET) for a in (0, 35))
    assert level_db(ahead) - level_db(edge) == approx(6, abs=0.5)


def test_receivers_and_slots_form_one_array_with_the_delay_of_each_slot():
    waveform = replace(SMALL, rx=3, tx_masks=(1, 4))
    take = simulate_point(3, 1, waveform, azimuth_deg=20, room=QUIET)
    samples = cube(take)[0]
    phases = np.angle((samples * samples[:, :1, :1].conj()).sum((0, 3)))
    by_angle = -np.pi * np.sin(np.radians(20)) * np.arange(6).reshape(2, 3)
    by_delay = 4 * np.pi * 100e-6 / waveform.wavelength_m * np.arange(2)[:, None]
    assert np.exp(1j * phases) == approx(np.exp(1j * (by_angle + by_delay)), abs=0.02)


def test_the_floor_adds_a_longer_path():
    take = simulate_point(1.5, 0, FINE, room=replace(QUIET, floor_reflection=0.5))
    profile = power(take)[0, 32]
    assert 36 + profile[36:].argmax() == round((1.5 + np.hypot(1.5, 2)) / 2 / 0.048794)


def test_clutter_and_leakage_are_static_and_leakage_is_nearest():
    cells = power(simulate_room(Room(furniture=0), FINE, duration_s=0.2))
    assert np.unravel_index(cells[0].argmax(), cells[0].shape) == (32, 1)
    cells = power(simulate_room(Room(leakage=0), FINE, duration_s=0.2))
    assert cells[:, 32].max() > 1000 * cells[:, :25].max()


def test_a_strong_echo_clips_instead_of_wrapping():
    words = simulate_point(0.3, 1, SMALL, cross_section_m2=1e4).read(0, 1).words
    assert np.isin(words, [-32768, 32767]).mean() > 0.9


def test_nothing_is_heard_from_beyond_the_largest_range():
    far = PointTargets(np.array([[25.0], [0], [1]]), np.array([1e4]))
    words = ReceiverModel(SMALL, QUIET, [far], np.random.default_rng(0)).words(range(1))
    assert words.std() == approx(NOISE_LSB, rel=0.1)


def test_the_fast_path_equals_a_plain_sum_of_exponentials():
    runner, room = body("run", 20), replace(QUIET, floor_reflection=0.2)
    words = ReceiverModel(SMALL, room, [runner], np.random.default_rng(0)).words(range(50, 51))
    fast = words.astype(np.float32).view(np.complex64).reshape(64, 32)
    plain = direct_frame(runner, SMALL, room, 50)
    assert np.linalg.norm(fast - plain) < 0.03 * np.linalg.norm(plain)


@pytest.mark.parametrize("aspect_deg", [0, 45, 60, 90, 135, 180])
def test_torso_doppler_follows_the_cosine_of_aspect(aspect_deg):
    options = {"distance_m": 12, "margin_s": 0, "room": replace(QUIET, snr_db=100)}
    take = simulate_take(("walk_across", 5), SMALL, aspect_deg=aspect_deg, **options)
    joints = perform(("walk_across", 5), Person(), np.random.default_rng(0).spawn(1)[0]).joints
    speed_m_s = np.percentile(np.diff(joints[::30, Joint.PELVIS, 0]) * 2, 70)
    ridge_m_s = velocities_m_s(SMALL)[power(take).sum(2).argmax(1)][50:150]
    assert ridge_m_s.mean() == approx(-speed_m_s * np.cos(np.radians(aspect_deg)), abs=0.12)


@pytest.mark.parametrize("steps_per_s", [1.3, 2.2])
def test_cadence_in_the_spectrogram_is_the_gaits(steps_per_s):
    gait = Gait(name="stroll", steps_per_s=steps_per_s, speed_m_s=0.4 * steps_per_s)
    take = simulate_take((gait, 10), SMALL, margin_s=0, room=replace(QUIET, snr_db=90))
    rows = np.log(power(take).sum(2))
    rows -= rows.mean(0)
    cadence = np.abs(np.fft.rfft(rows, 4096, axis=0)).sum(1)
    rates_hz = np.fft.rfftfreq(4096, SMALL.frame_period_s)
    found_hz = rates_hz[np.argmax(cadence * (rates_hz > 0.4))]
    joints = perform((gait, 10), Person(), np.random.default_rng(0).spawn(1)[0], margin_s=0).joints
    left_leads = joints[:, Joint.LEFT_ANKLE, 0] > joints[:, Joint.RIGHT_ANKLE, 0]
    passings_s = np.flatnonzero(np.diff(left_leads[60:-60])) / 60
    assert found_hz == approx(1 / np.diff(passings_s).mean(), rel=0.04)
    assert found_hz == approx(steps_per_s, rel=0.15)


def test_the_trunk_shadows_the_far_arm():
    assert len(SEGMENTS) >= 15
    ends = np.repeat([segment.end for segment in SEGMENTS], [s.points for s in SEGMENTS])

    def left_upper_arm(aspect_deg):
        paths = trace(body("idle", aspect_deg), np.array([[1.0]]), QUIET)
        return (paths.amplitudes[0, ends == Joint.LEFT_ELBOW] ** 2).sum()

    # Turning left brings the right arm to the front.
    assert left_upper_arm(90) < 0.1 * left_upper_arm(-90)


@pytest.mark.parametrize(
    "mover", [{"fan": Fan(distance_m=6)}, {"second_person": Bystander(distance_m=6)}]
)
def test_other_movers_show_at_their_own_range(mover):
    take = simulate_take(("idle", 3), SMALL, room=replace(QUIET, **mover))
    moving = power(take)[:, np.abs(velocities_m_s(SMALL)) > 0.6].sum((0, 1))
    assert 5.5 < moving.argmax() * SMALL.range_resolution_m < 8.5
    assert moving.max() > 10 * np.median(moving)
    assert take.events == ()


def test_frames_do_not_depend_on_how_they_are_read():
    whole = simulate_take("jump", SMALL, seed=3)
    words = whole.read(0, whole.frames).words
    for size in 1, 7, 100:
        again = simulate_take("jump", SMALL, seed=3)
        assert np.array_equal(np.concatenate([b.words for b in again.blocks(size)]), words)
    assert not np.array_equal(simulate_take("jump", SMALL, seed=4).read(0, 9).words, words[:9])


def test_views_show_one_performance():
    front, side = (simulate_take(["walk", "squat"], SMALL, aspect_deg=a, seed=5) for a in (0, 90))
    assert front.events == side.events
    assert not np.array_equal(front.read(60, 61).words, side.read(60, 61).words)


def test_leaving_the_range_of_the_waveform_is_reported(caplog):
    simulate_take("walk_across", SMALL, distance_m=19)
    assert "leaves no echo" in caplog.text


@pytest.mark.parametrize(
    "build, named",
    [
        (lambda: simulate_take("walk", SMALL, distance_m=25), "distance_m"),
        (lambda: simulate_take("walk", SMALL, distance_m=-1), "distance_m"),
        (lambda: simulate_take("walk", aspect_deg=float("nan")), "aspect_deg"),
        (lambda: simulate_take("wlak"), "Did you mean 'walk'"),
        (lambda: simulate_take([]), "empty"),
        (lambda: simulate_take(("walk", -2)), "seconds of walk"),
        (lambda: simulate_take([("walk", 1e4)] * 9), "seconds of a script"),
        (lambda: simulate_take(["walk", "run"], pause_s=-1), "pause_s"),
        (lambda: Person(height_m=175), "height_m"),
        (lambda: Room(radar_height_m=-1), "radar_height_m"),
        (lambda: Fan(turns_per_s=1200), "turns_per_s"),
    ],
)
def test_an_impossible_scene_names_its_setting(build, named):
    with pytest.raises(SimulationError, match=named):
        build()


def test_an_impossible_waveform_is_refused_as_any_config_is():
    with pytest.raises(ConfigError, match="a frame comes every 10 ms"):
        simulate_take("walk", replace(SMALL, frame_period_s=0.01))
    with pytest.raises(ConfigError, match="samples"):
        simulate_take("walk", replace(SMALL, samples=0))
