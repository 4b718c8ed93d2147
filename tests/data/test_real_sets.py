import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import normalize

from radarmotion.core.maps import POWER_KINDS, Kind, Map
from radarmotion.data.dataset import Dataset
from radarmotion.data.loading import fit_preprocessing, load_examples
from radarmotion.preprocess.preprocessing import Preprocessing
from radarmotion.sources.readers import open_source
from tests.data.making import MICRO, fitted, levels


@pytest.mark.parametrize(
    ("name", "takes", "classes", "steps", "step_s"),
    [
        ("ci4r-77ghz", 637, 11, 200, 0.05),
        ("ci4r-uwb", 633, 11, 128, None),
        ("har60", 393, 5, 78, 0.128),
        ("kaiku", 240, 4, 49, 0.05),
        ("inras", 2, 3, 102, 0.05),
        ("gait-8-aspects", 8, 1, 128, None),
    ],
)
def test_every_set_loads(real_data, name, takes, classes, steps, step_s):
    dataset = Dataset.open(real_data / name)
    assert (len(dataset), len(dataset.classes)) == (takes, classes)
    some = dataset[:: takes // 8 + 1]
    for example in load_examples(some, fit_preprocessing(some, Preprocessing(inputs=(MICRO,)))):
        found = example.clip.levels[MICRO]
        assert (found.shape, example.clip.step_s) == ((steps, 64), step_s)
        assert 0 <= np.quantile(found, 0.1) < 0.05 < 0.3 < found.max() < 1


@pytest.mark.parametrize(
    ("path", "is_away"),
    [
        ("ci4r-77ghz/Away/04060010_1573837181.png", True),
        ("ci4r-77ghz/Towards/04050010_1573836822.png", False),
        ("gait-8-aspects/001-NM-01-000.MAT", False),
    ],
)
def test_away_is_the_upper_half_of_the_indices(real_data, path, is_away):
    found = levels(real_data / path)
    towards, away = found[:, :30].sum(), found[:, 34:].sum()
    assert away > 2 * towards if is_away else towards > 2 * away


@pytest.mark.parametrize(
    ("picture", "twin"),
    [
        ("04050010_1573836822_Raw_0.png", "ci4r-77ghz/Towards/04050010_1573836822.png"),
        ("06050010_1573836822.png", "ci4r-uwb/Towards/06050010_1573836822.png"),
        ("fall_062_G_doppler.png", "har60/fall/fall_062_G_doppler.png"),
    ],
)
def test_colour_pictures_match_their_grey_twins(real_data, picture, twin, record_property):
    found = open_source(real_data / "pictures-as-found" / picture).whole(MICRO).power_db.T
    with Image.open(real_data / twin) as grey:
        resized = Image.fromarray(found).resize(grey.size, Image.BOX)
        correlation = np.corrcoef(np.ravel(resized), np.ravel(grey))[0, 1]
    record_property("correlation", str(correlation))
    assert correlation > 0.98


def test_static_clutter_does_not_give_kaiku_away(real_data, record_property):
    """Each class is one sitting, so four frames from before any gesture can name it."""
    dataset = Dataset.open(real_data / "kaiku")
    labels = np.array([entry.label for entry in dataset])
    is_early = np.array([entry.columns["half"] == "early" for entry in dataset])

    def accuracy(features):
        rows = np.reshape(features, (len(labels), -1))
        scores = []
        for train in (is_early, ~is_early):
            centred = normalize(rows - rows[train].mean(axis=0))
            model = RidgeClassifier().fit(centred[train], labels[train])
            scores.append(model.score(centred[~train], labels[~train]))
        return np.mean(scores)

    wholes = [entry.open().whole(Kind.RANGE_DOPPLER) for entry in dataset]
    starts = [Map(whole.power_db[:4], whole.axes) for whole in wholes]
    preprocessing = fitted(starts[0], kinds=POWER_KINDS)
    clips = [preprocessing.clip(open_source(start)) for start in starts]
    before = accuracy([start.power_db.mean(axis=0) for start in starts])
    after = {str(kind): accuracy([clip.levels[kind] for clip in clips]) for kind in POWER_KINDS}
    record_property("accuracy", str((before, after)))
    assert before > 0.55
    assert max(after.values()) < 0.35
