import os
import shutil
from contextlib import ExitStack
from threading import Thread

import pytest

from radarmotion.web import server
from tests.live import rig

BROWSER_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture
def folder(tmp_path):
    served = tmp_path / "served"
    served.mkdir()
    rig.save_performance(served / "take.bin")
    return served


@pytest.fixture(scope="session")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    names = ("chromium", "chromium-browser", "google-chrome")
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip("chromium is not on PATH")
    with sync_api.sync_playwright() as playwright:
        sync_api.expect.set_options(timeout=120_000)
        yield playwright.chromium.launch(executable_path=path, args=BROWSER_FLAGS.split())


@pytest.fixture
def serve():
    """Runs an app on a free loopback port, and gives its address."""
    with ExitStack() as stack:

        def serve(app):
            listener = stack.enter_context(server.listen("127.0.0.1", 0))
            url, running = server.page_url(listener, None), server.create_server(app)
            thread = Thread(target=running.run, args=([listener],), daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, running, "should_exit", True)
            return url

        yield serve


@pytest.fixture
def visit(browser, serve):
    """Opens a page, which must raise no error, show no alert and ask no other host."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 720}), []
    context.set_default_timeout(120_000)

    def visit(url):
        page = context.new_page()
        origin = url.partition("#")[0]
        page.on("pageerror", faults.append)
        page.on("request", lambda each: each.url.startswith(origin) or faults.append(each.url))
        page.on(
            "dialog", lambda each: (each.type == "alert" and faults.append(each), each.accept())
        )
        page.goto(url)
        return page

    yield visit
    context.close()
    assert not faults
