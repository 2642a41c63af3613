"""Opens pages in Chromium."""

import shutil
from contextlib import contextmanager

import pytest


@contextmanager
def chromium():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is absent; scripts/install-clients installs it")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@contextmanager
def opened(browser, path):
    """Fails if the page asks for anything but itself, logs anything, or runs a script."""
    requests, complaints = [], []
    with browser.new_page(offline=True) as page:
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: complaints.append(str(message)))
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        yield page
        assert page.locator("script, img, iframe, [src], a:not([href^='#'])").count() == 0
    assert (requests, complaints) == ([path.as_uri()], [])
