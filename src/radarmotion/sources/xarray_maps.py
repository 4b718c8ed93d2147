"""Maps as xarray DataArrays, on physical axes and ready to plot."""

import os
from typing import Any

import numpy as np
import xarray
from xarray.plot.accessor import DataArrayPlotAccessor

from radarmotion.core.maps import Kind, Map
from radarmotion.dsp.scene import EmptyRoom, Scene
from radarmotion.sources import recordings
from radarmotion.sources.axes_file import AxesDescription
from radarmotion.sources.map_files import COORDINATES, VARIABLE
from radarmotion.sources.overview import COLOUR_MAP, MAX_STEPS, colour_limits
from radarmotion.sources.readers import open_source
from radarmotion.sources.saving import coordinate

Zone = tuple[float, float] | None


def micro_doppler(
    source: Any,
    config: Any = None,
    *,
    keep_static: bool = False,
    zone_m: Zone = None,
    empty_room: Any = None,
) -> xarray.DataArray:
    """The person's spectrogram: dB over `time_s` and `velocity_m_s`, which is positive away.

    Args:
        source: A recording, its path, or a saved map.
        config: The radar's config, if it is not beside the recording.
        keep_static: Keep the echoes of things that do not move.
        zone_m: The nearest and farthest range to watch.
        empty_room: A take with nobody in view, whose fans and such are left out.
    """
    return _compute(Kind.MICRO_DOPPLER, source, config, keep_static, zone_m, empty_room)


def range_doppler(
    source: Any,
    config: Any = None,
    *,
    keep_static: bool = False,
    zone_m: Zone = None,
    empty_room: Any = None,
) -> xarray.DataArray:
    """dB over `time_s`, `velocity_m_s` and `range_m`. The arguments are `micro_doppler`'s."""
    return _compute(Kind.RANGE_DOPPLER, source, config, keep_static, zone_m, empty_room)


def range_time(
    source: Any,
    config: Any = None,
    *,
    keep_static: bool = False,
    zone_m: Zone = None,
    empty_room: Any = None,
) -> xarray.DataArray:
    """dB over `time_s` and `range_m`. The arguments are `micro_doppler`'s."""
    return _compute(Kind.RANGE_TIME, source, config, keep_static, zone_m, empty_room)


def _compute(
    kind: Kind, source: Any, config: Any, keep_static: bool, zone_m: Zone, empty_room: Any
) -> xarray.DataArray:
    if isinstance(empty_room, str | os.PathLike):
        empty_room = recordings.open(empty_room, config)
    if empty_room is not None and not isinstance(empty_room, EmptyRoom):
        empty_room = EmptyRoom.measure(empty_room)
    return labelled(open_source(source, config, Scene(keep_static, zone_m, empty_room)).whole(kind))


def labelled(map: Map) -> xarray.DataArray:
    """A map with the coordinates that it would have in a .nc file."""
    coordinates = [
        coordinate(map.axes, dim, np.arange(count) + (map.first_step if dim == "time" else 0))
        for dim, count in zip(map.axes.kind.dims, map.power_db.shape, strict=True)
    ]
    attributes = {"long_name": "Power", "units": "dB"}
    attributes["axes"] = AxesDescription.of(map.axes).to_json()
    return LabelledMap(map.power_db, coordinates, name=VARIABLE, attrs=attributes)


class LabelledMap(xarray.DataArray):
    """A DataArray whose `plot()` puts time to the right and approach at the top."""

    __slots__ = ()

    @property
    def plot(self) -> DataArrayPlotAccessor:  # type: ignore[override]
        return _Plotter(self)


class _Plotter(DataArrayPlotAccessor):
    __slots__ = ()

    def __call__(self, **options: Any) -> Any:
        """xarray's `plot` with other defaults. Range-Doppler maps show their peak over time."""
        shown = self._da.squeeze()
        names = {dim: name for dim, name in COORDINATES.items() if name in shown.dims}
        names |= {dim: dim for dim in COORDINATES if dim in shown.dims}
        time, velocity, distance = map(names.get, COORDINATES)
        if not shown.ndim == len(names) > 1 or options.keys() & {"x", "y", "row", "col", "hue"}:
            return super().__call__(**options)
        if time and velocity and distance:
            shown = shown.max(time, keep_attrs=True).assign_attrs(long_name="Peak power")
            time = None
        elif time and (merged := -(-shown.sizes[time] // MAX_STEPS)) > 1:
            shown = shown.coarsen({time: merged}, boundary="pad").reduce(np.fmax.reduce)
        defaults: dict[str, Any] = {"x": time or distance, "y": velocity or distance}
        defaults |= {"yincrease": not velocity, "cmap": COLOUR_MAP, "rasterized": True}
        is_in_decibels = shown.attrs.get("units") == "dB"
        if is_in_decibels and not options.keys() & {"vmin", "vmax", "norm", "robust", "center"}:
            defaults["vmin"], defaults["vmax"] = colour_limits(shown.to_numpy())
        return shown.plot.pcolormesh(**defaults | options)
