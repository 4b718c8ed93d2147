"""Our own description of a radar: a [waveform] and a [layout], in TOML or in a take's JSON."""

from dataclasses import MISSING, asdict, fields, replace
from typing import Any

from radarmotion.capture.boards import board, switched_on
from radarmotion.capture.dialects.fields import Table, shown, to_number
from radarmotion.capture.layout import Layout
from radarmotion.capture.settings import IGNORABLE_FAULTS, MAX_SLOTS, RadarConfig, undecodable
from radarmotion.core.antennas import Antennas, Rows
from radarmotion.core.errors import ConfigError, Problem, suggest
from radarmotion.waveform import Waveform

_MIN_BANDWIDTH_HZ = 10e6
"""It gives range steps of 15 m."""
_ORDER_KEYS = {"lanes", "interleaved", "axes"}
_CAPTURE_KEYS = {"lanes", "reordered", "offset_binary"}
_CUBE_KEYS = {"axes", "variable", "unsigned"}
_NOT_OF_THE_BOARD = ("bpm", "slot_period_s", "height_m", "tilt_deg")
_VOUCHING_KEYS = {"word-order": {"lanes", "reordered", "chirps_per_block"}, "iq-order": {"q_first"}}


def parse_toml(document: Table, base: RadarConfig | None = None) -> RadarConfig:
    """The config that a TOML file states, on top of the one that its `base` names."""
    _refuse_unknown(document, ["base", "subframe", "ignore", "waveform", "layout", "antennas"])
    if base is None:
        waveform = parse_waveform(document.table("waveform"))
        base = RadarConfig(waveform, Layout(lanes=1))
    else:
        waveform = parse_waveform(document.table("waveform", {}), base.waveform)
    antennas = base.waveform.antennas
    if "antennas" in document:
        antennas = parse_antennas(document.table("antennas"), base)
    elif (waveform.rx, waveform.tx_masks) != (base.waveform.rx, base.waveform.tx_masks):
        antennas = None
    stated = document.table("layout", {})
    mended = {"unknown-layout"} if _ORDER_KEYS & set(stated) else set()
    mended |= {"antennas"} & set(document)
    vouched = {code for code, keys in _VOUCHING_KEYS.items() if keys & set(stated)}
    if _CUBE_KEYS & set(stated):
        base = base.with_layout(q_first=False)  # An array does not inherit the order on the wire.
    return replace(
        base,
        takes_capture_json=base.takes_capture_json and not _CAPTURE_KEYS & set(stated),
        waveform=replace(waveform, antennas=antennas),
        layout=parse_layout(stated, base.layout),
        problems=(
            *(problem for problem in base.problems if problem.code not in mended),
            *_slope_problems(waveform),
        ),
        ignored=base.ignored | vouched | parse_ignored(document),
        dialect="radarmotion TOML",
        base=base.source,
    )


def _slope_problems(waveform: Waveform) -> list[Problem]:
    """A slope typed in another unit stretches the range axis a thousandfold or more."""
    # A waveform with no rate is refused later, with its own message.
    bandwidth_hz = waveform.bandwidth_hz if waveform.sample_rate_hz else _MIN_BANDWIDTH_HZ
    if _MIN_BANDWIDTH_HZ <= bandwidth_hz <= waveform.start_frequency_hz:
        return []
    message = f"The sampled sweep would span {bandwidth_hz:.3g} Hz, which no such radar's does."
    fix = "Check the units of the slope and the sample rate: 60 MHz/us is slope_hz_per_s = 60e12."
    return [undecodable(message, fix, "implausible-sweep")]


def parse_waveform(table: Table, base: Waveform | None = None) -> Waveform:
    values = _values(table, Waveform, shorthands=("slots", "bandwidth_hz"))
    values = (waveform_values(base) if base else {}) | values
    if "slots" in table and "tx_masks" not in table:
        slots = table.whole("slots")
        if not 1 <= slots <= MAX_SLOTS:
            raise ConfigError(f"Expected from 1 to {MAX_SLOTS} slots, but found {slots}.")
        values["tx_masks"] = tuple(1 << slot % 32 for slot in range(slots))
    elif "slots" in table and table.whole("slots") != len(values["tx_masks"]):
        raise ConfigError("waveform.tx_masks must hold one mask for each of the slots.")
    if "bandwidth_hz" in table:
        if "slope_hz_per_s" in table:
            raise ConfigError("Give waveform.slope_hz_per_s or waveform.bandwidth_hz, not both.")
        chirps_per_s = values.get("sample_rate_hz", 0) / max(values.get("samples", 1), 1)
        values["slope_hz_per_s"] = table.number("bandwidth_hz") * chirps_per_s
    missing = [f.name for f in fields(Waveform) if f.default is MISSING and f.name not in values]
    # A wrong default for this one would still divide most files into whole frames.
    missing += ["rx"] * ("rx" not in values)
    if missing:
        raise ConfigError(f"The waveform lacks {', '.join(missing)}. See docs/formats.md.")
    return Waveform(**values)


def waveform_values(waveform: Waveform) -> dict[str, Any]:
    """What `parse_waveform` reads. The antennas have a table of their own."""
    return {name: value for name, value in vars(waveform).items() if name != "antennas"}


def parse_antennas(table: Table, base: RadarConfig) -> Antennas:
    """A `board`, the places of `tx` and `rx`, or changes to the antennas of `base`."""
    values, known = _values(table, Antennas, ("board", "rx_mask")), base.waveform.antennas
    kept = {name: getattr(known, name) for name in _NOT_OF_THE_BOARD if known}
    if "board" in table:
        known = base.adapt_antennas(board(table.text("board")))
    elif {"tx", "rx"} <= values.keys():
        known = base.adapt_antennas(Antennas(tx=values.pop("tx"), rx=values.pop("rx")))
    elif not known:
        raise ConfigError("Expected a `board`, or `tx` and `rx`, under [antennas]. Add them.")
    return switched_on(replace(known, **kept | values), table.whole("rx_mask", 0))


def antenna_values(antennas: Antennas) -> dict[str, Any]:
    """What `parse_antennas` reads."""
    return {name: value for name, value in asdict(antennas).items() if value is not None}


def parse_layout(table: Table, base: Layout) -> Layout:
    return replace(base, **_values(table, Layout))


def parse_ignored(document: Table) -> frozenset[str]:
    codes = _names(document, "ignore") if "ignore" in document else ()
    for code in codes:
        if code not in IGNORABLE_FAULTS:
            hint = suggest(code, sorted(IGNORABLE_FAULTS))
            raise ConfigError(f"The check {shown(code)} cannot be ignored. {hint}")
    return frozenset(codes)


def _values(table: Table, kind: type, shorthands: tuple[str, ...] = ()) -> dict[str, Any]:
    """The fields of a dataclass that the table gives, each read as its declared type."""
    readers: dict[object, Any] = {
        float: table.number,
        float | None: table.number,
        int: table.whole,
        bool: table.flag,
        str: table.text,
        tuple[int, ...]: lambda key: tuple(table.wholes(key)),
        tuple[str, ...]: lambda key: _names(table, key),
        Rows: lambda key: _rows(table, key),
    }
    known = {field.name: readers[field.type] for field in fields(kind) if field.type in readers}
    _refuse_unknown(table, [*known, *shorthands])
    return {name: read(name) for name, read in known.items() if name in table}


def _rows(table: Table, key: str) -> list[list[float]]:
    if not all(isinstance(row, list) for row in table.items(key)):
        raise ConfigError(f"Expected lists in {table.path(key)}, as in [[0, 0], [1, 0]].")
    return [[to_number(value, table.path(key)) for value in row] for row in table.items(key)]


def _names(table: Table, key: str) -> tuple[str, ...]:
    for name in (names := table.items(key)):
        if not isinstance(name, str):
            raise ConfigError(f"Expected names in {table.path(key)}, but found {shown(name)}.")
    return tuple(name.strip().lower() for name in names)


def _refuse_unknown(table: Table, known: list[str]) -> None:
    # A misspelt key that fell back to its default would give a plausible, wrong picture.
    for key in table:
        if key not in known:
            raise ConfigError(
                f"There is no setting {shown(table.path(key))}. {suggest(key, known)}"
            )
