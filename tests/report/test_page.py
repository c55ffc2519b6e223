"""The page in real Chromium, opened from disk."""

import numpy as np
import pytest
from playwright.sync_api import expect

from harness.ir.signature import F32
from harness.judge import Status
from harness.report import html
from harness.results.records import Identity, Result
from tests.report.browser import go
from tests.report.runs import HOSTILE, SPELT, Computed, make_run, npu, pool_failure, reported, result
from tests.support.graphs import expected, single, tensor

VIEWS = ("Matrix", "Findings", "Results", "Trends", "Times", "Overview")


@pytest.fixture(scope="module")
def nightly(tmp_path_factory):
    home = tmp_path_factory.mktemp("nights")
    before = [result("pool_nchw", operation="AVERAGE_POOL_2D")]
    make_run(home / "monday", before, devices={"npu": npu("0.9")}, started="2001-01-01")
    results = [
        pool_failure(),
        result("pool_nchw", operation="AVERAGE_POOL_2D", device="gpu"),
        result("pool_plain", operation="AVERAGE_POOL_2D", execute_ms=1.5),
        result("add_a", "crash", "the driver died", kind="float32"),
        result("add_a", "pass", kind="float32", mode="burst"),
        result("add_b", "unsupported", "no such type", device="gpu"),
    ]
    return reported(home / "tuesday", results, home, expectations={"add_a": "crash"})


def test_the_first_screen_reads_without_javascript(visit, nightly):
    text = visit(nightly, java_script_enabled=False).inner_text("main")
    for words in "Differs from the baseline", "1 newly failing", "simulated", "npu 1.0", "50.0%", "1 crash":
        assert words in text
    assert "harness run s --case pool_nchw" in text


def test_each_filter_narrows_the_results_and_is_in_the_link(visit, nightly):
    page = visit(nightly, "view=results")
    cases = page.locator(".results tbody a")
    for name, value, names in [
        ("status", "crash", ["add_a"]),
        ("status", "changed", ["pool_nchw", "add_b"]),
        ("type", "float32", ["add_a", "add_a [burst]"]),
        ("device", "gpu", ["add_b", "pool_nchw"]),
        ("mode", "burst", ["add_a [burst]"]),
    ]:
        page.select_option(f"[name={name}]", value)
        expect(cases).to_have_text(names)
        page.get_by_text("Clear").click()
        expect(cases).to_have_count(6)
    page.get_by_label("Search").press_sequentially("ADD died")
    expect(cases).to_have_text(["add_a"])
    page.reload()
    expect(cases).to_have_text(["add_a"])
    go(page, "Matrix")
    expect(page.locator(".toggle")).to_have_text(["ADD"])


def test_the_matrix_opens_down_to_a_case_by_keyboard(visit, nightly):
    page = visit(nightly, "view=matrix")
    for name in "AVERAGE_POOL_2D", "uint8", "nchw":
        toggle = page.get_by_role("link", name=name, exact=True)
        toggle.press("Enter")
        expect(toggle).to_have_attribute("aria-expanded", "true")
        expect(toggle).to_be_focused()
    page.reload()
    expect(page.locator(".depth-3 > *")).to_have_text(["pool_nchw", "✗fail, new", "✓pass"])
    page.get_by_title("pool_nchw on npu: fail").press("Enter")
    expect(page.get_by_role("heading", name="pool_nchw")).to_be_focused()


def test_a_cell_leads_to_a_failure_with_all_its_evidence(visit, nightly):
    page = visit(nightly, permissions=["clipboard-read", "clipboard-write"])
    page.get_by_title("AVERAGE_POOL_2D on npu: 1 newly failing, 1 passed").click()
    expect(page.locator(".results tbody a")).to_have_text(["pool_nchw", "pool_plain"])
    page.get_by_role("link", name="pool_nchw").click()
    expect(page.locator(".node")).to_contain_text("activationRELUlayoutNCHW")
    for words in "scale 0.5, zero point 3", "Errors in steps", "tolerance (±1)", "overflow", 'was "0.9"':
        expect(page.locator("#view")).to_contain_text(words)
    expect(page.locator(".numbers td")).to_have_text(["[0, 2, 1, 3]", "33", "40", "+7"])
    difference = page.get_by_label("Difference, as a heat map")
    expect(difference.locator(".value")).to_have_text([*"0000000", "7"])
    expect(difference.locator("g:has(.wrong) title")).to_have_text("[0, 2, 1, 3]: got 40, expected 33")
    page.click("#channel0-0")
    page.reload()
    expect(difference.locator(".value")).to_have_text(["-1", *"0000000"])
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "harness run s --case pool_nchw"
    page.get_by_role("link", name="log.txt").click()
    expect(page.locator("body")).to_have_text("E npu: overflow")


def test_trends_and_times(visit, nightly):
    page = visit(nightly, "view=trends")
    expect(page.get_by_label("Pass rate: 100%, 50.0%").locator(".rebuilt")).to_have_count(1)
    go(page, "Times")
    expect(page.locator(".grid tbody tr > *")).to_have_text(["AVERAGE_POOL_2D", "1.5"])


def test_a_narrow_dark_screen_needs_no_scrolling_sideways(visit, nightly):
    page = visit(nightly, viewport={"width": 360, "height": 700}, color_scheme="dark")
    for view in VIEWS:
        go(page, view)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, view
    page.locator(".finding h3 a").first.click()
    expect(page.locator(".heat")).to_have_count(3)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 24)")
    page.get_by_label("light and dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")


def test_hostile_names_stay_text_and_their_links_work(visit, tmp_path):
    failure = pool_failure(HOSTILE)
    failure.log = failure.device = HOSTILE
    other = Result(
        HOSTILE, "b", HOSTILE, Status.ERROR, HOSTILE, (HOSTILE,), HOSTILE, artifacts="javascript:x"
    )
    page = visit(reported(tmp_path, [failure, other], devices={HOSTILE: Identity(HOSTILE, HOSTILE, "cpu")}))
    for view in VIEWS:
        go(page, view)
        assert page.locator("img, [href^=javascript], [href*='/../']").count() == 0
    page.get_by_role("link", name="AVERAGE_POOL_2D (uint8)").click()
    expect(page.locator(".title h2")).to_have_text(SPELT)
    expect(page.locator("pre")).to_have_text(SPELT)


@pytest.mark.parametrize(("lost", "verdict"), [(0, "Nothing ran"), (3, "Infrastructure failure")])
def test_an_empty_or_lost_run_has_a_sensible_page(visit, tmp_path, lost, verdict):
    page = visit(reported(tmp_path, [result(f"c{n}", "lost", "unplugged") for n in range(lost)]))
    expect(page.locator("h1")).to_have_text(verdict)
    expect(page.locator("#view")).to_contain_text("unplugged" if lost else "no results")
    for view in VIEWS:
        go(page, view)
        assert not [word for word in ("NaN", "undefined", "100%") if word in page.inner_text("main")]
    page.goto(f"{page.url}view=result&case=gone&status=constructor")
    expect(page.locator("#view")).to_contain_text("no such result")


def test_nan_and_zero_sized_outputs_are_shown_as_they_are(visit, tmp_path):
    def failure(name, want, got):
        return Computed(single("ABS", [tensor(F32, want)], expected(F32, want), name), [np.float32(got)])

    failures = [failure("nan", [1, 2], [np.nan, np.inf]), failure("empty", [1, 2], np.zeros((0, 2)))]
    page = visit(reported(tmp_path, failures), "view=results")
    page.get_by_role("link", name="nan").click()
    expect(page.get_by_label("Actual, as a heat map").locator(".value")).to_have_text(["NaN", "∞"])
    expect(page.locator(".maps figcaption").nth(1)).to_have_text("Actual nothing finite")
    expect(page.locator(".column").last).to_have_text("2NaN, ∞")
    page.go_back()
    page.get_by_role("link", name="empty").click()
    expect(page.locator("#view")).to_contain_text("float32 [0, 2]no elements")


def test_the_page_says_what_was_left_out_and_where_it_is(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(html.data, "_EXHIBITS_KEPT", 1)
    page = visit(reported(tmp_path, [pool_failure("first"), pool_failure("second")]))
    expect(page.locator(".omissions")).to_contain_text("logs of 1 failure, which are in failures/")
    go(page, "Results")
    page.get_by_role("link", name="second").click()
    assert (tmp_path / page.locator(".notice a").get_attribute("href") / "actual_0.npy").is_file()
