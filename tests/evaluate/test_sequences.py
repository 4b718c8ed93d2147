from pathlib import Path

import pytest
from pytest import approx

from radarmotion.core.errors import DataError
from radarmotion.evaluate import sequences
from radarmotion.evaluate.run import evaluate_methods
from tests.evaluate.toy import CLASSES, PROFILE, Fixed, Profile, write_study

SCRIPTS = [["walk", "run"], ["jump", "squat", "run"], ["run", "jump", "walk"]]
ONE_FOLD = {"cache": True, "hold_out": ["person=B"], "shots": [1], "episodes": 2}


class Blind(Profile):
    """Never sees a squat."""

    def watch(self, step_s):
        evidence = super().watch(step_s)
        evidence.means[self.classes.index("squat")] = 9
        return evidence


@pytest.fixture(scope="module")
def continuous(tmp_path_factory):
    folder = tmp_path_factory.mktemp("continuous")
    write_study(folder, timed=True, scripts=SCRIPTS)
    (folder / "rules.txt").write_text(
        "walk -> run, jump, squat\nrun -> jump\njump -> walk, squat\n"
    )
    return folder


def test_takes_of_several_events_are_scored_as_sequences(continuous):
    found = evaluate_methods(
        continuous, methods=[Profile, Blind], protocols=["supervised"]
    ).to_json()
    right, blind = found["results"][0], found["results"][2]
    assert (right["f1_50"], right["edit"], right["spliced"]) == (1, 1, False)
    assert right["frame_accuracy"] > 0.95 and right["boundary_error_s"] < 0.1
    # Four of the twenty events are squats.
    assert (blind["f1_50"], blind["edit"]) == approx((2 * 16 / 36, 16 / 20))
    assert found["differences"][-1]["difference"] == approx(2 * 16 / 36 - 1)
    assert "accuracy" not in right and found["single_actions"]["means"][0]["accuracy"] == 1


def test_enrolled_takes_are_not_tested_and_outcomes_come_back_from_the_cache(continuous):
    first, second = (evaluate_methods(continuous, methods=[PROFILE], **ONE_FOLD) for _ in range(2))
    (_, cell), outcome = next(iter(first.outcomes.items()))
    for number, episode in enumerate(cell.episodes):
        enrolled = set(first.plan.samples.path[episode.support])
        tested = {take.name for take in outcome.takes if take.episode == number}
        assert (len(enrolled), len(tested), len(enrolled | tested)) == (4, 11, 15)
    assert first.main.f1_50[0] == 1 and second.predictions.equals(first.predictions)
    assert len(Profile.trainings) == 1


def test_events_are_enrolled_where_there_are_no_single_takes(tmp_path):
    write_study(tmp_path, takes=0, scripts=SCRIPTS)
    found = evaluate_methods(tmp_path, methods=[Profile], protocols=["cross"], **ONE_FOLD)
    assert found.main.iloc[0]["f1_50"] == 1 and found.clip_predictions.empty


def test_takes_that_repeat_one_motion_are_streams_or_clips(tmp_path):
    write_study(tmp_path, takes=0, scripts=[[label] * 3 for label in CLASSES] * 2)
    options = {"methods": [Profile], **ONE_FOLD, "shots": [2]}
    streams = evaluate_methods(tmp_path, **options)
    assert (streams.main.iloc[0]["takes"], streams.main.iloc[0]["found_share"]) == (2 * 4, 1)
    clips = evaluate_methods(tmp_path, ways=4, protocols=["adapt", "cross"], **options)
    assert [*clips.main.accuracy] == [1, 1] and clips.settings()["cut_events"]
    assert [len(cell.episodes[0].query) for cell in clips.plan.cells] == [12, 24]
    for episode in clips.plan.cells[0].episodes:
        assert {*clips.plan.samples.path[episode.support]}.isdisjoint(
            clips.plan.samples.path[episode.query]
        )


def test_events_during_unenrolled_motions_are_false(continuous):
    class Eager(Profile):
        def watch(self, step_s):
            evidence = super().watch(step_s)
            evidence.means[-1] = 9  # It never rests.
            return evidence

    found = evaluate_methods(continuous, methods=[Profile, Eager], unenrolled=0.5, **ONE_FOLD)
    (_, cell), outcome = next(iter(found.outcomes.items()))
    for number, episode in enumerate(cell.episodes):
        truth = {e.label for take in outcome.takes if take.episode == number for e in take.truth}
        assert truth == set(found.plan.samples.label[episode.support]) and len(truth) == 2
    right, eager = found.main.false_events_per_hour
    assert right == 0 < eager


def test_the_takes_with_the_most_errors_are_pictured(continuous, monkeypatch):
    monkeypatch.setattr(sequences, "PICTURES", 4)
    found = evaluate_methods(
        continuous, methods=[Blind], hold_out="person=B", protocols="supervised"
    )
    for take in next(iter(found.outcomes.values())).takes:
        assert bool(take.picture) == any(event.label == "squat" for event in take.truth)


def test_spliced_takes_come_from_the_queries_and_half_are_illegal(continuous, monkeypatch):
    def spy(singles, *arguments, **options):
        used.append({take.columns["path"] for take in singles})
        return splice_takes(singles, *arguments, **options)

    used, splice_takes = [], sequences.splice_takes
    monkeypatch.setattr(sequences, "splice_takes", spy)
    rules = continuous / "rules.txt"
    found = evaluate_methods(
        continuous, methods=[Profile, Blind], splice=8, grammar=rules, **ONE_FOLD
    )
    cell = found.plan.cells[0]
    for number, episode in enumerate(cell.episodes):
        support = {Path(path).name for path in found.plan.samples.path[episode.support]}
        own = {f"take{n}.npy" for n in range(15, 27)}
        assert used[8 * number] == own - support and len(support) == 4
    truths = [[t.truth for t in found.outcomes[name, cell].takes] for name in ("Profile", "Blind")]
    assert truths[0] == truths[1]
    right, blind = found.to_json()["results"]
    assert (right["takes"], right["illegal_takes"], right["spliced"]) == (16, 8, True)
    assert right["illegal_precision"] == right["illegal_recall"] == 1 > blind["illegal_recall"]
    assert any("spliced" in note for note in found.notes())


def test_a_seam_inside_a_motion_leaves_one_event(continuous):
    row = evaluate_methods(
        continuous, methods=[Profile], splice=5, inner_seams=True, **ONE_FOLD
    ).main.iloc[0]
    assert row["f1_50"] == 1 and row["boundary_error_s"] < 0.1


def test_spliced_takes_without_times_get_an_edit_score_only(study):
    found = evaluate_methods(study, methods=[Profile, Blind], splice=6, **ONE_FOLD).to_json()
    right, blind = found["results"]
    assert (right["f1_50"], right["frame_accuracy"]) == (None, None)
    assert right["edit"] == 1 > blind["edit"] and found["means"][0]["score"] == "edit"


def test_a_method_that_only_scores_clips_slides_a_window(continuous):
    found = evaluate_methods(continuous, methods=[Fixed], hold_out=["person=B"], control=True)
    assert found.main.iloc[0]["f1_10"] > 0.8
    assert [*found.by_task["single motions"].method] == ["Fixed", "no-motion control"]


def test_splicing_needs_a_time_scale(tmp_path):
    write_study(tmp_path)
    (tmp_path / "axes.json").write_text('{"dims": ["time", "velocity"], "scale": "db"}')
    with pytest.raises(DataError, match="no time scale"):
        evaluate_methods(tmp_path, methods=[Profile], splice=2, **ONE_FOLD)
    assert not Profile.trainings


def test_an_idle_class_makes_pauses_and_is_never_an_event(continuous):
    found = evaluate_methods(continuous, methods=[Profile], splice=8, idle=["run"], **ONE_FOLD)
    takes = next(iter(found.outcomes.values())).takes
    assert any(take.duration_s > 4 * len(take.truth) + 1 for take in takes)
    assert {event.label for take in takes for event in take.found} == {"jump", "squat", "walk"}
    assert found.main.iloc[0]["f1_50"] == 1
