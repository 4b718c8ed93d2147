"""From the channels of detected cells to the direction of each echo in them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Floats
from radarmotion.dsp._simd.beamforming import Beamformer, Fit
from radarmotion.waveform import Waveform

_FAST_CYCLES = 0.25
"""An echo that seems slower than half of the top speed is not tried as an alias."""
_POOR_FIT = 0.05
_BETTER_FIT = 0.3
"""Another reading of a cell must leave less than this share of what the plain one leaves."""
_SECOND_ECHO = 0.15
"""Of the first's power. The phase errors of a board that is not calibrated leave less."""
_MIN_ANTENNAS_FOR_TWO = 6


class Echoes(NamedTuple):
    """One for each cell, in order, and then the second echoes that some of them hold."""

    cells: NDArray[np.intp]
    directions: Floats
    """(right or up, echo): cosines. Up is zero where the antennas lie in one row."""
    cycles: Floats
    """The Doppler shift in cycles a loop, which is beyond a half for an alias that was undone."""
    shares: Floats
    """Of the cell's power."""


class AngleFinder:
    """Maximum-likelihood directions, for any antenna layout and order of transmitters."""

    def __init__(self, waveform: Waveform, loop_period_s: float) -> None:
        assert waveform.antennas
        antennas = waveform.antennas
        codes = antennas.codes(waveform.tx_masks)
        used = codes.any(axis=0)
        unmixing = np.kron(np.linalg.pinv(codes[:, used]).round(9), np.eye(waveform.rx))
        unmixing = unmixing / antennas.gains[used].reshape(-1, 1)
        delays = np.arange(waveform.slots).repeat(waveform.rx) * waveform.slot_period_s
        places = antennas.virtual(waveform.tx_masks, waveform.wavelength_m)
        self._beamformer = Beamformer(places, unmixing, delays / loop_period_s)
        self._beam_width = 2 / (np.ptp(places[:, 0]) + 1)
        self._resolves_two = len(places) >= _MIN_ANTENNAS_FOR_TWO and self._beam_width < 0.6
        self._sees_aliases = waveform.slots > 1 and len(places) >= _MIN_ANTENNAS_FOR_TWO

    def find(self, channels: Floats, cycles: Floats, noise: Floats, thresholds: Floats) -> Echoes:
        """`channels` are (channel, real or imaginary, cell), with the `noise` power of each."""
        cycles = cycles.copy()
        fit = self._beamformer.fit(self._beamformer.at_one_time(channels, cycles))
        if self._sees_aliases:
            self._undo_aliases(channels, cycles, noise, fit)
        cells, shares = np.arange(len(cycles)), np.ones(len(cycles), np.float32)
        least = np.maximum(thresholds, _SECOND_ECHO * fit.power)
        busy = np.flatnonzero(fit.rest_power > least)
        if not (self._resolves_two and len(busy)):
            return Echoes(cells, fit.directions, cycles, shares)
        snapshots = self._beamformer.at_one_time(channels[..., busy], cycles[busy])
        first, second = self._two_echoes(snapshots, fit.rest[..., busy])
        is_pair = (
            (np.abs(first.directions[0] - second.directions[0]) > self._beam_width)
            & (np.minimum(first.power, second.power) > least[busy])
            & (first.rest_power < _BETTER_FIT**2 * fit.rest_power[busy] + 2 * noise[busy])
        )
        pairs = busy[is_pair]
        fit.directions[:, pairs] = first.directions[:, is_pair]
        shares[pairs] = (first.power / (first.power + second.power))[is_pair]
        return Echoes(
            np.concatenate([cells, pairs]),
            np.concatenate([fit.directions, second.directions[:, is_pair]], axis=1),
            np.concatenate([cycles, cycles[pairs]]),
            np.concatenate([shares, 1 - shares[pairs]]),
        )

    def _undo_aliases(self, channels: Floats, cycles: Floats, noise: Floats, fit: Fit) -> None:
        """A foot can outrun the top speed. Its transmitters then agree only at its true speed."""
        is_poor = fit.rest_power > np.maximum(_POOR_FIT * fit.power, 2 * noise)
        tried = np.flatnonzero(is_poor & (np.abs(cycles) > _FAST_CYCLES))
        if not len(tried):
            return
        faster = cycles[tried] - np.sign(cycles[tried])
        other = self._beamformer.fit(self._beamformer.at_one_time(channels[..., tried], faster))
        is_better = other.rest_power < _BETTER_FIT * fit.rest_power[tried] + noise[tried] / 2
        for kept, new in zip((cycles, *fit), (faster, *other), strict=True):
            kept[..., tried[is_better]] = new[..., is_better]

    def _two_echoes(self, snapshots: Floats, rest: Floats) -> tuple[Fit, Fit]:
        """Each is fitted in turn to what the other leaves (Li and Stoica's RELAX)."""
        for _ in range(2):
            second = self._beamformer.fit(rest)
            without_second = snapshots - rest + second.rest
            first = self._beamformer.fit(without_second)
            rest = snapshots - without_second + first.rest
        return first, second
