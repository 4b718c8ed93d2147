"""How maps become a model's input, in physical units, so that it holds for any radar."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip
from radarmotion.core.maps import Axes, Kind
from radarmotion.core.timeline import Interval
from radarmotion.dsp.levels import Background, FixedFloor, NoiseFloor, above_floor, as_in_paper
from radarmotion.preprocess.performer import Seen, performer, whole_tracks
from radarmotion.preprocess.point_steps import PointRegridder
from radarmotion.preprocess.range_window import RangeWindow
from radarmotion.preprocess.regridding import Preprocessor, Regridder
from radarmotion.preprocess.resampling import Bridge, Taps, TimeResampler
from radarmotion.preprocess.tracks import TrackPreprocessor
from radarmotion.sources.source import Source

FASTEST_LIMB_M_S = 6.0
RANGE_WINDOW_M = 2.5
MIN_SPEED_SHARE = 1 / 3
"""Of the model's largest speed. Below it, a recording folds most motion onto wrong speeds."""
MAX_TIME_STRETCH, MAX_TIME_SPREAD = 3.2, 4.5
"""How much longer a take's steps may be than a model's, and than the finest in its data set."""
MAX_RESOLUTION_RATIO = 2.6
"""Between a take's velocity bins and the examples'. Simulated events are lost from about three."""
MIN_BINS = 4
"""Of a recording's own, across the model's span of velocity or range."""

_SCALE_KEYS = {
    "time": "time_step_s or duration_s",
    "velocity": "velocity_step_m_s",
    "range": "range_step_m",
}
Bins = Annotated[int, Field(ge=1, le=4096)]
Span = Annotated[float, Field(ge=1e-4, le=1e4)]


@dataclass(frozen=True, kw_only=True, config=ConfigDict(extra="forbid"))
class Preprocessing:
    """A model's grid. Where a scale is None the axis is relative, and is used whole.

    A method asks for one with bins and a time step, and `fit` gives it the scales of the data.
    """

    inputs: Annotated[tuple[Kind, ...], Field(min_length=1)]
    time_step_s: Span | None = 0.05
    """Before `fit`, the finest step wanted. Coarser data keeps its own."""
    relative_steps: Bins = 128
    """The steps that a take with no time scale is stretched to."""
    velocity_bins: Bins = 64
    """Zero velocity lies midway between the first bin and the last."""
    max_velocity_m_s: Span | None = None
    """The grid runs from minus this to plus this."""
    range_bins: Bins = 32
    range_span_m: Span | None = None
    follows_person: bool = False
    """Whether the span of range is centred on the person, or begins at the radar."""
    scaling: Literal["above-floor", "paper"] = "above-floor"
    """Decibels above the noise floor, or (X - min) / max of each step's magnitudes."""
    velocity_steps_m_s: tuple[Span, Span] | None = None
    """The finest and the coarsest velocity bins among the examples."""
    layouts: tuple[tuple[str, str], ...] = ()
    """Each key of `axes.json` with each value, as JSON, that stored examples were read with."""

    def fit(self, sources: Iterable[Source]) -> Self:
        """The finest form of this grid that every one of the sources can fill."""
        every, layouts = _survey(sources, self.inputs)
        steps_m_s = [max(a.velocity_step_m_s, 1e-4) for a in every if a.velocity_step_m_s]
        steps_s = [max(a.time_step_s, self.time_step_s or 0) for a in every if a.time_step_s]
        speeds = [min(speed, FASTEST_LIMB_M_S) for a in every if (speed := _top_speed_m_s(a))]
        reaches_m = [a.range_bins * a.range_step_m for a in every if a.range_step_m]
        common = replace(
            self,
            time_step_s=max(steps_s, default=None),
            max_velocity_m_s=min(speeds, default=None),
            range_span_m=min(*reaches_m, RANGE_WINDOW_M) if reaches_m else None,
            follows_person=min(reaches_m, default=0) > RANGE_WINDOW_M,
            velocity_steps_m_s=(min(steps_m_s), max(steps_m_s)) if steps_m_s else None,
            layouts=tuple(sorted(layouts)),
        )
        # One poor take must not silently drag all the others down to its level.
        demanding = replace(
            common,
            time_step_s=min(steps_s, default=None),
            max_velocity_m_s=max(speeds, default=None),
        )
        for axes, name in every.items():
            demanding._check(axes, name, "the rest of the data", MAX_TIME_SPREAD)
        return common

    def check(self, axes: Mapping[Kind, Axes], name: str) -> None:
        """Say why maps with these axes cannot be put on this grid, if they cannot."""
        for kind in self.inputs:
            if kind not in axes:
                raise DataError(f"Expected {kind} maps for the model, but {name} offers none.")
            self._check(axes[kind], name, "the model", MAX_TIME_STRETCH)

    def stream(
        self, axes: Mapping[Kind, Axes], name: str, steps: Mapping[Kind, int] | None = None
    ) -> Preprocessor:
        """`steps`, the length of the whole take, is needed where time is relative."""
        self.check(axes, name)
        regridders = {}
        for kind in self.inputs:
            if self.time_step_s and (step_s := axes[kind].time_step_s):
                time_ratio = self.time_step_s / step_s
            elif steps:
                time_ratio = max(steps[kind], 1) / self.relative_steps
            else:
                raise DataError(
                    f"Following {name} needs a time scale. Give {_SCALE_KEYS['time']} in "
                    "axes.json, and enrol or train again."
                )
            is_still = steps is not None and steps[kind] == 1
            regridders[kind] = self._regridder(axes[kind], time_ratio, is_still)
        return Preprocessor(regridders, self.time_step_s, name if steps else None)

    def stream_for(self, source: Source) -> Preprocessor:
        source.require(self.inputs)
        self._check_layout(source)
        return self.stream(source.all_axes, source.name, source.all_steps)

    def blocks(self, source: Source) -> Iterator[Clip]:
        preprocessor = self.stream_for(source)
        for maps in source.blocks(self.inputs):
            yield preprocessor.push(maps)
        yield preprocessor.flush()

    def tracks(self, source: Source, around: Interval | None = None) -> dict[int, Seen]:
        """The clip of each person in a take, or in the part of it `around` a stretch."""
        clips = TrackPreprocessor(partial(self.stream_for, source))
        tracks = whole_tracks(clips.push_all(source.tracks(self.inputs)), around)
        if not around and not len(tracks[0].clip):
            raise DataError(f"{source.name} holds no time steps. Record it again.")
        return tracks

    def clip(self, source: Source) -> Clip:
        """That of the performer."""
        return performer(source.name, self.tracks(source))[0].clip

    def _regridder(
        self, axes: Axes, time_ratio: float, is_still: bool
    ) -> Regridder | PointRegridder:
        """`is_still`: the take is a single frame, from which no background can be told."""
        if axes.kind is Kind.POINTS:
            return PointRegridder(Bridge(axes.time_step_s), time_ratio)
        step_s, dims = self.time_step_s, axes.kind.dims[1:]
        bins = {"velocity": self.velocity_bins, "range": self.range_bins}
        window = self.range_bins, self.range_span_m, self.follows_person, step_s
        has_background = axes.kind is Kind.RANGE_DOPPLER and not is_still
        floor = NoiseFloor(step_s) if axes.noise_db is None else FixedFloor(axes.noise_db)
        return Regridder(
            Bridge(axes.time_step_s),
            TimeResampler(time_ratio),
            _velocity_taps(axes, self) if "velocity" in dims else None,
            Background(step_s) if has_background else floor,
            RangeWindow(axes, *window) if "range" in dims else None,
            as_in_paper if self.scaling == "paper" else above_floor,
            np.empty((0, *(bins[dim] for dim in dims)), np.float32),
        )

    def _check_layout(self, source: Source) -> None:
        """Refuse to read a file by default in a way in which no example was read."""
        examples = {k: v for k, v in self.layouts if k in source.assumed}
        unlike = [k for k in examples if (k, source.layout[k]) not in self.layouts]
        if unlike:
            theirs = ", ".join(f'"{key}": {examples[key]}' for key in unlike)
            raise DataError(
                f"The model's examples were read with {{{theirs}}}, but nothing says how "
                f"{source.name} is laid out. If it is like them, put that in an axes.json beside "
                "it; if not, state its own values for those keys there."
            )

    def _check(self, axes: Axes, name: str, user: str, max_stretch: float) -> None:
        scales = {
            "time": (self.time_step_s, axes.time_step_s),
            "velocity": (self.max_velocity_m_s, axes.velocity_step_m_s),
            "range": (self.range_span_m, axes.range_step_m),
        }
        for dim in axes.kind.dims:
            ours, theirs = scales.get(dim, (None, None))
            if ours and not theirs:
                raise DataError(
                    f"{name} has no {dim} scale, but {user} has one, and the two cannot be "
                    f"mixed. Give {_SCALE_KEYS[dim]} in an axes.json beside it."
                )
            if theirs and not ours:
                raise DataError(
                    f"{name} has a {dim} scale, but {user} was made from takes without one, "
                    f"and the two cannot be mixed. Give {_SCALE_KEYS[dim]} in the axes.json of "
                    "those takes, and enrol or train again."
                )
        if shortfall := self._shortfall(axes, user, max_stretch):
            raise DataError(
                f"{name} {shortfall}. Record with a config nearer to that of {user}, or "
                "enrol examples that were recorded like this one."
            )

    def _shortfall(self, axes: Axes, user: str, max_stretch: float) -> str | None:
        step_s, speed = axes.time_step_s, _top_speed_m_s(axes)
        if step_s and self.time_step_s and step_s > self.time_step_s * max_stretch:
            return f"has a frame every {step_s:.3g} s, but {user} has {self.time_step_s:.3g} s"
        if axes.velocity_step_m_s and speed is not None and (wanted := self.max_velocity_m_s):
            if speed < wanted * MIN_SPEED_SHARE:
                return f"measures speeds up to {speed:.2g} m/s, but {user} uses {wanted:.2g} m/s"
            if axes.velocity_step_m_s * MIN_BINS > 2 * wanted:
                return f"has steps of {axes.velocity_step_m_s:.2g} m/s, too coarse to show motion"
            if examples := self.velocity_steps_m_s:
                # Detail that is finer than the grid is lost anyway.
                least = 2 * wanted / self.velocity_bins
                own, finest, coarsest = (max(s, least) for s in (axes.velocity_step_m_s, *examples))
                if max(own / coarsest, finest / own) > MAX_RESOLUTION_RATIO:
                    return (
                        f"resolves velocity in steps of {axes.velocity_step_m_s:.2g} m/s, but the "
                        f"examples of {user} in steps of {examples[int(own > coarsest)]:.2g} m/s"
                    )
        if axes.range_step_m and (span_m := self.range_span_m):
            if axes.range_step_m * MIN_BINS > span_m:
                return f"has steps of {axes.range_step_m:.2g} m, but {user} views {span_m:.2g} m"
            if (reach_m := axes.range_step_m * axes.range_bins) < span_m / 2:
                return f"covers {reach_m:.2g} m of range, but {user} views {span_m:.2g} m"
        return None


def _top_speed_m_s(axes: Axes) -> float | None:
    step_m_s = axes.velocity_step_m_s
    return (axes.half_span_bins - 0.5) * step_m_s if step_m_s else None


@lru_cache(maxsize=64)
def _velocity_taps(axes: Axes, grid: Preprocessing) -> Taps:
    half_span = axes.half_span_bins
    if axes.velocity_step_m_s and grid.max_velocity_m_s:
        half_span = grid.max_velocity_m_s / axes.velocity_step_m_s
    width = 2 * half_span / grid.velocity_bins
    offsets = (np.arange(grid.velocity_bins) + 0.5) * width - half_span
    return Taps.at(axes.zero_velocity_index + 0.5 + offsets, width, axes.velocity_bins)


def _survey(
    sources: Iterable[Source], kinds: Sequence[Kind]
) -> tuple[dict[Axes, str], set[tuple[str, str]]]:
    """Each different set of axes, with the first source that has it; and all their layouts."""
    layouts: set[tuple[str, str]] = set()
    names: dict[Axes, str] = {}
    guesses: dict[str, str] = {}
    for source in sources:
        for kind in kinds:
            names.setdefault(source.axes(kind), source.name)
        layouts.update(source.layout.items())
        if source.assumed_scale:
            guesses.setdefault(source.assumed_scale, source.name)
    if not names:
        raise DataError("Expected at least one take, but found none.")
    if len(guesses) > 1:
        looks = ", but ".join(f"{name} looks like {scale}" for scale, name in guesses.items())
        raise DataError(f'{looks}. Set "scale" to "db", "magnitude" or "power" in axes.json.')
    return names, layouts
