"""Splits and episodes. The checks read the index's own columns, not the plan's notion of a tie."""

import re
import shutil
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radarmotion.core.errors import DataError
from radarmotion.data.dataset import Dataset, Entry, write_index
from radarmotion.evaluate import takes as takes_module
from radarmotion.evaluate.plan import make_plan
from radarmotion.evaluate.request import Request
from tests.evaluate.toy import write_study


class Listed(Entry):
    """A take with no file, whose `content` column stands for its values."""


@pytest.fixture(autouse=True)
def _identify_listed_takes(monkeypatch):
    def identify(entry, from_file=takes_module.identify):
        listed = entry.columns.get("content", str(entry.path)), None
        return listed if isinstance(entry, Listed) else from_file(entry)

    monkeypatch.setattr(takes_module, "identify", identify)


def listed(rows):
    return Dataset(Listed(f"take{n}", row["label"], columns=row) for n, row in enumerate(rows))


def grid(people="AB", aspects=("0",), labels="abcd", takes=4, **more):
    """Each performance is seen from every aspect."""
    return listed(
        {"person": p, "aspect_deg": a, "label": c, "recording": f"{p}{c}{n}"}
        | {name: value(p, n) for name, value in more.items()}
        for p in people
        for a in aspects
        for c in labels
        for n in range(takes)
    )


def plan_of(dataset, **options):
    return make_plan(dataset, Request(**{"episodes": 6, "shots": [1]} | options))


def sides(plan, column):
    """The column's values in training, support and query, for every episode."""
    for cell in plan.cells:
        for draw in cell.episodes:
            groups = [[plan.samples.row[i] for i in part] for part in (draw.support, draw.query)]
            groups.insert(0, cell.fold.training)
            yield cell, *([plan.dataset[take].columns[column] for take in g] for g in groups)


def test_people_are_held_out_by_default_and_support_follows_the_protocol():
    plan = plan_of(grid("ABC"), protocols=["adapt", "cross", "supervised"], shots=[2])
    assert {cell.fold.name for cell in plan.cells} == {"person=A", "person=B", "person=C"}
    for cell, training, support, query in sides(plan, "person"):
        person = cell.fold.name[-1]
        assert (set(query), set(training)) == ({person}, set("ABC") - {person})
        allowed = {"adapt": {person}, "cross": set(training), "supervised": set()}[cell.protocol]
        assert set(support) <= allowed
        assert (len(support), len(query)) == {"adapt": (8, 8), "cross": (8, 16)}.get(
            cell.protocol, (0, 16)
        )


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(*map(st.sampled_from, ["AB", "ab"]), st.integers(0, 40), st.integers(0, 80)),
        max_size=25,
    ),
    st.sampled_from(["person", "takes"]),
)
def test_no_recording_or_duplicate_is_on_both_sides(tangled, hold_out):
    clean = [(p, c, f"{p}{c}{n}", f"{p}{c}{n}") for p in "AB" for c in "ab" for n in range(4)]
    names = ("person", "label", "recording", "content")
    dataset = listed(dict(zip(names, map(str, row), strict=True)) for row in clean + tangled)
    plan = plan_of(dataset, hold_out=[hold_out], protocols=["adapt", "cross", "supervised"])
    for column in ("recording", "content"):
        for _, training, support, query in sides(plan, column):
            assert query and set(query).isdisjoint(training + support)


def test_a_copied_file_is_found_by_its_content(tmp_path):
    rows = write_study(tmp_path)
    shutil.copy(tmp_path / "take0.npy", tmp_path / "copy.npy")
    write_index(
        tmp_path / "index.csv", [*rows, rows[0] | {"path": "copy.npy", "person": "B"}], True
    )
    plan = plan_of(Dataset.open(tmp_path), protocols=["supervised"])
    for _, training, _, query in sides(plan, "path"):
        assert len({"take0.npy", "copy.npy"} & {*training, *query}) == 1
    assert any("repeat a recording" in skip.reason for skip in plan.skipped)


@pytest.mark.parametrize("column", ["subject", "participant_id", "user"])
def test_people_are_held_out_under_another_heading_and_spelling(column, tmp_path):
    rows = write_study(tmp_path, ["S1", "s1", "S2"], takes=2)
    write_index(tmp_path / "index.csv", [{column: r.pop("person")} | r for r in rows], True)
    plan = plan_of(Dataset.open(tmp_path))
    assert [cell.fold.name for cell in plan.cells] == ["person=S1", "person=S2"]


def test_views_of_one_performance_are_on_both_sides_only_under_paper():
    dataset = grid("A", ("0", "90"))
    plan = plan_of(dataset, hold_out=["Aspect deg=90.0"], protocols=["cross", "paper"])
    for cell, training, _, query in sides(plan, "recording"):
        assert set(query).isdisjoint(training) == (cell.protocol == "cross")
        assert len(training) == (8 if cell.protocol == "cross" else 16)


def test_pieces_of_a_take_are_on_both_sides_only_under_paper():
    plan = plan_of(grid(takes=3), protocols=["adapt", "paper"], pieces=6, shots=[10], queries=5)
    for cell, _, support, query in sides(plan, "recording"):
        assert (len(support), len(query)) == (40, 20)
        assert set(query).isdisjoint(support) == (cell.protocol == "adapt")
    assert not any(set(d.support) & set(d.query) for cell in plan.cells for d in cell.episodes)


def test_a_recording_that_holds_every_class_still_leaves_queries():
    rows = [
        {"person": p, "label": c, "recording": f"{p}{n}"}
        for p in "AB"
        for c in "abcdefghij"
        for n in range(2)
    ]
    for _, _, support, query in sides(plan_of(listed(rows)), "recording"):
        assert len(set(support)) == len(set(query)) == 1 and support[0] != query[0]


def test_two_columns_train_on_what_shares_neither():
    plan = plan_of(grid("ABC", ("0", "45", "90")), hold_out=["person=A,B", "aspect_deg=90"])
    assert [cell.fold.name for cell in plan.cells] == ["person=A,B & aspect_deg=90"]
    _, people, _, tested = next(sides(plan, "person"))
    _, aspects, _, seen = next(sides(plan, "aspect_deg"))
    assert [*map(set, (people, tested, aspects, seen))] == [{"C"}, {"A", "B"}, {"0", "45"}, {"90"}]


def test_held_out_classes_are_enrolled_from_the_source_people_under_cross():
    plan = plan_of(grid(), hold_out=["label", "person=B"], protocols=["cross"])
    assert len(plan.cells) == 2
    for _, training, support, query in sides(plan, "label"):
        assert set(support) == set(query) == set("abcd") - set(training)
    assert all(set(support) == {"A"} for _, _, support, _ in sides(plan, "person"))


def test_with_one_person_each_take_is_tested_once():
    plan = plan_of(grid("A", takes=6), protocols=["supervised"])
    tested = Counter(name for *_, query in sides(plan, "recording") for name in query)
    assert len(tested) == 24 and set(tested.values()) == {1}
    assert len(plan_of(grid("A", takes=6), shots=[5]).cells) == 3


def test_a_take_of_nobody_known_is_on_neither_side():
    dataset = listed([*(entry.columns for entry in grid()), {"label": "a", "person": ""}])
    plan = plan_of(dataset, protocols=["cross"])
    assert not any("" in side for _, *all_sides in sides(plan, "person") for side in all_sides)
    assert any(re.match("1 takes are on neither side.*blank", s.reason) for s in plan.skipped)


def test_sessions_are_also_scored_apart_where_a_person_has_two():
    plan = plan_of(grid(session=lambda person, n: f"{person}{n % 2 if person == 'A' else 0}"))
    apart = [row for row in sides(plan, "session") if row[0].protocol == "adapt-sessions"]
    assert {(*set(support), *set(query)) for _, _, support, query in apart} == {
        ("A0", "A1"),
        ("A1", "A0"),
    }
    assert [(s.held_out, s.reason) for s in plan.skipped] == [
        ("person=B", "the group has one session only")
    ]


def test_episodes_follow_the_seed_and_not_the_other_cells():
    def supports(**options):
        cell = next(c for c in plan_of(grid(), **options).cells if c.protocol == "adapt")
        return [draw.support for draw in cell.episodes]

    assert supports() == supports(protocols=["cross", "adapt"], shots=[1, 2]) != supports(seed=1)
    assert len(set(map(tuple, supports()))) > 1


def test_ways_and_unenrolled_classes():
    plan = plan_of(grid(labels="abcdefgh"), ways=6, unenrolled=0.33, queries=2)
    for _, _, support, query in sides(plan, "label"):
        assert len(support) == 4 and set(support) < set(query)
        assert sorted(Counter(query).values()) == [2] * 6


def test_a_scarce_class_or_group_is_skipped_and_listed():
    rows = [entry.columns for entry in grid("ABC")]
    scarce = ("Aa1", "Aa2", "Aa3", *(f"B{c}{n}" for c in "abc" for n in (1, 2, 3)))
    plan = plan_of(listed(row for row in rows if row["recording"] not in scarce))
    assert {c.fold.name: "".join(c.classes) for c in plan.cells} == {
        "person=A": "bcd",
        "person=C": "abcd",
    }
    assert [(s.held_out, s.reason[:10]) for s in plan.skipped] == [
        ("person=A", "a left out"),
        ("person=B", "only 1 of "),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hold_out": ["persn"]}, "no column 'persn'.*Did you mean 'person'"),
        ({"hold_out": ["person=Z"]}, "No take has person=Z"),
        ({"hold_out": ["person=A,B"]}, "holds out every group"),
        ({"hold_out": ["aspect_deg"]}, "needs two groups.*aspect_deg=0"),
        ({"hold_out": ["person=A", "person=B"]}, "held out twice"),
        ({"hold_out": ["label=a,b"], "protocols": ["cross"]}, "no takes of the held-out classes"),
        ({"shots": [1, 4]}, "4 shots.*there are 3"),
        ({"ways": 5}, "needs 5 classes, and the group has 4"),
        ({"unenrolled": 0.9}, "leaves under two"),
        ({"protocols": ["adpt"]}, "Did you mean"),
        ({"idle": ["sleep"]}, "no class 'sleep'"),
        ({"minutes": float("nan")}, "minutes"),
        ({"splice": 4, "ways": 2}, "`ways=` applies to takes of one motion"),
        ({"pieces": 100_000}, "fewer `pieces=`"),
        ({"pieces": 100, "episodes": 100_000}, "fewer `episodes=`"),
        ({"grammar": "paper"}, "Add `splice="),
    ],
)
def test_an_impossible_request_says_why(options, message):
    with pytest.raises(DataError, match=message):
        plan_of(grid(), **options)


def test_the_real_sets_leave_no_person_out(real_data):
    dataset = Dataset.open(real_data / "ci4r-77ghz")
    plan = plan_of(dataset, protocols=["adapt", "cross"], shots=[5])
    ways = {c.fold.name: len(c.classes) for c in plan.cells if c.protocol == "adapt"}
    assert ways == {"person=p10": 11, "person=p14": 10, "person=p29": 11, "person=p30": 11}


def test_with_one_take_of_each_class_a_person_the_default_protocol_is_cross():
    assert {cell.protocol for cell in plan_of(grid("ABC", takes=1)).cells} == {"cross"}
    with pytest.raises(DataError, match="under adapt"):
        plan_of(grid("ABC", takes=1), protocols=["adapt"])
