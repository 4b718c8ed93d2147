"""Profiles and chirps under mmWaveLink's names, which Studio's JSON and XML share."""

from radarmotion.capture.dialects.fields import Table
from radarmotion.capture.dialects.ti import Chirp, Profile


def read_profile(table: Table) -> Profile:
    return Profile(
        start_ghz=table.number(_key(table, "startFreqConst_GHz")),
        idle_us=table.number(_key(table, "idleTimeConst_usec")),
        adc_start_us=table.number(_key(table, "adcStartTimeConst_usec")),
        ramp_end_us=table.number(_key(table, "rampEndTime_usec")),
        slope_mhz_per_us=table.number(_key(table, "freqSlopeConst_MHz_usec")),
        samples=table.whole("numAdcSamples"),
        rate_ksps=table.whole("digOutSampleRate"),
    )


def read_chirp(table: Table, profile: int, tx_mask: int) -> Chirp:
    return Chirp(
        first=table.whole("chirpStartIdx"),
        last=table.whole("chirpEndIdx"),
        profile=profile,
        start_mhz=table.number(_key(table, "startFreqVar_MHz"), 0),
        slope_khz_per_us=table.number(_key(table, "freqSlopeVar_KHz_usec"), 0),
        idle_us=table.number(_key(table, "idleTimeVar_usec"), 0),
        adc_start_us=table.number(_key(table, "adcStartTimeVar_usec"), 0),
        tx_mask=tx_mask,
    )


def _key(table: Table, with_unit: str) -> str:
    """The XML leaves the unit out of a name."""
    return with_unit.partition("_")[0] if table.name.startswith("apiname_") else with_unit
