from matplotlib.colors import same_color
from matplotlib.patches import FancyArrowPatch
from PIL import Image

from radarmotion.events.grammar import Grammar
from radarmotion.plot.grammar_diagram import grammar_figure


def test_a_bare_list_is_checked_however_it_is_typed(run):
    for words in (["squat", "stand", "up", "run"], ["squat, stand up, run"]):
        result = run("grammar", "paper", *words, "--json").json
        assert (result["order"], result["legal"]) == (["squat", "stand up", "run"], True)
    assert "run cannot follow squat" in run("grammar", "paper", "squat", "run").out


def test_a_label_file_gives_each_violation_its_time(run, tmp_path):
    (tmp_path / "take.csv").write_text("start_s,end_s,label\n1,2,squat\n6.5,9,run\n")
    result = run("grammar", "paper", tmp_path / "take.csv", "--json").json
    assert (result["legal"], [v["time_s"] for v in result["violations"]]) == (False, [6.5])


def test_a_misspelt_action_does_not_pass_as_legal(run):
    result = run("grammar", "paper", "sqaut", "run")
    assert result.status == 1
    assert "Did you mean 'squat'" in result.err
    assert "may occur anywhere" in run("grammar", "paper", "fall", "run").err


def test_the_diagram_is_written_but_never_over_a_file(run, tmp_path):
    assert "squat -> stand up" in run("grammar", "paper", "--picture", tmp_path / "a.png").out
    with Image.open(tmp_path / "a.png") as picture:
        assert picture.width > 500
    assert run("grammar", "paper", "--picture", tmp_path / "a.png").status == 1


def test_the_diagram_has_an_arrow_for_each_link_and_violation():
    grammar = Grammar("walk <-> run\nwalk -> walk, $sit\n$sit: 1 to 2 s")
    (panel,) = grammar_figure(grammar, grammar.check(["$sit", "run"])).axes
    arrows = [patch for patch in panel.patches if isinstance(patch, FancyArrowPatch)]
    assert [same_color(a.get_edgecolor(), "tab:red") for a in arrows] == [False] * 3 + [True]
    assert [text.get_text() for text in panel.texts] == ["walk", "run", "$sit\n1 to 2 s"]
