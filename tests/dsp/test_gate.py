from dataclasses import replace

import numpy as np
import pytest

from tests.dsp.echoes import ROOM, VECTOR, echoes, level_at, map_of, steady

FULL_DB = 38
"""A target of amplitude 100 that is wholly inside the gate, even between two velocity bins."""


def test_the_gate_keeps_a_runner_and_their_limbs_as_they_fade_with_distance():
    def part(offset_m, velocity_m_s, amplitude):
        def target(time_s):
            # A limb keeps its place on the body from frame to frame, at a speed of its own.
            inside_s = time_s % ROOM.frame_period_s
            range_m = 1.5 + 5 * (time_s - inside_s) + offset_m + velocity_m_s * inside_s
            return range_m, amplitude * (2 / range_m) ** 2

        return target

    cube = echoes(ROOM, [part(0, 5, 3000), part(0.7, 2, 300), part(-0.7, -2, 300)], frames=60)
    map = map_of(ROOM, cube)
    torso = level_at(map, 5)
    assert torso.min() > 38
    assert (level_at(map, 2) > torso - 28).all()
    assert (level_at(map, -2) > torso - 22).all()


@pytest.mark.parametrize("samples", [64, 128, 256])
def test_the_gate_is_as_wide_in_metres_at_any_fft_size(samples):
    waveform = replace(VECTOR, samples=samples)
    body, kick, stranger = steady(4, 0.4, 1000), steady(3.1, -3), steady(6, 3)
    map = map_of(waveform, echoes(waveform, [body, kick, stranger], frames=2))
    assert level_at(map, -3).min() > FULL_DB
    assert level_at(map, 3).max() < 0


def test_the_first_step_of_a_motion_is_already_inside_the_gate():
    cube = echoes(ROOM, [lambda time_s: (8 + time_s, 100 * (time_s >= 0.6))], frames=25)
    assert level_at(map_of(ROOM, cube), 1)[20:].min() > FULL_DB


def test_the_gate_waits_through_a_pause_beside_weaker_motion():
    def person(time_s):
        return 3 + 0.5 * time_s, 100 * (time_s < 0.3)

    map = map_of(ROOM, echoes(ROOM, [person, steady(8, -1, amplitude=20)], frames=50))
    assert level_at(map, -1).max() < -10


def test_a_faint_person_is_found_and_a_wall_does_not_draw_the_gate():
    cube = echoes(ROOM, [steady(8, 1, amplitude=2), steady(3, 0, 10_000)], frames=30, noise=8)
    for keep_static in (False, True):
        map = map_of(ROOM, cube, keep_static=keep_static)
        assert np.median(level_at(map, 1)) > np.median(map.power_db) + 8


def test_the_noise_stays_level_wherever_the_gate_is():
    map = map_of(ROOM, echoes(ROOM, [steady(0.6, 5.0)], frames=75, noise=10))
    noise_db = map.power_db[:, :24].mean(axis=1).reshape(-1, 15).mean(axis=1)
    assert np.ptp(noise_db) < 0.7
