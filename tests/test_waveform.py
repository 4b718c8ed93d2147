from dataclasses import replace

import radarmotion as rm
from tests.dsp.echoes import VECTOR, echoes


def test_lists_and_whole_floats_describe_the_same_waveform():
    typed = replace(VECTOR, loops=64.0, samples=256.0, tx_masks=[1])
    assert typed == VECTOR
    take = rm.Recording.from_cube(echoes(VECTOR, []), typed)
    assert rm.range_doppler(take).shape == (1, 64, 256)


def test_a_notebook_shows_what_the_radar_can_see():
    shown = VECTOR._repr_html_()
    assert "to 12.5 m, in steps of 0.0488 m" in shown
    assert "to 5.94 m/s, in steps of 0.186 m/s" in shown
