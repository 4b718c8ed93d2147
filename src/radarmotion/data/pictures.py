"""Pictures of maps, turned back into levels."""

from pathlib import Path

import numpy as np

from radarmotion.arrays import StoredArray, reading
from radarmotion.errors import DataError

SUFFIXES = frozenset({".png", ".jpg", ".jpeg"})


def read_picture(path: Path, colour_map: str | None = None) -> StoredArray:
    from PIL import Image

    with reading(path, DataError), Image.open(path) as image:
        if image.mode != "L":
            raise DataError(f"{path} is not a grey picture.")
        return StoredArray.of(np.asarray(image))
