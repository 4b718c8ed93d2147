"""What a config says, whichever dialect it was written in, and the limits on it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from radarmotion.capture.layout import Layout
from radarmotion.core.antennas import Antennas
from radarmotion.core.errors import ConfigError, Problem
from radarmotion.core.notebook import html_table
from radarmotion.waveform import Row, Waveform

MAX_FRAME_BYTES = 1 << 30
MAX_SLOTS = 4096
MAX_CHANNEL_CHIRPS = 1 << 22
"""Loops times slots times receivers."""

LIMITS = {
    "start_frequency_hz": (1e8, 1e12),
    "slope_hz_per_s": (1e6, 1e17),
    "sample_rate_hz": (1e3, 1e11),
    "samples": (2, 65_536),
    "loops": (1, 65_536),
    "slots": (1, MAX_SLOTS),
    "rx": (1, 256),
    "loop_period_s": (1e-7, 3600),
    "frame_period_s": (1e-6, 3600),
    "adc_start_s": (0, 1),
}

INFERRED_FAULTS = frozenset({"word-order", "iq-order", "frame-size"})
"""The problems that are inferred from how the scene looks, which an odd scene can mimic."""
IGNORABLE_FAULTS = INFERRED_FAULTS | {"junk", "test-source"}

ANOTHER_CONFIG = "Was it recorded with another config? Pass that with `config=`."
STATE_THE_LAYOUT = "If you know the layout, state it in a radar.toml (see docs/formats.md)."


class NotAConfigError(ConfigError):
    """The file describes no radar, as opposed to describing one wrongly."""


@dataclass(frozen=True)
class Subframe:
    waveform: Waveform
    """Its frame period is that of the whole frame, after which this subframe comes again."""
    period_s: float


@dataclass(frozen=True)
class RadarConfig:
    """A waveform, and the layout of its samples in a recording."""

    waveform: Waveform
    layout: Layout = field(default_factory=Layout)
    source: Path | None = None
    problems: tuple[Problem, ...] = ()
    """What the parser noticed. One that spoils results keeps recordings from being decoded."""
    dialect: str = "waveform"
    base: Path | None = None
    """The config that a TOML file builds on."""
    planned_frames: int | None = None
    subframes: tuple[Subframe, ...] = ()
    has_hsi_headers: bool = False
    takes_capture_json: bool = False
    """The layout is that of a TI radar's wire, which the capture tool may have changed."""
    ignored: frozenset[str] = frozenset()
    """Those of `IGNORABLE_FAULTS` that stop no command, as the user vouches for the config."""
    adapt_antennas: Callable[[Antennas], Antennas] = field(
        default=replace, compare=False, repr=False
    )
    """Gives a board's layout what the config says of its receivers, calibration and mount."""

    def __post_init__(self) -> None:
        _check_waveform(self.waveform)

    def summary(self) -> Iterator[Row]:
        """The config in a few lines, as `inspect` and notebooks show it."""
        yield "dialect", self.dialect
        yield from self.radar_summary(all(p.code != "unknown-layout" for p in self.problems))

    def radar_summary(self, is_layout_known: bool = True) -> Iterator[Row]:
        """The lines that the summaries of a config and of its recordings share."""
        yield from self.waveform.summary().items()
        rate_mbit_s = self.data_rate_bit_s / 1e6
        yield "data", f"{self.frame_bytes:,} bytes a frame, {rate_mbit_s:.4g} Mbit/s"
        yield "layout", self.layout.describe(self.waveform) if is_layout_known else "unknown"
        for number, subframe in enumerate(self.subframes):
            texts = map(subframe.waveform.summary().__getitem__, ("frame", "range", "speed"))
            yield f"subframe {number}", "; ".join(texts)

    def _repr_html_(self) -> str:
        problems = (("problem", str(problem)) for problem in self.problems)
        return html_table(self.name, (), [*self.summary(), *problems])

    @classmethod
    def for_waveform(cls, waveform: Waveform) -> Self:
        """The plain two-lane layout of a DCA1000, or I beside Q if the samples do not pair up."""
        layout = Layout(lanes=1 if waveform.samples % 2 else 2)
        return cls(waveform, layout, ignored=INFERRED_FAULTS)

    @property
    def name(self) -> str:
        return self.source.name if self.source else "the config"

    @property
    def frame_bytes(self) -> int:
        return self.layout.frame_bytes(self.waveform)

    @property
    def data_rate_bit_s(self) -> float:
        return 8 * self.frame_bytes / self.waveform.frame_period_s

    def with_layout(self, **changes: object) -> Self:
        return replace(self, layout=replace(self.layout, **changes))  # type: ignore[arg-type]

    def with_antennas(self, antennas: Antennas | None) -> Self:
        return replace(self, waveform=replace(self.waveform, antennas=antennas))

    def mounted_at(self, height_m: float | None, tilt_deg: float | None = None) -> Self:
        """The config with those of the radar's height and tilt that are given."""
        mount = {"height_m": height_m, "tilt_deg": tilt_deg}
        if not (given := {name: value for name, value in mount.items() if value is not None}):
            return self
        if not self.waveform.antennas:
            raise ConfigError(
                f"A height and tilt place a radar's points, but {self.name} does not say where its "
                "antennas are. Name its board (see docs/formats.md, Antennas), or leave them out."
            )
        return self.with_antennas(replace(self.waveform.antennas, **given))  # type: ignore[arg-type]

    def with_problems(self, *problems: Problem) -> Self:
        return replace(self, problems=(*self.problems, *problems))

    def require_decodable(self) -> None:
        """Refuse a stream of bytes that could only be decoded by guessing."""
        for problem in self.problems:
            if problem.spoils_results and problem.code not in IGNORABLE_FAULTS:
                raise ConfigError(f"{self.name}: {problem}")
        self.layout.check(self.waveform)
        _check_frame_size(self.frame_bytes)

    def on_the_wire(self) -> Self:
        """The config of the card's packets, which no capture tool has reordered."""
        self.require_decodable()
        if self.has_hsi_headers and not self.layout.header_bytes:
            raise ConfigError(
                f"{self.name} turns on HSI headers, whose size only a recording shows. "
                "For a live stream, use `lvdsStreamCfg -1 0 1 0`."
            )
        return self.with_layout(reordered=False)


def undecodable(message: str, fix: str = STATE_THE_LAYOUT, code: str = "unknown-layout") -> Problem:
    """The problem of a config that can be described, but whose recordings cannot be read."""
    return Problem(code, message, fix, spoils_results=True)


def _check_waveform(waveform: Waveform) -> None:
    """Refuse a waveform that is impossible, or far larger than any radar's."""
    if waveform.slope_hz_per_s < 0:
        raise ConfigError("Falling chirps (a negative slope) are not supported. Use a rising one.")
    for name, (lowest, highest) in LIMITS.items():
        if not lowest <= (value := getattr(waveform, name)) <= highest:
            raise ConfigError(
                f"Expected {name} from {lowest:g} to {highest:g}, but found {value:g}. "
                "Check the value and its unit."
            )
    _check_frame_size(waveform.frame_bytes)
    if (chirps := waveform.loops * waveform.slots * waveform.rx) > MAX_CHANNEL_CHIRPS:
        raise ConfigError(
            f"A frame holds {chirps:,} chirps over all receivers; the limit is "
            f"{MAX_CHANNEL_CHIRPS:,}. Check the numbers of loops, slots and receivers."
        )
    if waveform.duty_cycle > 1.01:
        raise ConfigError(
            f"The chirps of a frame take {waveform.loops * waveform.loop_period_s * 1e3:g} ms, "
            f"but a frame comes every {waveform.frame_period_s * 1e3:g} ms. "
            "Check both periods and their units."
        )


def _check_frame_size(size: int) -> None:
    if size > MAX_FRAME_BYTES:
        raise ConfigError(
            f"A frame would hold {size:,} bytes; the limit is {MAX_FRAME_BYTES:,}. "
            "Check the numbers of samples, loops and receivers."
        )
