"""What `evaluate` and `score` report is what a user gets from the commands, answer by answer."""

import csv
import json
import shutil

import numpy as np
import pytest
from pytest import approx

import radarmotion as rm
from radarmotion.data.dataset import write_index
from tests.evaluate.toy import PROFILE, STEP_S, Profile

MOTIONS = ("jump", "run", "squat")
TRAINING = ["--steps", 3, "--seed", 1]


def write_take(folder, name, script, rng, strength=25):
    """Classes overlap, and a fidget lies outside the marked times, so answers depend on cuts."""
    power_db = rng.normal(0, 1, (10 + 30 * max(len(script), 1), 32)).astype(np.float32)
    lines = ["start_s,end_s,label"]
    for number, label in enumerate(script):
        start, steps = 30 * number + rng.integers(9, 15), rng.integers(12, 20)
        for step in range(start, start + steps):
            first = 4 + 3 * MOTIONS.index(label) + rng.integers(-3, 4)
            power_db[step, first : first + 3] += strength
        lines.append(f"{start * STEP_S:.1f},{(start + steps) * STEP_S:.1f},{label}")
    power_db[1:4, rng.integers(2, 28) :][:, :3] += strength
    np.save(folder / f"{name}.npy", power_db)
    (folder / f"{name}.csv").write_text("\n".join(lines))
    return {"path": f"{name}.npy", "events": f"{name}.csv", "person": name[0], "name": name}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A's takes include one in which nothing moves, and a class of rest."""
    folder, rng = tmp_path_factory.mktemp("one-path"), np.random.default_rng(0)
    axes = {"dims": ["time", "velocity"], "time_step_s": STEP_S, "scale": "db"}
    (folder / "axes.json").write_text(json.dumps(axes))
    rows = [
        write_take(folder, f"{p}{m}{n}", [m], rng) for p in "AB" for m in MOTIONS for n in "123"
    ]
    rows.append(write_take(folder, "Amissed", ["jump"], rng, strength=0))
    rows += [write_take(folder, f"Arest{n}", [], rng) | {"label": "rest"} for n in range(2)]
    write_index(folder / "index.csv", rows)
    long = [write_take(folder, f"B{n}", list(rng.permutation(MOTIONS)), rng) for n in range(2)]
    write_index(folder / "streams.csv", rows + long)
    return folder


def rows_of(path, **wanted):
    with path.open(newline="") as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


def evaluated(run, index, out, method, *options):
    files = "--predictions", out / "predictions.csv", "--splits", out / "splits.csv"
    held_out = "--hold-out", "person=B", "--method", method
    found = run("evaluate", index, *held_out, *options, *files, "--json").json
    return found["results"][0], rows_of(out / "predictions.csv")


def classified(run, model, method, rows):
    paths = [row["path"] for row in rows]
    answers = run("classify", model, *paths, "--method", method, "--closed-set", "--json").json
    return [answer["label"] for answer in answers["results"]]


@pytest.mark.parametrize(
    "method", ["default", "protonet", "channel-dn4", "pca-svm", "cnn-lstm", "bilstm-ctc", PROFILE]
)
def test_supervised_is_train_and_then_classify(run, folder, tmp_path, method):
    result, rows = evaluated(run, folder, tmp_path, method, "--protocol", "supervised", *TRAINING)
    model, own = tmp_path / "model.safetensors", ("--method", method)
    assert run("train", folder, "--where", "person=A", "--out", model, *own, *TRAINING).status == 0
    labels = classified(run, model, method, rows)
    assert labels == [row["predicted"] for row in rows] and len(labels) == 9
    right = np.mean([label == row["label"] for label, row in zip(labels, rows, strict=True)])
    scored = run("score", model, folder, *own, "--closed-set", "--json").json
    assert result["accuracy"] == approx(right) == scored["accuracy"]


@pytest.mark.parametrize(
    ("method", "steps"),
    [("default", 0), ("default", 2), ("protonet", 2), ("channel-dn4", 2), ("baseline", 2)],
)
def test_an_episode_is_enroll_and_then_classify(run, folder, tmp_path, method, steps):
    options = "--protocol", "cross", "--shots", 3, "--episodes", 3, "--steps", steps
    _, rows = evaluated(run, folder, tmp_path, method, *options)
    base, source = None, rm.Dataset.open(folder, "person=A")
    if steps:
        base = rm.Recognizer.train(source, method, steps=steps)
        base.remove("rest")
    supports = rows_of(tmp_path / "splits.csv", role="support")
    assert any("missed" in row["path"] for row in supports)
    for episode in "012":
        paths = [row["path"] for row in supports if row["episode"] == episode]
        support = source.subset([str(entry.path) for entry in source].index(p) for p in paths)
        model = rm.Recognizer.enroll(support, base)
        for row in (row for row in rows if row["episode"] == episode):
            assert model.classify(row["path"]).best_label == row["predicted"]
            for column, is_closed in ("score", False), ("closed_set_score", True):
                answer = model.classify(row["path"], closed_set=is_closed)
                assert answer.score == approx(float(row[column]), abs=3e-3)


@pytest.mark.parametrize(
    ("method", "steps"), [("default", 0), ("protonet", 3), ("pca-svm", 3), ("transformer", 3)]
)
def test_sequences_are_train_or_enroll_and_then_recognize(run, folder, tmp_path, method, steps):
    index, model = folder / "streams.csv", tmp_path / "model.safetensors"
    options = "--protocol", "supervised", "--steps", steps
    result, rows = evaluated(run, index, tmp_path, method, *options)
    make = ["train", "--method", method, "--steps", steps] if steps else ["enroll"]
    assert run(*make, index, "--where", "person=A", "--out", model).status == 0
    recognizer = rm.Recognizer.load(model)
    found = [
        (str(entry.path), event.label, round(event.start_s, 4), round(event.end_s, 4))
        for entry in rm.Dataset.open(index, "person=B")
        for event in recognizer.recognize(entry.path)
    ]
    events = [row for row in rows if row["task"] == "sequences" and row["predicted"]]
    assert found == [
        (r["path"], r["predicted"], float(r["start_s"]), float(r["end_s"])) for r in events
    ]
    assert found or method == "transformer"  # Three steps teach it too little.
    scored = run("score", model, index, "--where", "person=B", "--json").json
    keys = "f1_50", "edit", "frame_accuracy", "false_events_per_hour"
    assert [scored[key] for key in keys] == [result[key] for key in keys]


@pytest.fixture(scope="module")
def enrolled(folder):
    model = rm.Recognizer.enroll(rm.Dataset.open(folder, ["name=Ajump1,Ajump2,Arun1,Arun2"]))
    model.save(path := folder / "enrolled.safetensors")
    return path


def test_score_counts_unknown_and_leaves_out_the_models_own_examples(run, folder, enrolled):
    scored = run("score", enrolled, folder, "--json").json
    model = rm.Recognizer.load(enrolled)
    others = [
        e
        for e in rm.Dataset.open(folder)
        if e.path.stem not in ("Ajump1", "Ajump2", "Arun1", "Arun2")
    ]
    answers = [(entry.labels[0], model.classify(entry.path).label) for entry in others]
    known = [(truth, label) for truth, label in answers if truth in ("jump", "run")]
    assert ("jump", "unknown") in known
    assert scored["takes"] == len(known) == 9
    assert scored["accuracy"] == approx(np.mean([truth == label for truth, label in known]))
    strange = [label == "unknown" for truth, label in answers if truth not in ("jump", "run")]
    assert scored["unenrolled_rejected"] == approx(np.mean(strange))
    assert scored["skipped"][0]["reason"].startswith("4 takes")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--where", "name=Ajump1,Arun2"], "learnt from all 2"),
        (["--where", "name=Bsquat1"], "found only squat"),
        (["--causal"], "add --streams."),
    ],
)
def test_score_refuses_what_would_say_nothing(run, folder, enrolled, options, message):
    result = run("score", enrolled, folder, *options)
    assert result.status == 1 and message in result.err


def test_takes_with_no_motion_give_false_events_an_hour(run, folder, enrolled, tmp_path):
    report = "--report", tmp_path / "report.html"
    scored = run("score", enrolled, folder, "--where", "label=rest", *report, "--json").json
    model = rm.Recognizer.load(enrolled)
    events = sum(len(model.recognize(folder / f"Arest{n}.npy")) for n in range(2))
    assert scored["false_events_per_hour"] == approx(events * 3600 / 8)


def test_each_point_of_the_curve_is_what_its_threshold_gives(run, folder, enrolled):
    command = "score", enrolled, folder / "streams.csv", "--where", "name=B0,B1", "--json"
    command += "--background", folder / "Bsquat1.npy", "--background", folder / "Bjump1.npy"
    [curve] = run(*command).json["curves"]
    assert curve["hours"] == approx(28 / 3600) and len(curve["points"]) > 1
    for point in curve["points"][:2]:
        least = (f"--threshold={label}={point['threshold']:f}" for label in ("jump", "run"))
        scored = run(*command, *least).json
        assert all(scored[key] == point[key] for key in ("found_share", "false_events_per_hour"))


def test_a_model_keeps_the_threshold_for_a_rate(run, folder, enrolled, tmp_path):
    takes = [shutil.copy(folder / f"B{n}.npy", tmp_path) for n in range(2)]  # With no labels.
    shutil.copy(folder / "axes.json", tmp_path)
    calibrate = "calibrate", enrolled, *takes, "--out", tmp_path / "m.safetensors"
    refused = run(*calibrate, "--false-per-hour", 10)
    assert "takes 6 minutes or more" in refused.err and "--false-per-hour to 180" in refused.err
    point = run(*calibrate, "--false-per-hour", 2 * 180, "--json").json
    files = "--out", tmp_path / "{name}-found.csv", "--json"
    found = run("recognize", tmp_path / "m.safetensors", *takes, *files).json["results"]
    [event] = [event for take in found for event in take["events"]]
    assert event["score"] >= point["threshold"] and point["false_events_per_hour"] == approx(180)
    assert sum(len(rows_of(tmp_path / f"B{n}-found.csv")) for n in range(2)) == 1


def test_a_rate_is_not_set_on_a_take_that_the_model_has_learnt(run, folder, enrolled, tmp_path):
    rate = "--false-per-hour", 5000, "--out", tmp_path / "m.safetensors"
    refused = run("calibrate", enrolled, folder / "B0.npy", folder / "Ajump1.npy", *rate)
    assert refused.status == 1 and "has learnt from" in refused.err and "Ajump1" in refused.err


def test_recognize_goes_past_a_bad_file_and_draws_the_truth(run, folder, enrolled, tmp_path):
    takes = folder / "gone.npy", folder / "B0.npy"
    assert run("recognize", enrolled, *takes, "--picture", tmp_path / "one.svg").status == 2
    result = run("recognize", enrolled, *takes, "--picture", tmp_path / "{name}.svg")
    assert result.status == 1 and "1 of 2" in result.err and "B0.npy:" in result.out
    assert "<!-- squat -->" in (tmp_path / "B0.svg").read_text()  # The model has no such class.


def test_evaluate_says_what_it_takes_from_a_base_model(run, folder, enrolled):
    result = run("evaluate", folder, "--base", enrolled, "--steps", 0, "--episodes", 1)
    assert "Only its weights and preprocessing" in result.out and "radarmotion score" in result.out


class Backwards(Profile):
    def enroll(self, examples):
        super().enroll(examples)
        self.classes, self.means = self.classes[::-1], self.means[::-1]


def test_columns_follow_a_methods_own_order_of_classes(study):
    protocols = ["adapt", "supervised"]
    found = rm.evaluate_methods(study, methods=[Backwards], protocols=protocols, shots=[1])
    assert set(found.results.accuracy) == {1}
    model = rm.Recognizer.train(study, Backwards)
    assert model.classify(study / "take0.npy").best_label == "jump" == model.classes[0]
    assert [event.label for event in model.recognize(study / "take0.npy")] == ["jump"]


def test_random_weights_are_marked_and_unknown_costs_left_empty(run, study):
    methods = "--method", "default,protonet", "--hold-out", "person=A", "--episodes", 1
    out = run("evaluate", study, *methods, "--steps", 0).out
    assert "protonet (untrained)" in out and "default (untrained)" not in out
    row = run("evaluate", study, "--method", "tests.evaluate.toy:Fixed", "--json").json["results"][
        0
    ]
    assert (row["parameters"], row["training_steps"], row["untrained"]) == (None, None, False)
