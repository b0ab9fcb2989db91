import shutil
import sys

import pytest

import linkwise as lw
from linkwise.report.plots import PLOTS
from tests.graphs import pairs, planted

NAMES = ["<script>console.error(1)</script>", "$x$", "<img src=y>", "$a^$", "{{ 7 }}&amp;", "東京"]
ENTRANT = "_<b>$m$</b>"


@pytest.fixture(scope="module")
def result():
    """The likeliest pair is the first two of ``NAMES``, with the others as common neighbours."""
    hubs = [(end, other) for end in NAMES[:2] for other in [*NAMES[2:], *"uvwxyz"]]
    graph = lw.Graph([(f"n{u}", f"n{v}") for u, v in planted(inside=0.45)] + hubs)
    methods = {ENTRANT: "resource-allocation", "random": "random", "<i>": lambda *_: {}["<u>"]}
    return lw.evaluate(graph, methods, repeats=2)


@pytest.fixture(scope="module")
def report(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    result.to_html(path)
    return path


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.mark.parametrize("width", [1280, 360])
def test_the_report_in_a_browser(browser, report, result, width):
    # Without the page's own policy, so that the escaping alone is on trial.
    page = browser.new_page(viewport={"width": width, "height": 800}, bypass_csp=True, offline=True)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.goto(report.as_uri(), wait_until="networkidle")

    assert (requests, complaints) == ([report.as_uri()], [])
    assert page.locator("script, img, b, i, u").count() == 0
    assert page.inner_text("h1") == f"{ENTRANT} did best of 2 methods on this network."
    assert page.locator(".predictions td").all_inner_texts()[:2] == sorted(NAMES[:2])
    assert "KeyError: '<u>'" in page.inner_text(".leaderboard")
    drawn = {text.strip() for text in page.locator("svg text").all_text_contents()}
    assert {"$x$", "$a^$", "<img src=y>", "<script>console.e…", ENTRANT} <= drawn
    assert page.locator("svg").count() == 5 + 6
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_page_under_its_own_policy_logs_nothing(browser, report):
    page, complaints = browser.new_page(offline=True), []
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(report.as_uri())
    assert complaints == []
    assert page.locator("h2").all_inner_texts()[::4] == ["Leaderboard", "Protocol"]


def test_plots_are_figures_of_the_results(result):
    roc = result.plot("roc").axes[0].lines[0].get_xydata()
    area = sum((roc[1:, 0] - roc[:-1, 0]) * (roc[1:, 1] + roc[:-1, 1]) / 2)
    assert area == pytest.approx(result.by_split["auc"][0], abs=0.003)
    steps = result.plot("precision-recall").axes[0].lines[0].get_xydata()
    area = sum((steps[1:, 0] - steps[:-1, 0]) * steps[1:, 1])
    assert area == pytest.approx(result.by_split["average_precision"][0], abs=0.003)
    bars = [bar.get_width() for bar in result.plot().axes[0].patches]
    assert bars == pytest.approx(result.table["ndcg@10"][:2].to_list())
    assert (
        "matplotlib.pyplot" not in sys.modules or not sys.modules["matplotlib.pyplot"].get_fignums()
    )
    with pytest.raises(lw.OptionError, match=", ".join(PLOTS)):
        result.plot("pie")


def test_a_notebook_gets_escaped_html(result):
    for view in result._repr_html_(), result.fit().explain(*NAMES[:2])._repr_html_():
        assert "&lt;" in view
        assert not any(tag in view for tag in ("<script", "<img", "<b>", "<u>"))


@pytest.mark.parametrize(
    ("methods", "words"),
    [
        ("jaccard", "Top predictions"),
        (lambda graph, asked: [0] * len(asked), "Calibration"),
        (lambda graph, asked: None, "No method could be evaluated"),
    ],
)
def test_the_least_of_results_still_makes_a_page(tmp_path, methods, words):
    result = lw.evaluate(pairs("a-b b-c c-d"), methods, negatives="uniform", lists=False, repeats=1)
    result.to_html(tmp_path / "page.html")
    assert words in (tmp_path / "page.html").read_text(encoding="utf-8")
