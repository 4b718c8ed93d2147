"""How each kind of map follows from the (step, velocity, range) power of the cells."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Floats, Kind
from radarmotion.dsp.framing import spread_bins
from radarmotion.dsp.gate import Gate

FROM_CELLS: dict[Kind, Callable[[Floats], Floats]] = {
    Kind.RANGE_DOPPLER: lambda power: power,
    Kind.RANGE_TIME: lambda power: power.sum(axis=1) / spread_bins(power.shape[1]),
}
"""Maps of the whole scene. A step needs no other, so any thread may make it."""

FROM_GATE: dict[Kind, Callable[[Gate, Floats, NDArray[np.intp]], Floats]] = {
    Kind.MICRO_DOPPLER: Gate.spectrogram,
}
"""Maps of the person, which are also given the gate and its centre at each step."""
