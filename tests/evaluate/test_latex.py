import re

from radarmotion.evaluate.report.latex import PAGE_ROWS, write_latex
from radarmotion.evaluate.report.tables import TextTable


def test_a_long_wide_table_goes_on_over_pages_and_loses_no_figure(tmp_path):
    header = ["Person", *(f"Figure {column}" for column in range(14))]
    rows = [[f"p{row}", *(f"{row}.{column} ± 1" for column in range(14))] for row in range(50)]
    write_latex(tmp_path / "t.tex", [TextTable("Scores", header, rows, 1)], ["With `--cache`."])
    text = (tmp_path / "t.tex").read_text(encoding="utf-8")
    floats = text.split(r"\begin{table}")[1:]
    assert max(each.count(r"\\") for each in floats) <= PAGE_ROWS
    assert sorted(re.findall(r"& (\d+\.\d+)", text)) == sorted(
        cell.split()[0] for row in rows for cell in row[1:]
    )
    assert text.count(r"\label") == 1 and text.count("continued") == len(floats) - 1
    assert r"95\% interval" in floats[0] and r"\texttt{-{}-cache}" in floats[0]


def test_a_figure_gets_a_minus_sign_and_the_caption_explains_only_its_own_table(tmp_path):
    rows = [["-5 dB", "-1.5", "2"], ["b", "-", "0"]]
    write_latex(tmp_path / "t.tex", [TextTable("T", ["Name", "Difference", "Better in"], rows, 1)])
    text = (tmp_path / "t.tex").read_text()
    assert r"-5 dB & $-$1.5 & 2 \\" in text and r"b & - & 0 \\" in text
    assert "paired t-test" in text and "bold" not in text and "Spread" not in text
