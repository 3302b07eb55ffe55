"""Headless Chromium for the tests of pages."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

QUIET = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


@contextmanager
def launched(*flags):
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("needs Chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=[*QUIET, *flags])
        yield browser
        browser.close()


@contextmanager
def watched_tab(browser):
    """A tab that fails its test if a script throws, a policy blocks something, or another host is asked."""
    tab = browser.new_page(viewport={"width": 1280, "height": 900})
    faults, hosts = [], set()
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    tab.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    yield tab
    tab.close()
    assert not faults, faults
    assert hosts <= {None, "127.0.0.1"}, hosts
