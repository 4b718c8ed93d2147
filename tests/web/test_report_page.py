from radarmotion.capture.take import write_take
from radarmotion.data.dataset import write_index
from radarmotion.simulate.takes import simulate_take
from tests.live import rig
from tests.web.gestures import FORMULA, MARKUP


def test_names_stay_text_in_the_report(run, tmp_path, visit):
    rows = []
    for label, motion in ((MARKUP, "walk"), (FORMULA, "jump")):
        for seed in range(4):
            rows.append({"path": f"{motion}{seed}.bin", "label": label, "person": f"p{seed % 2}"})
            write_take(tmp_path / rows[-1]["path"], simulate_take([motion], rig.CONFIG, seed=seed))
    write_index(tmp_path / "index.csv", rows)
    report = tmp_path / "report.html"
    untrained = ("--shots", 1, "--episodes", 2, "--steps", 0)
    result = run("evaluate", tmp_path, *untrained, "--report", report)
    assert result.status == 0, result.err
    page = visit(report.as_uri())
    assert MARKUP in page.inner_text("body") and FORMULA in page.inner_text("body")
    assert page.locator("img[src=x]").count() == 0
    requests = []
    page.on("request", note := lambda request: requests.append(request.url))
    page.reload()
    page.remove_listener("request", note)
    assert set(requests) <= {report.as_uri()}
