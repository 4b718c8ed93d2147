"""Maps that were computed before they reached us, as arrays and pictures hold them."""

import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from radarmotion._runtime.arrays import StoredArray
from radarmotion.core.errors import DataError
from radarmotion.core.maps import BLOCK_VALUES, Axes, Floats, Kind, Map, Maps
from radarmotion.dsp.decibels import Decibels, Padding, guess_scale, note_guess, to_magnitude
from radarmotion.dsp.levels import Background
from radarmotion.dsp.scene import Scene
from radarmotion.sources.array_layout import AS_DRAWN, arrange, has_echoes
from radarmotion.sources.axes_file import FILE_NAME, AxesDescription
from radarmotion.sources.source import Source, no_data, require_plain_scene

DEFAULT_DYNAMIC_RANGE_DB = 45.0
MIN_SPAN_DB = 15.0
"""From the lowest noise to the strongest echo. Z-scores and bare logarithms span under ten."""
MAX_SPAN_DB = 100.0
"""Positive values that span more are magnitudes, or a picture's levels."""
MAX_ROUGHNESS_DB = 15.0
"""The median change from one cell to the next. Noise of a single look has about five."""
MIN_ROUGHNESS_DB = 0.5
"""Noise that was averaged over 70 looks still has this much."""
MIN_JUDGED = 12
"""With fewer values along an axis, a map's units cannot be judged."""

SUMMED_DIM = {Kind.MICRO_DOPPLER: "range", Kind.RANGE_TIME: "velocity"}


def stored_source(
    origin: Path | str,
    array: StoredArray,
    stated: AxesDescription,
    scene: Scene,
    is_picture: bool = False,
) -> Source:
    """One stored map. A range-Doppler map also offers its sums over range and over velocity."""
    name = str(origin)
    require_plain_scene(scene, name)
    used = replace(stated, dims=stated.dims or AS_DRAWN, frame_shape=None) if is_picture else stated
    array, dims = arrange(array, used, name)
    sizes = dict(zip(dims, array.shape, strict=True))
    if is_picture and stated.zero_velocity_index is None:
        # A picture has been scaled since its FFT, so zero is in the very middle.
        used = replace(used, zero_velocity_index=(sizes.get("velocity", 1) - 1) / 2)
    own, steps = used.axes(sizes, name), sizes["time"]
    summed = SUMMED_DIM if own.kind is Kind.RANGE_DOPPLER else {}
    axes = {own.kind: own} | {k: used.axes({d: sizes[d] for d in k.dims}, name) for k in summed}

    def stored_blocks() -> Iterator[np.ndarray]:
        """The values as stored, but with time first and velocity growing."""
        block_steps = max(1, BLOCK_VALUES * steps // math.prod(array.shape))
        is_reversed = stated.approach == "last" and "velocity" in dims
        for start in range(0, steps, block_steps):
            values = array.read(dims.index("time"), start, start + block_steps)
            values = np.flip(values, dims.index("velocity")) if is_reversed else values
            yield values.transpose([dims.index(dim) for dim in own.kind.dims])

    is_guessed = not (stated.scale or stated.db_per_unit or is_picture)
    scale = guess_scale(next(stored_blocks())) if is_guessed else stated.scale or "db"
    unit = "levels" if is_picture and scale == "db" else scale
    range_db = stated.dynamic_range_db or DEFAULT_DYNAMIC_RANGE_DB
    db_per_unit = range_db if unit == "levels" else stated.db_per_unit or 1.0
    converter = partial(Decibels, unit, db_per_unit, name)
    if is_guessed:
        values = next(stored_blocks())
        power_db = Padding(stored_blocks, converter()).blank(values, converter().push(values))
        _require_map_values(power_db, scale, name)
        # Negative and complex values leave no doubt.
        if not (np.iscomplexobj(values) or (values < 0).any() or np.isnan(power_db).all()):
            note_guess(scale)
    may_be_other_units = unit == "db" and not (stated.is_embedded or stated.db_per_unit)

    def read(kinds: Sequence[Kind]) -> Iterator[Maps]:
        decibels, padding = converter(), Padding(stored_blocks, converter())
        # Clutter would drown the sums, but it cannot be told from a single frame.
        is_kept = scene.keep_static or steps == 1
        background = None if is_kept else Background(own.time_step_s, is_quick=True)
        first_step, has_data = 0, False
        units = _UnitCheck(name) if may_be_other_units else None
        for values in stored_blocks():
            power_db, has_noise = decibels.push(values), own.noise_db is None
            found = {own.kind: padding.blank(values, power_db) if has_noise else power_db}
            if units:
                units.push(found[own.kind], is_last=first_step + len(values) == steps)
            found |= sums(found[own.kind], [kind for kind in kinds if kind != own.kind], background)
            has_data = has_data or not np.isnan(found[own.kind]).all()
            first_step += len(values)
            if first_step == steps and not has_data:
                raise no_data(name)
            yield {kind: Map(found[kind], axes[kind], first_step - len(values)) for kind in kinds}

    def digest() -> str:
        """Of the values with their padding, as models have stored it."""
        decibels, hashed = converter(), hashlib.sha256()
        for values in stored_blocks():
            hashed.update(decibels.push(values).tobytes())
        return hashed.hexdigest()

    layout, assumed, settings = _layout(stated, used.dims or dims, scale, unit, own)
    return Source(
        name,
        axes,
        dict.fromkeys(axes, steps),
        read,
        files=(origin,) if isinstance(origin, Path) else (),
        settings=f"{settings} {scene.keep_static}",
        layout=layout,
        assumed=assumed,
        assumed_scale=scale if is_guessed else None,
        digest=digest,
    )


def sums(
    power_db: Floats, kinds: Sequence[Kind], background: Background | None
) -> dict[Kind, Floats]:
    """The next range-Doppler frames, summed over range or over velocity."""
    if not kinds:
        return {}
    magnitude, dims = to_magnitude(power_db), Kind.RANGE_DOPPLER.dims
    power = np.square(background.remove(magnitude)[0] if background else magnitude)
    return {kind: 10 * np.log10(power.sum(dims.index(SUMMED_DIM[kind]))) for kind in kinds}


class _UnitCheck:
    """Refuses z-scores, bare logarithms and levels from 0 to 1 that are said to be decibels."""

    def __init__(self, name: str) -> None:
        self._name, self._height_db = name, -np.inf
        self._loudest: Floats | None = None

    def push(self, power_db: Floats, is_last: bool) -> None:
        """One strong echo settles it, so a faint map is judged only once all of it was seen."""
        if self._height_db >= MIN_SPAN_DB:
            return
        if np.isnan(peak := power_db.max()):
            power_db = _steps_with_data(power_db)
            peak = power_db.max(initial=-np.inf)
        if len(power_db):
            mean = power_db.mean()
            if self._loudest is None and abs(mean) < 0.02 and _are_z_scores(power_db):
                _require_map_values(power_db, "db", self._name)
            if peak - mean > self._height_db:
                self._loudest, self._height_db = power_db, peak - mean
        if is_last:
            self._judge()

    def _judge(self) -> None:
        power_db = self._loudest
        if power_db is None or self._height_db >= MIN_SPAN_DB:
            return
        if power_db.ndim == 3:  # A block may hold few frames, so range stands in for time.
            power_db = power_db[power_db.max(axis=(1, 2)).argmax()].T
        if min(power_db.shape) < MIN_JUDGED:
            return
        moving = power_db - np.median(power_db, axis=0)
        roughness = np.median(np.abs(moving[3:] - moving[:-3]))
        # Noise of few looks has deep nulls in any unit, but in decibels it is rough as well.
        has_nulls = -np.quantile(moving, 0.01) > 3.3 * roughness
        if roughness < MIN_ROUGHNESS_DB * (3 if has_nulls else 1) and has_echoes(moving):
            raise _too_faint(float(np.ptp(power_db)), self._name)


def _steps_with_data(power_db: Floats) -> Floats:
    return power_db[~np.isnan(power_db.reshape(len(power_db), -1)[:, 0])]


def _are_z_scores(values: Floats) -> bool:
    return bool(abs(values.mean()) < 0.02 and abs(values.std() - 1) < 0.02)


@lru_cache(maxsize=256)
def _layout(
    stated: AxesDescription, dims: tuple[str, ...], scale: str, unit: str, axes: Axes
) -> tuple[dict[str, str], frozenset[str], str]:
    """A source's `layout`, `assumed` and `settings`, which thousands of takes may share."""
    is_central = abs(axes.zero_velocity_index - (axes.velocity_bins - 1) / 2) <= 1.5
    values = {
        "dims": dims,
        "approach": stated.approach or "first",
        "zero_velocity_index": None if is_central else stated.zero_velocity_index,
        "scale": scale,
        "db_per_unit": stated.db_per_unit,
        "colour_map": stated.colour_map if (stated.colour_map or "").endswith("_r") else None,
    }
    if unit == "levels":
        values["dynamic_range_db"] = stated.dynamic_range_db or DEFAULT_DYNAMIC_RANGE_DB
    layout = {} if stated.is_embedded else {key: json.dumps(v) for key, v in values.items()}
    return layout, frozenset(key for key in layout if getattr(stated, key) is None), repr(stated)


def _require_map_values(power_db: Floats, scale: str, name: str) -> None:
    """Refuse values that, as decibels, are too rough, too wide or too faint to be a map."""
    power_db = _steps_with_data(power_db)
    if min(power_db.shape) < MIN_JUDGED:
        return
    span_db = power_db.max() - np.quantile(power_db, 0.01)
    if scale == "db" and span_db > MAX_SPAN_DB and power_db.min() >= 0:
        raise DataError(
            f"As decibels, {name} would span {span_db:.0f} dB, more than a radar sees. In an "
            f'{FILE_NAME}, set "scale" to "magnitude" or "power", or give "db_per_unit".'
        )
    changes = [np.abs(np.diff(power_db, axis=axis)) for axis in (0, -1)]
    if scale == "db" and max(map(np.median, changes)) > MAX_ROUGHNESS_DB:
        raise DataError(
            f"Expected a map in {name}, but its values jump about as raw samples do. For those, "
            f'give the radar\'s config with `config=`. For a map, state "scale" in an {FILE_NAME}.'
        )
    # Noise alone may be faint, and its neighbours differ by more than its deviation.
    is_smooth = min(change.mean() for change in changes) < 0.5 * power_db.std()
    if (span_db < MIN_SPAN_DB or _are_z_scores(power_db)) and (is_smooth or has_echoes(power_db)):
        raise _too_faint(span_db, name)


def _too_faint(span_db: float, name: str) -> DataError:
    return DataError(
        f"As a map, {name} would span only {span_db:.2g} dB, so it seems to hold z-scores, bare "
        f'logarithms, levels from 0 to 1 or raw samples. In an {FILE_NAME}, set "db_per_unit" to '
        "the decibels in one unit: 10 for log10 of power, 4.34 for its natural logarithm, twice "
        "those for magnitude, the deviation that z-scores were divided by, the span of the "
        "levels, or 1 if the map is that faint."
    )
