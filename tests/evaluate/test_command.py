"""The command, and the files that it writes."""

import csv
from html.parser import HTMLParser

import pytest

from tests.evaluate.toy import PROFILE, Profile, write_study

MARKUP = "<img src=x onerror=alert(1)>"
ODD_CLASSES = (MARKUP, "=1+1", r"\input{x} 50% & $_", "sit/stand")
FILES = ("report.html", "csv.csv", "latex.tex", "splits.csv", "predictions.csv")
FILES += ("figures",)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text.append(data)


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def outputs(folder):
    return [part for name in FILES for part in (f"--{name.partition('.')[0]}", folder / name)]


def test_json_has_a_row_for_each_setting(run, study):
    options = ["--protocol", "adapt,Cross", "--shots", "1, 2", "--episodes", 3, "--json"]
    found = run("evaluate", study, "--method", PROFILE, "--where", "person=A,B", *options).json
    assert sorted((r["held_out"], r["protocol"], r["shots"]) for r in found["results"]) == [
        (f"person={person}", protocol, shots)
        for person in "AB"
        for protocol in ("adapt", "cross")
        for shots in (1, 2)
    ]
    assert {(r["method"], r["accuracy"], r["ci95"]) for r in found["results"]} == {(PROFILE, 1, 0)}


def test_the_table_states_training_time_and_what_was_skipped(run, study):
    result = run("evaluate", study, "--method", PROFILE, "--episodes", 2, "--minutes", 1.5)
    assert result.status == 0
    assert "100.0" in result.out and "± 0.0" not in result.out and "1.5 min" in result.out
    assert "Skipped: only 0 of 4 classes" in result.out and "person=C adapt 5-shot" in result.out


def test_predictions_give_the_results_and_follow_the_splits(run, study, tmp_path):
    method = "tests.evaluate.toy:Confused"
    assert run("evaluate", study, "--method", method, "--episodes", 2, *outputs(tmp_path)).out
    predictions, splits = rows_of(tmp_path / "predictions.csv"), rows_of(tmp_path / "splits.csv")
    right = sum(row["label"] == row["predicted"] for row in predictions) / len(predictions)
    assert {float(row["accuracy"]) for row in rows_of(tmp_path / "csv.csv")} == {right} == {0.75}
    queries = [(row["episode"], row["path"]) for row in splits if row["role"] == "query"]
    assert queries == [(row["episode"], row["path"]) for row in predictions]


def test_odd_names_stay_text_and_the_report_stands_alone(run, tmp_path):
    write_study(tmp_path / "s", ["aux", *ODD_CLASSES[:3]], 2, ODD_CLASSES)
    options = ["--splice", 2, "--episodes", 1, "--shots", 1, *outputs(tmp_path)]
    result = run("evaluate", tmp_path / "s", "--method", PROFILE, *options)
    assert result.status == 0, result.err

    page = Page(tmp_path / "report.html")
    assert MARKUP in page.text and any("Mean time taken" in text for text in page.text)
    sources = [a[name] for _, a in page.tags for name in ("src", "href") if name in a]
    assert len(sources) == 8 + 3 and all(source.startswith("data:image/") for source in sources)
    assert not any(tag == "script" or "onerror" in attributes for tag, attributes in page.tags)

    for name in ("splits.csv", "predictions.csv"):
        labels = {row["label"] for row in rows_of(tmp_path / name)}
        assert "'=1+1" in labels and "=1+1" not in labels

    latex = (tmp_path / "latex.tex").read_text(encoding="utf-8")
    assert r"person=\textbackslash{}input\{x\} 50\% \& \$\_" in latex and "<" not in latex
    assert "\\input{x} 50% &amp; $_" in next((tmp_path / "figures").glob("conf*.svg")).read_text()


def test_the_outputs_for_a_paper_name_the_best_and_show_the_mistakes(run, study, tmp_path):
    methods = "--method", f"tests.evaluate.toy:Confused,{PROFILE}", "--enroll-only", PROFILE
    files = "--latex", tmp_path / "my results.tex", "--report", tmp_path / "report.html"
    found = run("evaluate", study, *methods, "--episodes", 8, *files, "--json").json
    assert [row["training_steps"] for row in found["methods"]] == [2, 0]
    assert (found["differences"][-1]["groups"], found["differences"][-1]["groups_better"]) == (3, 3)
    first = (tmp_path / "my results.tex").read_text(encoding="utf-8").split(r"\end{table}")[0]
    assert r"\label{tab:my-results-1}" in first and "Confused & 75.0 " in first
    assert r"Profile (untrained) & \textbf{100.0}" in first
    shown = [
        a["title"] for _, a in Page(tmp_path / "report.html").tags if a.get("class") == "name soft"
    ]
    takes = [divmod(int(name.removesuffix(".npy").rpartition("take")[2]), 12) for name in shown]
    # Each of the nine squats stands beside a walk of the same person.
    assert [number // 3 for _, number in takes] == [2, 3] * 9
    assert [person for person, _ in takes[::2]] == [person for person, _ in takes[1::2]]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--shots", "1,x"], 2, "--shots"),
        (["--shots", "0"], 2, "--shots"),
        (["--shots", "50"], 1, "50 shots"),
        (["--hold-out", "room"], 1, "no column 'room'"),
        (["--where", "person=A", "--hold-out", "person"], 1, "two groups"),
        (["--csv", "TAKEN"], 1, "is an input"),
        (["--figures", "TAKEN"], 1, "is a file"),
        (["--enroll-only", "default"], 1, "not among the --method"),
    ],
)
def test_a_bad_request_stops_before_training(run, study, options, status, message):
    options = [study / "index.csv" if option == "TAKEN" else option for option in options]
    result = run("evaluate", study, "--method", PROFILE, *options)
    assert (result.status, result.out, Profile.trainings) == (status, "", [])
    assert message in result.err
