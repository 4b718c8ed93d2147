"""Which axis of an array is which, from `dims` or else from the look of its values.

In a spectrogram, echoes form a ridge along time near the middle of the velocity axis, whose length
is mostly a power of two. Range-Doppler frames are compact, and each is like the one before.
"""

import math
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.arrays import Index, StoredArray
from radarmotion.core.errors import DataError
from radarmotion.core.maps import Floats, Kind
from radarmotion.dsp.decibels import Decibels, guess_scale
from radarmotion.sources.axes_file import FILE_NAME, AxesDescription

MIN_BINS, MAX_BINS = 4, 8192
MAX_VALUES_SEEN = 1 << 20
MIN_ECHO_DEVIATIONS = 7.0
"""Above the median, after smoothing. Noise alone reaches about five."""
ECHO_STRENGTH = 0.5
"""Of the way from the median to the peak."""

AS_DRAWN, TIME_FIRST = ("velocity", "time"), Kind.MICRO_DOPPLER.dims


def arrange(
    array: StoredArray, description: AxesDescription, name: str
) -> tuple[StoredArray, tuple[str, ...]]:
    """The array with one axis for each of the dims that are returned, of which time is one."""
    if description.frame_shape:
        array = _unflatten(array.squeeze(), description.frame_shape, name)
    dims = description.dims or ()
    array = array.squeeze(len(dims))
    if not dims and description.frame_shape and len(array.shape) == 3:
        is_time_last = array.shape[1:] != description.frame_shape
        return array, ("velocity", "range", "time") if is_time_last else Kind.RANGE_DOPPLER.dims
    if len(array.shape) not in ([len(dims)] if dims else [2, 3]) or 0 in array.shape:
        expected = f"the axes {list(dims)}" if dims else "a map of 2 or 3 axes"
        advice = (
            'If each frame was flattened, give its shape, as in "frame_shape": [32, 32],'
            if len(dims) > len(array.shape)
            else "Save one take and one channel to a file, and name its axes with `dims`"
        )
        raise DataError(
            f"Expected {expected} in {name}, but found the shape {array.shape}. {advice} in an "
            f"{FILE_NAME} beside it."
        )
    if not dims:
        return array, _dims_by_look(array, name)
    if "time" in dims:
        return array, dims
    frame = StoredArray((1, *array.shape), array.dtype, lambda index: array.take(())[None][index])
    return frame, ("time", *dims)


def has_echoes(power_db: Floats) -> bool:
    """Whether a map is more than noise: of three axes, any slice through its strongest cell."""
    if power_db.ndim == 2:
        return echo_strength(power_db) is not None
    peak = np.unravel_index(np.nan_to_num(power_db, nan=-np.inf).argmax(), power_db.shape)
    return any(has_echoes(np.moveaxis(power_db, axis, 0)[index]) for axis, index in enumerate(peak))


def echo_strength(power_db: Floats) -> Floats | None:
    """Smoothed values from 0 at the median to 1 at the peak; None if they are only noise."""
    from scipy.ndimage import uniform_filter

    if min(power_db.shape) < MIN_BINS or np.isnan(power_db).all():
        return None
    smooth = uniform_filter(np.nan_to_num(power_db, nan=float(np.nanmedian(power_db))), 3)
    smooth -= np.median(smooth)
    noise = max(np.median(np.abs(_change(smooth, axis, 3))) for axis in (0, 1))
    peak = smooth.max()
    return np.maximum(smooth / peak, 0) if peak > MIN_ECHO_DEVIATIONS * noise else None


def _unflatten(array: StoredArray, frame_shape: tuple[int, ...], name: str) -> StoredArray:
    cells = math.prod(frame_shape)
    if cells not in array.shape or len(array.shape) > 2:
        if frame_shape in (array.shape[:2], array.shape[-2:]):
            return array
        raise DataError(
            f"frame_shape is {list(frame_shape)}, but {name} has the shape {array.shape}, with no "
            f"axis of {cells} values beside that of time. Correct it in {FILE_NAME}."
        )
    flat = len(array.shape) - 1 if array.shape[-1] == cells else 0

    def take(index: Index) -> NDArray[Any]:
        index += (slice(None),) * (len(array.shape) + 1 - len(index))
        values = array.take((*index[:flat], slice(None), *index[flat + 2 :]))
        frames = values.reshape(*values.shape[:flat], *frame_shape, *values.shape[flat + 1 :])
        return frames[(slice(None),) * flat + index[flat : flat + 2]]

    shape = (*array.shape[:flat], *frame_shape, *array.shape[flat + 1 :])
    return StoredArray(shape, array.dtype, take)


def _dims_by_look(array: StoredArray, name: str) -> tuple[str, ...]:
    shape = array.shape
    if min(shape) < MIN_BINS < max(shape) / 4:
        _refuse(name, shape, "an axis is too short for a map, as one of channels or colours is")
    # Only time is ever long, so the start of the longest axis shows enough.
    longest = int(np.argmax(shape))
    lines = MAX_VALUES_SEEN * shape[longest] // math.prod(shape)
    if lines < min(8, shape[longest]):
        _refuse(name, shape, "it is too large for a map in every direction")
    values = array.read(longest, 0, lines)
    scale = guess_scale(values)
    # Any values may be looked at as decibels, however large.
    power_db = Decibels("levels" if scale == "db" else scale, 1.0, name).push(values)
    if len(shape) == 2:
        if np.iscomplexobj(values) and any(map(_is_folded_series, (values, values.T))):
            raise DataError(
                f"{name} has the shape {shape}, but looks like one I/Q series that was cut into "
                "pieces. If so, save it as one vector, with its sample_rate_hz and carrier_hz in "
                f"an {FILE_NAME} beside it. If it is a spectrogram, name its axes with `dims`."
            )
        for axis in (0, 1):
            _require_no_comb(power_db, axis, 0.7, shape, name)
        dims = _spectrogram_dims(echo_strength(power_db), shape, name)
        # Steps come at even times, but nothing comes at even velocities, even briefly.
        _require_no_comb(power_db, dims.index("velocity"), 0.2, shape, name)
        return dims
    if has_echoes(power_db) and (doubt := _doubt_of_frames(np.nan_to_num(power_db), shape)):
        _refuse(name, shape, doubt)
    return Kind.RANGE_DOPPLER.dims


def _spectrogram_dims(
    strength: Floats | None, shape: tuple[int, ...], name: str
) -> tuple[str, ...]:
    rows, columns = shape
    # Positive where the columns look like the bins of an FFT, and negative where the rows do.
    fft_vote = (columns.bit_count() == 1) - (rows.bit_count() == 1)
    is_tall = rows > MAX_BINS or (rows > 2 * columns and fft_vote >= 0)
    either = "either axis could be time"
    if strength is None:
        return _refuse(name, shape, either) if is_tall else AS_DRAWN
    is_echo = strength > ECHO_STRENGTH
    down, across = is_echo.any(axis=1).mean(), is_echo.any(axis=0).mean()
    for axis, (length, share) in enumerate(zip(shape, (down, across), strict=True)):
        if share < 0.6 and (side := _frame_side(strength, axis, length, has_ridge=down >= 0.9)):
            _refuse_flattened(name, shape, axis, side)
    if across >= max(0.9, down + 0.15) and not (is_tall and fft_vote):
        return AS_DRAWN
    off_row, off_column = (
        abs(places.mean() / (length - 1) - 0.5)
        for places, length in zip(np.nonzero(is_echo), strength.shape, strict=True)
    )
    if down >= max(0.9, across + 0.15) or _runs_down(strength):
        is_clear = off_column < 0.25 and (fft_vote > 0 or (fft_vote == 0 and rows > columns))
        return TIME_FIRST if is_clear else _refuse(name, shape, either)
    # With no ridge, the axis along which echoes gather more tightly in the middle is velocity.
    by_row, by_column = (_centring(np.square(strength).mean(axis=axis)) for axis in (1, 0))
    if by_row > max(1.5 * by_column, 1.5) and not is_tall:
        return AS_DRAWN
    looks_turned = rows > columns or down > across or off_row > 0.2 > off_column
    is_in_doubt = is_tall or fft_vote > 0 or (fft_vote == 0 and looks_turned)
    return _refuse(name, shape, either) if is_in_doubt or by_column > 1.5 * by_row else AS_DRAWN


def _runs_down(strength: Floats) -> bool:
    """Whether echoes keep to the middle columns, in most rows from the top to the bottom."""
    echoes = np.square(strength)
    by_row, by_column = (_centring(echoes.mean(axis=axis)) for axis in (1, 0))
    if by_row > 1.5 or by_column < max(1.7, 1.6 * by_row):
        return False
    rows = np.flatnonzero((strength > ECHO_STRENGTH).any(axis=1))
    return bool(len(rows) > 0.55 * len(strength) and np.ptp(rows) > 0.75 * len(strength))


def require_time_across(levels: NDArray[Any], name: str) -> None:
    """Refuse a picture that was drawn with time downwards, since either side may be approach."""
    from PIL import Image

    if min(levels.shape) < 16:
        return
    small = np.array(Image.fromarray(levels).resize((40, 40), Image.Resampling.BOX), np.float32)
    strength = np.maximum(small - np.median(small), 0)
    if not strength.any():
        return
    by_row, by_column = (_centring(np.square(strength).mean(axis=axis)) for axis in (1, 0))
    # The shares of the rows, and of the columns, that have an echo and peak near their middle.
    down, across = (
        np.mean((abs(lines.argmax(axis=1) - 19.5) < 10) & (lines.max(axis=1) > 0.15 * lines.max()))
        for lines in (strength, strength.T)
    )
    if by_column > max(2, 1.3 * by_row) and down > max(0.55, across + 0.15):
        raise DataError(
            f"Time seems to run down {name}, not across it. If so, put "
            f'{{"dims": ["time", "velocity"]}} in an {FILE_NAME} beside it, with "approach": '
            '"last" if motion towards the radar is on the right. If not, put ["velocity", "time"].'
        )


def _is_folded_series(values: NDArray[Any]) -> bool:
    """Whether each row is a stretch of a few tones, which the next row carries on."""
    if values.shape[1] < 8:
        return False
    values = np.nan_to_num(values.astype(np.complex128), posinf=0, neginf=0)
    values = values / max(np.abs(values).max(), 1e-300)
    values -= values.mean()
    turns = (values[:, 1:] * values[:, :-1].conj())[:-1, -8:].sum(axis=1)
    seams = np.sign(values[1:, 0] * values[:-1, -1].conj() * turns.conj())
    stored, spectral = (
        np.median(np.abs(rows).max(axis=1)) for rows in (values, np.fft.fft(values))
    )
    return bool(seams.real.mean() > 0.5 and spectral > 1.5 * stored * math.sqrt(values.shape[1]))


def _centring(profile: Floats) -> float:
    """How many times its share of the echoes the middle fifth of an axis holds."""
    margin = len(profile) * 2 // 5
    return float(profile[margin:-margin].mean() / profile.mean())


def _frame_side(strength: Floats, axis: int, length: int, has_ridge: bool) -> int | None:
    """The length of a frame's rows, if this axis looks like rows that were laid end to end."""
    if length < 256 or length != strength.shape[axis]:
        return None
    echoes = np.square(strength)

    def unlikeness(lag: int) -> float:
        return float(np.square(_change(echoes, axis, lag)).mean())

    # An echo spreads over neighbouring rows, so it comes again exactly one row later.
    for side in _sides(length):
        nearby = (side - side // 2, side + side // 2)
        if unlikeness(side) < 0.6 * min(map(unlikeness, nearby)):
            return side
    side = math.isqrt(length)
    is_thin = (strength > ECHO_STRENGTH).mean() < 0.01
    return side if axis == 1 and side**2 == length and has_ridge and is_thin else None


def _require_no_comb(
    power_db: Floats, axis: int, share: float, shape: tuple[int, ...], name: str
) -> None:
    """Refuse echoes a frame's row apart along `axis`, which last for a `share` of the other."""
    if not 256 <= shape[axis] == power_db.shape[axis]:
        return
    profile = np.quantile(np.nan_to_num(power_db), 1 - share, axis=1 - axis)

    def unlikeness(lag: int) -> float:
        return float(np.square(_change(profile, 0, lag)).mean())

    for side in _sides(shape[axis]):
        nearby = (side - side // 2, side - side // 2 + 1, side + side // 2)
        if unlikeness(side) < 0.4 * min(map(unlikeness, nearby)):
            _refuse_flattened(name, shape, axis, side)


def _sides(length: int) -> list[int]:
    """The lengths that the rows of a frame with this many cells may have."""
    sides = range(math.isqrt(length // 8), min(math.isqrt(length * 8), 256) + 1)
    return [side for side in sides if length % side == 0]


def _doubt_of_frames(power_db: Floats, shape: tuple[int, ...]) -> str | None:
    """Why an array of three axes may not be range-Doppler frames in their usual order."""
    first, _, last = shape
    if first < 8:
        return "its first axis is too short to be time"
    if first.bit_count() == 1 and last.bit_count() > 1 and last > first:
        return "its last axis may be time"
    peaks = [np.moveaxis(power_db, a, 0).mean(axis=(1, 2)).argmax() for a in (1, 2)]
    # What is static spreads alike to both sides of zero velocity, wherever it lies in range.
    static = np.median(power_db, axis=0)
    is_mirrored = _lopsidedness(static.T) < 0.5 * _lopsidedness(static)
    if is_mirrored or abs(peaks[1] - last // 2) <= 1 < abs(peaks[0] - shape[1] // 2):
        return "zero velocity seems to lie on its last axis"
    from scipy.ndimage import uniform_filter

    frames = uniform_filter(power_db, (1, 3, 1))
    moving = frames - np.median(frames, axis=0)
    is_moving = moving > 0.4 * moving.max()
    # Noise changes in every frame, so only the cells that motion reaches are compared.
    reached = moving[:, is_moving.any(axis=0)]
    lags = 1, 2, 6
    near, next_, far = (np.square(_change(reached, 0, n)).sum() / (len(frames) - n) for n in lags)
    # Motion fills little of a frame's range, but much of a spectrogram's time.
    busiest = is_moving[np.argsort(is_moving.sum(axis=(1, 2)))[-1 - len(frames) // 10 :]]
    is_long = busiest.any(axis=1).mean() > 0.8
    if is_long or near > min(0.8 * far, 0.88 * next_):
        return "it looks like a stack of separate takes"
    return None


def _lopsidedness(frame: Floats) -> float:
    """How much the rows differ from their mirror images about the zero of a shifted FFT."""
    rows = frame[1 - len(frame) % 2 :]
    return float(np.abs(rows - rows[::-1]).mean())


def _change(values: Floats, axis: int, lag: int) -> Floats:
    lines = np.moveaxis(values, axis, 0)
    return lines[lag:] - lines[:-lag]


def _refuse_flattened(name: str, shape: tuple[int, ...], axis: int, side: int) -> NoReturn:
    dims = '"time", "range", "velocity"' if axis else '"range", "velocity", "time"'
    raise DataError(
        f"{name} has the shape {shape}, and looks like flattened range-Doppler frames. If so, give "
        f'their shape in an {FILE_NAME} beside it, as in {{"frame_shape": '
        f'{[shape[axis] // side, side]}, "dims": [{dims}]}}. If it is a spectrogram, name its two '
        "axes with `dims`."
    )


def _refuse(name: str, shape: tuple[int, ...], doubt: str) -> NoReturn:
    if len(shape) == 3:
        doubt += ". A stack of takes must be split into one file a take"
    example = '"time", "velocity"' + ', "range"' * (len(shape) == 3)
    raise DataError(
        f"{name} has the shape {shape}, and {doubt}. If it is one take, name its axes in their "
        f'stored order with `dims` in an {FILE_NAME} beside it, as in {{"dims": [{example}]}}. '
        "In Python, an xarray DataArray names them too."
    )
