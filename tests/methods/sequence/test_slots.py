import pytest

from radarmotion.core.timeline import Event
from radarmotion.methods.sequence.slots import merge_strategies, order_of, slot_symbols

LETTERS = "wrs."
"""Walk, run, squat (a short action) and idle."""


def merged(slots, order):
    slots, order = ([LETTERS.index(letter) for letter in text] for text in (slots, order))
    return "".join(LETTERS[symbol] for symbol in merge_strategies(slots, order, {2}, idle=3))


def test_slots_are_marked_as_in_the_paper():
    events = [Event(0.6, 1.5, "walk"), Event(2.0, 2.8, "run"), Event(3.3, 3.6, "unknown")]
    symbols = slot_symbols(events, ["walk", "run"], 0.3, 12)
    assert "".join("wre<>"[symbol] for symbol in symbols) == "<<wwweerr>ee"
    assert order_of(symbols, idle=2) == [0, 1]
    assert set(slot_symbols([], ["walk", "run"], 0.3, 12)) == {3}


@pytest.mark.parametrize(
    ("slots", "order", "expected"),
    [
        ("..www..rrrr.", "wr", ".......rrrr."),
        ("wwwwrrwwww", "w", "wwwwwwwwww"),
        (".wwrwww.", "w", ".wwwwww."),
        ("wwww.ss.", "ws", "wwww.ss."),
        ("wwww.ss.", "w", "wwww...."),
        (".s..sss.", "s", "....sss."),
        (".ssss..ss.", "s", ".ssss....."),
        ("wwww.rrrr", "s", "wwww.rrrr"),
        ("wwww.wwww", "w", "wwww.wwww"),
    ],
)
def test_brief_runs_go_unless_strategy_one_confirms_a_short_action(slots, order, expected):
    assert merged(slots, order) == expected
