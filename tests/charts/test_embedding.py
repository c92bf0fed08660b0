"""Charts in other documents, and in a real browser."""

import json
import shutil
import struct
import subprocess
import zipfile
from html import unescape
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import altair as alt
import polars as pl
import pytest

from polarseval import EvalError, charts, embed
from tests.browser import browser, visit  # noqa: F401
from tests.charts.drawing import HOSTILE, PLOTS, other_charts, rows

# The texts of each chart that leave its picture or run into another.
MISPLACED = """() => [...document.querySelectorAll('svg')].flatMap(svg => {
    const frame = svg.getBoundingClientRect(), slack = 2.5;
    const boxes = [...svg.querySelectorAll('text')].filter(t => t.textContent && t.getAttribute('opacity') !== '0')
        .map(t => [t.textContent, t.getBoundingClientRect()]);
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > slack
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > slack;
    return boxes.filter(([, a], i) => a.left < frame.left - slack || a.right > frame.right + slack
        || a.top < frame.top - slack || a.bottom > frame.bottom + slack
        || boxes.slice(0, i).some(([, b]) => meet(a, b)))
        .map(([text]) => svg.getAttribute('aria-label') + ' ' + text);
})"""


def matrix():
    return pl.DataFrame({"label": HOSTILE, "prediction": HOSTILE[::-1]}).eval.plot.confusion()


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    frame = rows().rename({"old": HOSTILE[0], "new": HOSTILE[6]})
    drawn = [draw(frame, "label", [HOSTILE[0], HOSTILE[6]]) for draw in PLOTS.values()]
    drawn += [matrix(), frame.eval.plot.segments(score=HOSTILE[0], segments="region"), *other_charts(HOSTILE).values()]
    path = tmp_path_factory.mktemp("charts") / "gallery.html"
    head = '<!doctype html><meta charset="utf-8"><meta name="color-scheme" content="light dark">'
    path.write_text(head + "".join(embed(chart, caption=HOSTILE[0]) for chart in drawn), encoding="utf-8")
    return path


def test_in_a_browser_every_chart_has_marks_and_whole_separate_labels(visit, gallery):  # noqa: F811
    opened = visit(gallery, width=1600)
    page = opened.page
    assert page.evaluate("[...document.querySelectorAll('figure')].every(f => f.querySelector('.role-mark > *'))")
    assert page.evaluate(MISPLACED) == []
    assert set(page.locator("figcaption").all_inner_texts()) == {HOSTILE[0]}
    assert page.locator("script").count() == 0
    assert opened.problems == []


def test_on_a_dark_phone_charts_fit_and_ids_stay_with_their_chart(visit, gallery):  # noqa: F811
    opened = visit(gallery, width=390, color_scheme="dark")
    page = opened.page
    assert not opened.scrolls_sideways()
    assert (
        page.evaluate("getComputedStyle(document.querySelector('.role-axis-label text')).fill") == "rgb(255, 255, 255)"
    )
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(e => e.id)")
    assert len(ids) == len(set(ids)) > 3
    assert page.evaluate(
        """[...document.querySelectorAll('[clip-path], [fill^=url]')].every(e =>
            e.closest('svg').querySelector((e.getAttribute('clip-path') ?? e.getAttribute('fill')).slice(4, -1)))"""
    )


def test_altairs_own_html_runs_no_label(visit, tmp_path):  # noqa: F811
    matrix().save(tmp_path / "chart.html", inline=True, embed_options={"renderer": "svg"})
    opened = visit(tmp_path / "chart.html")
    opened.page.wait_for_selector(".role-mark > *")
    assert "alert(1)" in opened.page.locator("svg.marks").text_content()
    assert opened.problems == []


def test_the_same_chart_gives_the_same_svg_and_a_name_parts_copies():
    assert charts.to_svg(matrix()) == charts.to_svg(matrix())
    first, second = (ElementTree.fromstring(charts.to_svg(matrix(), name=name)) for name in "ab")
    assert first.find(".//*[@id]").get("id") != second.find(".//*[@id]").get("id")


def test_an_svg_file_is_on_white_and_described():
    content = embed(matrix(), "svg", alt='Errors "by" <class>')
    root = ElementTree.fromstring(content)
    assert root.get("aria-label") == 'Errors "by" <class>'
    assert root.find("{*}rect").get("fill") == "white"
    assert "currentColor" not in content


def test_any_altair_chart_is_made_safe():
    chart = alt.Chart(pl.DataFrame({"a": ["x\x0b"], "b": [1]}), title="t\x00").mark_bar().encode(x="a", y="b")
    assert {"x\\x0b", "t\\x00"} <= {*ElementTree.fromstring(embed(chart, "svg")).itertext()}
    assert charts.to_png(chart).startswith(b"\x89PNG")


@pytest.mark.skipif(shutil.which("pandoc") is None, reason="pandoc is not on PATH")
@pytest.mark.parametrize("link", [None, Path("my charts (1)/a#b%20.png"), "my charts (1)/a.png"])
def test_markdown_reaches_word_with_its_picture_and_text(tmp_path, link):
    if link:
        (tmp_path / link).parent.mkdir()
        (tmp_path / link).write_bytes(charts.to_png(matrix()))
    words = "a](x) *b* <script>`c`|"
    source = embed(matrix(), "markdown", alt=words, caption=words, link=link)

    def pandoc(*arguments):
        command = ["pandoc", "-f", "commonmark", *arguments]
        return subprocess.run(command, input=source.encode(), capture_output=True, cwd=tmp_path, check=True).stdout

    image, caption = json.loads(pandoc("-t", "json"))["blocks"]
    for inlines in (image["c"][0]["c"][1], caption["c"]):
        assert "".join(each.get("c", " ") for each in inlines) == words
    pandoc("-o", "out.docx")
    with zipfile.ZipFile(tmp_path / "out.docx") as word:
        assert any(name.endswith(".png") for name in word.namelist())


@pytest.mark.parametrize(
    "link",
    ["https://example.org/a%20b/roc.svg?raw=true&v=2#top", "../wykresy/zażółć_1.svg", "//example.org/~a/b+c.png"],
)
def test_a_url_is_written_as_given(link):
    assert embed(matrix(), "markdown", alt="Errors", link=link) == f"![Errors]({link})"


@pytest.mark.skipif(shutil.which("pandoc") is None, reason="pandoc is not on PATH")
@pytest.mark.parametrize(
    "link", ["a.png) <b>x</b> (", "<a>.png", "a\\(b.png", 'a "title"', "a?b&copy;c", "a\n\n# b", "a\\"]
)
def test_no_link_breaks_out_of_its_image(link):
    source = embed(matrix(), "markdown", link=link)
    done = subprocess.run(["pandoc", "-f", "commonmark", "-t", "json"], input=source.encode(), capture_output=True)
    (paragraph,) = json.loads(done.stdout)["blocks"]
    (image,) = paragraph["c"]
    assert unquote(image["c"][2][0]) == link


@pytest.mark.parametrize("transformer", ["default", "json", "vegafusion"])
def test_altairs_global_settings_do_not_reach_an_embedded_chart(transformer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chart = alt.Chart(pl.DataFrame({"a": range(5001)})).mark_bar().encode(x="max(a):Q")
    plain = embed(chart)
    with alt.theme.enable("dark"), alt.data_transformers.enable(transformer):
        assert embed(chart) == plain
        assert (alt.theme.active, alt.data_transformers.active) == ("dark", transformer)


def test_a_background_set_on_the_chart_is_kept():
    assert 'fill="navy"' in charts.to_svg(matrix().configure(background="navy"))


@pytest.mark.skipif(shutil.which("pandoc") is None, reason="pandoc is not on PATH")
def test_html_inside_pandocs_markdown_keeps_its_text():
    words = "a *b* _c_ $x$ -- @d `e` [f](g) ~h~ ^i^ \\j 'k' <l> &amp;"
    source = embed(matrix().properties(title=words), caption=words)
    command = ["pandoc", "-f", "markdown", "--wrap=none"]
    html = subprocess.run(command, input=source.encode(), capture_output=True, check=True).stdout.decode()
    assert f">{words}</text>" in unescape(html)
    assert f"\n{words}\n</figcaption>" in unescape(html)


@pytest.mark.parametrize("scale", [1, 2, 3])
def test_a_png_has_the_same_size_on_paper_at_any_scale(scale):
    png, width = (
        charts.to_png(matrix(), scale=scale),
        float(ElementTree.fromstring(embed(matrix(), "svg")).get("width")),
    )
    (pixels,), (per_metre,) = (struct.unpack_from(">I", png, png.index(chunk) + 4) for chunk in (b"IHDR", b"pHYs"))
    assert pixels == pytest.approx(scale * width, abs=1)
    assert pixels / per_metre / 0.0254 == pytest.approx(width / 96, rel=0.01)


def test_refusals():
    for arguments, message in (
        ({"format": "latex"}, "format='latex'"),
        ({"link": "a.svg"}, "link= has no use"),
        ({"format": "svg", "caption": "c"}, "no caption"),
    ):
        with pytest.raises(EvalError, match=message):
            embed(matrix(), **arguments)
    with pytest.raises(EvalError, match="not a DataFrame"):
        embed(rows())
