"""The verdict, remedies and links, in every format."""

import re
import shutil
import subprocess
from html import unescape

import polars as pl
import pytest

from polarseval.report import Report
from polarseval.report.model import Finding, Picture, Section, Verdict
from polarseval.report.tables import table

CALL = """df.eval.calibrate("y", "a`b <i>")"""


def made_by_hand():
    frame = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
    rows = table("a b", "Rows", frame, {"Label": "label", "Score": "score"})
    weak = Finding("segment", "warning", "It is weak", "p = 0.010", rows.anchor(2), remedy=f"Calibrate it:\n{CALL}")
    lost = Finding("drift", "warning", "It drifts", "p = 0.020", rows.anchor(9))
    section = Section.of("segments", [rows, weak, lost])
    picture = Picture("verdict", "ROC", frame.eval.plot.roc())
    verdict = Verdict("new", 0.2, "better", "Use new", "it costs less", section.findings[:1], "table-a b", picture)
    return Report("Title", "Subtitle", [section], verdict)


def test_every_format_has_the_verdict_before_the_findings_and_their_remedies():
    report = made_by_hand()
    for text in (unescape(report.to_html()), report.to_markdown(images="svg"), report.to_markdown(), repr(report)):
        parts = ("Use new", "it costs less", "It is weak", "p = 0.010", "Calibrate it:", CALL)
        assert re.search(".*".join(map(re.escape, parts)), text, re.DOTALL)
    assert "](report_files/verdict.svg)" in report.to_markdown(images="svg")


@pytest.mark.parametrize("dialect", [None, "gfm", "markdown"])
def test_a_link_leads_to_its_row_or_else_to_its_section(dialect):
    report = made_by_hand()
    if dialect is None:
        page = report.to_html().partition("<main>")[2]
    elif shutil.which("pandoc"):
        command, text = ["pandoc", "--from", dialect, "--wrap", "none"], report.to_markdown(images="svg")
        page = subprocess.run(command, input=text, capture_output=True, check=True, text=True).stdout
    else:
        pytest.skip("pandoc is not on PATH")
    whole, caution, *found = re.findall(r'<a href="#(.*?)"', page)
    assert sorted(found) == [caution, "segments"]
    assert all(f'id="{target}"' in page for target in (whole, *found))
    assert "0.400" in page.partition(f'id="{caution}"')[2].partition("</tr>")[0]
    assert f"<code>{CALL}</code>" in unescape(page)


def test_a_users_own_blocks_need_no_macro_for_the_verdict(tmp_path):
    macros = [f"{{% macro {name}(x, linked=false) %}}mine{{% endmacro %}}" for name in ("findings", "table", "figure")]
    (tmp_path / "blocks.html.j2").write_text("".join(macros))
    assert re.search("Use new.*mine", made_by_hand().to_html(templates=tmp_path), re.DOTALL)
