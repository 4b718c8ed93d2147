"""Pictures of maps, turned back into levels."""

import warnings
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.arrays import StoredArray, reading
from radarmotion._runtime.files import change_stamp
from radarmotion.core.errors import DataError, suggest
from radarmotion.core.maps import Map
from radarmotion.dsp.scene import Scene
from radarmotion.sources.array_layout import require_time_across
from radarmotion.sources.axes_file import AxesDescription, find_description
from radarmotion.sources.colour_maps import NAMES, WITH_GREYS, find_colour_map, to_levels
from radarmotion.sources.figure_frames import (
    PAPER_LEVEL,
    coloured_plot,
    find_ink,
    framed_plot,
    paint_over,
)
from radarmotion.sources.overview import PNG_CHUNK, unpack
from radarmotion.sources.source import Source
from radarmotion.sources.stored import stored_source

SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
MAX_PIXELS = 64_000_000
MIN_CHROMA = 24
"""Between the strongest and the weakest channel. Jet, viridis and their like have over 40."""
_MAX_REMEMBERED_BYTES = 1 << 14


def open_picture(path: Path, config: object, scene: Scene) -> Source:
    """The numbers that one of our own pictures carries, or else the levels of its plot."""
    known = _remembered(path, stamp) if (stamp := change_stamp(path)) else {}
    content = None if known else _decode(path)
    if isinstance(content, Map):
        values, description = content.power_db, AxesDescription.of(content.axes)
        return stored_source(path, StoredArray.of(values), description, scene)
    description = find_description(path)
    stated = (description.colour_map or "").removesuffix("_r")
    if stated not in (*NAMES, "grey", ""):
        raise DataError(f"There is no colour map {stated!r}. {suggest(stated, (*NAMES, 'grey'))}")
    if (levels := known.get(stated)) is None:
        pixels: Any = _decode(path) if content is None else content
        levels = _plot_levels(np.atleast_3d(pixels), stated, path)
        if levels.nbytes <= _MAX_REMEMBERED_BYTES:
            known[stated] = levels.copy()
    top = 255 if levels.dtype == np.uint8 else 1

    @cache
    def rising() -> NDArray[Any]:
        """With echoes high. A take that is opened only for its axes need not find that out."""
        is_reversed = stated != (description.colour_map or "")
        if is_reversed or (stated in ("grey", "") and _looks_reversed(levels, top)):
            return top - levels
        return levels

    if not description.dims:
        require_time_across(rising(), str(path))
    array = StoredArray(levels.shape, levels.dtype, lambda index: rising()[index])
    return stored_source(path, array, description, scene, is_picture=True)


@lru_cache(maxsize=2048)
def _remembered(path: Path, stamp: object) -> dict[str, NDArray[Any]]:
    """A small picture's levels by colour map: a take is opened for its axes, then to be read."""
    return {}


def _plot_levels(pixels: NDArray[Any], colour_map: str, path: Path) -> NDArray[Any]:
    """The plot alone, as (row, column) levels: bytes, or floats from 0 to 1."""
    whole = rgb = pixels if pixels.dtype == np.uint8 else (pixels * 255).astype(np.uint8)

    @cache
    def frame() -> tuple[slice, slice]:
        ink, is_on_white = find_ink(whole), whole[0, 0].min() > PAPER_LEVEL
        found = None if ink is None else framed_plot(ink, is_on_white, path)
        return found or (slice(None), slice(None))

    if rgb.shape[-1] == 3 and colour_map != "grey":
        red, green, blue = np.moveaxis(rgb, 2, 0)
        chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
        is_coloured = chroma > MIN_CHROMA
        if is_coloured[0, 0]:  # The paper may have a colour, too.
            rgb, is_coloured = rgb[frame()], is_coloured[frame()]
        if is_coloured.mean() > 0.01:
            name = colour_map or find_colour_map(rgb, is_coloured, path)
            if name in WITH_GREYS:
                return to_levels(pixels[frame()], name)
            if (box := coloured_plot(is_coloured, path)) is None:
                raise DataError(
                    f"Expected a plot in {name} in {path}, but much of it has no colour. Save it "
                    "with nothing drawn over it."
                )
            return to_levels(paint_over(rgb[box], is_coloured[box]), name)
    return pixels[frame()][..., pixels.shape[-1] // 2]


def _looks_reversed(levels: NDArray[Any], top: float) -> bool:
    """Whether strong echoes have the lowest levels. Noise fills most of a map, and echoes less."""
    from PIL import Image

    smooth = np.asarray(Image.fromarray(levels).reduce(4)) / top
    if 2 * np.count_nonzero(smooth < 0.35) > smooth.size:
        return False
    # A filter's notch at zero velocity is dark in any picture, and so is padding.
    rows = np.abs(np.arange(len(smooth)) - (len(smooth) - 1) / 2) > 0.04 * len(smooth) + 1
    columns = np.convolve(np.ptp(smooth, axis=0) == 0, [1, 1, 1])[1:-1] == 0
    ranked = np.sort(smooth[rows][:, columns], axis=None)
    tail = len(ranked) // 500
    low, middle, high = ranked[[tail, len(ranked) // 2, -1 - tail]] if len(ranked) else np.zeros(3)
    if max(middle - low, high - middle) > 0.2:
        return bool(middle - low > 2 * (high - middle))
    return bool((levels[::4, ::4] > 0.75 * top).mean() > 0.6)


def _decode(path: Path) -> NDArray[Any] | Map:
    """An embedded map; bytes of grey or RGB; or for 16 bits of grey, floats from 0 to 1."""
    from PIL import Image, ImageOps

    with reading(path, DataError), warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        with Image.open(path, formats=("PNG", "JPEG", "TIFF", "BMP", "WEBP")) as image:
            for name, content, *_ in getattr(image, "private_chunks", ()):
                if name == PNG_CHUNK:
                    return unpack(content, path)
            if image.width * image.height > MAX_PIXELS:
                raise DataError(
                    f"{path} is {image.width} x {image.height}, over the limit of {MAX_PIXELS:,} "
                    "pixels. Scale it down, or save the map as an array."
                )
            is_stack = image.format == "TIFF" and getattr(image, "n_frames", 1) > 1
            if is_stack or (image.format == "TIFF" and image.mode in ("F", "I")):
                raise DataError(
                    f"Expected one picture in {path}, but found several pages or 32-bit numbers. "
                    "Save the map as an array, such as .npy."
                )
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I"):
                return np.asarray(image, np.float32) / 65535
            if image.has_transparency_data:
                paper = Image.new("RGBA", image.size, "white")
                return np.asarray(Image.alpha_composite(paper, image.convert("RGBA")))[..., :3]
            return np.asarray(image if image.mode == "L" else image.convert("RGB"))
