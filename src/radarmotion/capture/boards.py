"""The antenna layouts of common boards.

The xWR1642, xWR1843 and IWR6843 follow `antenna_geometry.c` of TI's SDK 3.5 and TI's tracking
configs, and the xWR1443 is taken to share their standard layout. The xWRL6432 follows the
`antGeometryCfg` of TI's configs, and one public test on hardware for left and up. The BGT60TR13C
follows public code, and its left and up are unconfirmed.
"""

import re
from dataclasses import replace

from radarmotion.capture.dialects.fields import shown
from radarmotion.core.antennas import Antennas
from radarmotion.core.errors import ConfigError, suggest

_ROW = ((0, 0), (-1, 0), (-2, 0), (-3, 0))
_RAISED_MIDDLE = Antennas(tx=((0, 0), (-2, 1), (-4, 0)), rx=_ROW)

BOARDS = {
    "IWR6843ISK": _RAISED_MIDDLE,
    "IWR6843AOP": Antennas(
        tx=((0, 0), (-2, -2), (0, -2)),
        rx=((-1, -1), (-1, 0), (0, -1), (0, 0)),
        phases_deg=((0, 180, 0, 180),) * 3,
    ),
    "xWR1843BOOST": _RAISED_MIDDLE,
    "xWR1642BOOST": Antennas(tx=((0, 0), (-4, 0)), rx=_ROW),
    "xWR1443BOOST": _RAISED_MIDDLE,
    "xWRL6432BOOST": Antennas(
        tx=((0, 0), (1, 0)),
        rx=((0, 0), (1, 1), (2, 0)),
        spacing_m=2.418e-3,
        phases_deg=((0, 180, 0), (180, 0, 180)),
    ),
    "BGT60TR13C": Antennas(tx=((0, 0),), rx=((-1, 0), (0, 1), (0, 0)), spacing_m=2.5e-3),
}


def board(name: str) -> Antennas:
    """A board's layout. AWR and IWR are one, and BOOST, letter case and dashes do not matter."""
    for known, antennas in BOARDS.items():
        if _plain(known) == _plain(name):
            return antennas
    raise ConfigError(
        f"There is no antenna layout for the board {shown(name)}. {suggest(name, BOARDS)} "
        "For another board, give its antennas in a radar.toml (see docs/formats.md)."
    )


def switched_on(antennas: Antennas, rx_mask: int) -> Antennas:
    """The layout with only the receivers of a mask. One that cannot be meant for it is ignored."""
    if not 0 < rx_mask < 1 << len(antennas.rx):
        return antennas
    kept = [bit for bit in range(len(antennas.rx)) if rx_mask >> bit & 1]
    rx = tuple(antennas.rx[bit] for bit in kept)
    phases_deg = tuple(tuple(row[bit] for bit in kept) for row in antennas.phases_deg)
    return replace(antennas, rx=rx, phases_deg=phases_deg)


def _plain(name: str) -> str:
    return re.sub(r"^[aix]wr|boost|evm|[\W_]", "", name.lower())
