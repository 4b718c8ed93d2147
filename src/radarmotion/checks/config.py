"""What is wrong with a config, for recording people."""

from radarmotion.capture.config import RadarConfig
from radarmotion.core.errors import ConfigError, Problem

LIMB_SPEED_M_S = 3.0
"""About what a walker's feet reach. Kicks and falls are faster."""
ROOM_RANGE_M = 1.0
MIN_LOOPS = 16
MAX_FRAME_PERIOD_S = 0.125
CARD_RATE_BIT_S = 325e6
"""What a DCA1000 sends with its default packet delay of 25 us."""
CARD_TOP_RATE_BIT_S = 706e6


def check_config(config: RadarConfig) -> list[Problem]:
    """What the parser noticed, and what will make motion hard to see or to record."""
    try:
        config.layout.check(config.waveform)
    except ConfigError as error:
        fault = [Problem("impossible-layout", str(error), "See docs/formats.md.", True)]
    else:
        fault = _data_rate(config)
    return [*config.problems, *fault, *_coverage(config)]


def _coverage(config: RadarConfig) -> list[Problem]:
    waveform, problems = config.waveform, []
    if waveform.max_velocity_m_s < LIMB_SPEED_M_S:
        period_us = waveform.wavelength_m / (4 * LIMB_SPEED_M_S) * 1e6
        problems.append(
            Problem(
                "limbs-alias",
                f"Speeds above {waveform.max_velocity_m_s:.2f} m/s alias, and a walker's limbs "
                f"reach about {LIMB_SPEED_M_S:g} m/s.",
                f"For whole-body motion, cut a loop from {waveform.loop_period_s * 1e6:.0f} us to "
                f"{int(period_us)} us or less: shorten the idle time, or use fewer transmitters.",
            )
        )
    if waveform.loops < MIN_LOOPS:
        problems.append(
            Problem(
                "few-loops",
                f"A frame has {waveform.loops} loops, which tell too few speeds apart.",
                "Use 64 loops or more.",
            )
        )
    if waveform.frame_period_s > MAX_FRAME_PERIOD_S:
        problems.append(
            Problem(
                "slow-frames",
                f"A frame comes every {waveform.frame_period_s * 1e3:.0f} ms, which is too seldom "
                "to follow a limb.",
                "Use a frame period of 50 ms or less.",
            )
        )
    if waveform.max_range_m < ROOM_RANGE_M:
        problems.append(
            Problem(
                "short-range",
                f"The largest range is {waveform.max_range_m:.2f} m, which suits only hands.",
                "For whole-body motion, take more samples or sweep less bandwidth.",
            )
        )
    return problems


def _data_rate(config: RadarConfig) -> list[Problem]:
    rate = config.data_rate_bit_s
    if rate <= CARD_RATE_BIT_S or config.layout.axes:
        return []
    fix = "Use fewer loops, samples or receivers, or a longer frame period."
    if rate < CARD_TOP_RATE_BIT_S:
        fix = f"Set the card's packet delay to 5 us. If packets are still lost: {fix.lower()}"
    message = (
        f"The radar sends {rate / 1e6:.0f} Mbit/s, and a DCA1000 passes on "
        f"{CARD_RATE_BIT_S / 1e6:.0f} by default and {CARD_TOP_RATE_BIT_S / 1e6:.0f} at most."
    )
    return [Problem("data-rate", message, fix)]
