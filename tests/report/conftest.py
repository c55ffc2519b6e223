import contextlib

import pytest
from playwright.sync_api import expect

from harness.results.folder import RunFolder
from tests.report.browser import chromium, find_chromium, needs
from tests.report.runs import farm_night
from tests.support.cli import harness
from tests.support.models import write_model

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    needs(find_chromium(), "chromium on PATH, or in $CHROMIUM")
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """Opens a run's page. An error, a dialog or a request for anything but a run's file fails the test."""
    troubles = []

    def opened(folder, fragment="", **options):
        page = contexts.enter_context(browser.new_context(offline=True, **options)).new_page()
        inside = folder.path.as_uri() + "/"
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(inside) or troubles.append(request.url))
        page.goto(f"{inside}index.html#{fragment}")
        return page

    with contextlib.ExitStack() as contexts:
        yield opened
    assert troubles == []


@pytest.fixture(scope="session")
def farm(tmp_path_factory):
    return farm_night(tmp_path_factory.mktemp("farm"))


@pytest.fixture(scope="session")
def located(tmp_path_factory):
    """A real run of `harness locate`, on a small model with two wrong layers."""
    home = tmp_path_factory.mktemp("located")
    write_model(home)
    fault = "zero-point-ignored@DEPTHWISE_CONV_2D"
    (home / "devices.yaml").write_text(f"devices: {{npu: {{backend: reference, faults: [{fault}]}}}}")
    done = harness("locate", "net.tflite", "--device", "npu", "--out", "out", cwd=home)
    assert done.returncode == 1, done.stderr
    return RunFolder(home / "out")
