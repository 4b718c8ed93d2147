"""The Recordings screen in a real browser."""

import copy
import json
import shutil
from threading import Event

import numpy as np
import pytest

from radarmotion.events.labels import read_labels
from radarmotion.recognizer import Recognizer
from radarmotion.sources.readers import open_source
from tests.live import rig
from tests.web import formats
from tests.web.gestures import FORMULA, MARKUP, cut_off, drag, expect, mark, press, view_of

CHART, LANE, BARS = "#editor-chart", "#editor-chart .lane", "#editor-chart .event"
TWO_EVENTS = "start_s,end_s,label\n1,3,walk\n4,6,jump\n"


@pytest.fixture
def labelling(folder, serve, visit):
    """Opens the folder's take with these labels."""

    def labelling(labels=TWO_EVENTS, recognizer=None):
        (folder / "take.csv").write_text(labels)
        page = visit(serve(folder, recognizer))
        expect(page.locator(BARS)).to_have_count(labels.count("\n") - 1)
        return page

    return labelling


def save(page):
    press(page, "Save labels")
    expect(page.locator("#editor-hint")).to_contain_text("Saved in")


def field(page, name, row):
    return page.locator("#events").get_by_label(name, exact=True).nth(row)


def type_into(page, name, row, text):
    field(page, name, row).fill(text)
    page.keyboard.press("Enter")


def saved(path):
    return [(round(e.start_s, 1), round(e.end_s, 1), e.label) for e in read_labels(path).events]


def map_take(path, seconds, **axes):
    np.save(path, formats.spectrogram(round(seconds * 10)))
    (path.parent / "axes.json").write_text(json.dumps(formats.MAP_AXES | axes))


def test_labels_are_corrected_by_dragging_and_names_stay_text(folder, labelling):
    page = labelling("start_s,end_s,label\n1,3,walk\n", rig.recognizer())
    drag(page, LANE, 2.97, 3.97)
    drag(page, LANE, 2.0, 1.5)
    mark(page, CHART, 4, 5, MARKUP, "Add as event")
    mark(page, CHART, 6, 7, FORMULA, "Add as event")
    mark(page, CHART, 7.5, 8, "mistake", "Add as event")
    press(page, "Undo")
    save(page)
    assert saved(folder / "take.csv") == [(0.5, 3.5, "walk"), (4, 5, MARKUP), (6, 7, FORMULA)]
    assert ",'=1+1" in (folder / "take.csv").read_text()
    expect(page.locator(BARS)).to_have_text(["walk", MARKUP, FORMULA])

    page.locator(BARS, has_text=FORMULA).click()
    page.keyboard.press("Delete")
    expect(page.locator(BARS)).to_have_text(["walk", MARKUP])
    mark(page, CHART, 1, 3, MARKUP, "Teach")
    press(page, f"Examples of {MARKUP}")
    expect(page.locator("#examples .name")).to_have_text(["take.bin 1.0-3.0 s"])
    assert MARKUP in Recognizer.load(folder / "taught.safetensors").classes
    assert page.locator("img").count() == 1
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_every_format_is_listed_and_its_saved_labels_reach_enroll(tmp_path, serve, visit):
    names = formats.write_all(tmp_path)
    page = visit(serve(tmp_path))
    expect(page.locator("#takes .name")).to_have_text(names)
    for name in names:
        expect(page.locator("#take-name")).to_have_text(name)
        expect(page.locator("#add")).to_be_enabled()
        page.keyboard.press("a")
        for text, key in (("hop", "Tab"), ("1,0", "Tab"), ("2.5", "Enter")):
            page.keyboard.type(text)
            page.keyboard.press(key)
        page.keyboard.press("Control+Enter")
    expect(page.locator("#progress")).to_have_text(f"{len(names)} done of {len(names)}")
    for name in names:
        (example,) = Recognizer.enroll(tmp_path / name.partition("/")[0]).examples
        assert [(e.start_s, e.end_s, e.label) for e in example.events] == [(1, 2.5, "hop")], name


def test_real_pictures_and_arrays_are_listed_with_honest_axes(real_data, serve, visit):
    page = visit(serve(real_data / "inras"))
    expect(page.locator(BARS)).to_have_text(["walking", "sitting_standing", "waving"])
    expect(page.locator("#progress")).to_have_text("2 done of 2")
    page = visit(serve(real_data / "har60"))
    expect(page.locator("#progress")).to_have_text("393 done of 393")
    expect(page.locator(BARS)).to_have_text(["convulsion"])
    expect(page.locator(f"{CHART} .side-axis")).to_have_attribute("data-unit", "bin")


def test_a_take_with_no_scales_shows_no_units_and_is_labelled_whole(folder, serve, visit):
    map_take(folder / "untimed.npy", 5, time_step_s=None)
    page = visit(serve(folder))
    axis = page.locator(f"{CHART} .side-axis")
    expect(axis).to_have_attribute("data-unit", "m/s")
    press(page, "Next")
    expect(axis).to_have_attribute("data-unit", "bin")
    expect(page.locator(f"{CHART} .time-axis span").first).to_have_text("0 steps")
    expect(page.locator("#problems")).to_contain_text("time scale is unknown")
    expect(page.locator("#save")).to_be_disabled()
    mark(page, CHART, 10, 20, "hop", "Teach")
    expect(page.locator("#classes .name")).to_have_text(["hop"])
    page.keyboard.type("askip\ns")
    expect(page.locator("#progress")).to_have_text("1 done of 2")
    assert Recognizer.enroll(folder).classes == ["skip"]
    page.reload()
    expect(page.locator(BARS)).to_have_text(["skip"])


def test_a_study_is_labelled_from_the_keyboard(folder, labelling):
    for name in ("u", "v", "w"):
        for suffix in (".bin", ".json"):
            shutil.copy(folder / f"take{suffix}", folder / f"{name}{suffix}")
    (folder / "u.csv").write_text(TWO_EVENTS)
    page = labelling()
    keys, title = page.keyboard, page.locator("#take-name")
    expect(page.locator("#progress")).to_have_text("2 done of 4")
    keys.press("t")
    expect(page.locator("#editor-hint")).to_contain_text("Drag")
    expect(title).to_have_text("v.bin")
    for name in ("snap", "stop", "slip"):
        keys.type(f"a{name}\n")
    keys.press("u")
    keys.press("ArrowLeft")
    keys.press("Enter")
    keys.type("spin\n")
    keys.press("n")
    expect(title).to_have_text("w.bin")
    expect(page.locator("#takes .state.draft")).to_have_count(1)
    keys.press("p")
    expect(page.locator(BARS)).to_have_text(["snap", "spin"])
    keys.press("s")
    expect(page.locator("#progress")).to_have_text("3 done of 4")
    expect(page.locator("#takes .state")).to_have_text(["✓", "✓", "✓", ""])
    assert saved(folder / "v.csv") == [(0, 2, "snap"), (2, 4, "spin")]


def test_a_take_that_is_cut_short_or_has_lost_frames_says_so(folder, serve, visit):
    words = bytearray((folder / "take.bin").read_bytes())
    words[50 * rig.FRAME_BYTES : 75 * rig.FRAME_BYTES] = bytes(25 * rig.FRAME_BYTES)
    (folder / "take.bin").write_bytes(words[: 150 * rig.FRAME_BYTES + 1000])
    page = visit(serve(folder))
    problems = page.locator("#problems")
    expect(problems).to_contain_text("Packets were lost")
    expect(problems).to_contain_text("No data from 2.00 to 3.00 s")
    expect(problems).to_contain_text(str(open_source(folder / "take.bin").recording.problems[0]))
    expect(page.locator(f"{BARS}.gap")).to_have_count(1)


def test_saving_keeps_the_other_columns(folder, labelling):
    page = labelling('Who;Start (s);Length;Label;My Note\nAda;4;2;jump;"a; b"\nBo;1;2;walk;=x\n')
    type_into(page, "End", 0, "2.5")
    mark(page, CHART, 7, 8, "new", "Add as event")
    save(page)
    assert (folder / "take.csv").read_text().splitlines()[:3] == [
        "start_s,end_s,label,Who,My Note",
        "1.0,2.5,walk,Bo,'=x",
        "4.0,6.0,jump,Ada,a; b",
    ]


def test_a_label_in_the_index_is_shown_and_kept(folder, serve, visit):
    (folder / "index.csv").write_text("path,label\ntake.bin,stroll\n")
    page = visit(serve(folder, rig.recognizer()))
    expect(page.locator("#problems")).to_contain_text("index.csv labels the whole take “stroll”")
    expect(page.locator(BARS)).to_have_text(["stroll"])
    save(page)
    assert Recognizer.enroll(folder).classes == ["stroll"]


def test_a_models_own_file_is_shown_as_guesses_and_accepted(folder, labelling):
    page = labelling("start_s,end_s,label,score\n1,3,walk,0.9\n")
    expect(page.locator("#problems")).to_contain_text("a model's guesses")
    expect(page.locator("#editor-hint")).not_to_contain_text("Saved")
    expect(page.locator("#takes .state")).to_have_text("?")
    save(page)
    assert Recognizer.enroll(folder).classes == ["walk"]


def test_a_pushed_neighbour_comes_back(folder, labelling):
    page = labelling()
    drag(page, LANE, 2.97, 7.5, 3.47)
    expect(field(page, "Start", 1)).to_have_value("4.00")
    drag(page, LANE, 3.47, 4.97)
    drag(page, LANE, 4.93, 2.93)
    expect(field(page, "Start", 1)).to_have_value("4.00")

    type_into(page, "End", 0, "41")
    expect(page.locator("#notice")).to_contain_text("from 1.05 to 5.95 s, but not 41 s")
    type_into(page, "End", 0, "5.5")
    type_into(page, "End", 0, "4,5")
    expect(field(page, "Start", 1)).to_have_value("4.50")
    type_into(page, "End", 0, "soon")
    expect(page.locator("#notice")).to_contain_text("Expected seconds")
    save(page)
    assert saved(folder / "take.csv") == [(1, 4.5, "walk"), (4.5, 6, "jump")]


def test_enter_renames_and_teach_follows_the_list(folder, labelling):
    page = labelling()
    page.locator(BARS).first.click()
    page.keyboard.type("stroll\n")
    expect(page.locator(BARS)).to_have_text(["stroll", "jump"])

    page.locator(BARS).first.click()
    field(page, "End", 0).fill("2.5")
    field(page, "Label", 0).fill("amble")
    press(page, "Teach")
    expect(page.locator("#classes .name")).to_have_text(["amble"])
    (example,) = Recognizer.load(folder / "taught.safetensors").examples
    assert example.clip.duration_s == pytest.approx(1.5, abs=0.06)


def test_the_view_holds_at_its_limit_and_a_clipped_event_has_no_handle(labelling):
    page = labelling()
    plot, views = page.locator(f"{CHART} .plot"), []
    box = plot.bounding_box()
    x = box["x"] + box["width"] * 1.7 / view_of(page, CHART)[1]
    for _ in range(3):
        plot.dispatch_event("wheel", {"deltaY": -2000, "clientX": x})
        views.append(view_of(page, CHART))
    assert views[0] == views[2] and 1 < views[0][0] < 1.7 < views[0][1] < 3
    expect(page.locator(BARS)).to_have_text(["walk"])
    expect(page.locator(f"{CHART} .handle")).to_have_count(0)
    page.locator(f"{CHART} input").fill("2.5")
    expect(page.locator(f"{CHART} .handle")).to_have_attribute("data-edge", "end_s")


def test_long_times_and_names_show_whole(tmp_path, serve, visit):
    name = "2026-03-14_participant_seventeen_second_session_facing_the_radar_" * 2
    map_take(tmp_path / f"{name}.npy", 1300)
    (tmp_path / f"{name}.csv").write_text("start_s,end_s,label\n1288.88,1299.99,walk\n")
    page = visit(serve(tmp_path))
    expect(field(page, "End", 0)).to_have_value("1299.99")
    page.locator(f"{CHART} input").fill("1240")
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 740})
        for shown in ("#take-name", "#takes .name", "#events .time", f"{CHART} .time-axis span"):
            assert cut_off(page, shown) == [], (width, shown)
        assert page.locator(f"{CHART} .time-axis span").last.inner_text() == "1300 s"


def test_edits_and_unconfirmed_text_outlive_a_reload(folder, labelling):
    page = labelling()
    type_into(page, "End", 0, "2")
    field(page, "Label", 1).fill("leap")
    page.reload()
    expect(field(page, "Label", 1)).to_have_value("leap")
    drag(page, f"{CHART} .plot", 7, 8)
    page.keyboard.type("wa")
    page.reload()
    expect(page.get_by_placeholder("Name this motion")).to_have_value("wa")
    page.keyboard.type("ve\n")
    save(page)
    assert saved(folder / "take.csv") == [(1, 2, "walk"), (4, 6, "leap"), (7, 8, "wave")]


def test_a_slow_proposal_spares_the_edits_made_meanwhile(folder, serve, visit):
    recognizer, may_answer = copy.copy(rig.recognizer()), Event()
    recognizer.recognize = lambda *a, **k: may_answer.wait(300) and rig.recognizer().recognize(*a)
    page = visit(serve(folder, recognizer))
    hint = page.locator("#editor-hint")
    expect(hint).to_contain_text("Looking for motions")
    expect(page.locator("#save")).to_be_disabled()
    mark(page, CHART, 4, 5, "mine", "Add as event")
    with page.expect_response(lambda response: "inspection" in response.url):
        may_answer.set()
    expect(page.locator(BARS)).to_have_text(["mine"])

    may_answer.clear()
    press(page, "Propose events")
    field(page, "Label", 0).fill("still mine")
    may_answer.set()
    expect(page.locator("#notice")).to_contain_text("You edited the events meanwhile")
    expect(page.locator(BARS)).to_have_text(["still mine"])
    press(page, "Propose events")
    expect(page.locator(BARS).first).to_have_text("walk")


def test_an_unlabelled_take_opens_with_the_models_proposal(folder, serve, visit):
    (folder / "index.csv").write_text("path,label\nother.bin,walk\n")
    page = visit(serve(folder, rig.recognizer()))
    expect(page.locator(BARS).first).to_have_text("walk")
    expect(page.locator("#problems")).to_contain_text("index.csv does not list")
    mark(page, CHART, 4, 5, "unknown", "Teach")
    notice, button = page.locator("#notice"), page.locator("#save").bounding_box()
    expect(notice).to_contain_text("Choose another name")
    assert notice.bounding_box()["y"] >= button["y"] + button["height"]
    press(page, "Save labels")
    expect(notice).to_contain_text("Saved take.csv. index.csv does not list")


def test_after_a_conflict_either_version_can_be_kept(folder, labelling):
    page, theirs = labelling(), "start_s,end_s,label\n2,3,theirs\n"
    type_into(page, "Label", 0, "mine")
    (folder / "take.csv").write_text(theirs)
    press(page, "Save labels")
    expect(page.locator("#conflict")).to_contain_text("changed in another tab")
    assert (folder / "take.csv").read_text() == theirs
    press(page, "Keep my version")
    expect(page.locator("#conflict")).to_be_hidden()
    assert read_labels(folder / "take.csv").order == ("mine", "jump")
    assert (folder / "take.csv.bak").read_text() == theirs

    (folder / "take.csv").write_text(theirs)
    type_into(page, "Label", 0, "mine again")
    press(page, "Save labels")
    press(page, "Load the other")
    expect(page.locator(BARS)).to_have_text(["theirs"])
    press(page, "Undo")
    save(page)
    assert read_labels(folder / "take.csv").order == ("mine again", "jump")
