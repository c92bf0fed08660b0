"""The HTML in headless Chromium, from a file, with no network."""

import polars as pl
import pytest

from tests.browser import browser, visit  # noqa: F401
from tests.report.planted import EVERYTHING, HOSTILE, class_scores, hostile_report, two_models

FRAME, COSTS = two_models(), {"fn": 4, "fp": 1}
MARKS = "charts => charts.map(chart => chart.querySelectorAll('.role-mark :is(path, line, text)').length)"
CUT = "tables => tables.filter(table => table.scrollWidth > table.clientWidth).map(table => table.ariaLabel)"
SMALLEST_TEXT = """Math.min(...[...document.querySelectorAll(".chart text")].filter(x => x.getClientRects().length).map(
    x => parseFloat(getComputedStyle(x).fontSize) * Math.hypot(x.getScreenCTM().a, x.getScreenCTM().b)))"""


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    reports = {
        "binary": FRAME.eval.report(score=["old", "new"], costs=COSTS, **EVERYTHING),
        "multiclass": class_scores().eval.report(score=["old", "new"], segments="region"),
        "hostile": hostile_report(" ".join(HOSTILE)),
    }
    for name, report in reports.items():
        report.save(folder / f"{name}.html")
        report.save(folder / f"{name}-live.html", interactive=True)
    return folder, reports


@pytest.fixture
def show(visit, pages):  # noqa: F811
    def open_page(name, **options):
        opened = visit(pages[0] / f"{name}.html", **options)
        if name.endswith("-live"):
            opened.page.wait_for_selector("body[data-ready]")
        return opened

    return open_page


@pytest.mark.parametrize("name", ["binary", "multiclass", "hostile"])
@pytest.mark.parametrize("kind", ["", "-live"])
def test_every_chart_has_marks_and_a_phone_does_not_scroll_sideways(show, pages, name, kind):
    opened = show(name + kind, width=390)
    marks = opened.page.eval_on_selector_all(".chart:visible", MARKS)
    assert len(marks) == len(pages[1][name].charts)
    assert min(marks) > 1
    assert not opened.scrolls_sideways()
    assert opened.page.evaluate(SMALLEST_TEXT) > 9.5
    assert opened.page.eval_on_selector_all(".scroll", CUT) == []
    ids = opened.page.eval_on_selector_all("[id]", "nodes => nodes.map(node => node.id)")
    assert len(set(ids)) == len(ids)
    assert set(opened.page.eval_on_selector_all("a", "links => links.map(link => link.hash.slice(1))")) <= set(ids)
    assert opened.problems == []


def test_the_segment_chart_fits_a_phone_and_has_the_order_of_its_table(show):
    page = show("binary", width=390).page
    assert page.eval_on_selector("#figure-segments .chart:visible", "chart => chart.scrollWidth <= chart.clientWidth")
    labels = page.locator("#figure-segments .chart:visible .role-axis-label text").all_text_contents()
    drawn = [text for text in labels if "=" in text]
    assert drawn == page.locator("#table-segments td:first-child").all_text_contents()
    assert len(drawn) == 9


def test_a_large_matrix_stays_readable_on_a_phone(visit, tmp_path):  # noqa: F811
    frame = pl.DataFrame({"label": range(100, 130), "prediction": range(100, 130)})
    opened = visit(frame.eval.report().save(tmp_path / "report.html"), width=390)
    assert opened.page.evaluate(SMALLEST_TEXT) > 9.5
    assert not opened.scrolls_sideways()


def test_hostile_text_is_shown_as_text(show):
    page = show("hostile-live").page
    for place in ("h1", ".findings strong", "#table-scorecard thead", "#table-segments tbody", "#slider tbody"):
        shown = page.text_content(place)
        assert all(text in shown for text in HOSTILE if text.isprintable())
        assert r"line\nbreak\ bell\x0b\x00" in shown


def test_the_slider_gives_the_counts_of_thresholds(show):
    page = show("binary-live").page
    for model in ("old", "new"):
        page.select_option("#slider select", model)
        for step in ("0", "13", "57"):
            page.fill("#slider input", step)
            shown = dict(page.eval_on_selector_all("#slider output", "all => all.map(x => [x.name, x.value])"))
            row = FRAME.eval.thresholds(score=model, at=[float(shown["threshold"])], metrics="cost", costs=COSTS)
            assert row.select("tp", "fp", "fn", "tn").row(0) == tuple(
                int(shown[cell].replace(",", "")) for cell in ("tp", "fp", "fn", "tn")
            )
            assert shown["cost"] == f"{row['cost'].item():.3f}"


def test_the_interactive_page_reads_without_javascript(visit, pages):  # noqa: F811
    page = visit(pages[0] / "binary-live.html", java_script_enabled=False).page
    assert page.locator(".chart:visible svg").count() == len(pages[1]["binary"].charts)
    assert page.locator("#slider").is_hidden()


def test_dark_mode_has_light_text_in_the_charts_too(show):
    page = show("binary", color_scheme="dark").page
    ink = page.eval_on_selector(".chart .role-axis-label text", "text => getComputedStyle(text).fill")
    assert min(map(int, ink.removeprefix("rgb(").removesuffix(")").split(","))) > 200


def test_a_notebook_shows_the_report_and_keeps_its_own_style(visit, tmp_path):  # noqa: F811
    report = FRAME.eval.report("label", pl.col("new") > 0.5, title='A "quoted" <title>')
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8><h1>Notebook</h1>{report._repr_html_()}", "utf-8")
    page = visit(tmp_path / "notebook.html").page
    inside = page.frame_locator("iframe")
    inside.locator("nav a").last.click()
    assert inside.locator("h1").text_content() == 'A "quoted" <title>'
    assert page.evaluate("getComputedStyle(document.body).display") == "block"
