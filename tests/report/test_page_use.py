"""The page on a phone and by keyboard, and what it says of a failure's tensors."""

import pytest
from playwright.sync_api import expect

from tests.report.browser import go
from tests.report.runs import PHONES

PHONE = {"viewport": {"width": 390, "height": 664}}  # what a phone's browser leaves to a page
RESULT = "view=result&spec=s&on=npu&in=sync&case="


@pytest.mark.parametrize("has_scripts", [True, False])
def test_a_phones_first_screen_says_what_changed_on_each_of_eight_devices(visit, farm, has_scripts):
    page = visit(farm, java_script_enabled=has_scripts, **PHONE)
    for number, device in enumerate(PHONES):
        line = page.locator(".news li", has=page.get_by_text(device, exact=True))
        for words in "newly failing", f"OP_{number:02}", "simulated":
            expect(line).to_contain_text(words)
        box = line.bounding_box()
        assert box["y"] + box["height"] <= 664, device


def test_new_and_expected_failures_differ_in_words_and_lead_to_their_own_results(visit, farm):
    page = visit(farm)
    lines = page.locator(".results tbody tr")
    page.locator(".verdict").get_by_text("≡ 1 fail, expected").click()
    expect(lines.locator(".chip")).to_have_text(["≡ fail, expected"])
    page.go_back()
    page.locator(".verdict").get_by_text("✗ 9 fail, new").click()
    expect(lines.locator(".chip")).to_have_text(["✗ fail, new"] * 9)
    page.go_back()
    page.locator(".news").get_by_text("Δ 1 newly passing").click()
    expect(lines.locator("a")).to_have_text(["fixed"])


@pytest.mark.parametrize("view", ["matrix", "times"])
def test_a_scrolled_table_keeps_the_names_of_its_devices_and_rows(visit, farm, view):
    page = visit(farm, f"view={view}", **PHONE)
    row = page.locator(".grid tbody tr", has_text="OP_35").first
    cell, name = row.locator("td").last, page.get_by_role("columnheader", name=PHONES[-1]).first
    cell.evaluate("cell => cell.scrollIntoView({block: 'center'})")
    for part in cell, name, row.locator("th"):
        expect(part).to_be_in_viewport(ratio=0.95)
    assert page.evaluate("scrollY") > 500
    assert name.bounding_box()["x"] == pytest.approx(cell.bounding_box()["x"], abs=1)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    return page.locator(":focus")


def test_any_cell_is_a_few_keys_away_and_back_returns_to_it(visit, farm):
    page = visit(farm, **PHONE)
    expect(press(page, "Tab")).to_have_text("Skip to the table")
    expect(press(page, "Enter", "t")).to_have_text("TILE")
    expect(press(page, "PageUp", "ArrowDown")).to_have_text("OP_31")
    label = f"OP_31 on {PHONES[-2]}: 1 passed"
    expect(press(page, "End", "ArrowLeft")).to_have_accessible_name(label)
    expect(page.locator(".grid [tabindex='0']")).to_have_count(1)
    expect(press(page, "Enter")).to_have_text("Results")
    page.go_back()
    expect(press(page)).to_have_accessible_name(label)
    expect(press(page)).to_be_in_viewport(ratio=0.95)
    expect(press(page, "Tab")).to_have_text("results.jsonl")


def test_show_more_moves_the_focus_to_the_first_that_it_adds(visit, farm):
    page = visit(farm, "view=results")
    links = page.locator(".results a")
    page.get_by_text("Show more").press("Enter")
    expect(links).to_have_count(328)
    expect(links.nth(200)).to_be_focused()
    expect(press(page, "ArrowDown", "Enter")).to_have_role("heading")
    page.go_back()
    expect(links.nth(201)).to_be_focused()
    expect(links.nth(201)).to_be_in_viewport()


def test_the_filters_and_the_theme_outlast_a_result_and_a_reload(visit, farm):
    page = visit(farm, "view=results&status=new&device=imx8mp")
    page.get_by_role("link", name="case_07").click()
    page.get_by_label("light and dark").click()
    expect(page.locator(".title h2")).to_have_text("case_07")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 24)")
    go(page, "Trends")
    go(page, "Results")
    expect(page.locator(".results a")).to_have_text(["case_07"])
    page.get_by_text("Clear").click()
    expect(page.locator(".results a")).to_have_count(200)
    go(page, "Overview")
    go(page, "Results")
    expect(page.locator("[name=device]")).to_have_value("")


def test_a_search_tells_types_apart_and_knows_devices_and_standings(visit, farm):
    page = visit(farm, "view=results")
    for words, names in [
        ("INT8 regression galaxy", ["case_04"]),
        ("uint8 regression galaxy", ["case_03"]),
        ("relu", ["fused"]),
        ("(.*[", []),
    ]:
        page.get_by_label("Search").fill(words)
        expect(page.locator(".results a")).to_have_text(names)


def test_a_fused_layer_is_counted_beside_its_first_operation(visit, farm):
    page = visit(farm, "view=matrix")
    for name in "CONV_2D + others", "int8", "CONV_2D + RELU":
        page.locator(".toggle").filter(has=page.get_by_text(name, exact=True)).click()
    expect(page.locator(".depth-3 th")).to_have_text("fused")


def test_runs_of_one_day_are_labelled_with_their_times(visit, farm):
    chart = visit(farm, "view=trends").locator(".chart").first
    expect(chart).to_contain_text("2001-01-01 06:002001-01-01 18:30")


def test_a_failure_for_bias_draws_it_and_shows_nothing_as_passed(visit, farm):
    page = visit(farm, RESULT + "biased")
    expect(page.locator(".gauge p").first).to_have_text("Mean error ✗ -0.50 of ±0.40 allowed")
    expect(page.get_by_label("Mean error by expected value").locator(".mean")).to_have_count(16)
    expect(page.locator("#view .passed")).to_have_count(0)
    assert "wrong" not in page.inner_text("#view")


def test_heat_maps_give_their_own_ranges_indices_and_batches(visit, farm):
    page = visit(farm, RESULT + "pool_nchw")
    expect(page.locator(".maps figcaption")).to_have_text(
        [
            "Expected 10 to 33in this part: 26 to 33",
            "Actual 9 to 40in this part: 26 to 40",
            "Difference -1 to 7in this part: 0 to 7",
        ]
    )
    expect(page.locator(".heat").first.locator(".index")).to_have_text([*"0123", *"01"])
    page = visit(farm, RESULT + "biased")
    side = [*"01234567"]
    expect(page.locator(".heat").first.locator(".index")).to_have_text(
        [*side, "batch 0", *side, "batch 1", *side]
    )
    expect(page.locator(".divider")).to_have_count(3)
