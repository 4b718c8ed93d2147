"""Pictures of maps, turned back into levels."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.arrays import StoredArray, reading
from radarmotion.core.errors import DataError
from radarmotion.core.maps import Map
from radarmotion.sources.colour_maps import to_levels
from radarmotion.sources.figure_frames import coloured_plot, grey_plot, paint_over
from radarmotion.sources.overview import read_embedded

SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"})
MAX_PIXELS = 64_000_000
MIN_CHROMA = 24
"""Between the strongest and the weakest channel. Every colour map's colours have over 40."""


def drawn_map(path: Path) -> Map | None:
    """The numbers that one of our own pictures carries; None for any other picture."""
    with reading(path, DataError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Pillow's own limit on size is above ours.
        return read_embedded(path)


def read_picture(path: Path, colour_map: str | None = None) -> StoredArray:
    """The plot alone, as (row, column) levels: bytes, or floats from 0 to 1."""
    pixels = _decode(path)
    is_named_grey = (colour_map or "").lower() in {"grey", "gray"}
    if pixels.ndim == 3 and not is_named_grey:
        red, green, blue = np.moveaxis(pixels, 2, 0)
        chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
        is_coloured = chroma > MIN_CHROMA
        if is_coloured.mean() > 0.01:
            box = coloured_plot(is_coloured, path)
            plot = paint_over(pixels[box], is_coloured[box])
            return StoredArray.of(to_levels(plot, colour_map, path))
    grey = pixels[..., 1] if pixels.ndim == 3 else pixels
    top = 255 if grey.dtype == np.uint8 else 1
    grey = grey[grey_plot(grey if top == 255 else (grey * 255).astype(np.uint8))]
    # Noise fills most of a map, so a mostly white one was drawn with black for strong.
    is_inverted = (grey[::4, ::4] > 0.75 * top).mean() > 0.6
    return StoredArray.of(top - grey if is_inverted else grey)


def _decode(path: Path) -> NDArray[Any]:
    """Bytes of grey or RGB, or for 16 bits of grey, floats from 0 to 1."""
    from PIL import Image, ImageOps

    with reading(path, DataError), warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        with Image.open(path, formats=("PNG", "JPEG", "TIFF", "BMP", "WEBP")) as image:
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
