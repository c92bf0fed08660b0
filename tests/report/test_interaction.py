"""The interactive page under a mouse in Chromium and in Firefox, and under a finger on a phone."""

from types import SimpleNamespace

import pytest

from tests.browser import browser  # noqa: F401
from tests.firefox import firefox_tab
from tests.report.planted import two_models

FRAME = two_models(rows=600)
# Polled, since Vega draws a moment after the event.
UNTIL = "new Promise(done => { const end = Date.now() + 15000, look = () => %s ? done(true) : Date.now() > end ? done(false) : setTimeout(look, 20); look() })"  # noqa: E501
PANEL = "Object.fromEntries([...document.querySelectorAll('#slider output')].map(x => [x.name, x.value]))"
FADED = "document.querySelectorAll(\"#figure-roc .role-mark [opacity='0.06']\")"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    (folder / "elsewhere.html").write_text("<title>Elsewhere</title>")
    report = FRAME.eval.report(score=["old", "new"], costs={"fn": 4, "fp": 1}, segments="region", threshold=0.5)
    return report.save(folder / "report.html", interactive=True)


@pytest.fixture(scope="module", params=["chromium", "touch", "firefox"])
def user(request, browser, saved, tmp_path_factory):  # noqa: F811
    """The open `page`, and how this user would `click` or `point` at a place."""

    def arrive(page, click, point):
        page.goto(saved.as_uri())
        assert page.evaluate(UNTIL % "'ready' in document.body.dataset")
        return SimpleNamespace(page=page, click=click, point=point)

    if request.param == "firefox":
        with firefox_tab(tmp_path_factory.mktemp("profile")) as tab:
            yield arrive(tab, tab.click, tab.move)
        return
    touch = request.param == "touch"
    phone = {"has_touch": True, "is_mobile": True, "viewport": {"width": 390, "height": 844}}
    with browser.new_context(offline=True, **phone if touch else {}) as context:
        page = context.new_page()
        yield arrive(page, *[page.touchscreen.tap] * 2 if touch else (page.mouse.click, page.mouse.move))


def centre(page, selector):
    """Of the first match that is shown, once it is scrolled into view."""
    return page.evaluate(
        f"""(() => {{ const node = [...document.querySelectorAll("{selector}")].find(x => x.getClientRects().length);
        node.scrollIntoView({{ block: "center" }}); const box = node.getBoundingClientRect();
        return [box.x + box.width / 2, box.y + box.height / 2] }})()"""
    )


def tooltip_near(user, selector, off=2):
    x, y = centre(user.page, selector)
    user.point(x + off, y + off)
    return user.page.evaluate("[...document.querySelectorAll('.tooltip:not([hidden]) > *')].map(x => x.textContent)")


def test_a_second_click_in_the_legend_undoes_the_first(user):
    for _ in range(2):
        user.click(*centre(user.page, "#figure-roc .role-legend-label text"))
        assert user.page.evaluate(UNTIL % f"{FADED}.length")
        assert "#0072B2" not in user.page.evaluate(f"[...{FADED}].map(x => x.getAttribute('stroke'))")
        user.click(*centre(user.page, "#figure-roc .role-legend-label text"))
        assert user.page.evaluate(UNTIL % f"!{FADED}.length")


def test_a_tooltip_gives_the_rates_of_the_threshold_in_use(user):
    said = tooltip_near(user, "#figure-roc .mark-symbol.role-mark path")
    row = FRAME.eval.thresholds(score="old", at=[0.5], metrics=["recall", "precision"]).row(0, named=True)
    values = dict(zip(said[1::2], said[2::2], strict=True))
    assert said[0].startswith("old")
    for name in ("threshold", "recall", "precision"):
        assert float(values[name.title()]) == pytest.approx(row[name], abs=1e-4)


def test_a_tooltip_names_its_segment_and_needs_no_exact_hit(user):
    assert tooltip_near(user, "#figure-segments .mark-symbol.role-mark path")[1].startswith("region = ")
    user.click(*centre(user.page, "#figure-gains h3"))
    assert user.page.evaluate("document.querySelector('.tooltip').hidden")
    assert "Threshold" in tooltip_near(user, "#figure-gains .mark-symbol.role-mark path", off=35)


def test_back_restores_the_controls_and_the_panel_alike(user, saved):
    page, first = user.page, user.page.evaluate(PANEL)
    page.evaluate(
        """(menu => { menu.value = "old"; menu.dispatchEvent(new Event("change", { bubbles: true })) })(
        document.querySelector("#slider select"))"""
    )
    user.click(*centre(page, "#slider input"))
    page.evaluate("document.querySelector('#slider input').focus()")
    before = page.evaluate(PANEL)
    page.keyboard.press("ArrowRight")
    left = page.evaluate(PANEL)
    assert first != left != before
    page.goto(saved.with_name("elsewhere.html").as_uri())
    page.go_back()
    assert page.evaluate(UNTIL % "document.body?.dataset.ready === ''")
    assert page.evaluate(PANEL) == left
    assert page.evaluate("document.querySelector('#slider select').value") == "old"


def test_a_link_lights_the_row_that_it_leads_to(user):
    row = "document.getElementById('row-scorecard-2')"
    shade = f"getComputedStyle({row}.cells[1]).backgroundColor + getComputedStyle({row}).backgroundColor"
    unlit = user.page.evaluate(shade)
    user.page.evaluate("location.hash = 'row-scorecard-2'")
    assert user.page.evaluate(UNTIL % f"{shade} != '{unlit}'")
    assert user.page.evaluate(UNTIL % f"Math.abs({row}.getBoundingClientRect().top - 300) < 200")
