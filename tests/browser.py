"""Pages in headless Chromium. A script error, or a request to another address, fails the test."""

import shutil
from urllib.parse import urlsplit

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
DESKTOP = {"viewport": {"width": 1280, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
WATCH_POLICY = "addEventListener('securitypolicyviolation', (event) => reportError(new Error(event.blockedURI)))"


@pytest.fixture(scope="module")
def chromium():
    """Playwright keeps an event loop running in this thread, so it must end before other modules' tests."""
    if not CHROMIUM:
        pytest.skip("needs chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def visit(chromium):
    contexts, faults = [], []

    def open_page(url, screen=DESKTOP):
        contexts.append(context := chromium.new_context(timezone_id="Asia/Tokyo", **screen))
        context.set_default_timeout(60_000)
        context.add_init_script(WATCH_POLICY)
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on("request", lambda sent: urlsplit(sent.url).netloc == urlsplit(url).netloc or faults.append(sent.url))
        page = context.new_page()
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
