"""The Live screen in a real browser."""

import copy
import csv
import re
import time
from itertools import repeat
from threading import Event
from urllib.parse import urlsplit

import pytest

from radarmotion import Participant, simulate_people
from radarmotion.capture.take import write_take
from radarmotion.core.zones import Zone
from radarmotion.data.dataset import Dataset
from radarmotion.devices.dca1000.radar import Radar
from radarmotion.devices.replay import Replay
from radarmotion.dsp.scene import Scene
from radarmotion.events.grammar import Grammar
from radarmotion.events.labels import read_labels
from radarmotion.recognizer import Recognizer
from radarmotion.simulate.takes import simulate_take
from radarmotion.web.folder import Folder
from radarmotion.web.taught import TaughtFile
from tests.live import rig
from tests.web.gestures import MARKUP, cut_off, drag, expect, mark, press, view_of

CHART, LATEST, CLASSES = "#live-chart", "#recent .name", "#classes .name"
WALK, JUMP, WAVE = rig.performance().events
LAP_S = rig.performance().duration_s


class Held(Replay):
    """Plays a take in laps, but only as far as the test lets it."""

    def __init__(self, take=None):
        super().__init__(repeat(take or rig.performance()), speed=1000)
        self.period_s, self.played, self.allowed = self.config.waveform.frame_period_s, 0, 0

    def read(self):
        if self.played >= self.allowed:
            return time.sleep(0.02)
        self.played += 1
        return super().read()

    def play(self, page, until_s):
        self.allowed = round(until_s / self.period_s)
        slider = page.locator(f"{CHART} input")
        expect(slider).to_have_attribute("max", re.compile(".+"))
        # The slider ends one view before now.
        page.wait_for_function(
            "([{max, parentElement: {dataset: d}}, t]) => +max + (d.endS - d.startS) > t - 0.2",
            arg=[slider.element_handle(), until_s],
        )


@pytest.fixture
def watching(tmp_path, serve, visit):
    """A page and its feed, played up to a time."""

    def watching(recognizer, until_s=LAP_S, take=None, **options):
        feed = Held(take)
        page = visit(serve(tmp_path, recognizer, feed, **options))
        feed.play(page, until_s)
        return page, feed

    return watching


def downloaded(page):
    link = page.get_by_role("link", name="Download")
    table = link.evaluate("link => fetch(link.href).then((answer) => answer.text())")
    return list(csv.DictReader(table.splitlines()))


def colours(page):
    items = page.locator("#classes li").all()
    return {item.inner_text().split()[0]: item.get_attribute("style") for item in items}


def test_a_first_motion_is_taught_live_and_is_forgotten_again(watching):
    page, feed = watching(None)
    expect(page.locator("#current")).to_have_text("Nothing taught yet")
    mark(page, CHART, WALK.end_s + 0.25, JUMP.start_s - 0.1, "rest", "Teach")
    expect(page.locator("#notice")).to_contain_text("Expected a motion in the first example")
    mark(page, CHART, WALK.start_s, WALK.end_s, MARKUP, "Teach")
    expect(page.locator(CLASSES)).to_have_text([MARKUP])
    feed.play(page, 2 * LAP_S)
    expect(page.locator(LATEST).last).to_have_text(MARKUP)
    expect(page.locator(f"{CHART} .event", has_text=MARKUP).first).to_be_visible()
    assert page.locator("img").count() == 1

    press(page, f"Forget {MARKUP}")
    feed.play(page, 2 * LAP_S + 2)
    expect(page.locator("#current")).to_have_text("Nothing taught yet")


def test_classes_are_forgotten_renamed_and_pruned_and_that_is_taken_back(tmp_path, watching):
    recognizer = copy.deepcopy(rig.recognizer())
    (rules := tmp_path / "rules.txt").write_text("walk -> jump\njump -> wave_right_hand, walk\n")
    recognizer.grammar = Grammar.load(rules)
    page, feed = watching(recognizer)
    press(page, "Forget walk")
    expect(page.locator(CLASSES)).to_have_text(["jump", "wave_right_hand"])
    mark(page, CHART, WAVE.start_s, WAVE.end_s, "wave right hand", "Teach")
    expect(page.locator("#notice")).to_contain_text("There is a class 'wave_right_hand'")

    press(page, "Examples of jump")
    expect(page.locator("#examples canvas")).to_have_count(3)
    page.locator("#examples .sign").first.click()
    expect(page.locator("#examples canvas")).to_have_count(2)
    page.get_by_label("Name of the class").fill("hop")
    press(page, "Rename class")
    expect(page.locator(CLASSES)).to_have_text(["hop", "wave_right_hand"])
    press(page, "Close")
    kept = Recognizer.load(tmp_path / "taught.safetensors").example_names()
    assert {label: len(names) for label, names in kept.items()} == {"hop": 2, "wave_right_hand": 3}

    for step in ("rename “jump”", "remove jump", "forget “walk”"):
        page.get_by_role("button", name=f"Take back: {step}").click()
    expect(page.locator("#classes .detail")).to_have_text(["3", "3", "3"])
    assert Recognizer.load(tmp_path / "taught.safetensors").classes == sorted(rig.CLASSES)
    feed.play(page, LAP_S + 1)
    expect(page.locator("#status")).to_have_text("Receiving")


def test_a_motion_under_way_is_reported_whole_after_teaching(watching):
    page, feed = watching(rig.recognizer(), taught_s := LAP_S + (WALK.start_s + WALK.end_s) / 2)
    mark(page, CHART, JUMP.start_s, JUMP.end_s, "jump", "Teach")
    expect(page.locator("#notice")).to_contain_text("4 examples")
    feed.play(page, 2 * LAP_S)
    expect(page.locator(LATEST, has_text="walk")).to_have_count(2)
    rows = downloaded(page)
    walks = [(float(r["start_s"]), float(r["end_s"])) for r in rows if r["label"] == "walk"]
    assert len(walks) == 2 and walks[1][0] < taught_s - 0.6 and walks[1][1] > taught_s + 0.6


@pytest.mark.parametrize("is_late", [False, True])
def test_cancel_during_teaching_teaches_nothing(tmp_path, watching, monkeypatch, is_late):
    page, _ = watching(rig.recognizer())
    reached, may_go_on = Event(), Event()
    step = getattr(Recognizer, name := "save" if is_late else "add")

    def slow(*args, **options):
        reached.set()
        assert may_go_on.wait(300)
        return step(*args, **options)

    monkeypatch.setattr(Recognizer, name, slow)
    mark(page, CHART, JUMP.start_s, JUMP.end_s, "hop", "Teach")
    expect(page.locator("#mark-teach")).to_have_text("Teaching…")
    assert reached.wait(300)
    with page.expect_request("**/cancel"):
        press(page, "Cancel")
    may_go_on.set()
    expect(page.locator("#notice")).to_have_text("Cancelled. Nothing was taught.")
    expect(page.locator(CLASSES)).to_have_text(sorted(rig.CLASSES))
    assert all("hop" not in Recognizer.load(f).classes for f in tmp_path.glob("*.safetensors"))


def test_the_same_start_continues_and_the_page_names_its_model(tmp_path, serve, visit):
    rig.recognizer().save(model := tmp_path / "taught.safetensors")
    for label, event in (("hop", JUMP), ("stroll", WALK)):
        taught, feed = TaughtFile(Folder(tmp_path), model), Held()
        page = visit(serve(tmp_path, Recognizer.load(taught.path), feed, taught=taught))
        expect(page.locator("#model-name")).to_have_text("Model: taught.safetensors")
        feed.play(page, LAP_S)
        mark(page, CHART, event.start_s, event.end_s, label, "Teach")
        expect(page.locator("#notice")).to_contain_text("Taught")
    assert Recognizer.load(model).classes == sorted([*rig.CLASSES, "hop", "stroll"])
    assert [*tmp_path.glob("*.safetensors")] == [model]


def test_an_untaught_motion_shows_as_unrecognised(watching):
    only_waves = copy.deepcopy(rig.recognizer())
    only_waves.remove("walk")
    only_waves.remove("jump")
    take = simulate_take([("run", 3)], rig.CONFIG, distance_m=5, seed=1)
    page, feed = watching(only_waves, take.events[0].end_s + 0.3, take)
    expect(page.locator("#current")).to_have_text("Unrecognised")
    feed.play(page, take.duration_s + 2)
    expect(page.locator(f"{CHART} .event:not(.provisional)").first).to_have_text("unrecognised")
    expect(page.locator(LATEST)).to_have_count(0)


def test_the_wall_view_shows_whole_names_and_cannot_be_frozen(watching, visit):
    take, recognizer = rig.performance(), rig.recognizer()
    session = recognizer.follow(take.waveform, report_unknown=True)
    named = [b for b in take.blocks(1) if session.push(b).current[0] == "wave_right_hand"]
    waving_s = (named[len(named) // 2].first_frame + 1) * take.waveform.frame_period_s
    page, feed = watching(recognizer, waving_s)
    page.set_viewport_size({"width": 360, "height": 740})
    page.evaluate("document.documentElement.requestFullscreen = null")
    press(page, "Wall view")
    for width in (1920, 1024, 360):
        page.set_viewport_size({"width": width, "height": 740})
        expect(page.locator("#current")).to_have_text("wave_right_hand")
        for names in ("#current span", LATEST, f"{CHART} .event .name"):
            assert cut_off(page, names) == [], (width, names)
    drag(page, f"{CHART} .plot", JUMP.start_s, JUMP.end_s)
    feed.play(page, 2 * LAP_S)
    assert view_of(page, CHART)[1] == pytest.approx(2 * LAP_S, abs=0.2)
    press(page, "Leave wall view")
    expect(page.locator("#classes-panel")).to_be_visible()

    drag(page, f"{CHART} .plot", LAP_S + WAVE.start_s, LAP_S + WAVE.end_s - 0.5)
    expect(page.locator("#live-hint")).to_have_text("Paused while you mark.")
    page.get_by_placeholder("Name this motion").fill("aaa")
    press(page, "Teach")
    expect(page.locator(CLASSES)).to_have_count(4)
    other = visit(page.url)
    expect(other.locator(CLASSES)).to_have_count(4)
    assert colours(other) == colours(page) and len(set(colours(page).values())) == 4


def test_the_user_scrolls_back_saves_a_stretch_and_marks_events(tmp_path, watching):
    page, feed = watching(rig.recognizer(), 3 * LAP_S)
    page.locator(f"{CHART} input").fill("0")
    feed.play(page, 3 * LAP_S + 2)
    assert view_of(page, CHART) == [0, 20]
    mark(page, CHART, JUMP.start_s, JUMP.end_s, "hop", "Save as a take")
    expect(page.locator("#notice")).to_contain_text("labelled “hop”")
    ((saved,),) = [take.events for take in Dataset.open(tmp_path)]
    assert (saved.label, saved.duration_s) == ("hop", pytest.approx(JUMP.duration_s, abs=0.1))
    press(page, "Back to now")
    expect(page.locator(CHART)).not_to_have_attribute("data-start-s", "0.00")

    first = page.locator("#recent li", has_text="walk").last
    for verdict, counts in (("Wrong", ["3", "3", "3", "1"]), ("Right", ["3", "4", "3"])):
        first.get_by_label(verdict).click()
        expect(first.locator("[aria-pressed=true]")).to_have_attribute("aria-label", verdict)
        expect(page.locator("#classes .detail")).to_have_text(counts)
    assert [row["marked"] for row in downloaded(page)][:2] == ["right", ""]


def test_each_person_has_a_lane_and_a_place_live_and_in_a_take(tmp_path, watching):
    near = Participant(script=[("wave_right_hand", 8)], distance_m=1.5)
    far = Participant(script=[("stand_still", 3), "jump", ("stand_still", 2)], distance_m=4)
    write_take(tmp_path / "two.bin", take := simulate_people([near, far], rig.CONFIG))
    (jump,) = [event for event in take.events if event.label == "jump"]
    scene = Scene(zones=(Zone(MARKUP, (-1, 1), (3, 5)),))
    page, _ = watching(rig.recognizer(), take.duration_s, take, scene=scene)
    expect(page.locator("#recent li", has_text="jump")).to_contain_text(f"Track 1 · {MARKUP}")
    for chart, view in ((CHART, "Live"), ("#editor-chart", "Recordings")):
        page.get_by_role("link", name=view).click()
        expect(page.locator(f"{chart} .lane")).to_have_count(2)
        expect(page.locator(f"{chart} .lane").last).to_contain_text("jump")
        expect(page.locator("#plan .zone")).to_have_text(MARKUP)
        expect(page.locator("#plan .person")).to_have_text(["0", "1"])
        zone, *people = page.locator("#plan").evaluate(
            "plan => [...plan.querySelectorAll('.zone rect, .person circle')]"
            ".map((shape) => shape.getBoundingClientRect().toJSON())"
        )
        assert [zone["top"] < dot["top"] < zone["bottom"] for dot in people] == [False, True]
        mark(page, chart, jump.start_s, jump.end_s, "jump", "Teach")
        expect(page.locator("#notice")).to_contain_text("It is from track 1")

    with page.expect_response(lambda answer: "spectrogram?" in answer.url and answer.ok):
        press(page, "Track 0")
    mark(page, "#editor-chart", jump.start_s, jump.end_s, "other", "Teach")
    expect(page.locator(CLASSES)).to_contain_text(["other"])
    *_, hop, other = (e.clip for e in Recognizer.load(tmp_path / "taught.safetensors").examples)
    assert [rig.recognizer().classify(clip, closed_set=True).label for clip in (hop, other)] == [
        "jump",
        "wave_right_hand",
    ]
    press(page, "Save labels")
    expect(page.locator("#notice")).to_contain_text("Saved two.csv")
    saved = {(e.track, e.label) for e in read_labels(tmp_path / "two.csv").events}
    assert {(0, "wave_right_hand"), (1, "jump")} <= saved


def test_the_page_notices_a_server_that_stops_and_returns_with_a_radar(tmp_path, serve, visit):
    page = visit(url := serve(tmp_path))
    expect(page.locator("#status")).to_have_text("No radar connected")
    serve.close()
    expect(page.locator("#status")).to_have_text("Not connected")
    with rig.emulating(rig.performance()) as emulator:
        radar = Radar(emulator.address, rig.CFG, wait_s=600)
        serve(tmp_path, rig.recognizer(), radar, port=urlsplit(url).port)
        expect(page.locator(LATEST).first).to_have_text(re.compile("|".join(rig.CLASSES)))
        expect(page.locator("#current")).to_have_text("No signal")
    shades = page.locator(f"{CHART} canvas").evaluate(
        "c => new Set(new Uint32Array(c.getContext('2d').getImageData(0, 0, c.width, c.height)"
        ".data.buffer)).size"
    )
    assert shades > 50
    press(page, "Wall view")
    expect(page.locator("#live-hint")).to_have_text("The radar has stopped sending")
    expect(page.locator("#live-hint")).to_be_visible()
