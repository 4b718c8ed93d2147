import pytest

from tests.evaluate.toy import Profile, write_study


@pytest.fixture(autouse=True)
def _fresh_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RADARMOTION_CACHE", str(tmp_path / "cache"))
    Profile.trainings.clear()


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_study(folder, "ABC")
    return folder
