"""The manual's examples run as they are written."""

import json
import re
import shutil
from contextlib import chdir
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path

import pytest

import radarmotion as rm
from radarmotion.events.labels import read_labels
from tests.docs import props
from tests.docs.not_run import is_run
from tests.docs.pages import PAGES, blocks_of
from tests.docs.reader import Reader

WALK_THROUGHS = (
    "job-pictures.md",
    "job-capture.md",
    "job-live.md",
    "job-usb.md",
    "CONTRIBUTING.md",
)
"""These start in an empty folder, and each step builds on the last."""


@pytest.fixture
def reader(run, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with Reader(run, capsys, monkeypatch) as reader:
        yield reader
    monkeypatch.undo()
    # Raw takes are large, and pytest keeps its folders.
    shutil.rmtree(tmp_path, ignore_errors=True)


@pytest.fixture(scope="module")
def provide(tmp_path_factory):
    folder = tmp_path_factory.mktemp("props")
    props.make_props(folder)
    return partial(props.provide, folder)


def walk_through(reader, page):
    for block in blocks_of(page):
        reader.follow(block)


def look_up(reader, page, provide):
    """Each block stands alone, but for `rm`, the files that the page shows and its emulator."""
    top, files = Path.cwd(), []
    for block in blocks_of(page):
        (top / str(block.line)).mkdir()
        with chdir(top / str(block.line)):
            reader.variables = {"rm": rm}
            for step in [*files, block]:
                reader.follow(step, provide)
        files += [block] if block.file_name else []


def labels_in(table):
    return re.findall(r"^[\d. ]+ ([a-z_]+) +[\d.]+$", table, re.M)


def check_three_are_named_as_their_files(table):
    answers = [line.split() for line in table.splitlines()[1:]]
    assert len(answers) == 3
    assert all(f"_{label}_" in path for path, label, *_ in answers)


def has_examples(page):
    blocks = blocks_of(page)
    python = [block.code for block in blocks if block.language == "python"]
    return any(map(is_run, [*python, *(line for block in blocks for line in block.commands)]))


@pytest.mark.parametrize(
    "page", [p for p in PAGES if has_examples(p) and p not in (*WALK_THROUGHS, "README.md")]
)
def test_a_reference_page(reader, provide, page):
    look_up(reader, page, provide)
    if "recognize" in reader.printed:
        assert labels_in(reader.printed["recognize"]) == list(props.SCRIPT)
    assert reader.printed


def test_the_readme(reader, provide):
    look_up(reader, "README.md", provide)
    assert reader.printed["classify"].split()[-3] == props.CLIP
    assert labels_in(reader.printed["recognize"]) == ["walk", "squat", "stand_up", "jump"]
    assert labels_in(reader.printed["python"]) == list(props.SCRIPT)


def test_from_pictures_to_a_model(reader):
    walk_through(reader, "job-pictures.md")
    assert "No problems" in reader.printed["inspect"]
    scores = re.findall(
        r"^default +cross +2 +person=p\d +3 +9 +([\d.]+)", reader.printed["evaluate"], re.M
    )
    assert len(scores) == 3
    assert min(map(float, scores)) > 80
    check_three_are_named_as_their_files(reader.printed["classify"])


def test_from_a_capture_to_a_timeline(reader):
    walk_through(reader, "job-capture.md")
    assert "No problems" in reader.printed["inspect"]
    assert "The sequence is legal" in reader.printed["recognize"]
    [take] = rm.Dataset.open("capture")
    for found, true in zip(read_labels("events.csv").events, take.events, strict=True):
        assert found.label == true.label
        assert (found.start_s, found.end_s) == pytest.approx((true.start_s, true.end_s), abs=0.5)


@pytest.mark.parametrize("page", ["job-live.md", "job-usb.md"])
def test_record_enrol_and_watch(reader, page):
    walk_through(reader, page)
    assert rm.Recognizer.load("home.safetensors").classes == ["jump", "squat", "walk"]
    messages = map(json.loads, reader.printed["live"].splitlines())
    found = [message["label"] for message in messages if message["type"] == "event"]
    done = re.findall(r"does (\w+)", reader.stop_emulator())[len(rm.Dataset.open("study")) :]
    # What the person does depends on timing, and the last motion is cut short.
    assert SequenceMatcher(None, found, done).find_longest_match().size >= 2, (found, done)


def test_the_contributors_guide(reader):
    walk_through(reader, "CONTRIBUTING.md")
    assert reader.variables["peak"].range_m == pytest.approx(3, abs=0.1)
    check_three_are_named_as_their_files(reader.printed["classify"])
