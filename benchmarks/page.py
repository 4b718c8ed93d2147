"""The seconds that a user of the page waits, in Chromium, on large inputs."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import matrix_inputs as made
import numpy as np
from playwright.sync_api import sync_playwright

from radarmotion import Recognizer
from radarmotion.core.examples import Clip, Example
from radarmotion.data.dataset import write_index

PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


@contextmanager
def serving(browser, folder, model):
    command = [sys.executable, "-m", "radarmotion", "serve", folder, "--model", model]
    with subprocess.Popen([*command, "--port", "0", "--json"], stdout=subprocess.PIPE) as server:
        try:
            page = browser.new_page(base_url=json.loads(server.stdout.readline())["url"])
            page.set_default_timeout(600_000)
            yield page
            page.close()
        finally:
            server.terminate()
            for name in ("taught.safetensors", ".taught.json"):
                (folder / name).unlink(missing_ok=True)


@contextmanager
def timed(page, what, until="body"):
    start = time.perf_counter()
    yield
    page.wait_for_selector(until, state="attached")
    page.evaluate(PAINTED)
    print(f"{what}: {time.perf_counter() - start:.2f} s", flush=True)


def teach_last_event(page, what):
    with timed(page, f"{what}: choose an event"):
        page.locator("#editor-chart .event").last.dispatch_event("pointerdown", {"pointerId": 1})
        page.evaluate("dispatchEvent(new PointerEvent('pointerup', {pointerId: 1}))")
    page.fill("#mark-name", "new")
    with timed(page, f"{what}: teach it", "#notice:has-text('Taught')"):
        page.click("#mark-teach")


def long_take(browser, inputs, minutes):
    take = made.raw_take(inputs, "small", made.SMALL, round(minutes * 60 / made.STEP_S))
    what = f"a take of {minutes:g} min"
    with serving(browser, take.parent, made.model(inputs)) as page:
        with timed(page, f"{what}: see the spectrogram", "#editor-chart .side-axis span"):
            page.goto("/")
        with timed(page, f"{what}: see the proposal after that", "#events li"):
            pass
        with timed(page, f"{what}: zoom out to all of its events"):
            page.dispatch_event("#editor-chart .plot", "wheel", {"deltaY": 5000})
        teach_last_event(page, what)


def many_files(browser, inputs, count):
    paths = made.many_raw_takes(inputs, count)
    folder, what = paths[0].parent, f"{count:,} takes"
    write_index(folder / "index.csv", [{"path": path.name} for path in paths], force=True)
    with serving(browser, folder, made.model(inputs)) as page:
        with timed(page, f"{what}: list them and open one", "#editor-chart .side-axis span"):
            page.goto("/")
        page.wait_for_selector("#events li")
        with timed(page, f"{what}: open another, with its proposal", "#events li"):
            page.click("#next")


def many_classes(browser, inputs, count):
    model = inputs / f"model-{count}.safetensors"
    if not model.exists():
        recognizer, rng = Recognizer.load(made.model(inputs)), np.random.default_rng(0)
        known, examples = recognizer.examples, []
        for number, _ in np.ndindex(count - len(recognizer.classes), 5):
            shift, source = divmod(number, len(known))
            clip, gain = known[source].clip, rng.uniform(0.8, 1)
            levels = {kind: gain * np.roll(v, shift + 1, -1) for kind, v in clip.levels.items()}
            examples.append(Example(Clip(levels, clip.step_s), f"motion {number}"))
        recognizer.add_examples(examples)
        recognizer.save(model)
    take = made.raw_take(inputs, "small", made.SMALL, 900)
    with serving(browser, take.parent, model) as page:
        with timed(page, f"{count} classes: open a take of 36 s, with its proposal", "#events li"):
            page.goto("/")
        teach_last_event(page, f"{count} classes")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60, help="0 skips a part")
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--classes", type=int, default=100)
    parser.add_argument("--inputs", type=Path, help="keep the inputs in this folder between runs")
    args = parser.parse_args()
    parts = {long_take: args.minutes, many_files: args.files, many_classes: args.classes}
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        inputs = args.inputs or Path(scratch)
        inputs.mkdir(exist_ok=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for part, size in parts.items():
            if size:
                part(browser, inputs, size)


if __name__ == "__main__":
    main()
