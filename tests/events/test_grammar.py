import json
import math
import re
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from radarmotion.core.errors import DataError
from radarmotion.core.timeline import Event
from radarmotion.events.grammar import Grammar

PAPER = Grammar.load("paper")
CLEAN = "walk, run -> sit down\nsit down -> walk\nsit down: 0.5 to 3 s\n"


def test_the_built_in_grammar_is_the_papers_diagram():
    upright = ["walk", "run", "jump"]
    forbidden = {("squat", after) for after in [*upright, "squat"]}
    forbidden |= {(before, "stand up") for before in [*upright, "stand up"]}
    pairs = product([*upright, "squat", "stand up"], repeat=2)
    assert {pair for pair in pairs if not PAPER.allows(*pair)} == forbidden


@pytest.mark.parametrize(
    ("actions", "is_legal"),
    [
        ([], True),
        (["stand up", "walk"], True),
        (["squat", "Stand_Up", "squat", "stand-up"], True),
        (["squat", "fall", "run"], True),
        (["squat", "idle", "run"], False),
        (["squat", "unknown", "run"], False),
        (["walk", "STAND-UP"], False),
    ],
)
def test_verdicts(actions, is_legal):
    assert (PAPER.check(actions) == ()) == is_legal


def test_violations_carry_their_time():
    events = [Event(0.2, 0.7, "sit down"), Event(2, 3, "run"), Event(4, 8, "sit down")]
    found = [(v.time_s, v.previous, v.label) for v in Grammar(CLEAN).check(events)]
    assert found == [(2, "sit down", "run"), (4, None, "sit down")]


def test_a_duration_alone_leaves_an_action_free_to_occur_anywhere():
    grammar = Grammar("sit -> stand\nfall: at most 2 s")
    assert grammar.check(["sit", "fall", "sit"]) == ()


@pytest.mark.parametrize(
    "text",
    [
        "Walk; RUN \u2192 Sit_Down\r\n\r\nsit-down=>walk # back\r\nSIT DOWN : 0,5\u20133 sec.",
        "\ufeff# Mine\nwalk <-> sit down,\n\tsit  down <- run\nsit down: 500 ms to 3 s",
        'run > "sit down" --> walk -> sit down\nsit down: at least .5 s\nsit down: <= 0.05 min',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_files_as_people_type_them(tmp_path, text, encoding):
    (tmp_path / "rules.txt").write_bytes(text.encode(encoding))
    assert Grammar.load(tmp_path / "rules.txt") == Grammar(CLEAN)


def test_durations_are_in_seconds():
    grammar = Grammar("a: 1 to 2 min\nb, c: at least 250 ms")
    limits_s = [grammar.duration_limits_s(label) for label in "acd"]
    assert limits_s == [(60, 120), (0.25, math.inf), (0, math.inf)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run -> sit dwon", "line 4: 'sit dwon'.*Did you mean 'sit down'"),
        ("wallk -> run", "line 4: 'wallk'.*Did you mean 'walk'"),
        ("wlk: at least 1 s", "line 4: 'wlk'.*Did you mean 'walk'"),
        ("walk run", "line 4: expected a transition"),
        ("walk ->", "line 4: expected a transition"),
        ("walk: run", "line 4: expected a duration"),
        ("walk: 3 to 1 s", "line 4: 'walk' cannot last"),
        ("walk: at most 1,500 ms", "line 4: '1,500' can be read in two ways"),
        ("walk -> idle", "line 4: 'idle' is no action"),
        ('walk -> "run', "line 4: .*quotes"),
    ],
)
def test_faults_are_named_with_their_line(line, message):
    with pytest.raises(DataError, match=message):
        Grammar(CLEAN + line)


@pytest.mark.parametrize("text", ['walk -> "talk"', "pose1 -> pose2", "sign a -> sign b"])
def test_similar_names_can_be_meant(text):
    assert len(Grammar(text).actions) == 2


def test_a_class_that_the_model_lacks_is_named():
    Grammar(CLEAN).require_classes(["Walk", "run", "sit_down", "fall"])
    with pytest.raises(DataError, match=r"Line 1 .*'run'.*Did you mean 'running'"):
        Grammar(CLEAN).require_classes(["walk", "running", "sit down"])


def test_missing_and_empty_grammars_are_refused():
    with pytest.raises(DataError, match="Did you mean 'paper'"):
        Grammar.load("papr")
    with pytest.raises(DataError, match="no rule"):
        Grammar("# nothing\n")
    with pytest.raises(DataError, match="damaged"):
        Grammar.from_json({"text": 3})


def test_it_survives_json_and_printing():
    grammar = Grammar(CLEAN)
    assert Grammar.from_json(json.loads(json.dumps(grammar.to_json()))) == grammar != PAPER
    assert Grammar(str(grammar)) == grammar


@given(st.lists(st.sampled_from([*'ab,:#"<>-\n 1.', "->", " to ", "s"])).map("".join))
def test_any_text_gives_a_grammar_or_a_clear_error(text):
    try:
        assert Grammar(text).actions
    except DataError as error:
        assert str(error).startswith("the grammar")


def test_printed_rules_read_back_and_a_notebook_gets_them_as_text():
    grammar = Grammar('"a:b" -> "<i>" -> sit/stand\n"a:b": at least 1 s\nfall: at most 2 s')
    assert Grammar(str(grammar)) == grammar
    cells = re.findall(r"<td[^>]*>(.*?)</td>", grammar._repr_html_())
    assert cells[:3] == ["a:b", "&lt;i&gt;", "at least 1 s"]
    assert cells[6:] == ["sit/stand", "nothing", "", "fall", "anything", "at most 2 s"]


def test_each_track_is_judged_alone():
    order = [("squat", 0), ("walk", 1), ("stand_up", 0), ("stand_up", 1)]
    events = [Event(n, n + 1, label, track=track) for n, (label, track) in enumerate(order)]
    faults = Grammar.load("paper").check(events)
    assert [(v.track, v.previous, v.label) for v in faults] == [(1, "walk", "stand_up")]
