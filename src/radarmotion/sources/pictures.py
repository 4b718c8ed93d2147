"""Pictures of maps, turned back into levels."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.arrays import StoredArray, reading
from radarmotion.core.errors import DataError
from radarmotion.core.maps import Map
from radarmotion.dsp.scene import Scene
from radarmotion.sources.axes_file import AxesDescription, find_description
from radarmotion.sources.colour_maps import to_levels
from radarmotion.sources.figure_frames import coloured_plot, grey_plot, paint_over
from radarmotion.sources.overview import PNG_CHUNK, unpack
from radarmotion.sources.source import Source
from radarmotion.sources.stored import stored_source

SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
MAX_PIXELS = 64_000_000
MIN_CHROMA = 24
"""Between the strongest and the weakest channel. Every colour map's colours have over 40."""


def open_picture(path: Path, config: object, scene: Scene) -> Source:
    """The numbers that one of our own pictures carries, or else the levels of its plot."""
    if isinstance(content := _decode(path), Map):
        values, description = content.power_db, AxesDescription.of(content.axes)
        return stored_source(path, StoredArray.of(values), description, scene)
    description = find_description(path)
    values = _plot_levels(content, description.colour_map, path)
    if description.scale in (None, "db"):
        description = replace(description, scale="levels")
    if description.zero_velocity_index is None:
        # A picture has been scaled since its FFT, so zero is in the very middle.
        sizes = dict(zip(description.dims or ("velocity",), values.shape, strict=False))
        description = replace(description, zero_velocity_index=(sizes.get("velocity", 1) - 1) / 2)
    return stored_source(path, StoredArray.of(values), description, scene)


def _plot_levels(pixels: NDArray[Any], colour_map: str | None, path: Path) -> NDArray[Any]:
    """The plot alone, as (row, column) levels: bytes, or floats from 0 to 1."""
    is_named_grey = (colour_map or "").lower() in {"grey", "gray"}
    if pixels.ndim == 3 and not is_named_grey:
        red, green, blue = np.moveaxis(pixels, 2, 0)
        chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
        is_coloured = chroma > MIN_CHROMA
        if is_coloured.mean() > 0.01:
            box = coloured_plot(is_coloured, path)
            return to_levels(paint_over(pixels[box], is_coloured[box]), colour_map, path)
    grey = pixels[..., 1] if pixels.ndim == 3 else pixels
    top = 255 if grey.dtype == np.uint8 else 1
    grey = grey[grey_plot(grey if top == 255 else (grey * 255).astype(np.uint8))]
    # Noise fills most of a map, so a mostly white one was drawn with black for strong.
    is_inverted = (grey[::4, ::4] > 0.75 * top).mean() > 0.6
    return top - grey if is_inverted else grey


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
