"""Small maps and data sets whose contents are known."""

import json

import numpy as np

from radarmotion.core.maps import Kind
from radarmotion.preprocess.preprocessing import Preprocessing
from radarmotion.sources.readers import open_source

MICRO = Kind.MICRO_DOPPLER


def noise_db(*shape, seed=0):
    """Noise at 0 dB, summed over 16 looks."""
    return (10 * np.log10(np.random.default_rng(seed).gamma(16, 1 / 16, shape))).astype("f")


def describe(folder, **keys):
    (folder / "axes.json").write_text(json.dumps(keys))


def fitted(*sources, kinds=(MICRO,), **grid):
    return Preprocessing(inputs=kinds, **grid).fit(map(open_source, sources))


def levels(source, kind=MICRO, **grid):
    return fitted(source, kinds=(kind,), **grid).clip(open_source(source)).levels[kind]


def save_takes(folder, *names):
    """A different take of 2 s under each name."""
    folder.mkdir(exist_ok=True)
    describe(folder, dims=["time", "velocity"], time_step_s=0.05, scale="db")
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(folder / name, noise_db(40, 16, seed=seed))
    return folder
