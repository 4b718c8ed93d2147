"""Configs and bytes written from the format's description, with none of the reader's code."""

import json
import struct

import numpy as np

CFG = """\
% A made-up xWR1843 config
sensorStop
flushCfg
dfeDataOutputMode 1
channelCfg {rx_mask} 5 0
adcCfg {width} {adc_format}
adcbufCfg -1 {buffer_format} {swap} {interleave} {threshold}
profileCfg 0 77 20 6 60.5 0 0 {slope} 1 {samples} 5000 0 0 30
{chirps}
frameCfg 0 {last_chirp} {loops} 0 40 1 0
lvdsStreamCfg -1 {header} 1 0
sensorStart
"""

LOG = """\
01-Jan-2024 10:00:00: API:select_chip_version,AR1642,0,
01-Jan-2024 10:00:01: API:ChannelConfig,5,15,0,
01-Jan-2024 10:00:01: API:AdcOutConfig,2,1,0,
01-Jan-2024 10:00:01: API:DataFmtConfig,15,2,1,0,1,0,
01-Jan-2024 10:00:02: API:LaneConfig,3,0,
01-Jan-2024 10:00:03: API:ProfileConfig,0,1435384036,2000,600,6050,0,0,1243,0,128,5000,0,0,30,0,
01-Jan-2024 10:00:04: API:ChirpConfig,0,0,0,0,0,0,0,1,0,
01-Jan-2024 10:00:04: API:ChirpConfig,1,1,0,0,0,0,0,4,0,
01-Jan-2024 10:00:05: API:FrameConfig,0,1,0,16,8000000,0,256,0,
01-Jan-2024 10:00:06: API:SensorStart,0,
"""

TEST_SOURCE = "01-Jan-2024 10:00:07: API:EnableTestSource,1,1,0,\n"

TOML = """\
[waveform]
start_frequency_hz = 77e9
slope_hz_per_s = 60e12
sample_rate_hz = 5e6
samples = 128
loops = 16
loop_period_s = 161e-6
frame_period_s = 0.04
adc_start_s = 6e-6
rx = 4
tx_masks = [1, 4]
"""

_PROFILE = {
    "startFreqConst_GHz": 77,
    "idleTimeConst_usec": 20,
    "adcStartTimeConst_usec": 6,
    "rampEndTime_usec": 60.5,
    "freqSlopeConst_MHz_usec": 60,
    "numAdcSamples": 128,
    "digOutSampleRate": 5000,
}


def _chirp(index, mask):
    fields = {"chirpStartIdx": index, "chirpEndIdx": index, "profileId": 0, "txEnable": mask}
    return {"rlChirpCfg_t": fields}


_DEVICE = {
    "rfConfig": {
        "rlChanCfg_t": {"rxChannelEn": "0xF"},
        "rlAdcOutCfg_t": {"fmt": {"b2AdcBits": 2, "b2AdcOutFmt": 1}},
        "rlProfiles": [{"rlProfileCfg_t": {"profileId": 0, **_PROFILE}}],
        "rlChirps": [_chirp(1, "0x4"), _chirp(0, "0x1")],
        "rlFrameCfg_t": {
            "chirpStartIdx": 0,
            "chirpEndIdx": 1,
            "numLoops": 16,
            "framePeriodicity_msec": 40,
        },
    },
    "rawDataCaptureConfig": {
        "rlDevDataFmtCfg_t": {"iqSwapSel": 0, "chInterleave": 1},
        "rlDevLaneEnable_t": {"laneEn": "0x3"},
    },
}
STUDIO_JSON = json.dumps({"mmWaveDevices": [_DEVICE]}, indent=1)

_SECTIONS = {
    "channel": {f"rx{n}En": 1 for n in range(4)},
    "adc": {"bitsVal": 2, "formatVal": 1, "IQSwap": 0},
    "lvdslane": {f"lane{n}En": int(n < 3) for n in range(1, 5)},
    "profile": {key.split("_")[0]: value for key, value in _PROFILE.items()},
    "chirp": {"chirpStartIdx": 1, "chirpEndIdx": 1, "tx1Enable": 0, "tx2Enable": 0, "tx3Enable": 1},
    "frame": {"fchirpStartIdx": 0, "fchirpEndIdx": 1, "loopCount": 16, "periodicity": 40},
}
XML = '<?xml version="1.0" encoding="utf-8" ?>\n<configuration>\n{}</configuration>\n'.format(
    "".join(
        f"<apiname_{name}_cfg>\n"
        + "".join(f'<param name="{key}" value="{value}" />\n' for key, value in params.items())
        + f"</apiname_{name}_cfg>\n"
        for name, params in _SECTIONS.items()
    )
)

_SWEEP = {"start_frequency_Hz": 58e9, "end_frequency_Hz": 63e9, "sample_rate_Hz": 2e6}
_SHAPE = {
    "num_samples_per_chirp": 64,
    "num_chirps_per_frame": 32,
    "chirp_repetition_time_s": 0.0005,
    "frame_repetition_time_s": 0.05,
    "rx_antennas": [1, 2, 3],
}
INFINEON = json.dumps({"device_config": {"fmcw_single_shape": _SWEEP | _SHAPE}}, indent=1)
_BURST = {
    "num_repetitions": 32,
    "repetition_time_s": 0.0005,
    "sequence": [{"type": "chirp", "num_samples": 64, "rx_mask": 7, **_SWEEP}],
}
INFINEON_SEQUENCE = json.dumps({"sequence": [{"repetition_time_s": 0.05, "sequence": [_BURST]}]})

LOW_POWER_CFG = """\
channelCfg 7 3 0
chirpComnCfg 8 0 0 128 1 28 0
chirpTimingCfg 6 25 0 75 60
frameCfg 2 0 200 16 50 0
adcLogging 1
"""

SUBFRAMES_CFG = """\
dfeDataOutputMode 3
channelCfg 15 5 0
adcCfg 2 1
adcbufCfg -1 0 0 1 1
profileCfg 0 77 20 6 60 0 0 60 1 64 2500 0 0 30
profileCfg 1 77 20 6 60 0 0 60 1 128 5000 0 0 30
chirpCfg 0 0 0 0 0 0 0 1
chirpCfg 1 1 1 0 0 0 0 1
chirpCfg 2 2 1 0 0 0 0 4
advFrameCfg 2 0 0 1 0
subFrameCfg 0 0 0 1 8 10 0 1 1 10
subFrameCfg 1 0 1 2 16 30 0 1 1 30
lvdsStreamCfg -1 0 1 0
"""


def cfg(samples=128, loops=16, masks=(1, 4), real=False, **changes):
    fields = {"rx_mask": 15, "width": 2, "swap": 0, "interleave": 1, "threshold": 1, "header": 0}
    return CFG.format(
        **fields | {"slope": 60} | changes,
        samples=samples,
        loops=loops,
        adc_format=int(not real),
        buffer_format=int(real),
        chirps="\n".join(f"chirpCfg {n} {n} 0 0 0 0 0 {mask}" for n, mask in enumerate(masks)),
        last_chirp=len(masks) - 1,
    )


def cfg_for(cube, **changes):
    _, loops, slots, rx, samples = cube.shape
    fields = {"rx_mask": 2**rx - 1, "real": not np.iscomplexobj(cube)} | changes
    return cfg(samples, loops, (1, 4, 2)[:slots], **fields)


def capture_json(lanes=2, reorder=1, toggle=0, prefix="adc_data"):
    card = {
        "lvdsMode": 1 if lanes == 4 else 2,
        "captureConfig": {"filePrefix": prefix},
        "dataFormatConfig": {"MSBToggle": toggle, "reorderEnable": reorder},
    }
    return json.dumps({"DCA1000Config": card}, indent=1)


def scene(shape=(4, 16, 2, 4, 128), doppler=0.2, mover=100):
    """Two walls, a mover and noise, as whole numbers in (frame, loop, slot, rx, sample)."""
    rng = np.random.default_rng(0)
    loop, sample = np.arange(shape[1])[:, None, None, None], np.arange(shape[4]) / shape[4]
    cube = rng.normal(0, 4, shape) + 1j * rng.normal(0, 4, shape)
    for amplitude, beat, turns in [(600, 11.3, 0), (200, 27.6, 0), (mover, 19.2, doppler)]:
        phases = rng.random((shape[2], shape[3], 1))
        cube += amplitude * np.exp(2j * np.pi * (beat * sample + turns * loop + phases))
    return np.rint(cube)


def two_lanes(cube, q_first=False):
    first, second = (cube.imag, cube.real) if q_first else (cube.real, cube.imag)
    pairs = [first.reshape(-1, 2), second.reshape(-1, 2)]
    return np.concatenate(pairs, axis=1).astype("<i2").ravel()


def four_lanes(cube):
    lanes = np.zeros((*cube.shape[:3], cube.shape[4], 4), cube.dtype)
    lanes[..., : cube.shape[3]] = cube.swapaxes(3, 4)
    parts = [lanes.real, lanes.imag] if np.iscomplexobj(cube) else [lanes]
    return np.concatenate(parts, axis=-1).astype("<i2").ravel()


def reorder(words, lanes):
    blocks, out = words.reshape(-1, 2 * lanes), np.empty_like(words).reshape(-1, 2 * lanes)
    for k in range(2 * lanes):
        out[:, 2 * (k % lanes) + k // lanes] = blocks[:, k]
    return out.ravel()


def in_blocks(cube, chirps):
    return cube.reshape(-1, chirps, *cube.shape[3:]).swapaxes(1, 2)


def with_hsi(cube, content=1, size=64):
    """Two lanes as on the wire, with a header before each chirp."""
    rx, samples = cube.shape[3:]
    length = size + 4 * rx * samples - 16
    header = struct.pack("<QHHI", 0x0CDA0ADC0CDA0ADC, length & 0xFFF, length >> 12, 0)
    header += struct.pack("<HH6BHH", 3, size // 2, 3, 2, 0, 2, 2**rx - 1, content, 1, 2 * samples)
    words = reorder(np.frombuffer(header.ljust(52, b"\0").ljust(size, b"\x0f"), "<i2"), 2)
    chirps = two_lanes(cube).reshape(-1, 2 * rx * samples)
    return np.concatenate([np.tile(words, (len(chirps), 1)), chirps], axis=1).ravel()


def rdif(cube):
    samples = cube.swapaxes(3, 4).astype(int).reshape(-1, 4)
    words = np.zeros_like(samples)
    for w in range(4):
        for bit in range(12):
            s, b = 3 - bit // 3, bit % 3
            words[:, w] += (samples[:, s] >> (4 * b + w) & 1) << bit
    return words.astype("<i2").ravel()


def packets(words, sizes=(1456,)):
    """Each packet with the header that the capture tool saves."""
    data, records, offset = words.tobytes(), [], 0
    while offset < len(data):
        payload = data[offset : offset + sizes[len(records) % len(sizes)]]
        header = struct.pack("<II", len(records) + 1, len(payload)) + offset.to_bytes(6, "little")
        records.append(header + payload)
        offset += len(payload)
    return records


def datagrams(words, size=1456):
    """Each packet as it leaves the card, with no length in its header."""
    return [record[:4] + record[8:] for record in packets(words, (size,))]


def glasgow_text(samples, chirp_samples=8):
    lines = (f"{2048 + z.real:.0f}{2048 + z.imag:+.0f}i\n" for z in samples.ravel())
    return f"5800000000\n1\n{chirp_samples}\n400000000\n" + "".join(lines)


def save(folder, data, config, name="take.bin", capture=None):
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.tobytes())
    (folder / ("radar.toml" if "[" in config else "radar.cfg")).write_text(config)
    if capture:
        (folder / "cf.json").write_text(capture)
    return folder / name


def whole(recording, frames_per_block=None):
    return np.concatenate([block.cube() for block in recording.blocks(frames_per_block)])


def lost_chirps(recording, frames_per_block=None):
    """The numbers, through the whole recording, of the chirps marked as lost."""
    chirps = recording.waveform.loops * recording.waveform.slots
    return [
        block.first_frame * chirps + int(chirp)
        for block in recording.blocks(frames_per_block)
        if block.lost is not None
        for chirp in np.flatnonzero(block.lost)
    ]


def studio_samples(real_data):
    """The real two-lane capture, unpacked here."""
    words = np.fromfile(real_data / "raw/studio-2lane/5Frame.bin", "<i2").reshape(-1, 2, 2)
    return (words[:, 0] + 1j * words[:, 1]).reshape(5, 128, 1, 4, 256)


TEXTS = {
    "radar.cfg": cfg(),
    "low_power.cfg": LOW_POWER_CFG,
    "subframes.cfg": SUBFRAMES_CFG,
    "radar_LogFile.txt": LOG,
    "radar.mmwave.json": STUDIO_JSON,
    "radar.xml": XML,
    "radar.toml": TOML,
    "config.json": INFINEON,
    "sequence.json": INFINEON_SEQUENCE,
    "cf.json": capture_json(),
}
"""One small config in each dialect."""

FOUR = {"interleave": 0}
LAYOUTS = {
    # The words of a cube, the changes to the .cfg, and the capture JSON.
    "two lanes": (two_lanes, {}, None),
    "Q first": (lambda c: two_lanes(c, q_first=True), {"swap": 1}, None),
    "reordered": (lambda c: reorder(two_lanes(c), 2), {}, capture_json()),
    "reordered Q first": (
        lambda c: reorder(two_lanes(c, True), 2),
        {"swap": 1},
        capture_json(),
    ),
    "toggled": (lambda c: reorder(two_lanes(c), 2) ^ -32768, {}, capture_json(toggle=1)),
    "four lanes": (four_lanes, FOUR, None),
    "four reordered": (lambda c: reorder(four_lanes(c), 4), FOUR, capture_json(4)),
    "12 bits": (lambda c: two_lanes(c) & 0xFFF, {"width": 0}, None),
    "12 bits extended": (two_lanes, {"width": 0}, None),
    "14 bits": (lambda c: two_lanes(c) & 0x3FFF, {"width": 1}, None),
    "threshold 4": (lambda c: two_lanes(in_blocks(c, 4)), {"threshold": 4}, None),
    "threshold 0": (lambda c: two_lanes(in_blocks(c, 8)), {"threshold": 0}, None),
    "HSI": (with_hsi, {"header": 1}, None),
    "HSI reordered": (lambda c: reorder(with_hsi(c, size=256), 2), {"header": 1}, None),
    "packets": (lambda c: b"".join(packets(two_lanes(c))), {}, capture_json()),
    "packets with HSI": (lambda c: b"".join(packets(with_hsi(c))), {"header": 1}, None),
}
