"""Every view under axe-core, whose `axe.min.js` is named in $AXE_CORE."""

import os
from pathlib import Path

import pytest

from tests.report.browser import go, needs

# What is folded or far down is opened and laid out first, or it would not be checked.
CHECK = """async () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const { violations } = await axe.run({ resultTypes: ["violations"] });
  return violations.flatMap(({ id, nodes }) =>
    nodes.slice(0, 3).map(({ html }) => `${id} in ${location.hash}: ${html}`));
}"""
SCREENS = {"light": {"width": 1280, "height": 800}, "dark": {"width": 390, "height": 664}}


@pytest.fixture(scope="module")
def axe():
    needs(os.environ.get("AXE_CORE"), "axe-core from npm, with the path of its axe.min.js in $AXE_CORE")
    return Path(os.environ["AXE_CORE"]).read_text("utf-8")


@pytest.mark.parametrize("theme", SCREENS)
def test_no_view_has_a_violation(axe, visit, farm, located, theme):
    options = {"color_scheme": theme, "viewport": SCREENS[theme]}
    # One device's results have every sign, in a tenth of the time.
    page = visit(farm, "view=matrix&device=npu&open=TILE&open=TILE/uint8&open=TILE/uint8/plain", **options)
    page.evaluate(axe)
    found = page.evaluate(CHECK)
    for view in page.locator("#tabs a").all_inner_texts():
        go(page, view)
        found += page.evaluate(CHECK)
    for case in "biased", "pool_nchw":
        page.goto(f"{farm.path.as_uri()}/index.html#view=result&spec=s&on=npu&in=sync&case={case}")
        page.get_by_role("heading", name=case).wait_for()
        found += page.evaluate(CHECK)
    page = visit(located, **options)
    page.evaluate(axe)
    for view in "Overview", "Models":
        go(page, view)
        found += page.evaluate(CHECK)
    assert not found, "\n".join(found)
