import runpy
import sys
from pathlib import Path

from tests.evaluate.toy import PROFILE

SCRIPTS = Path(__file__).parents[2] / "scripts"


def test_the_first_papers_table_stands_beside_its_own_figures(tmp_path, monkeypatch, capsys):
    size = "--tables I --takes 1 --seconds 2 --pieces 12 --episodes 2 --steps 0 --preset small"
    arguments = [*size.split(), "--input", "micro-doppler", "--method", f"protonet,{PROFILE}"]
    monkeypatch.syspath_prepend(SCRIPTS)
    monkeypatch.setattr(sys, "argv", ["paper_tables.py", "--out", str(tmp_path), *arguments])
    runpy.run_path(str(SCRIPTS / "paper_tables.py"), run_name="__main__")
    out = capsys.readouterr().out
    title, _, protonet, own = out.splitlines()[:4]
    assert "simulated" in title and "from other data" in out
    assert protonet.count("±") == own.count("±") == 3 and "[" not in own
    assert all(f"[{figure}]" in protonet for figure in (54.9, 57.2, 63.1))
    assert "section II-B" in out and len([*tmp_path.glob("cells/*.json")]) == 2
    assert r"\toprule" in (tmp_path / "paper_tables.tex").read_text(encoding="utf-8")
