"""The page in a real browser: nothing overlaps, nothing is cut off, and nothing is fetched."""

import os
import shutil

import pytest

import fasteval as fe
from fasteval.report import page

DESKTOP, PHONE = 1280, 360
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]
FAULTS = """() => {
  const faults = [], boxes = [], root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) faults.push("the page scrolls sideways");
  const walker = document.createTreeWalker(document.querySelector("article"), NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, text = node.data.trim(), range = document.createRange();
    if (!text) continue;
    range.selectNodeContents(node);
    const frame = node.parentElement.closest("svg, td, th, article").getBoundingClientRect();
    for (const box of range.getClientRects()) {
      if (!box.width) continue;
      if (box.left < frame.left - 1 || box.right > Math.min(frame.right, root.clientWidth) + 1
          || box.top < frame.top - 2 || box.bottom > frame.bottom + 2) faults.push(`clipped: ${text}`);
      if (box.height < 8) faults.push(`too small: ${text}`);
      // A line's box is taller than its letters, so lines that only touch do not count.
      const slack = box.height / 6, {left, right} = box;
      boxes.push({node, text, left, right, top: box.top + slack, end: box.bottom - slack});
    }
  }
  for (const table of document.querySelectorAll(".fe-table"))
    if (table.scrollWidth > table.clientWidth + 1) faults.push(`a table scrolls: ${table.innerText}`);
  boxes.sort((a, b) => a.top - b.top);
  boxes.forEach((a, index) => {
    for (let next = index + 1; next < boxes.length && boxes[next].top < a.end; next++) {
      const b = boxes[next];
      if (a.node !== b.node && Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.5)
        faults.push(`overlap: ${a.text} / ${b.text}`);
    }
  });
  return faults;
}"""


def absent(what):
    (pytest.fail if "CI" in os.environ else pytest.skip)(f"{what} is not installed")


@pytest.fixture(scope="module")
def browser():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        absent("playwright")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or absent("chromium")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture
def tab(browser):
    opened = browser.new_page(offline=True)
    yield opened
    opened.close()


def faults(tab, html, folder):
    path, found = folder / "report.html", []
    path.write_text(html, encoding="utf-8")
    tab.on("request", lambda request: request.url == path.as_uri() or found.append(f"request: {request.url}"))
    # The page's content policy stops a request before it is made, and says so on the console.
    tab.on("console", lambda message: found.append(f"console: {message.text}"))
    tab.goto(path.as_uri())
    tab.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    for width in (DESKTOP, PHONE):
        tab.set_viewport_size({"width": width, "height": 800})
        found += [f"{width}px, {fault}" for fault in tab.evaluate(FAULTS)]
    return found


@pytest.mark.parametrize("models", [1, 8])
@pytest.mark.parametrize("classes", [2, 10, 101])
def test_scores_are_laid_out_cleanly(tab, tmp_path, scored, classes, models):
    assert faults(tab, page.render(scored(classes, models)), tmp_path) == []
    assert tab.locator("svg[aria-label^='Confusion matrix']").count() == models
    assert tab.locator("script").count() == 0


def test_every_command_is_laid_out_cleanly(tab, tmp_path, document):
    assert faults(tab, page.render(document), tmp_path) == []


def test_twenty_folds_stay_in_sight(tab, tmp_path, ratings):
    report = fe.evaluate(ratings, models=["bias"], split="kfold", folds=20)
    assert faults(tab, report.to_html(), tmp_path) == []


def test_the_check_finds_each_kind_of_fault(tab, tmp_path):
    (tmp_path / "other.css").write_text("")
    html = """<link rel="stylesheet" href="other.css"><article><svg width="100" height="60">
        <text y="20">one</text><text x="5" y="22">two</text><text x="90" y="50">three</text>
        </svg></article>"""
    found = faults(tab, html, tmp_path)
    assert {"360px, overlap: one / two", "360px, clipped: three"} < set(found)
    assert f"request: {(tmp_path / 'other.css').as_uri()}" in found


def test_a_notebook_keeps_its_own_styles(tab, by_eye):
    host = "<div id=host><h1>a</h1><p>b</p><table><tr><td>c</table><pre>d</pre><svg><text>e</text></svg></div>"
    styles = """[...document.querySelectorAll('body, #host *')].map(element => {
        const style = getComputedStyle(element);
        return [...style].filter(key => !/height|block-size|origin/.test(key)).map(key => style[key]);
    })"""
    tab.set_content(f"<!doctype html>{host}")
    alone = tab.evaluate(styles)
    tab.set_content(f"<!doctype html>{host}{page.embedded(by_eye)}")
    assert tab.evaluate(styles) == alone
    assert tab.inner_text(".fasteval-report h1") == "near is best, with RMSE 0.7071"
