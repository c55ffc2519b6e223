"""Headless browsers, for the page's tests and its benchmark."""

import contextlib
import os
import shutil
import socket

import pytest
from playwright.sync_api import expect, sync_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def needs(found, what):
    """CI installs every tool, so there a test that lacks one fails."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def find_firefox() -> str | None:
    return os.environ.get("FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")


def find_chromium() -> str | None:
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)


@contextlib.contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS) as browser,
    ):
        yield browser


@contextlib.contextmanager
def firefox(scratch):
    """Playwright drives only its own build of Firefox, so this is Mozilla's driver."""
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    files = {"workspace": str(scratch), "gecko_log": str(scratch / "gecko.log")}
    driver = Marionette(bin=find_firefox(), port=port, headless=True, **files)
    try:
        driver.start_session()
        yield driver
    finally:
        driver.cleanup()


def go(page, view):
    tab = page.locator("#tabs").get_by_text(view)
    tab.click()
    expect(tab).to_have_attribute("aria-current", "page")
