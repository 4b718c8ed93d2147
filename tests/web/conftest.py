import os
import shutil
from contextlib import ExitStack
from threading import Thread

import pytest

from radarmotion.web import server
from radarmotion.web.app import create_app
from radarmotion.web.folder import Folder
from tests.live import rig

CHROMIUM_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
PATIENCE_MS = int(os.environ.get("PAGE_TIMEOUT_MS", "120000"))


@pytest.fixture(scope="session")
def _performance(tmp_path_factory):
    return rig.save_performance(tmp_path_factory.mktemp("performance") / "take.bin").parent


@pytest.fixture
def folder(tmp_path, _performance):
    return shutil.copytree(_performance, tmp_path / "served")


@pytest.fixture(scope="session")
def browser():
    """The system's Chromium, or the Firefox that the variable FIREFOX names."""
    sync_api = pytest.importorskip("playwright.sync_api")
    names = ("chromium", "chromium-browser", "google-chrome")
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    firefox = os.environ.get("FIREFOX")
    if not (path or firefox):
        pytest.skip("chromium is not on PATH")
    with sync_api.sync_playwright() as playwright:
        sync_api.expect.set_options(timeout=PATIENCE_MS)
        if firefox:
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)
        else:
            yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS.split())


class Servers(ExitStack):
    """Runs apps on loopback, until it is closed."""

    def __call__(self, folder, *args, port=0, **options):
        app = create_app(Folder(folder), *args, **options)
        listener = self.enter_context(server.listen("127.0.0.1", port))
        url, running = server.page_url(listener, None), server.create_server(app)
        thread = Thread(target=running.run, args=([listener],), daemon=True)
        thread.start()
        self.callback(thread.join)
        self.callback(setattr, running, "should_exit", True)
        return url


@pytest.fixture
def serve():
    """Takes a folder and the other arguments of `create_app`, and gives the page's address."""
    with Servers() as servers:
        yield servers


@pytest.fixture(scope="session")
def _context(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(PATIENCE_MS)
    return context


@pytest.fixture
def visit(_context, serve):
    """Opens a page, which must raise no error, show no alert and ask no other host."""
    faults = []

    def visit(url):
        page = _context.new_page()
        origin = url.partition("#")[0]
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda each: each.url.startswith(origin) or faults.append(each.url))
        page.on(
            "dialog", lambda each: (each.type == "alert" and faults.append(each), each.accept())
        )
        page.goto(url)
        return page

    yield visit
    for page in _context.pages:
        page.close()
    assert not faults
