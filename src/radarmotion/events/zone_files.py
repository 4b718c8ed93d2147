"""Tables of named zones."""

from radarmotion._runtime.files import PathLike
from radarmotion._runtime.tables import Row, parse_number, read_table
from radarmotion.core.errors import DataError, RadarMotionError
from radarmotion.core.zones import Zone

MAX_ZONES = 1000

_EDGES = {"x_min_m": "left", "x_max_m": "right", "y_min_m": "near", "y_max_m": "far"}
_ALIASES = {"name": "zone"} | {
    f"{word}{unit}": column
    for column, side in _EDGES.items()
    for word in (side, column[:5], column[:5].replace("_", ""), f"{column[2:5]}_{column[0]}")
    for unit in ("", "_m")
    if f"{word}{unit}" != column
}


def read_zones(path: PathLike) -> tuple[Zone, ...]:
    """The zones in a table. Rows with the same name make one zone of several rectangles.

    Args:
        path: A CSV file with the columns `zone`, `x_min_m`, `x_max_m`, `y_min_m` and `y_max_m`.
    """
    rows = read_table(path, ["zone", *_EDGES], _ALIASES).rows
    if not 0 < len(rows) <= MAX_ZONES:
        raise DataError(f"Expected 1 to {MAX_ZONES} zones in {path}, but found {len(rows)}.")
    return tuple(_zone(row, f"{path}, line {row.line}") for row in rows)


def _zone(row: Row, place: str) -> Zone:
    if not row.cells["zone"]:
        raise DataError(f"{place}: the zone has no name. Fill it in, or delete the row.")
    edges = []
    for column in _EDGES:
        if (edge := parse_number((text := row.cells[column]).removesuffix("m"))) is None:
            raise DataError(f"{place}: expected {column} in metres, but found {text[:40]!r}.")
        edges.append(edge)
    try:
        return Zone(row.cells["zone"], (edges[0], edges[1]), (edges[2], edges[3]))
    except RadarMotionError as error:
        raise DataError(f"{place}: {error}") from None
