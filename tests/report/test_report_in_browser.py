"""The report's text at the widths of a phone and of a sheet of A4."""

import re

import numpy as np
import pytest
from helpers.candidates import made_up_candidate
from helpers.reports import make_dataset, run_study
from sklearn.linear_model import LogisticRegression, Ridge

pytestmark = pytest.mark.browser

LONG = ("顧客の年間購入金額（税込み）とても長い名前", "MAXIMUM_WAREHOUSE_MOVEMENT_" * 3)  # noqa: RUF001
PRINTED_WIDTH = 703  # A4 less the style sheet's margins

# Each piece of text that is small, or that crosses an edge of the page or of what holds it.
FAULTS = """() => {
  const faults = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, owner = node.parentElement, range = document.createRange();
    range.selectNode(node);
    const box = range.getBoundingClientRect();
    if (!node.data.trim() || !box.width) continue;
    const size = parseFloat(getComputedStyle(owner).fontSize) * (owner.getScreenCTM?.().a ?? 1);
    const frame = owner.closest("svg, td, th, .scroll, figure, body").getBoundingClientRect();
    const right = Math.min(frame.right, document.documentElement.clientWidth);
    if (size < 10) faults.push(`${size}px: ${node.data}`);
    if (owner.tagName != "PRE" && (box.left < frame.left - 1 || box.right > right + 1))
      faults.push(`cut: ${node.data}`);
  }
  return faults;
}"""


def models(estimator):
    return {
        made_up_candidate(
            f"{LONG[1]} {n}", LONG[1], params={"features": [LONG[0]] * n, "k": n}
        ): estimator
        for n in range(1, 18)
    }


@pytest.fixture(scope="module")
def reports():
    days = np.datetime64("2024-01-01", "us") + np.arange(120).astype("timedelta64[D]")
    datasets = [
        make_dataset(120, list(LONG), names=LONG, segments=["site"]),
        make_dataset(240, [f"{LONG[0]} {n}" for n in range(10)], names=LONG),
        make_dataset(120, names=LONG, target=[LONG[1]], times=days, roles={"time": LONG[0]}),
    ]
    return [
        run_study(each, models(Ridge() if each.classes is None else LogisticRegression())).report()
        for each in datasets
    ]


@pytest.mark.parametrize(
    ("width", "media"), [(390, "screen"), (PRINTED_WIDTH, "print"), (1200, "screen")]
)
def test_no_text_is_small_or_cut_off(browser, reports, width, media):
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.emulate_media(media=media)
    for html in reports:
        page.set_content(html)
        if media == "screen":
            page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
        assert page.evaluate(FAULTS) == []


def test_folded_sections_print_whole(browser, reports):
    page = browser.new_page()
    page.set_content(reports[0])
    folded = page.locator("details:not([open])").first
    height = folded.bounding_box()["height"]
    page.emulate_media(media="print")
    assert folded.bounding_box()["height"] > 10 * height


@pytest.mark.parametrize(("scheme", "paper"), [("light", 1.0), ("light", 0.006), ("dark", 0.009)])
def test_chart_text_stands_out_on_light_and_dark_and_forced_dark_paper(
    browser, reports, scheme, paper
):
    page = browser.new_page(color_scheme=scheme)
    page.set_content(reports[0])
    fill = page.locator("svg text").first.evaluate("text => getComputedStyle(text).fill")
    levels = np.array(re.findall(r"\d+", fill), dtype=float) / 255
    ink = ((levels + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]  # WCAG's luminance
    assert (max(ink, paper) + 0.05) / (min(ink, paper) + 0.05) > 4
