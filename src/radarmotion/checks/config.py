"""What is wrong with a config, for recording people."""

from collections.abc import Iterator

from radarmotion.capture.settings import RadarConfig
from radarmotion.checks.serial_link import with_link_problems
from radarmotion.core.errors import ConfigError, Problem
from radarmotion.waveform import Waveform

LIMB_SPEED_M_S = 3.0
"""About what a walker's feet reach. Kicks and falls are faster."""
ROOM_RANGE_M = 1.0
MIN_LOOPS = 16
MAX_FRAME_PERIOD_S = 0.125
CARD_RATES_BIT_S = {25: 325e6, 10: 545e6, 5: 706e6}
"""What a DCA1000 can send with each packet delay in microseconds. The longest is its default."""
CARD_RATE_BIT_S, CARD_TOP_RATE_BIT_S = CARD_RATES_BIT_S[25], CARD_RATES_BIT_S[5]


def check_config(config: RadarConfig) -> list[Problem]:
    """What the parser noticed, and what will make motion hard to see or to record."""
    return [
        *with_link_problems(config),
        *_transport(config),
        *check_coverage(config.waveform),
    ]


def check_recorded_config(config: RadarConfig) -> list[Problem]:
    """The same for a config whose samples are here: so it ran, and its layout could be read."""
    problems = (problem for problem in check_config(config) if not problem.spoils_results)
    settled = "streaming-off", "demo-limit", "baud-rate", "few-points"
    return [problem for problem in problems if problem.code not in settled]


def _transport(config: RadarConfig) -> Iterator[Problem]:
    try:
        config.layout.check(config.waveform)
    except ConfigError as error:
        yield Problem("impossible-layout", str(error), "See docs/formats.md.", True)
        return
    if (rate := config.data_rate_bit_s) > CARD_RATE_BIT_S and not config.layout.axes:
        fix = "Use fewer loops, samples or receivers, or a longer frame period."
        if rate < CARD_TOP_RATE_BIT_S:
            fix = f"Set the card's packet delay to 5 us. If packets are still lost: {fix.lower()}"
        message = (
            f"The radar sends {rate / 1e6:.0f} Mbit/s, and a DCA1000 passes on "
            f"{CARD_RATE_BIT_S / 1e6:.0f} by default and {CARD_TOP_RATE_BIT_S / 1e6:.0f} at most."
        )
        yield Problem("data-rate", message, fix)


def check_coverage(waveform: Waveform) -> Iterator[Problem]:
    """What will make motion hard to see."""
    if waveform.max_velocity_m_s < LIMB_SPEED_M_S:
        period_us = waveform.wavelength_m / (4 * LIMB_SPEED_M_S) * 1e6
        cure = "idle time, or use fewer transmitters" if waveform.loops > 1 else "frame period"
        yield Problem(
            "limbs-alias",
            f"Speeds above {waveform.max_velocity_m_s:.2f} m/s alias, and a walker's limbs reach "
            f"about {LIMB_SPEED_M_S:g} m/s.",
            f"For whole-body motion, cut a loop from {waveform.slow_time_step_s * 1e6:.0f} us to "
            f"{int(period_us)} us or less: shorten the {cure}.",
        )
    if waveform.doppler_loops < MIN_LOOPS:
        message = f"A frame has {waveform.loops} loops, which tell too few speeds apart."
        yield Problem("few-loops", message, "Use 64 loops or more.")
    if waveform.frame_period_s > MAX_FRAME_PERIOD_S:
        period_ms = waveform.frame_period_s * 1e3
        message = f"A frame comes every {period_ms:.0f} ms, which is too seldom to follow a limb."
        yield Problem("slow-frames", message, "Use a frame period of 50 ms or less.")
    if waveform.max_range_m < ROOM_RANGE_M:
        message = f"The largest range is {waveform.max_range_m:.2f} m, which suits only hands."
        fix = "For whole-body motion, take more samples or sweep less bandwidth."
        yield Problem("short-range", message, fix)
