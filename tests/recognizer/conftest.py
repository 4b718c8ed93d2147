from dataclasses import replace

import numpy as np
import pytest

from radarmotion import Recognizer
from radarmotion.capture.take import write_take
from radarmotion.simulate.people import Person
from radarmotion.simulate.takes import simulate_take
from radarmotion.simulate.waveforms import PAPER2_WAVEFORM

SMALL = replace(PAPER2_WAVEFORM, samples=32, slope_hz_per_s=100e12, frame_period_s=0.04)
CLASSES = ["jump", "squat", "stand_up", "walk"]


@pytest.fixture(scope="session")
def perform():
    def perform(script, person=1, waveform=SMALL, **options):
        performer = Person.random(np.random.default_rng(person))
        return simulate_take(script, waveform, person=performer, **options)

    return perform


@pytest.fixture(scope="session")
def examples(tmp_path_factory, perform):
    """Class folders of five raw takes by one person, with no times marked."""
    folder = tmp_path_factory.mktemp("examples")
    for index, label in enumerate(CLASSES):
        (folder / label).mkdir()
        for take in range(5):
            write_take(folder / label / f"{take}.bin", perform(label, person=0, seed=[index, take]))
    return folder


@pytest.fixture(scope="session")
def model(tmp_path_factory, examples):
    path = tmp_path_factory.mktemp("model") / "home.safetensors"
    Recognizer.enroll(examples).save(path)
    return path


@pytest.fixture
def recognizer(model):
    return Recognizer.load(model)
