"""The limits of TI's SDK 3 demo, whose processing on the chip must run even for a raw capture."""

from collections.abc import Iterator

from radarmotion.capture.dialects.sdk_commands import Commands
from radarmotion.capture.settings import RadarConfig
from radarmotion.core.errors import Problem

MAX_CELLS = 16_384
"""Range bins times Doppler bins: 16-bit cells in two memory banks of the accelerator."""

_DEMO_COMMANDS = {
    *("sensorstart", "sensorstop", "flushcfg", "dfedataoutputmode", "channelcfg", "adccfg"),
    *("adcbufcfg", "profilecfg", "chirpcfg", "framecfg", "advframecfg", "subframecfg", "lowpower"),
    *("lvdsstreamcfg", "guimonitor", "cfarcfg", "multiobjbeamforming", "calibdcrangesig"),
    *("clutterremoval", "comprangebiasandrxchanphase", "measurerangebiasandrxchanphase"),
    *("aoafovcfg", "cfarfovcfg", "extendedmaxvelocity", "cqrxsatmonitor", "cqsigimgmonitor"),
    *("analogmonitor", "calibdata", "configdataport", "bpmcfg"),
    "done",  # The demo's answer, in a pasted log.
}


def demo_problems(config: RadarConfig, commands: Commands) -> Iterator[Problem]:
    """What the demo would refuse in a config, unless that is plainly for other firmware."""
    waveform, layout = config.waveform, config.layout
    if not (commands.names <= _DEMO_COMMANDS and layout.lanes == 2 and waveform.is_complex):
        return
    # Only the demos that find Doppler on the DSP have `bpmCfg`. The others use the accelerator.
    uses_dsp, is_60_ghz = "bpmCfg" in commands, waveform.start_frequency_hz < 70e9
    board = [["xWR1843", "xWR6843AOP"], ["xWR1642", "xWR6843"]][uses_dsp][is_60_ghz]

    def refusal(what: str, fix: str) -> Problem:
        message = f"TI's demo for the {board} will not run {what}."
        return Problem("demo-limit", message, f"Unless the board has other firmware, {fix}.")

    ranges, speeds = (1 << (size - 1).bit_length() for size in (waveform.samples, waveform.loops))
    if ranges * speeds > MAX_CELLS and not uses_dsp:
        yield refusal(
            f"{ranges} range bins by {speeds} Doppler bins, as it has room for {MAX_CELLS:,} cells",
            "use fewer samples or loops: it rounds each up to a power of two",
        )
    if waveform.loops % (multiple := 4 if uses_dsp else 2) and waveform.loops > 1:
        yield refusal(f"{waveform.loops} loops", f"use a multiple of {multiple}")
    if layout.chirps_per_block != 1 and board != "xWR1642":
        yield refusal("a chirp threshold other than 1", "end the adcbufCfg line with 1")
