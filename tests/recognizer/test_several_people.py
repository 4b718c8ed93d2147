import logging
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import radarmotion as rm
from radarmotion.capture.take import write_take
from radarmotion.core.zones import zone_at
from radarmotion.events.labels import read_labels, write_labels
from radarmotion.plot.figures import timeline_figure
from tests.recognizer.conftest import SMALL

DEEP = replace(SMALL, samples=48)
ZONES = "Zone;X min (m);X max (m);Y min (m);Y max (m)\nbed;-1;1;3;4,5\n=door;-0,5;0,5;1;2\n"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Someone walks on the spot throughout, and 2 m behind them someone jumps."""
    path = tmp_path_factory.mktemp("shared") / "jump" / "take.bin"
    path.parent.mkdir()
    walker = rm.Participant(
        script=[("walk", 6.6)], distance_m=1.7, azimuth_deg=20, person=rm.Person()
    )
    take = rm.simulate_people(
        [walker, rm.Participant(script="jump", distance_m=3.5)], DEEP, duration_s=7
    )
    write_take(path, take)
    return path, take


def test_each_person_has_their_own_events_live_as_offline(recognizer, shared):
    path, take = shared
    timeline = recognizer.recognize(path, causal=True)
    assert {(e.track, e.label, e.several_people) for e in timeline} == {
        (0, "walk", False),
        (1, "jump", False),
    }
    jump, true = (
        next(e for e in events if e.label == "jump") for events in (timeline, take.events)
    )
    assert (jump.start_s, jump.end_s) == approx((true.start_s, true.end_s), abs=0.6)
    assert jump.position_m == approx((0, 3.5), abs=0.3)

    session = recognizer.follow(DEEP)
    updates = [*map(session.push, rm.open(path).blocks(1)), session.finish()]
    live = sorted(event for update in updates for event in update.events)
    assert [replace(e, score=1) for e in live] == [replace(e, score=1) for e in timeline]
    assert [e.position_m for e in live] == [e.position_m for e in timeline]
    states = [update.tracks[1] for update in updates if 1 in update.tracks]
    assert states[0].clip_start_s < true.start_s
    assert np.diff([s.clip_start_s for s in states]) == approx(
        [s.clip.duration_s for s in states[:-1]]
    )
    assert sum(update.clip.duration_s for update in updates) == approx(timeline.duration_s)


def test_zones_come_from_a_file_or_the_model_and_reach_every_output(
    run, model, examples, shared, tmp_path
):
    (zones := tmp_path / "zones.csv").write_text(ZONES)
    outputs = "--out", tmp_path / "found.csv", "--picture", tmp_path / "found.png"
    found = run("recognize", model, shared[0], "--zones", zones, *outputs, "--json").json["events"]
    assert {(e["label"], e["zone"]) for e in found} == {("walk", "=door"), ("jump", "bed")}
    written = read_labels(tmp_path / "found.csv").events
    assert [(e.track, [*e.position_m], e.zone) for e in written] == [
        (e["track"], e["position_m"], e["zone"]) for e in found
    ]
    kept = tmp_path / "kept.safetensors"
    assert run("enroll", examples, "--zones", zones, "--out", kept).status == 0
    recognizer = rm.Recognizer.load(kept)
    timeline = recognizer.recognize(shared[0])
    assert {event.zone for event in timeline} == {"bed", "=door"}
    panels = timeline_figure(recognizer.open(shared[0]), timeline).axes
    texts = {t.get_text().strip() for p in panels for t in (*p.texts, *p.get_yticklabels())}
    assert texts >= {"track 0", "track 1", "bed", "=door"}
    assert any("not split by track" in panel.get_title("left") for panel in panels)


def test_the_smallest_zone_wins_and_without_angles_only_distance_counts():
    zones = [rm.Zone("room", (-3, 3), (0, 5)), rm.Zone("bed", (1.5, 2.5), (2, 4))]
    places = [(2, 3, True), (0, 3, True), (0, 3, False), (0, 2, False), (0, 6, True)]
    assert [zone_at(zones, *place) for place in places] == ["bed", "room", "bed", "room", None]


@pytest.mark.parametrize(
    ("row", "message"),
    [("bed,1,0,2,3", "line 2.*lower to a higher x"), ("bed,0,1,2,far", "y_max_m"), ("", "found 0")],
)
def test_a_faulty_zone_is_named(tmp_path, row, message):
    (tmp_path / "zones.csv").write_text(f"name,left,right,near,far\n{row}\n")
    with pytest.raises(rm.RadarMotionError, match=message):
        rm.read_zones(tmp_path / "zones.csv")


def test_the_performer_is_chosen_aloud_and_the_user_may_choose_another(run, model, shared):
    def answer(*options):
        return run("classify", model, shared[0], "--closed-set", "--json", *options)

    chosen = answer()
    assert chosen.json["results"][0]["label"] == "jump"
    assert "Track 1 is taken" in chosen.err and "--track" in chosen.err
    assert answer("--track", 0).json["results"][0]["label"] == "walk"
    assert "no track 5" in answer("--track", 5).err


def test_examples_follow_the_track_column_and_labels_of_several_people(recognizer, shared, caplog):
    path, take = shared

    def example(dataset):
        (loaded,) = recognizer.load_examples(dataset)
        return recognizer.classify(loaded.clip, closed_set=True).label, loaded.labels

    with caplog.at_level(logging.WARNING):
        for _ in "computed", "again":
            assert example(rm.Dataset.open(path.parents[1])) == ("jump", ("jump",))
    assert caplog.text.count("several people") == 2
    index = path.with_name("both.csv")
    write_labels(path.with_name("marks.csv"), take.events, scores=False)
    index.write_text("path,events,track\ntake.bin,marks.csv,1\n")
    assert example(rm.Dataset.open(index).of_track(0)) == ("jump", ("jump",))


def test_one_track_of_a_take_is_a_take(recognizer, shared):
    source = recognizer.open(shared[0])
    timeline = recognizer.recognize(source.of_track(1))
    assert [event.label for event in timeline] == ["jump"]
    assert timeline.duration_s == approx(7, abs=0.1)
    with pytest.raises(rm.RadarMotionError, match="among 0, 1"):
        recognizer.recognize(source.of_track(2))
