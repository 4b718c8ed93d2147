"""What a checkpoint or a cached result was made from, as short text."""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.examples import Example


def digest_arrays(arrays: Iterable[tuple[object, NDArray[Any]]]) -> str:
    """The SHA-256 of arrays, each with a name whose `repr` is the same in every process."""
    digest = hashlib.sha256()
    for name, array in arrays:
        digest.update(repr((name, array.shape)).encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def digest_examples(examples: Iterable[Example]) -> str:
    return digest_arrays(
        ((kind, e.clip.step_s, e.label, e.events, e.order, sorted(e.columns.items())), levels)
        for e in examples
        for kind, levels in e.clip.levels.items()
    )
