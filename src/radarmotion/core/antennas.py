"""Where a radar's antennas are: on its board, and in the room."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.errors import ConfigError

Rows = tuple[tuple[float, ...], ...]
MAX_ANTENNAS = 32
MAX_PLACE = 64


@dataclass(frozen=True, kw_only=True)
class Antennas:
    """An antenna layout, from which angles follow.

    A place is (right, up) as seen from behind the radar, which is how its points are given.

    Args:
        tx: The place of each transmitter, in the order of the bits of a TX mask.
        rx: The place of each receiver that is switched on.
        spacing_m: The unit of the places. By default it is half a wavelength.
        phases_deg: For each transmitter, the phase of each receiver for an echo from ahead.
        bpm: Whether two slots that fire the same two transmitters send their sum and difference.
        slot_period_s: From a slot to the next, if they are not spread evenly over a loop.
        height_m: Above the floor, if it is known.
        tilt_deg: How far the radar looks down.
    """

    tx: Rows
    rx: Rows
    spacing_m: float | None = None
    phases_deg: Rows = ()
    bpm: bool = False
    slot_period_s: float | None = None
    height_m: float | None = None
    tilt_deg: float = 0.0

    def __post_init__(self) -> None:
        for name in ("tx", "rx", "phases_deg"):
            rows = tuple(tuple(float(value) + 0 for value in row) for row in getattr(self, name))
            object.__setattr__(self, name, rows)
        for name, places in (("tx", self.tx), ("rx", self.rx)):
            are_pairs = all(len(p) == 2 and np.abs(p).max() <= MAX_PLACE for p in places)
            if not (are_pairs and 0 < len(places) <= MAX_ANTENNAS):
                raise ConfigError(
                    f"Expected antennas.{name} to hold 1 to {MAX_ANTENNAS} places such as [2, 0]: "
                    f"to the right and up, each within {MAX_PLACE} half wavelengths."
                )
        if self.phases_deg and list(map(len, self.phases_deg)) != [len(self.rx)] * len(self.tx):
            raise ConfigError(
                f"Expected antennas.phases_deg to hold {len(self.tx)} lists, one for each "
                f"transmitter, of {len(self.rx)} phases, one for each receiver."
            )
        limits = {"spacing_m": (1e-4, 1), "slot_period_s": (0, 1), "height_m": (0, 20)}
        for name, (low, high) in (limits | {"tilt_deg": (-90, 90)}).items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise ConfigError(
                    f"Expected the antennas' {name} from {low:g} to {high:g}, but found "
                    f"{value:g}. Check the value and its unit."
                )

    @property
    def gains(self) -> NDArray[np.complex128]:
        """(tx, rx): `phases_deg` as factors."""
        return np.exp(1j * np.radians(self.phases_deg or np.zeros((len(self.tx), len(self.rx)))))

    def half_wavelengths(self, places: Rows, wavelength_m: float) -> NDArray[np.float64]:
        return np.array(places) * (2 * self.spacing_m / wavelength_m if self.spacing_m else 1)

    def codes(self, tx_masks: tuple[int, ...]) -> NDArray[np.intp]:
        """(slot, tx): the sign with which each transmitter fires, or zero."""
        codes = np.array([[mask >> bit & 1 for bit in range(len(self.tx))] for mask in tx_masks])
        pairs = np.flatnonzero(codes.sum(axis=1) == 2)
        for slot in pairs[1::2] if self.bpm else ():
            codes[slot, np.flatnonzero(codes[slot])[1]] = -1
        return codes

    def virtual(self, tx_masks: tuple[int, ...], wavelength_m: float) -> NDArray[np.float64]:
        """(transmitter in use x receiver, 2): the virtual array, in half wavelengths."""
        tx, rx = (self.half_wavelengths(each, wavelength_m) for each in (self.tx, self.rx))
        return (tx[self.codes(tx_masks).any(axis=0), None] + rx).reshape(-1, 2)

    def angles(self, tx_masks: tuple[int, ...]) -> tuple[str, ...]:
        """The angles that these slots give. Transmitters that cannot be told apart give none."""
        codes = self.codes(tx_masks)
        if not all(tx_masks) or np.linalg.matrix_rank(codes) < codes.any(axis=0).sum():
            return ()
        places = self.virtual(tx_masks, wavelength_m=1)
        if np.linalg.matrix_rank(places - places[0]) == 2:
            return ("azimuth", "elevation")
        return ("azimuth",) if np.ptp(places[:, 0]) and not np.ptp(places[:, 1]) else ()
