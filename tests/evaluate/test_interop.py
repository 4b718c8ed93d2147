import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from torch.utils.data import DataLoader

import radarmotion as rm
from tests.evaluate.toy import CLASSES, Profile, write_study


def test_a_loader_gives_the_clips_that_the_model_sees(study):
    dataset = rm.Dataset.open(study, "person=A")
    model = rm.Recognizer.start(dataset, Profile)
    seen = np.stack([e.clip.levels["micro-doppler"] for e in model.load_examples(dataset)])
    for steps, ours, theirs in (
        (None, np.s_[:], np.s_[:]),
        (43, np.s_[2:42], np.s_[:]),
        (10, np.s_[:], np.s_[15:25]),
    ):
        [(levels, targets)] = DataLoader(rm.ClipDataset(dataset, model, steps), batch_size=12)
        np.testing.assert_array_equal(levels["micro-doppler"][:, ours], seen[:, theirs])
    assert [CLASSES[target] for target in targets] == [take.label for take in dataset]


def test_scikit_learn_scores_marked_motions_on_held_out_people(tmp_path):
    write_study(tmp_path, takes=1, scripts=[CLASSES, CLASSES[::-1]])
    clips, splitter = rm.ClipDataset(tmp_path), rm.Splitter(tmp_path)
    assert tuple(part.tolist() for part in next(splitter.split())) == (
        [*range(12, 24)],
        [*range(12)],
    )
    features = np.array([levels["micro-doppler"].max(axis=0) for levels, _ in clips])
    scores = cross_val_score(KNeighborsClassifier(1), features, clips.targets, cv=splitter)
    assert dict(zip(splitter.held_out, scores, strict=True)) == {"person=A": 1, "person=B": 1}
    with pytest.raises(rm.RadarMotionError, match="24 clips, but found 12"):
        splitter.split(features[:12])


def test_a_model_file_and_a_folder_or_series_of_takes_serve_too(study, tmp_path):
    (model := rm.Recognizer.enroll(study)).save(file := tmp_path / "model.safetensors")
    clips = rm.ClipDataset(study, file)
    paths = pd.Series([str(take.path) for take in rm.Dataset.open(study)])
    for takes in study, paths, paths.to_numpy(str):
        np.testing.assert_allclose(model.embed(takes), model.embed(clips.clips), atol=2e-3)
    write_study(tmp_path / "streams", takes=1, scripts=[CLASSES])
    with pytest.raises(rm.RadarMotionError, match="one motion in each take"):
        model.embed(tmp_path / "streams")


def test_episodes_are_those_of_evaluate(study):
    splitter = rm.Splitter(study, "person=B", "cross", shots=2, episodes=3, seed=4)
    options = {"protocols": "cross", "shots": 2, "episodes": 3, "seed": 4}
    [cell] = rm.evaluate_methods(
        study, methods=[Profile], hold_out="person=B", **options
    ).plan.cells
    assert [(s.tolist(), q.tolist()) for s, q in splitter.split()] == [
        (e.support, e.query) for e in cell.episodes
    ]
