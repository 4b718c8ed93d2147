import numpy as np
from matplotlib.figure import Figure
from pytest import approx

import radarmotion as rm
from radarmotion.core.maps import Axes, Kind, Map
from radarmotion.sources.readers import open_source
from radarmotion.sources.xarray_maps import labelled
from tests.dsp.echoes import ROOM, echoes, steady

TAKE = rm.Recording.from_cube(echoes(ROOM, [steady(3, -1.5), steady(8, 2, 30)], frames=12), ROOM)


def plotted(array, **options):
    return array.plot(ax=Figure().subplots(), **options)


def test_maps_have_physical_axes():
    cells = rm.range_doppler(TAKE)
    assert cells.dims == ("time_s", "velocity_m_s", "range_m")
    assert cells.time_s.values == approx(0.03 * np.arange(12))
    peak = cells[0][cells[0].argmax(...)]
    assert (float(peak.range_m), float(peak.velocity_m_s)) == approx((3, -1.5), abs=0.1)
    assert rm.range_time(TAKE).idxmax("range_m")[-1] == approx(2.5, abs=0.1)
    assert rm.micro_doppler(TAKE, zone_m=(6, 10))[5].idxmax() == approx(2, abs=0.1)


def test_an_empty_room_may_be_given_as_a_recording():
    assert rm.micro_doppler(TAKE, empty_room=TAKE).max() < rm.micro_doppler(TAKE).max() - 30


def test_plot_needs_no_options():
    mesh = plotted(rm.micro_doppler(TAKE).sel(velocity_m_s=slice(-4, 4)))
    assert "time" in mesh.axes.get_xlabel()
    assert "positive is away" in mesh.axes.get_ylabel().replace("\n", " ")
    assert mesh.axes.yaxis_inverted()
    assert mesh.get_clim()[1] == approx(40, abs=1.5)
    assert not plotted(rm.range_time(TAKE)).axes.yaxis_inverted()
    assert "range" in plotted(rm.range_doppler(TAKE)).axes.get_xlabel()


def test_plot_still_takes_xarrays_options():
    spectrogram = rm.micro_doppler(TAKE)
    assert plotted(spectrogram, vmin=0, vmax=9).get_clim() == (0, 9)
    assert "velocity" in plotted(spectrogram, x="velocity_m_s").axes.get_xlabel()
    assert len(plotted(spectrogram[0])[0].get_xdata()) == ROOM.loops


def test_a_long_map_is_thinned_for_plotting_without_losing_a_blip():
    power_db = np.zeros((10_001, 4), np.float32)
    power_db[7777] = 50
    axes = Axes(kind=Kind.RANGE_TIME, time_step_s=0.1, range_bins=4)
    shown = plotted(labelled(Map(power_db, axes))).get_array()
    assert shown.shape[1] <= 4096
    assert shown.max() == 50


def test_a_labelled_map_is_a_sample_with_the_same_axes():
    for compute, kind in ((rm.micro_doppler, Kind.MICRO_DOPPLER), (rm.range_time, Kind.RANGE_TIME)):
        found, expected = open_source(compute(TAKE)).axes(kind), open_source(TAKE).axes(kind)
        assert vars(found) == approx(vars(expected))
