from dataclasses import replace

import numpy as np
import pytest

from radarmotion.core.maps import POWER_KINDS
from tests.dsp.echoes import ROOM, echoes, map_of, steady

WAVEFORM = replace(ROOM, loops=128, rx=2, tx_masks=(1, 2))


def limb(range_m, swing_m, phase, amplitude):
    return lambda time_s: (range_m + 0.8 * time_s + swing_m * np.sin(6 * time_s + phase), amplitude)


@pytest.fixture(scope="module")
def cube():
    limbs = [limb(2.8 + 0.1 * i, 0.05 * (i + 1), 3 * i, 100) for i in range(5)]
    return echoes(WAVEFORM, [limb(3, 0.02, 0, 1000), *limbs, steady(3.3, 0, 5000)], 12, noise=20)


@pytest.mark.parametrize("keep_static", [False, True])
def test_lost_chirps_leave_the_spectrogram_nearly_unchanged(cube, keep_static):
    # 1% of packets touches about 4% of chirps, since a chirp spans several packets.
    lost = np.random.default_rng(0).random(cube.shape[:3]) < 0.04
    damaged = np.where(lost[..., None, None], 0, cube)
    clean = map_of(WAVEFORM, cube, keep_static=keep_static).power_db
    error = abs(map_of(WAVEFORM, damaged, lost=lost, keep_static=keep_static).power_db - clean)
    assert error.mean() < 0.3
    assert np.percentile(error, 99) < 1.5
    assert abs(map_of(WAVEFORM, damaged, keep_static=keep_static).power_db - clean).mean() > 10


def test_a_frame_that_lost_over_a_quarter_is_not_a_number(cube):
    lost = np.zeros(cube.shape[:3], bool)
    lost[2, :32] = lost[4, :33] = lost[6] = True
    for kind in POWER_KINDS:
        power_db = map_of(WAVEFORM, cube, kind, lost).power_db.reshape(len(cube), -1)
        assert np.flatnonzero(np.isnan(power_db).any(axis=1)).tolist() == [4, 6]
        assert np.isnan(power_db[[4, 6]]).all()


def test_the_words_of_a_lost_chirp_play_no_part(cube):
    lost = np.zeros(cube.shape[:3], bool)
    lost[:, 60:66, 1] = True
    one, other = (np.where(lost[..., None, None], junk, cube) for junk in (0, 30_000))
    np.testing.assert_array_equal(*(map_of(WAVEFORM, c, lost=lost).power_db for c in (one, other)))
