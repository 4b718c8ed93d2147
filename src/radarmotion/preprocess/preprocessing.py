"""How maps become a model's input, in physical units, so that it holds for any radar."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip
from radarmotion.core.maps import Axes, Floats, Kind, Maps
from radarmotion.preprocess.regridding import Regridder, RegridTarget
from radarmotion.sources.source import Outline, Source

FASTEST_LIMB_M_S = 6.0
RANGE_WINDOW_M = 2.5
MIN_SPEED_SHARE = 1 / 3
"""Of the model's largest speed. Below it, a recording folds most motion onto wrong speeds."""
MAX_TIME_STRETCH = 4.5
MIN_BINS = 4
"""Of a recording's own, across the model's span of velocity or range."""

_SCALE_KEYS = {
    "time": "time_step_s or duration_s",
    "velocity": "velocity_step_m_s",
    "range": "range_step_m",
}
Bins = Annotated[int, Field(ge=1, le=4096)]
Span = Annotated[float, Field(ge=1e-4, le=1e4)]


class Preprocessor:
    """Turns consecutive blocks of one take into clips, the same however the blocks are cut."""

    def __init__(self, regridders: Mapping[Kind, Regridder], step_s: float | None) -> None:
        self._regridders, self._step_s = regridders, step_s
        self._waiting = {kind: regridder.no_steps for kind, regridder in regridders.items()}

    def push(self, maps: Maps) -> Clip:
        present = [kind for kind in self._regridders if kind in maps]
        return self._emit({k: self._regridders[k].push(maps[k].power_db) for k in present})

    def flush(self) -> Clip:
        return self._emit({kind: r.flush() for kind, r in self._regridders.items()})

    def _emit(self, fresh: Mapping[Kind, Floats]) -> Clip:
        """The steps that every kind has reached."""
        ready = self._waiting | {k: np.concatenate([self._waiting[k], fresh[k]]) for k in fresh}
        steps = min(map(len, ready.values()))
        self._waiting = {kind: levels[steps:] for kind, levels in ready.items()}
        return Clip({kind: levels[:steps] for kind, levels in ready.items()}, self._step_s)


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

    def fit(self, samples: Iterable[Source | Outline]) -> Self:
        """The finest form of this grid that every one of the samples can fill."""
        surveyed = _survey(samples, self.inputs)
        every = [axes for _, by_kind in surveyed for axes in by_kind.values()]
        steps_s = [max(a.time_step_s, self.time_step_s or 0) for a in every if a.time_step_s]
        speeds = [min(speed, FASTEST_LIMB_M_S) for a in every if (speed := _top_speed_m_s(a))]
        reaches_m = [a.range_bins * a.range_step_m for a in every if a.range_step_m]
        common = replace(
            self,
            time_step_s=max(steps_s, default=None),
            max_velocity_m_s=min(speeds, default=None),
            range_span_m=min(*reaches_m, RANGE_WINDOW_M) if reaches_m else None,
            follows_person=min(reaches_m, default=0) > RANGE_WINDOW_M,
        )
        # One poor take must not silently drag all the others down to its level.
        demanding = replace(
            common,
            time_step_s=min(steps_s, default=None),
            max_velocity_m_s=max(speeds, default=None),
        )
        for name, axes in surveyed:
            demanding.check(axes, name, "the rest of the data")
        return common

    def check(self, axes: Mapping[Kind, Axes], name: str, user: str = "the model") -> None:
        """Say why maps with these axes cannot be put on this grid, if they cannot."""
        for kind in self.inputs:
            if kind not in axes:
                raise DataError(f"Expected {kind} maps for {user}, but {name} offers none.")
            self._check_scales(axes[kind], name, user)
            if shortfall := self._shortfall(axes[kind], user):
                raise DataError(
                    f"{name} {shortfall}. Record with a config nearer to that of {user}, or "
                    "enrol examples that were recorded like this one."
                )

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
            regridders[kind] = Regridder(axes[kind], self._target(), time_ratio, is_still)
        return Preprocessor(regridders, self.time_step_s)

    def stream_for(self, sample: Source) -> Preprocessor:
        axes = {kind: sample.axes(kind) for kind in self.inputs}
        return self.stream(axes, sample.name, {kind: sample.steps(kind) for kind in self.inputs})

    def blocks(self, sample: Source) -> Iterator[Clip]:
        preprocessor = self.stream_for(sample)
        for maps in sample.blocks(self.inputs):
            yield preprocessor.push(maps)
        yield preprocessor.flush()

    def clip(self, sample: Source) -> Clip:
        clip = Clip.join(list(self.blocks(sample)))
        if not len(clip):
            raise DataError(f"{sample.name} holds no time steps. Record it again.")
        return clip

    def _target(self) -> RegridTarget:
        return RegridTarget(
            **{field.name: getattr(self, field.name) for field in fields(RegridTarget)}
        )

    def _check_scales(self, axes: Axes, name: str, user: str) -> None:
        scales = {
            "time": (self.time_step_s, axes.time_step_s),
            "velocity": (self.max_velocity_m_s, axes.velocity_step_m_s),
            "range": (self.range_span_m, axes.range_step_m),
        }
        for dim in axes.kind.dims:
            ours, theirs = scales[dim]
            if ours and not theirs:
                raise DataError(
                    f"{name} has no {dim} scale, but {user} has one, and the two cannot be "
                    f"mixed. Give {_SCALE_KEYS[dim]} in an axes.json beside it."
                )
            if theirs and not ours:
                raise DataError(
                    f"{name} has a {dim} scale, but {user} was made from samples without one, "
                    f"and the two cannot be mixed. Give {_SCALE_KEYS[dim]} in the axes.json of "
                    "those samples, and enrol or train again."
                )

    def _shortfall(self, axes: Axes, user: str) -> str | None:
        step_s, speed = axes.time_step_s, _top_speed_m_s(axes)
        if step_s and self.time_step_s and step_s > self.time_step_s * MAX_TIME_STRETCH:
            return f"has a frame every {step_s:.3g} s, but {user} has {self.time_step_s:.3g} s"
        if axes.velocity_step_m_s and speed is not None and (wanted := self.max_velocity_m_s):
            if speed < wanted * MIN_SPEED_SHARE:
                return f"measures speeds up to {speed:.2g} m/s, but {user} uses {wanted:.2g} m/s"
            if axes.velocity_step_m_s * MIN_BINS > 2 * wanted:
                return f"has steps of {axes.velocity_step_m_s:.2g} m/s, too coarse to show motion"
        if axes.range_step_m and (span_m := self.range_span_m):
            if axes.range_step_m * MIN_BINS > span_m:
                return f"has steps of {axes.range_step_m:.2g} m, but {user} views {span_m:.2g} m"
            if (reach_m := axes.range_step_m * axes.range_bins) < span_m / 2:
                return f"covers {reach_m:.2g} m of range, but {user} views {span_m:.2g} m"
        return None


def _top_speed_m_s(axes: Axes) -> float | None:
    step_m_s = axes.velocity_step_m_s
    return (axes.half_span_bins - 0.5) * step_m_s if step_m_s else None


def _survey(
    samples: Iterable[Source | Outline], kinds: Sequence[Kind]
) -> list[tuple[str, dict[Kind, Axes]]]:
    """Each different set of axes, with the name of the first sample that has it."""
    names: dict[tuple[Axes, ...], str] = {}
    guesses: dict[str, str] = {}
    for sample in samples:
        sample.require(kinds)
        outline = sample.outline() if isinstance(sample, Source) else sample
        names.setdefault(tuple(outline.axes[kind] for kind in kinds), sample.name)
        if sample.assumed_scale:
            guesses.setdefault(sample.assumed_scale, sample.name)
    if not names:
        raise DataError("Expected at least one sample, but found none.")
    if len(guesses) > 1:
        looks = ", but ".join(f"{name} looks like {scale}" for scale, name in guesses.items())
        raise DataError(f'{looks}. Set "scale" to "db", "magnitude" or "power" in axes.json.')
    return [(name, dict(zip(kinds, axes, strict=True))) for axes, name in names.items()]
