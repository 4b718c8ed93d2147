import pickle
import sys
from importlib import import_module

import numpy as np
import pytest
from pytest import approx

from radarmotion.core.errors import DataError, ModelError
from radarmotion.data.dataset import Dataset
from radarmotion.evaluate.run import evaluate_methods
from radarmotion.recognizer import Recognizer
from tests.evaluate.toy import PROFILE, Confused, Fixed, Profile, write_study

QUICK = {"shots": [1], "episodes": 4, "cache": True}


def test_scores_of_a_right_and_a_confused_method(study):
    found = evaluate_methods(
        study, methods=[Profile, Confused], protocols=["adapt", "cross"], **QUICK
    )
    found = found.to_json()
    assert len(found["results"]) == 2 * 2 * 3
    for row in found["results"]:
        # One class in four is lost, and the class that takes its queries has an F1 of 2/3.
        expected = (1, 1) if row["method"] == "Profile" else (0.75, (2 + 2 / 3) / 4)
        assert (row["accuracy"], row["macro_f1"]) == approx(expected)
        assert (row["parameters"], row["training_steps"], row["ways"]) == (7, 2, 4)
    assert {row["difference"] for row in found["differences"]} == {-0.25}
    assert found["confusions"][2]["counts"][2] == [0, 0, 0, 3 * 4 * 2]
    assert [row["groups"] for row in found["means"]] == [3] * 4


def test_each_fold_is_trained_once_and_without_its_person(study):
    evaluate_methods(
        study, methods=[Profile], protocols=["adapt", "cross", "supervised"], shots=[1, 2]
    )
    people = [{columns["person"] for columns in training} for training in Profile.trainings]
    assert people == [{"B", "C"}, {"A", "C"}, {"A", "B"}]


def test_adapting_sees_only_the_queries_that_cross_is_scored_on(study, monkeypatch):
    def adapt(model, clips, even_classes=False):
        calls.append((len(clips), even_classes))
        model.method.means = model.method.means[[1, 0, 2, 3]]

    calls = []
    monkeypatch.setattr(Recognizer, "adapt", adapt)
    with pytest.raises(ModelError, match="cannot adapt"):
        evaluate_methods(study, methods=[Profile], protocols="unlabelled", **QUICK)
    monkeypatch.setattr(Profile, "embeddings", Profile.score)
    found = evaluate_methods(
        study, methods=[Profile], protocols="unlabelled", hold_out="person=A", **QUICK
    )
    cells = {cell.protocol: cell.episodes for cell in found.plan.cells}
    assert cells["cross-even"] == cells["unlabelled"] == cells["unlabelled-told-even"]
    assert cells["cross-skewed"] == cells["unlabelled-skewed"]
    skewed = [(len(episode.query), False) for episode in cells["cross-skewed"]]
    assert calls == [(12, False)] * 4 + [(12, True)] * 4 + skewed and min(skewed)[0] < 12
    assert [*found.main.accuracy[:4]] == [1, 0.5, 0.5, 1]
    paired = found.to_json()["differences"]
    gains = {row["protocol"]: (row["against"], row["difference"]) for row in paired}
    assert gains["unlabelled"] == gains["unlabelled-told-even"] == ("cross-even", -0.5)
    assert gains["unlabelled-skewed"][0] == "cross-skewed"


def test_no_steps_means_no_training(study):
    found = evaluate_methods(study, methods=[PROFILE], steps=0, **QUICK)
    assert not Profile.trainings and found.notes()[0].startswith("Training: none")


def test_a_method_gets_only_the_examples_that_its_episodes_use(study):
    class Counting(Profile):
        def run_episodes(self, examples, episodes):
            asked = {examples[i].label for episode in episodes for i in episode.query}
            calls.append((len(examples), asked, len(episodes)))
            return super().run_episodes(examples, episodes)

    calls = []
    evaluate_methods(study, methods=[Counting], hold_out="person=B", shots=[1, 2], episodes=4)
    # B's twelve takes as examples, and again as queries, which have no label.
    assert calls == [(24, {None}, 8)]


def test_a_stopped_run_resumes_and_new_shots_need_no_training(study, monkeypatch):
    def stop_after_one(run, jobs):
        yield run(next(iter(jobs)))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluate_methods(study, methods=[PROFILE], map_jobs=stop_after_one, **QUICK)
    first = evaluate_methods(study, methods=[PROFILE], **QUICK).to_json()
    evaluate_methods(
        study, methods=[PROFILE], shots=[2], protocols=["cross"], episodes=2, cache=True
    )
    assert len(Profile.trainings) == 3
    monkeypatch.delattr(Profile, "predict")
    monkeypatch.setattr(Profile, "score", None)
    assert evaluate_methods(study, methods=[PROFILE], **QUICK).to_json() == first


def test_the_cache_follows_data_and_settings_and_survives_damage(tmp_path):
    def trainings(**options):
        Profile.trainings.clear()
        evaluate_methods(
            tmp_path / "s", methods=[PROFILE], hold_out=["person=B"], **QUICK | options
        )
        return len(Profile.trainings)

    write_study(tmp_path / "s")
    assert [trainings(), trainings(), trainings(seed=1), trainings(steps=5)] == [1, 0, 1, 1]
    # A method of the user's may read anything, so it is cached only if they ask.
    assert trainings(cache=False) == trainings(cache=None) == 1
    np.save(tmp_path / "s/take0.npy", np.load(tmp_path / "s/take0.npy")[::-1, ::-1])
    assert trainings() == 1
    for path in (tmp_path / "cache/evaluation").glob("*.cached"):
        path.write_bytes(path.read_bytes()[:40])
    assert trainings() == 1


def test_a_built_in_method_is_cached_unasked(study, monkeypatch):
    options = {"methods": ["protonet"], "hold_out": "person=A", "steps": 0, "episodes": 2}
    first = evaluate_methods(study, **options).to_json()
    monkeypatch.setattr("radarmotion.methods.fewshot.protonet.ProtoNet.run_episodes", None)
    assert evaluate_methods(study, **options).to_json() == first


def test_the_cache_follows_a_helper_that_the_users_method_imports(study, tmp_path, monkeypatch):
    (tmp_path / "my_method.py").write_text(
        "from tests.evaluate.toy import Profile\nimport my_sign\n"
        "class Mine(Profile):\n"
        "    def score(self, clips): return my_sign.SIGN * super().score(clips)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    accuracies = []
    for sign in ("1", "-1"):
        (tmp_path / "my_sign.py").write_text(f"SIGN = {sign}")
        import_module("my_method")
        found = evaluate_methods(study, methods=["my_method:Mine"], hold_out=["person=A"], **QUICK)
        accuracies.append(found.main.iloc[0]["accuracy"])
        del sys.modules["my_method"], sys.modules["my_sign"]
    assert accuracies == [1, 0]


def test_the_cache_stays_within_its_limit(study, tmp_path, monkeypatch):
    monkeypatch.setenv("RADARMOTION_CACHE_GB", "0.00001")
    evaluate_methods(study, methods=[PROFILE], **QUICK)
    assert 0 < len(list((tmp_path / "cache/evaluation").glob("*.cached"))) <= 2


def test_jobs_can_run_in_another_process(study):
    def through_bytes(run, jobs):
        for job in jobs:
            copied_run, copied_job = pickle.loads(pickle.dumps((run, job)))
            yield pickle.loads(pickle.dumps(copied_run(copied_job)))

    found = evaluate_methods(study, methods=[Confused], map_jobs=through_bytes, **QUICK)
    assert [*found.main.accuracy] == [0.75] * 3


def test_a_method_that_cannot_enrol_is_supervised_and_never_restored_empty(study):
    fixed = "tests.evaluate.toy:Fixed"
    row = evaluate_methods(study, methods=[fixed]).main.iloc[0]
    assert (row["protocol"], row["shots"], row["accuracy"]) == ("supervised", 0, 1)
    assert row["ci95"] == approx(0.2425, abs=1e-3)  # Wilson's interval for 12 of 12.
    both = evaluate_methods(study, methods=[fixed], protocols=["supervised", "adapt"], idle="run")
    assert both.main.iloc[0]["accuracy"] == 1
    assert (both.plan.skipped[-1].method, both.plan.skipped[-1].protocol) == (fixed, "adapt")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": [Profile, Fixed], "protocols": ["adapt"]}, "Fixed cannot enrol"),
        ({"methods": [Profile, "dn5"]}, "no method 'dn5'"),
        ({"methods": [Profile], "preset": "huge"}, "preset 'huge'"),
        ({"methods": [Fixed], "steps": 0}, "`steps=` above 0"),
    ],
)
def test_an_impossible_method_is_refused_before_any_training(study, options, message):
    with pytest.raises(ModelError, match=message):
        evaluate_methods(study, **options)
    assert not Profile.trainings


def test_scores_of_the_wrong_shape_are_an_error(study):
    class Narrow(Profile):
        def score(self, clips):
            return super().score(clips)[:, :2]

    with pytest.raises(ModelError, match=r"shape \(8, 4\).*\(8, 2\)"):
        evaluate_methods(study, methods=[Narrow], **QUICK)


def test_unenrolled_classes_score_familiarity_and_leave_accuracy_alone(study):
    class Doubtful(Profile):
        def predict(self, clips):
            scores = super().predict(clips)
            return type(scores)(scores.logits, 1 - scores.open_set_score)

    found = evaluate_methods(study, methods=[Profile, Doubtful], unenrolled=0.33, **QUICK).to_json()
    figures = [(m["accuracy"], m["auroc"], m["known_rejected"]) for m in found["means"]]
    assert figures == [(1, 1, 0), (1, 0, 1)]
    assert found["results"][0]["ways"] == 3


def test_the_base_model_goes_to_the_method_that_it_holds(study, tmp_path, monkeypatch):
    base = Recognizer.train(Dataset.open(study, "person=B"), PROFILE)
    base.method.gain = np.array([5.0])
    base.save(path := tmp_path / "base.safetensors")
    gains = []
    monkeypatch.setattr(Profile, "train", lambda self, *_: gains.append(self.gain))
    evaluate_methods(study, methods=[Confused, PROFILE], base=path, hold_out=["person=A"], **QUICK)
    assert gains == [None, 5]
    with pytest.raises(ModelError, match="Add that to `methods=`"):
        evaluate_methods(study, methods=[Confused], base=path, **QUICK)
    with pytest.raises(ModelError, match="If you trust that code"):
        evaluate_methods(study, base=path, **QUICK)


def test_a_group_that_the_base_model_was_trained_on_is_not_scored(study, tmp_path):
    Recognizer.train(Dataset.open(study, "person=A"), PROFILE).save(base := tmp_path / "a")
    options = {"methods": [PROFILE], "base": base, "steps": 0, **QUICK}
    found = evaluate_methods(study, **options)
    assert [*found.main.held_out] == ["person=B", "person=C"]
    assert "trained on 12 of its takes (person=A)" in found.remarks()[-1]
    with pytest.raises(DataError, match="trained on takes of each"):
        evaluate_methods(study, hold_out="takes", **options)


def test_an_evaluation_shows_itself_and_says_what_was_held_out(tmp_path):
    write_study(tmp_path, "A", classes=("sit/stand", "aux"))
    found = evaluate_methods(tmp_path, methods=[type("<b>", (Profile,), {})], **QUICK)
    assert repr(found) == "<Evaluation: <b>; takes held out; 3 results>"
    page = found._repr_html_()
    assert all(text in page for text in ("&lt;b&gt;", ">100.0<", "nothing of new people"))


def test_accuracy_by_aspect_and_across_sessions(tmp_path):
    def columns(take):
        is_squat = take % 16 // 4 == 2
        return {"aspect_deg": 120 if is_squat else 30, "session": f"day{take % 2}"}

    write_study(tmp_path, takes=4, extra=columns)
    found = evaluate_methods(tmp_path, methods=[Confused], **QUICK).to_json()
    aspects = [(row["aspect_deg"], row["accuracy"]) for row in found["by_aspect"]]
    assert aspects[:2] == [("30", 1), ("120", 0)]
    assert [row["protocol"] for row in found["results"]] == ["adapt"] * 2
    assert [row["accuracy"] for row in found["across_sessions"]["results"]] == [0.75] * 2


def test_the_control_is_at_chance_until_the_background_gives_the_class_away(tmp_path):
    def control():
        found = evaluate_methods(
            tmp_path, methods=[Profile], control=True, protocols=["supervised"]
        )
        return found.to_json()["means"][1]["accuracy"]

    rows = write_study(tmp_path, takes=4)
    assert control() < 0.5
    for row in rows:
        power_db = np.load(tmp_path / row["path"])
        power_db[:4] = power_db[15]
        np.save(tmp_path / row["path"], power_db)
    assert control() == 1


def test_a_piece_of_no_seconds_is_one_step_of_the_motion(tmp_path):
    class Measuring(Profile):
        def score(self, clips):
            lengths.update(map(len, clips))
            return super().score(clips)

    lengths = set()
    write_study(tmp_path, timed=True)
    found = evaluate_methods(
        tmp_path, methods=[Measuring], pieces=3, piece_s=0, shots=[5], episodes=2
    )
    assert lengths == {1} and found.main.iloc[0]["accuracy"] == 1


def test_training_gets_back_the_checkpoint_that_a_stop_left(study, tmp_path, monkeypatch):
    def train(self, examples, training):
        if not training.checkpoint.exists():
            training.checkpoint.write_text("step 3")
            raise KeyboardInterrupt

    monkeypatch.setattr(Profile, "train", train)
    with pytest.raises(KeyboardInterrupt):
        evaluate_methods(study, methods=[PROFILE], hold_out=["person=A"], **QUICK)
    found = evaluate_methods(study, methods=[PROFILE], hold_out=["person=A"], **QUICK)
    assert "resumed" in found.notes()[1] and not list(tmp_path.rglob("*.checkpoint*"))


def test_no_cache_reads_and_writes_no_cache_at_all(study, tmp_path):
    evaluate_methods(study, methods=[PROFILE], **QUICK | {"cache": False})
    assert not list((tmp_path / "cache").rglob("*.cached"))
    evaluate_methods(study, methods=[PROFILE], **QUICK)
    assert list((tmp_path / "cache/features").glob("*.cached"))
