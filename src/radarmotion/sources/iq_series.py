"""The I/Q series of a Doppler radar, from an array or a stereo WAV file, as its spectrogram."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.arrays import MAX_LOADED_BYTES, StoredArray, reading
from radarmotion._runtime.tables import column_name
from radarmotion.core.errors import DataError
from radarmotion.core.maps import Kind, Map, Maps
from radarmotion.dsp.scene import Scene
from radarmotion.dsp.stft import Series, Stft
from radarmotion.sources.axes_file import FILE_NAME, AxesDescription, find_description
from radarmotion.sources.source import Source, no_data, require_plain_scene

CHUNK_SAMPLES = 1 << 15
MIN_SAMPLES = 64
"""An array or a table with fewer is not taken for a series."""
_PARTS = (
    re.compile(r"(^|_)((if|adc|ch)?i|re|real|in_?phase)\d*(_|$)"),
    re.compile(r"(^|_)((if|adc|ch)?q|im|imag(inary)?|quad(rature)?)\d*(_|$)"),
)


def series_source(
    path: Path | str,
    samples: int,
    chunks: Callable[[], Iterator[Series]],
    stated: AxesDescription,
    scene: Scene,
) -> Source:
    """The spectrogram of the `samples` values, I + jQ, that `chunks` yields."""
    require_plain_scene(scene, str(path))
    if not (stated.sample_rate_hz and stated.carrier_hz):
        rate = "" if stated.sample_rate_hz else '"sample_rate_hz": 2000, '
        raise DataError(
            f"{path} is an I/Q series of {samples:,} samples, and its spectrogram needs the sample "
            f"rate and the carrier. Give them in an {FILE_NAME} beside it, as in "
            f'{{{rate}"carrier_hz": 24e9}}.'
        )
    stft = Stft.plan(stated.sample_rate_hz, stated.carrier_hz)
    if samples < stft.window:
        raise DataError(
            f"{path} has {samples} samples, but one window takes {stft.window}. Record for longer, "
            f"or correct sample_rate_hz in {FILE_NAME}."
        )

    def read(kinds: Sequence[Kind]) -> Iterator[Maps]:
        series = map(np.conj, chunks()) if stated.approach == "last" else chunks()
        first_step, has_data = 0, False
        for power_db in stft.power_db(series, samples, scene.keep_static):
            yield {Kind.MICRO_DOPPLER: Map(power_db, stft.axes, first_step)}
            first_step += len(power_db)
            has_data = has_data or not np.isnan(power_db).all()
        if not has_data:
            raise no_data(str(path))

    return Source(
        str(path),
        {Kind.MICRO_DOPPLER: stft.axes},
        {Kind.MICRO_DOPPLER: samples // stft.hop},
        read,
        files=(path,) if isinstance(path, Path) else (),
        settings=repr((stated, scene.keep_static)),
        layout={"approach": f'"{stated.approach or "first"}"'},
        assumed=frozenset(() if stated.approach else ["approach"]),
    )


def iq_pair(names: Sequence[str]) -> tuple[int, int] | None:
    """Where I and Q stand among the names of columns or arrays, if each is named once."""
    i, q = ([n for n, name in enumerate(names) if p.search(column_name(name))] for p in _PARTS)
    return (i[0], q[0]) if len(i) == len(q) == 1 and i != q else None


def find_series(found: Mapping[str, StoredArray], may_be_real: bool) -> list[StoredArray] | None:
    """The one complex vector among these arrays, or its two parts; None if there is a map."""
    long = {n: a.squeeze() for n, a in found.items() if max(a.shape, default=0) >= MIN_SAMPLES}
    if any(sum(length > 2 for length in array.shape) > 1 for array in found.values()):
        return None
    vectors = {name: array for name, array in long.items() if len(array.shape) == 1}
    # The header of an older .mat file does not say whether its values are complex.
    if len(series := [a for a in vectors.values() if np.iscomplexobj(a.read(0, 0, 1))]) == 1:
        return series
    if pair := iq_pair(list(vectors)):
        i, q = (list(vectors.values())[place] for place in pair)
        return [i, q] if i.shape == q.shape else None
    tables = [array for array in long.values() if len(array.shape) == 2 == min(array.shape)]
    is_pair = may_be_real and len(tables) == 1 and not np.iscomplexobj(tables[0].take((slice(1),)))
    return tables if is_pair else None


def array_series(
    origin: Path | str, parts: Sequence[StoredArray], stated: AxesDescription, scene: Scene
) -> Source:
    """A source for what `find_series` found."""
    axis = int(np.argmax(parts[0].shape))
    samples = parts[0].shape[axis]

    def chunks() -> Iterator[Series]:
        for start in range(0, samples, CHUNK_SAMPLES):
            read = [np.moveaxis(p.read(axis, start, start + CHUNK_SAMPLES), axis, 0) for p in parts]
            yield as_series(np.column_stack(read))

    if len(parts[0].shape) == 2:
        first = np.moveaxis(parts[0].read(axis, 0, MIN_SAMPLES), axis, 0)[:, 0]
        if (first[1:] > first[:-1]).all():
            raise one_channel(origin, "a column of times and one of values")
    return series_source(origin, samples, chunks, stated, scene)


def as_series(columns: NDArray[Any]) -> Series:
    """From rows of one complex value, or of I and Q."""
    with np.errstate(all="ignore"):
        if columns.shape[1] == 1:
            return columns[:, 0].astype(np.complex64)
        return np.ascontiguousarray(columns, np.float32).view(np.complex64)[:, 0]


def one_channel(origin: object, found: str) -> DataError:
    return DataError(
        f"{origin} seems to be one channel of a signal ({found}), which cannot tell approach from "
        "retreat. Save both I and Q, as two columns or channels, or as complex numbers."
    )


def open_wav(path: Path, config: object, scene: Scene) -> Source:
    """I is the left channel, and Q the right."""
    from scipy.io import wavfile

    def load(mapped: bool) -> tuple[int, NDArray[Any]]:
        with reading(path, DataError), warnings.catch_warnings():
            warnings.simplefilter("ignore", wavfile.WavFileWarning)  # About tags that it skips.
            return wavfile.read(path, mmap=mapped)

    try:
        rate_hz, values = load(mapped=True)
        # Mapping the file again for each chunk lets go of the pages that have been read.
        array = StoredArray(
            values.shape, values.dtype, lambda index: np.array(load(True)[1][index])
        )
    except DataError:  # Samples of 24 bits cannot be mapped.
        if path.stat().st_size > MAX_LOADED_BYTES:
            raise
        rate_hz, values = load(mapped=False)
        array = StoredArray.of(values)
    if values.ndim == 1:
        raise one_channel(path, "a mono WAV file")
    if values.shape[1] != 2 or len(values) < MIN_SAMPLES or not 1 <= rate_hz <= 1e7:
        raise DataError(
            f"Expected I and Q as the two channels of {path}, but found {values.shape[1]} "
            f"channels of {len(values)} samples at {rate_hz} Hz. Save a stereo file."
        )
    stated = find_description(path)
    stated = replace(stated, sample_rate_hz=stated.sample_rate_hz or rate_hz)
    return array_series(path, [array], stated, scene)


def is_described(path: Path, config: object) -> bool:
    """A sound or a table among the takes is one itself only if an `axes.json` gives a carrier."""
    return find_description(path).carrier_hz is not None
