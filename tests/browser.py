"""Headless Chromium with no network. A test module imports the fixtures: `from tests.browser import browser, visit`."""

import shutil
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import pytest

NAMES = ("chromium", "chromium-browser", "google-chrome")


@dataclass
class Visit:
    """An open page, with its console errors, uncaught exceptions, dialogs and attempts to reach the network."""

    page: Any
    problems: list[str] = field(default_factory=list)

    def scrolls_sideways(self):
        return self.page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    path = next(filter(None, map(shutil.which, NAMES)), None)
    if path is None:
        pytest.skip("Chromium is not on PATH")
    with api.sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser):
    """`visit(path, width=390, color_scheme="dark")` opens a file. Keywords go to Playwright's `new_context`."""
    with ExitStack() as contexts:

        def open_file(path, width=1200, height=900, **options):
            context = browser.new_context(offline=True, viewport={"width": width, "height": height}, **options)
            contexts.callback(context.close)
            opened = Visit(context.new_page())
            page, report = opened.page, opened.problems.append
            page.on("console", lambda message: message.type == "error" and report(message.text))
            page.on("pageerror", lambda error: report(str(error)))
            page.on("dialog", lambda dialog: (report(f"dialog: {dialog.message}"), dialog.dismiss()))
            page.on("request", lambda sent: sent.url.startswith(("file:", "data:", "blob:")) or report(sent.url))
            page.goto(path.resolve().as_uri())
            return opened

        yield open_file
