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
DESKTOP = {"width": 1200, "height": 720}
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
def _tab(browser):
    """One for all tests, since a new one starts a process. Each server is an origin of its own."""
    context = browser.new_context(viewport=DESKTOP)
    context.set_default_timeout(PATIENCE_MS)
    return context.new_page()


@pytest.fixture
def visit(_tab, serve):
    """Opens a page, which must raise no error and show no alert. A second one gets its own tab."""
    faults, pages = [], []

    def note(error):
        faults.append(error)

    def answer(dialog):
        faults.extend([dialog.message] * (dialog.type == "alert"))
        dialog.accept()

    def visit(url):
        pages.append(page := _tab.context.new_page() if pages else _tab)
        page.on("pageerror", note)
        page.on("dialog", answer)
        page.set_viewport_size(DESKTOP)
        page.goto(url)
        page.bring_to_front()
        return page

    yield visit
    for page in pages[1:]:
        page.close()
    if pages:
        # Left open, the page would go on calling its port. A blob keeps the tab's process.
        empty = "URL.createObjectURL(new Blob([''], {type: 'text/html'}))"
        _tab.evaluate(f"sessionStorage.clear(), location.replace({empty})")
        _tab.wait_for_url(lambda url: url.startswith("blob:"))
        _tab.remove_listener("pageerror", note)
        _tab.remove_listener("dialog", answer)
    assert not faults
