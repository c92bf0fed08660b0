"""The examples in the docs print what is shown, links lead somewhere, and the generated reference is current."""

import re

import pytest

from docs import examples, reference

every_page = pytest.mark.parametrize("page", examples.PAGES, ids=lambda page: page.name)


def prose(page):
    return examples.BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@every_page
def test_examples_print_what_is_shown(page):
    for block, printed in examples.run(page):
        if not examples.alike(block["shown"], printed):
            assert block["shown"] == printed, f"If the new output is right, run: python docs/examples.py {page}"


@pytest.mark.parametrize(
    ("printed", "alike"),
    [
        ("auc 0.826 0.000 1.52e-22 417", True),
        ("auc 0.827 -0.000 1.51e-22 417", True),
        ("auc 0.828 0.000 1.52e-22 417", False),
        ("auc 0.8 0.000 1.52e-22 417", False),
        ("auc 0.826 0.000 1.52e-23 417", False),
        ("auc 0.826 0.000 1.52e-22 418", False),
        ("auc 0.826 0.000 417", False),
        ("mcc 0.826 0.000 1.52e-22 417", False),
    ],
)
def test_only_a_last_digit_may_differ(printed, alike):
    assert examples.alike("auc 0.826 0.000 1.52e-22 417", printed) == alike


def test_refreshing_rewrites_only_the_output(tmp_path):
    page = tmp_path / "page.md"
    text = "```python\nx = 2\n```\n\nSo:\n\n```python\nprint(x * 3)\n```\n\n```text\n{}```\n\nEnd.\n"
    page.write_text(text.format("old\n"))
    examples.refresh(page)
    assert page.read_text() == text.format("6\n")


@every_page
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page)))
    for path, anchor in links:
        target = page.parent / (path or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_metric_reference_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.page()
