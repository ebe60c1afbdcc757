import os

import pytest

from fastonnx import viewer
from support.browser import CHROMIUM, Browser


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not on the PATH")
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens a model's report, or a page's text. Afterwards, the page must have logged nothing and fetched nothing."""
    path = tmp_path / "report.html"

    def show(model, dims=None, *, weights=None, **window):
        page = model if isinstance(model, str) else viewer.html_report(model, dims, weights=weights)
        path.write_text(page, encoding="utf-8")
        browser.open(path, **window)
        return browser

    yield show
    browser.settle()
    assert browser.heard("Runtime.exceptionThrown", "Log.entryAdded") == []
    fetched = {event["request"]["url"] for event in browser.heard("Network.requestWillBeSent")}
    assert fetched <= {path.as_uri(), "data:,"}
