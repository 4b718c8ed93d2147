import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image

from radarmotion.core.errors import RadarMotionError
from radarmotion.core.maps import Axes, Kind, Map
from radarmotion.core.timeline import Event
from radarmotion.plot.figures import map_figure, save_picture
from tests.dsp.echoes import ROOM, echoes, map_of, steady


@pytest.fixture(scope="module")
def approaching():
    return map_of(ROOM, echoes(ROOM, [steady(5, -3)], frames=20))


def test_approach_is_drawn_at_the_top_and_the_axis_says_so(approaching, tmp_path):
    figure = map_figure(approaching)
    save_picture(figure, tmp_path / "map.png")
    pixels = np.asarray(Image.open(tmp_path / "map.png").convert("RGB"), int)
    column = pixels[:, pixels.shape[1] // 2]
    yellowest = (column[:, 0] + column[:, 1] - 2 * column[:, 2]).argmax()
    assert yellowest < 0.35 * len(column)
    panel = figure.axes[0]
    _, velocity_m_s = panel.transData.inverted().transform((0, len(column) - yellowest))
    assert velocity_m_s == pytest.approx(-3, abs=0.2)
    assert panel.get_xlim() == pytest.approx((0, 0.6))
    assert panel.get_ylabel() == "Velocity (m/s), positive is away"


def test_labels_stay_text(approaching, tmp_path):
    labels = [r"$\broken{$", "_hidden", "<b>&"]
    found = [Event(0, 0.3, labels[0]), Event(0.3, 0.31, labels[1], several_people=True)]
    figure = map_figure(approaching, found, [Event(0, 0.5, labels[2])], title=r"$\frac$")
    save_picture(figure, tmp_path / "map.svg")
    assert {*labels, r"$\frac$", "found", "truth"} <= {t.get_text() for t in figure.findobj(Text)}
    assert "<b>" not in (tmp_path / "map.svg").read_text()


def test_a_class_keeps_its_colour_whatever_else_was_found(approaching):
    def colour_of_last(*labels):
        found = [Event(0.2 * n, 0.2 * n + 0.1, label) for n, label in enumerate(labels)]
        figure = map_figure(approaching, found, classes=["fall", "sit", "walk"])
        return tuple(figure.axes[0].collections[0].get_facecolor()[-1])

    assert colour_of_last("walk") == colour_of_last("fall", "walk") != colour_of_last("fall")


def test_seconds_are_not_made_up():
    relative = Map(np.full((9, 4), np.nan, np.float32), Axes(kind=Kind.MICRO_DOPPLER))
    assert map_figure(relative).axes[0].get_xlabel() == "Time (steps)"
    with pytest.raises(RadarMotionError, match="no time scale"):
        map_figure(relative, [Event(0, 1, "walk")])


def test_an_unknown_format_leaves_nothing(approaching, tmp_path):
    with pytest.raises(RadarMotionError, match=r"\.png, \.pdf"):
        save_picture(map_figure(approaching), tmp_path / "map.docx")
    assert not list(tmp_path.iterdir())
