import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from radarmotion._runtime.tables import parse_number, read_table, write_table
from radarmotion.core.errors import DataError


def cells(tmp_path, content):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [row.cells for row in read_table(path, ["path"], {"class": "label"}).rows]


@pytest.mark.parametrize(
    "content",
    [
        "path,label\na.png,café\n",
        "path;label\r\na.png;café\r\n".encode("cp1252"),
        "path\tlabel\ra.png\tcafé".encode("utf-16"),
        "\ufeffsep=;\nPath; Class;;\n\n;;;\n a.png ;café;;\n",
        'Study 3, day 2\n\n"PATH","Label"\n# a note\n"a.png", "cafe\u0301"\nPATH,Label\n',
        "path\npath,label\na.png,café\n",
    ],
)
def test_every_way_of_saving_gives_the_same_cells(tmp_path, content):
    assert cells(tmp_path, content) == [{"path": "a.png", "label": "café"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a.png,walk\n", "header row that names path"),
        ("path,aspect\na.png,22,5\n", "line 2: expected 2 cells, but found 3"),
        ("path,label,Label\n", "two columns"),
        ('path,label\na.png,"walk\nb.png,run\n', "line 2: a quotation mark"),
        ('path,label\na.png,"walk\nb.png,run', "line 2: a quotation mark"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        cells(tmp_path, content)


def test_a_workbook_is_named(tmp_path):
    with pytest.raises(DataError, match="Save its sheet as CSV"):
        read_table(tmp_path / "index.xlsx", ["path"])


def test_formulas_stay_text_and_read_back(tmp_path):
    texts = ["=1+1", "@x", "-walk", "'=quoted", "-2.5", "it's", "a,b", "two\nlines"]
    write_table(tmp_path / "t.csv", ["path", "n"], [[text, 1] for text in texts])
    with (tmp_path / "t.csv").open(newline="") as file:
        written = [row[0] for row in csv.reader(file)][1:]
    assert written[:5] == ["'=1+1", "'@x", "'-walk", "''=quoted", "-2.5"]
    assert [row.cells["path"] for row in read_table(tmp_path / "t.csv", ["path"]).rows] == texts


def test_numbers():
    assert [parse_number(t) for t in ["1,5", " -.5", "\u22122", "1E-2"]] == [1.5, -0.5, -2, 0.01]
    assert {parse_number(t) for t in ["nan", "1e999", "1_0", "1,234,5", ""]} == {None}
    assert {parse_number(t) for t in ["1,234.5", "1.234,5", "1 234,5"]} == {1234.5}


@given(st.text('path,;"\n\r\t#=\x00a1 ', max_size=40))
def test_any_text_is_a_table_or_our_error(tmp_path, text):
    try:
        rows = cells(tmp_path, "path" + text)
    except DataError:
        return
    assert all("path" in row for row in rows)
