import io

from radarmotion.data.dataset import Dataset
from radarmotion.plot.contact_sheet import contact_sheet
from tests.data.making import save_takes


def test_every_class_and_person_is_shown_and_a_bad_take_is_marked(tmp_path):
    save_takes(tmp_path, *(f"walk/{n}_anna.npy" for n in range(5)), "walk/9_ben.npy")
    (tmp_path / "$x^$").mkdir()
    (tmp_path / "$x^$/1_anna.npy").write_bytes(b"")
    figure = contact_sheet(Dataset.open(tmp_path, pattern="{take}_{person}"), takes_per_class=2)
    figure.savefig(io.BytesIO())
    broken, anna, ben = figure.axes
    assert [broken.get_ylabel(), anna.get_ylabel()] == ["$x^$\n(1)", "walk\n(6)"]
    assert [text.get_text() for text in broken.texts] == ["cannot be read"]
    assert (ben.get_title(), ben.images[0].get_array().shape) == ("ben: 9_ben.npy", (64, 40))
