import pytest

from radarmotion.capture.opening import open_recording
from tests.live import rig


@pytest.fixture(scope="session")
def take(tmp_path_factory):
    return open_recording(rig.save_performance(tmp_path_factory.mktemp("take") / "take.bin"))


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.safetensors"
    rig.recognizer().save(path)
    return path
