"""Refusing examples, and names of classes, from which no good model can be made."""

import re
from collections.abc import Collection, Sequence
from unicodedata import normalize

import numpy as np

from radarmotion.core.annotations import is_unknown
from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Kind
from radarmotion.model.support import count_examples
from radarmotion.preprocess.activity import motion_energy, quiet_and_peak

SWAY_ENERGY, SWAY_SPEED_SHARE = 0.06, 0.06
"""What someone who stands a metre away stays under. The speed is a share of the grid's largest."""
SWAY_GRID_M_S, MAX_WIDENING = 5.0, 1.5
"""Those hold on a grid up to this speed. A much narrower one is meant for slow motions."""
ECHO_LEVEL = 0.2
MIN_MOVING_STEPS = 3


def require_enough_to_train(examples: Sequence[Example]) -> None:
    """Training compares takes of one class with each other, and with another class."""
    counts = count_examples(examples)
    if len(counts) < 2:
        raise DataError(
            f"Training needs at least 2 classes, but the data has {len(counts)}. "
            "Add another class, or use `enroll`, which needs only one."
        )
    if scarce := sorted(label for label, count in counts.items() if count < 2):
        raise DataError(
            f"Training needs at least 2 examples of each class, but found only 1 of "
            f"{', '.join(map(repr, scarce))}. Record more, or use `enroll`."
        )


def require_good_names(labels: Collection[object], known: Collection[str]) -> None:
    """Refuse what is no text, and a second spelling of a name: `Stand up` beside `stand_up`."""
    by_spelling = {_spelling(name): name for name in known}
    for label in sorted(labels, key=str):
        if not (isinstance(label, str) and label.strip()):
            raise DataError(f"Expected some text as the name of a class, but found {label!r}.")
        if label in known or is_unknown(label):
            continue
        if (twin := by_spelling.setdefault(_spelling(label), label)) != label:
            raise DataError(
                f"There is a class {twin!r}, and {label!r} differs only in letter case or in what "
                "parts its words. Spell it the same way if it is that class, or choose another "
                "name."
            )


def _spelling(name: str) -> str:
    """Single letters keep their case, as in air writing, and numbers keep their sign."""
    spaced = re.sub(r"(?<=[^\W_])[_-](?=[^\W_])", " ", normalize("NFC", name))
    return " ".join(spaced.casefold().split()) if len(name) > 1 else name


def require_motion(
    new: Sequence[Example], known: Collection[str], idle: Collection[str], max_m_s: float | None
) -> None:
    """Refuse a new class that shows only rest. `drop_static` has no take to compare it with."""
    fresh = {label for example in new for label in example.motions(idle)}.difference(known)
    for label in sorted(fresh):
        if all(_is_still(example.clip, max_m_s) for example in new if label in example.labels):
            raise DataError(
                f"Expected a motion in the first example of {label!r}, but found none, so rest "
                "would be reported as that class. Record or mark it again. A kind of rest is "
                "enrolled as an idle class."
            )


def _is_still(clip: Clip, max_m_s: float | None) -> bool:
    """Faint and slow. Someone far away, or seen as a few points, is faint but fast."""
    kind, levels = clip.overview
    if max_m_s and "velocity" in kind.dims:
        widening = np.clip(SWAY_GRID_M_S / max_m_s, 1, MAX_WIDENING)
        levels = np.pad(levels, [(0, 0), (round(levels.shape[1] * (widening - 1) / 2),) * 2])
        clip = Clip({Kind.MICRO_DOPPLER: levels}, clip.step_s)
    echoes = levels > ECHO_LEVEL
    if "velocity" in kind.dims:
        echoes &= np.abs(np.linspace(-1, 1, levels.shape[1])) > SWAY_SPEED_SHARE
    is_slow = echoes.any(axis=1).sum() < min(MIN_MOVING_STEPS, len(clip))
    return bool(is_slow and quiet_and_peak(motion_energy(clip))[1] < SWAY_ENERGY)
