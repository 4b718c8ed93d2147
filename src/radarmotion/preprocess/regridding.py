"""Maps on their way from decibels on their own axes to levels on a model's grid."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from radarmotion.core.examples import Clip
from radarmotion.core.maps import BLOCK_VALUES, Floats, Kind, Maps
from radarmotion.dsp.decibels import to_magnitude
from radarmotion.dsp.levels import Background, FixedFloor, NoiseFloor
from radarmotion.preprocess.point_steps import PointRegridder
from radarmotion.preprocess.range_window import RangeWindow
from radarmotion.preprocess.resampling import Bridge, Taps, TimeResampler
from radarmotion.sources.source import no_data


@dataclass(frozen=True)
class Regridder:
    """The stages for one kind of map, in their order.

    They average magnitudes, not decibels, so that a thin line survives a coarser grid.
    """

    bridge: Bridge
    time: TimeResampler
    velocity: Taps | None
    background: Background | NoiseFloor | FixedFloor
    range: RangeWindow | None
    scale: Callable[[Floats], Floats]
    no_steps: Floats

    def push(self, power_db: Floats) -> Floats:
        levels = [self.no_steps]
        steps = max(1, BLOCK_VALUES * len(power_db) // max(power_db.size, 1))
        for start in range(0, len(power_db), steps):
            magnitude = to_magnitude(power_db[start : start + steps])
            self.bridge.fill(magnitude)
            levels.append(self._levels(self.time.push(magnitude)))
        return np.concatenate(levels)

    def flush(self) -> Floats:
        return self._levels(self.time.flush())

    def _levels(self, magnitude: Floats) -> Floats:
        if not len(magnitude):
            return self.no_steps
        if self.velocity:
            magnitude = self.velocity.apply(magnitude, 1).compress(self.velocity.inside, 1)
        if isinstance(self.background, Background):
            ratio = np.divide(*self.background.remove(magnitude))
        else:
            ratio = magnitude / self.background.push(magnitude)
        if self.range:
            ratio = self.range.cut(ratio)
        # Speeds beyond the radar's limit show as nothing at all.
        levels = np.zeros((len(ratio), *self.no_steps.shape[1:]), np.float32)
        levels[:, self.velocity.inside if self.velocity else slice(None)] = self.scale(ratio)
        return levels


class Preprocessor:
    """Turns consecutive blocks of one take into clips, the same however the blocks are cut."""

    def __init__(
        self,
        regridders: Mapping[Kind, Regridder | PointRegridder],
        step_s: float | None,
        take: str | None,
    ) -> None:
        """`take` names a take that has an end, and that is refused if it had no data at all."""
        self._regridders, self._step_s = regridders, step_s
        self._waiting = {kind: regridder.no_steps for kind, regridder in regridders.items()}
        self._bridge, self._take = next(iter(regridders.values())).bridge, take

    @property
    def gaps(self) -> list[tuple[float, float]]:
        """The start and end in seconds of each stretch with no data. The last may still grow.

        Lost frames and padding count, however brief. With no time scale, the times count steps.
        """
        step_s = self._bridge.step_s
        return [(round(a * step_s, 9), round(b * step_s, 9)) for a, b in self._bridge.gaps]

    def push(self, maps: Maps) -> Clip:
        present = [kind for kind in self._regridders if kind in maps]
        return self._emit({k: self._regridders[k].push(maps[k].power_db) for k in present})

    def flush(self) -> Clip:
        if self._take and [0, self._bridge.steps] in self._bridge.gaps:
            raise no_data(self._take)
        return self._emit({kind: r.flush() for kind, r in self._regridders.items()})

    def _emit(self, fresh: Mapping[Kind, Floats]) -> Clip:
        """The steps that every kind has reached."""
        ready = self._waiting | {k: np.concatenate([self._waiting[k], fresh[k]]) for k in fresh}
        steps = min(map(len, ready.values()))
        self._waiting = {kind: levels[steps:] for kind, levels in ready.items()}
        return Clip({kind: levels[:steps] for kind, levels in ready.items()}, self._step_s)
