"""The page in a real browser."""

import copy
import re
import time
from threading import Event

import pytest

from radarmotion.capture.take import write_take
from radarmotion.data.dataset import write_index
from radarmotion.devices.dca1000.radar import Radar
from radarmotion.devices.replay import Replay
from radarmotion.events.labels import read_labels
from radarmotion.recognizer import Recognizer
from radarmotion.simulate.takes import simulate_take
from radarmotion.web.app import create_app
from radarmotion.web.folder import Folder
from tests.live import rig

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP, FORMULA = "<img src=x onerror=alert(1)>", "=1+1"


def drag(page, target, start_share, end_share):
    """Across an element, between two shares of its width."""
    box = page.locator(target).bounding_box()
    y = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + start_share * box["width"], y)
    page.mouse.down()
    page.mouse.move(box["x"] + end_share * box["width"], y, steps=2)
    page.mouse.up()


def mark(page, chart, start_share, end_share, name, button):
    drag(page, f"{chart} .plot", start_share, end_share)
    page.get_by_placeholder("Name this motion").fill(name)
    page.get_by_role("button", name=button).click()
    expect(page.locator("#mark")).to_be_hidden()


def test_labels_are_corrected_by_dragging_saved_and_taught(folder, serve, visit):
    (folder / "take.csv").write_text("start_s,end_s,label\n1,3,walk\n")
    length_s = rig.performance().duration_s
    url = serve(create_app(Folder(folder), rig.recognizer()))
    page, other_tab = visit(url), visit(url)
    for tab in (page, other_tab):
        expect(tab.locator("#editor-chart .event")).to_have_text(["walk"])

    # A tab in the background draws only once a second.
    page.bring_to_front()
    drag(page, "#editor-chart .lane", 2.97 / length_s, 3.97 / length_s)
    drag(page, "#editor-chart .lane", 2.0 / length_s, 1.5 / length_s)
    mark(page, "#editor-chart", 0.5, 0.6, MARKUP, "Add as event")
    mark(page, "#editor-chart", 0.7, 0.8, FORMULA, "Add as event")
    mark(page, "#editor-chart", 0.85, 0.95, "mistake", "Add as event")
    page.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="Save labels").click()
    expect(page.locator("#notice")).to_have_text("Saved take.csv.")

    walk, markup, formula = read_labels(folder / "take.csv").events
    assert (walk.start_s, walk.end_s) == pytest.approx((0.5, 3.5), abs=0.05)
    assert (markup.start_s, markup.end_s) == pytest.approx(
        (0.5 * length_s, 0.6 * length_s), abs=0.05
    )
    assert (markup.label, formula.label) == (MARKUP, FORMULA)
    assert ",'=1+1" in (folder / "take.csv").read_text()
    expect(page.locator("#editor-chart .event")).to_have_text(["walk", MARKUP, FORMULA])

    other_tab.bring_to_front()
    other_tab.get_by_role("button", name="Delete event").click()
    other_tab.get_by_role("button", name="Save labels").click()
    expect(other_tab.locator("#notice")).to_contain_text("changed in another tab")
    assert len(read_labels(folder / "take.csv").events) == 3

    page.bring_to_front()
    page.locator("#editor-chart .event", has_text=MARKUP).click()
    page.get_by_role("button", name="Teach").click()
    expect(page.locator("#classes .name").first).to_have_text(MARKUP)
    assert MARKUP in Recognizer.load(folder / "taught.safetensors").classes
    assert page.locator("img").count() == 1

    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("is_edited", [False, True])
def test_the_proposal_follows_the_spectrogram_and_spares_edits(folder, serve, visit, is_edited):
    recognizer, may_answer = copy.copy(rig.recognizer()), Event()
    recognizer.recognize = lambda *a, **k: may_answer.wait(300) and rig.recognizer().recognize(*a)
    page = visit(serve(create_app(Folder(folder), recognizer)))
    expect(page.locator("#editor-hint")).to_contain_text("Looking for motions")
    expect(page.get_by_role("button", name="Save labels")).to_be_disabled()
    if is_edited:
        mark(page, "#editor-chart", 0.5, 0.6, "mine", "Add as event")
    with page.expect_event("requestfinished", lambda request: "proposal" in request.url):
        may_answer.set()
    if is_edited:
        expect(page.locator("#editor-chart .event")).to_have_text(["mine"])
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#editor-hint")).not_to_contain_text("Looking for motions")
        expect(page.locator("#editor-chart .event")).to_have_count(0)
    else:
        expect(page.locator("#editor-chart .event").first).to_have_text("walk")


def test_an_error_blocks_no_button_and_an_omitted_take_is_pointed_out(folder, serve, visit):
    (folder / "take.csv").write_text("start_s,end_s,label\n1,3,walk\n")
    (folder / "index.csv").write_text("path,label\nother.bin,walk\n")
    page = visit(serve(create_app(Folder(folder), rig.recognizer())))
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(page.locator("#editor-warning")).to_contain_text("index.csv does not list")
    page.get_by_role("button", name="Delete event").click()
    drag(page, "#editor-chart .plot", 0.5, 0.6)
    page.get_by_placeholder("Name this motion").fill("unknown")
    page.get_by_role("button", name="Teach").click()
    notice, save = page.locator("#notice"), page.get_by_role("button", name="Save labels")
    expect(notice).to_contain_text("Choose another name")
    button = save.bounding_box()
    assert notice.bounding_box()["y"] >= button["y"] + button["height"]
    save.click()
    expect(notice).to_contain_text("Saved take.csv. index.csv does not list")
    page.evaluate("location.hash = '#recordings'")
    expect(notice).to_be_hidden()


def test_a_motion_is_taught_live_and_then_recognised(folder, serve, visit):
    take, again = rig.performance(), []

    def takes():
        yield take
        yield from again

    class Held(Replay):
        """Plays the take, and holds still until the test has marked its walk."""

        played = 0

        def read(self):
            if self.played == take.frames * (1 + len(again)):
                time.sleep(0.05)
                return None
            self.played += 1
            return super().read()

    feed = Held(takes(), speed=20)
    page = visit(serve(create_app(Folder(folder), None, feed)))
    expect(page.locator("#current")).to_have_text("Nothing taught yet")
    expect(page.locator("#live-chart")).to_have_attribute("data-end-s", f"{take.duration_s:.2f}")

    walk = take.events[0]
    shares = [1 - (take.duration_s - time_s) / 20 for time_s in (walk.start_s, walk.end_s)]
    mark(page, "#live-chart", *shares, MARKUP, "Teach")
    again.append(take)
    expect(page.locator("#recent .name").last).to_have_text(MARKUP)
    expect(page.locator("#live-chart .event", has_text=MARKUP).first).to_be_visible()
    assert page.locator("img").count() == 1


def test_the_page_follows_a_card_and_shows_when_it_dies(folder, serve, visit):
    with rig.emulating(rig.performance()) as emulator:
        radar = Radar(emulator.address, rig.CFG, wait_s=600)
        page = visit(serve(create_app(Folder(folder), rig.recognizer(), radar)))
        expect(page.locator("#recent .name").first).to_have_text(re.compile("|".join(rig.CLASSES)))
        expect(page.locator("#current")).to_have_text("No signal")
    shades = page.locator("#live-chart canvas").evaluate(
        "c => new Set(new Uint32Array(c.getContext('2d').getImageData(0, 0, c.width, c.height)"
        ".data.buffer)).size"
    )
    assert shades > 50


def test_names_stay_text_in_the_report(run, tmp_path, visit):
    rows = []
    for label, motion in ((MARKUP, "walk"), (FORMULA, "jump")):
        for seed in range(4):
            rows.append({"path": f"{motion}{seed}.bin", "label": label, "person": f"p{seed % 2}"})
            write_take(tmp_path / rows[-1]["path"], simulate_take([motion], rig.CONFIG, seed=seed))
    write_index(tmp_path / "index.csv", rows)
    report = tmp_path / "report.html"
    untrained = ("--shots", 1, "--episodes", 2, "--steps", 0)
    result = run("evaluate", tmp_path, *untrained, "--report", report)
    assert result.status == 0, result.err
    page = visit(report.as_uri())
    assert MARKUP in page.inner_text("body") and FORMULA in page.inner_text("body")
    assert page.locator("img[src=x]").count() == 0
