"""The page in stock Firefox: each view draws, and what depends most on the browser works."""

import pytest

from tests.report.browser import find_firefox, firefox, needs
from tests.report.runs import PHONES

wait = pytest.importorskip("marionette_driver.wait")
Keys = pytest.importorskip("marionette_driver.keys").Keys


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, folder, fragment=""):
        self.driver.navigate("about:blank")
        self.driver.navigate(f"{folder.path.as_uri()}/index.html#{fragment}")

    def value(self, script):
        return self.driver.execute_script(f"return {script}")

    def until(self, script, wanted=True):
        wait.Wait(self.driver, timeout=30).until(lambda _: self.value(script) == wanted, message=script)

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def press(self, *keys):
        self.driver.actions.sequence("key", "keyboard").send_keys("".join(keys)).perform()

    def go(self, tab):
        self.click(f"#{tab}")
        self.until("document.querySelector('#tabs [aria-current]')?.id", tab)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    needs(find_firefox(), "firefox-esr or firefox on PATH, or in $FIREFOX")
    with firefox(tmp_path_factory.mktemp("firefox")) as driver:
        driver.set_window_rect(width=500, height=750)  # as narrow as its window gets
        yield Page(driver)


# One test, since Firefox is slow to start and xdist would start it for each.
def test_the_page_works_in_firefox(page, farm, located):
    every_view_draws(page, farm)
    every_view_draws(page, located)
    a_failure_is_drawn(page, farm)
    the_matrix_keeps_its_names_and_the_focus(page, farm)
    the_theme_and_the_filters_outlast_a_reload(page, farm)


def every_view_draws(page, folder):
    page.open(folder)
    tabs = page.value("[...document.querySelectorAll('#tabs a')].map((tab) => tab.id)")
    assert len(tabs) >= 7
    shown = {""}
    for tab in reversed(tabs):
        page.go(tab)
        # A view whose script fails would leave the last one there.
        text = page.value("document.getElementById('view').textContent")
        assert text not in shown and "undefined" not in text and "NaN" not in text, tab
        shown.add(text)
        assert page.value("document.documentElement.scrollLeftMax") == 0, tab


def a_failure_is_drawn(page, farm):
    page.open(farm, "view=result&spec=s&on=npu&in=sync&case=biased")
    assert (
        page.value("document.querySelector('.gauge p').textContent") == "Mean error ✗ -0.50 of ±0.40 allowed"
    )
    fills = page.value(
        "[...document.querySelectorAll('.heat rect')].map((cell) => getComputedStyle(cell).fill)"
    )
    assert len(fills) == 3 * 128 and len(set(fills)) > 10


def the_matrix_keeps_its_names_and_the_focus(page, farm):
    page.open(farm, "view=matrix")
    page.value("document.querySelector('.skip').focus()")
    page.press(Keys.ENTER, "t", Keys.ARROW_UP, Keys.END)
    label = f"OP_39 on {PHONES[-1]}: 1 passed"
    page.until("document.activeElement.title", label)
    box = "document.querySelector('.grid thead th:last-child').getBoundingClientRect()"
    page.until(f"Math.abs({box}.x - document.activeElement.parentNode.getBoundingClientRect().x) < 1")
    assert page.value(f"scrollY > 500 && {box}.top >= 0 && {box}.right <= innerWidth")
    page.press(Keys.ENTER)
    page.until("document.activeElement.textContent", "Results")
    page.value("history.back()")
    page.until("document.activeElement.title", label)


def the_theme_and_the_filters_outlast_a_reload(page, farm):
    page.open(farm, "view=results&q=uint8+regression+galaxy")
    page.click(".results a")
    page.click("#theme")
    page.driver.refresh()
    assert page.value("getComputedStyle(document.body).backgroundColor") == "rgb(15, 18, 24)"
    page.go("tab-results")
    assert page.value("[...document.querySelectorAll('.results a')].map((a) => a.textContent)") == ["case_03"]
