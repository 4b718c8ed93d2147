"""Which axis of a raw cube is which."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from radarmotion._runtime.arrays import StoredArray
from radarmotion.capture.settings import RadarConfig
from radarmotion.core.errors import RecordingError, suggest
from radarmotion.core.frames import WordMap
from radarmotion.waveform import Waveform

_ORDER = ("frame", "loop", "slot", "rx", "sample", "iq")
_ALIASES = {"chirp": "loop*slot", "channel": "slot*rx", "tx": "slot"}
_DEFAULT_AXES = (
    *_ORDER,
    *("chirp", "channel", "frame*loop", "frame*chirp", "chirp*sample", "frame*chirp*sample"),
)
_MAX_AXES = 8

Axis = tuple[str, ...]
"""What an axis runs over, slowest first."""


@dataclass(frozen=True)
class CubeAxes:
    axes: tuple[Axis, ...]
    """Parts of length one are left out."""
    frames: int

    @property
    def parts(self) -> list[str]:
        return [part for axis in self.axes for part in axis]

    @property
    def frame_axis(self) -> int | None:
        return next((index for index, axis in enumerate(self.axes) if "frame" in axis), None)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple("*".join(axis) or "frame" for axis in self.axes)

    @property
    def is_in_usual_order(self) -> bool:
        return self.parts == [part for part in _ORDER if part in self.parts]

    def word_map(self, waveform: Waveform, q_first: bool) -> WordMap:
        """The map of a C-ordered frame. Unless it has an axis, I and Q lie side by side."""
        sizes = _sizes(waveform, has_iq_axis=True)
        parts = [part for part in self.parts if part != "frame"]
        parts += [part for part in sizes if part not in parts]
        steps = {
            part: np.arange(sizes[part]) * math.prod(sizes[later] for later in parts[index + 1 :])
            for index, part in enumerate(parts)
        }
        chirps = steps["loop"][:, None, None] + steps["slot"][:, None] + steps["rx"]
        if not waveform.is_complex:
            return WordMap(chirps, steps["sample"], None)
        real, imag = steps["iq"][::-1] if q_first else steps["iq"]
        return WordMap(chirps, steps["sample"] + real, steps["sample"] + imag)


def choose_axes(array: StoredArray, config: RadarConfig, name: str) -> CubeAxes:
    """The only reading that fits, or else the usual order, which MATLAB users rarely keep."""
    fits, waveform = readings(array, config), config.waveform
    usual = [] if name.lower().endswith(".mat") else [fit for fit in fits if fit.is_in_usual_order]
    if len(fits) == 1 or usual:
        return (usual or fits)[0]
    state = "State `axes` under [layout] in a radar.toml (see docs/formats.md)."
    if fits:
        choices = " or ".join(str(list(fit.names)) for fit in fits[:4])
        raise RecordingError(f"The axes of {name}, {array.shape}, could be {choices}. {state}")
    if is_stack(array, config):
        raise RecordingError(
            f"Expected one take in {name}, but its shape {array.shape} fits a stack of takes. "
            "Save each in a file of its own, or join consecutive parts of one along its frames."
        )
    raise RecordingError(
        f"{name} holds an array of {array.dtype} with shape {array.shape}, but {config.name} "
        f"makes frames of {waveform.loops} loops, {waveform.slots} slots, {waveform.rx} receivers "
        f"and {waveform.samples} {'complex' if waveform.is_complex else 'real'} samples"
        f"{f', with the axes {list(config.layout.axes)}' if config.layout.axes else ''}. "
        f"Pass the right config with `config=`. {state}"
    )


def readings(array: StoredArray, config: RadarConfig) -> list[CubeAxes]:
    """Every way to read an array as frames; only the stated one, if there is one."""

    def fits(is_complex: bool) -> list[CubeAxes]:
        return _fitting_axes(array.shape, config.waveform, is_complex, config.layout.axes)

    if not fits(True) and not fits(False):
        return []
    # The header of an older .mat file does not say whether its values are complex.
    return fits(np.iscomplexobj(array.take((slice(1),) * len(array.shape))))


def is_stack(array: StoredArray, config: RadarConfig) -> bool:
    """Whether takes of several frames each lie along the array's first or last axis."""
    shape, waveform, stated = array.shape, config.waveform, config.layout.axes
    # With fewer axes, one that merges others would fit nearly any array.
    return len(shape) > 3 and any(
        fit.frames > 1
        for take in (shape[1:], shape[:-1])
        for fit in _fitting_axes(take, waveform, array.dtype.kind == "c", stated)
    )


def _fitting_axes(
    shape: tuple[int, ...], waveform: Waveform, is_complex: bool, stated: tuple[str, ...] = ()
) -> list[CubeAxes]:
    sizes = _sizes(waveform, has_iq_axis=not is_complex)
    if len(shape) > _MAX_AXES or 0 in shape or (is_complex and not waveform.is_complex):
        return []
    if stated:
        choices = [[axis] for axis in _matched([_parse(name) for name in stated], shape, sizes)]
        if len(choices) != len(shape):
            return []
    else:
        choices = [[_parse(name) for name in _DEFAULT_AXES] for _ in shape]
    options = [
        dict.fromkeys(fit for axis in axes if (fit := _fit(axis, length, sizes)))
        for axes, length in zip(choices, shape, strict=True)
    ]
    needed = sorted(part for part, size in sizes.items() if size > 1)
    fits = []
    for choice in product(*options):
        reading = CubeAxes(
            tuple(axis for axis, _ in choice), max((n for _, n in choice), default=1)
        )
        if sorted(reading.parts) in (needed, sorted([*needed, "frame"])):
            fits.append(reading)
    return fits


def _matched(stated: list[Axis], shape: tuple[int, ...], sizes: dict[str, int]) -> list[Axis]:
    """A stated axis for each of the array's. Either may have or lack axes of length one."""
    if len(stated) == len(shape):
        return stated
    long_axes = [axis for axis in stated if any(sizes.get(part) != 1 for part in axis)]
    count = sum(length > 1 for length in shape)
    if len(long_axes) > count:
        long_axes = [axis for axis in long_axes if axis != ("frame",)]
    remaining = iter(long_axes)
    return [next(remaining) if n > 1 else () for n in shape] if len(long_axes) == count else []


def _sizes(waveform: Waveform, has_iq_axis: bool) -> dict[str, int]:
    return {
        "loop": waveform.loops,
        "slot": waveform.slots,
        "rx": waveform.rx,
        "sample": waveform.samples,
        "iq": 2 if has_iq_axis and waveform.is_complex else 1,
    }


def _parse(name: str) -> Axis:
    words = [word.strip().removesuffix("s") for word in name.split("*")]
    axis = tuple(part for word in words for part in _ALIASES.get(word, word).split("*"))
    for part in axis:
        if part not in _ORDER:
            raise RecordingError(
                f"There is no axis {part!r}. {suggest(part, [*_ORDER, *_ALIASES])}"
            )
    if "frame" in axis[1:]:
        raise RecordingError(f"In the axis {name!r}, `frame` must come first.")
    return axis


def _fit(axis: Axis, length: int, sizes: dict[str, int]) -> tuple[Axis, int] | None:
    """The axis without its parts of length one, and the frames along it, if it has this length."""
    frames, spare = divmod(length, math.prod(sizes.get(part, 1) for part in axis))
    if spare or (frames > 1 and "frame" not in axis):
        return None
    return tuple(part for part in axis if sizes.get(part, frames) > 1), frames
