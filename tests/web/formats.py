"""One small take in each format that `inspect` reads. In each, something moves at 1 to 2.5 s."""

import json

import numpy as np
from PIL import Image
from scipy.io import savemat, wavfile

from radarmotion.core.maps import Axes, Kind, Map
from radarmotion.sources.saving import write_map
from tests.live import rig

MAP_AXES = {"dims": ["time", "velocity"], "time_step_s": 0.1, "scale": "db"}
INFINEON = {
    "num_samples_per_chirp": 32,
    "num_chirps_per_frame": 32,
    "chirp_repetition_time_s": 0.0005,
    "frame_repetition_time_s": 0.1,
    "rx_antennas": [1],
    "start_frequency_Hz": 60e9,
    "end_frequency_Hz": 61e9,
    "sample_rate_Hz": 1e6,
}
SERIES_AXES = {"sample_rate_hz": 1000, "carrier_hz": 24e9}


def spectrogram(steps=40):
    power_db = np.random.default_rng(0).normal(0, 4, (steps, 64)).astype(np.float32)
    power_db[10:25, 8:20] += 35
    return power_db


def echo(samples, cycles_per_sample):
    """Complex noise, with a tone in it while something moves."""
    places = np.arange(samples)
    noise = np.random.default_rng(0).normal(0, 5, (samples, 2)) @ [1, 1j]
    is_moving = (places > samples / 4) & (places < samples * 5 / 8)
    return noise + 200 * is_moving * np.exp(2j * np.pi * cycles_per_sample * places)


def write_all(root):
    """Each take in a folder that is a data set of its own. Gives their names, sorted."""
    names = []

    def place(name, **beside):
        names.append(name)
        (path := root / name).parent.mkdir()
        for stem, content in beside.items():
            (path.parent / f"{stem}.json").write_text(json.dumps(content))
        return path

    cube = rig.performance().read(0, 100).cube()
    stream = rig.save_performance(place("ours/take.bin")).read_bytes()
    (first := place("studio/adc_Raw_0.bin")).write_bytes(stream[: 50 * rig.FRAME_BYTES])
    first.with_name("adc_Raw_1.bin").write_bytes(stream[50 * rig.FRAME_BYTES :])
    np.save(array := place("cube/take.npy"), cube)
    for take in (first, array):
        take.with_name("radar.cfg").write_text(rig.CFG.read_text())

    for name in ("infineon/record", "infineon-listed/record"):
        (inner := place(name) / "RadarIfxAvian_00").mkdir(parents=True)
        config = {"device_config": {"fmcw_single_shape": INFINEON}}
        (inner / "config.json").write_text(json.dumps(config))
        samples = 2048 + echo(40 * 32 * 32, 0.258).real
        np.save(inner / "radar.npy", samples.astype(np.uint16).reshape(40, 1, 32, 32))
    (root / "infineon-listed/index.csv").write_text("path\nrecord/RadarIfxAvian_00/radar.npy\n")

    lines = (f"{2048 + z.real:.0f}{2048 + z.imag:+.0f}i\n" for z in echo(2000 * 16, 0.26))
    place("glasgow/take.dat").write_text("5800000000\n2\n16\n400000000\n" + "".join(lines))

    axes = Axes(kind=Kind.MICRO_DOPPLER, time_step_s=0.1, velocity_bins=64, zero_velocity_index=32)
    write_map(place("netcdf/take.micro-doppler.nc"), [Map(spectrogram(), axes)])
    np.save(place("array/take.npy", axes=MAP_AXES), spectrogram())
    savemat(place("matlab/take.mat", axes=MAP_AXES), {"map": spectrogram()})
    picture = Image.fromarray((5 * spectrogram().T).clip(0, 255).astype(np.uint8))
    picture.save(place("picture/take.png", axes={"duration_s": 4}))

    pairs = np.column_stack([(series := echo(4000, 0.2)).real, series.imag])
    wavfile.write(place("sound/take.wav", axes=SERIES_AXES), 1000, pairs.astype(np.int16))
    np.savetxt(place("series/take.csv", axes=SERIES_AXES), pairs, "%.1f", ",", "\n", "I,Q", "", "")

    speeds = [(n, 1.5 if 10 <= n < 25 else 0.0) for n in range(40) for _ in range(5)]
    rows = "".join(f"{n},0.1,2.0,0.3,{speed},25\n" for n, speed in speeds)
    table = place("points/take.csv", axes={"time_step_s": 0.1})
    table.write_text(f"frame,x,y,z,doppler,snr\n{rows}")
    return sorted(names, key=lambda name: name.split("/"))
