"""HTML, Markdown, JSON and the notebook, and how they are saved."""

import json
import re
import shutil
import subprocess
import zipfile
from html import unescape
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import altair as alt
import numpy as np
import polars as pl
import pytest

from polarseval import EvalError
from polarseval.report import words
from polarseval.report.model import Finding, Picture, Section, Text
from tests.report.planted import EVERYTHING, HOSTILE, hostile_report, simulate, two_models

needs_pandoc = pytest.mark.skipif(not shutil.which("pandoc"), reason="pandoc is not on PATH")
OPTIONS = {"score": ["old", "new"], "costs": {"fn": 4, "fp": 1}, **EVERYTHING}


@pytest.fixture(scope="module")
def report():
    return two_models().with_columns(email=pl.lit("secret@example.org")).eval.report(**OPTIONS)


def test_the_same_input_gives_the_same_text(report):
    again = two_models().eval.report(**OPTIONS)
    assert again.to_html() == report.to_html()
    assert again.to_markdown(images="svg") == report.to_markdown(images="svg")


def test_the_users_global_settings_change_nothing(tmp_path):
    def written(name):
        report = two_models(rows=300).eval.report(score="new", time="day")
        report.save(tmp_path / name / "report.html", interactive=True)
        report.save(tmp_path / name / "report.md", images="png")
        return {path.name: path.read_bytes() for path in (tmp_path / name).rglob("*.*")}

    plain = written("plain")
    with (
        alt.theme.enable("dark"),
        alt.data_transformers.enable("vegafusion"),
        pl.Config(float_precision=1, thousands_separator=".", decimal_separator=",", engine_affinity="in-memory"),
        np.printoptions(precision=1, legacy="1.13"),
    ):
        alt.data_transformers.consolidate_datasets = False
        assert written("styled") == plain
        assert (alt.theme.active, alt.data_transformers.consolidate_datasets) == ("dark", False)


def test_html_is_small_self_contained_and_free_of_rows(report):
    static, live = report.to_html(), report.to_html(interactive=True)
    assert "<script" not in static
    assert not re.search(r'(src|href)="(?!#|data:)', static)
    assert static.count("<figure") == len(report.charts)
    assert len(static.encode()) < 500_000
    assert len(live.encode()) < 1_600_000
    assert "secret" not in live + json.dumps(report.to_dict())


def test_many_models_and_segments_stay_within_the_limits():
    models = {f"model {i}": {"apart": 1 + i / 10} for i in range(8)}
    frame = simulate(rows=20_000, **models).with_columns(shop=(pl.row_index() % 600).cast(str))
    report = frame.eval.report(score=list(models), **EVERYTHING | {"segments": "shop"})
    assert len(report.to_html().encode()) < 500_000
    assert len(report.to_html(interactive=True).encode()) < 1_600_000
    assert len(report.to_dict()["tables"]["segments"]) == 600


@pytest.mark.parametrize(("images", "start"), [("svg", b"<svg"), ("png", b"\x89PNG")])
def test_markdown_links_to_the_images_beside_it(tmp_path, images, start):
    report = two_models().eval.report("label", pl.col("new") > 0.5, segments="region")
    path = report.save(tmp_path / "new" / "my (1).md", images=images)
    links = re.findall(r"!\[.*\]\((.*)\)", path.read_text())
    assert path.read_text().count("  \n![") == len(links)  # alone in a paragraph, pandoc would repeat its title
    assert links == [f"my%20%281%29_files/{name}.{images}" for name in ("verdict", "confusion", "segments")]
    assert (path.parent / "my (1)_files" / f"segments.{images}").read_bytes().startswith(start)


def test_a_folder_that_is_a_url_is_kept(report):
    folder = "https://example.org/a%20b"
    assert f"]({folder}/roc.svg)" in report.to_markdown(images="svg", folder=folder)


def test_a_figures_name_never_becomes_a_folder(tmp_path):
    frame = two_models()
    section = Section("extra", "Extra", [Picture("of a/b", "ROC", frame.eval.plot.roc(score="new"))])
    path = frame.eval.report("label", pl.col("new") > 0.5).with_section(section).save(tmp_path / "r.md")
    link = re.findall(r"!\[ROC\]\((.*)\)", path.read_text())[0]
    assert tmp_path / unquote(link) in (tmp_path / "r_files").iterdir()


def test_options_that_a_format_would_ignore_are_refused(report, tmp_path):
    with pytest.raises(EvalError, match="Only Markdown takes images='png'"):
        report.save(tmp_path / "r.html", images="png")
    with pytest.raises(EvalError, match="without templates"):
        report.save(tmp_path / "r.json", templates=tmp_path)
    with pytest.raises(EvalError, match="folder= has no use"):
        report.to_markdown(folder="images")


@needs_pandoc
def test_pandoc_makes_a_word_file_with_tables_and_images(tmp_path):
    report = two_models().eval.report("label", pl.col("new") > 0.5, segments="region")
    report.save(tmp_path / "report.md", images="png")
    subprocess.run(["pandoc", "report.md", "-o", "report.docx"], cwd=tmp_path, check=True)
    with zipfile.ZipFile(tmp_path / "report.docx") as word:
        assert sum(name.endswith(".png") for name in word.namelist()) == len(report.charts)
        assert word.read("word/document.xml").count(b"<w:tbl>") == len(report.tables)


def test_the_summary_fits_a_pull_request(report):
    assert "![" not in report.to_markdown()
    assert report.findings[0].claim in report.to_markdown()
    long = report.with_section(Section("notes", "Notes", [Text("word " * 20_000)])).to_markdown()
    assert len(long) <= 65_536
    assert "Left out for length: Notes." in long


def test_json_is_strict_and_unrounded(tmp_path):
    frame = two_models()
    report = frame.eval.report(score="new", costs={"fn": 0, "fp": 1}, time="day")
    found = json.loads(report.save(tmp_path / "r.JSON").read_text(), parse_constant=pytest.fail)
    assert found == report.to_dict()
    assert found["tables"]["scorecard"][1]["value"] == pytest.approx(frame.eval.auc(score="new").item(), abs=1e-12)
    assert found["tables"]["recommended"][0]["threshold"] == found["verdict"]["threshold"] == "inf"


@pytest.fixture(scope="module")
def hostile():
    return hostile_report(" ".join(HOSTILE))


SHOWN = " ".join(HOSTILE).replace("\n", r"\n").replace("\x0b", r"\x0b").replace("\x00", r"\x00")


@needs_pandoc
@pytest.mark.parametrize("dialect", ["gfm", "markdown"])
def test_hostile_text_stays_text_in_markdown(hostile, dialect):
    def html(report):
        command = ["pandoc", "--from", dialect, "--wrap", "none"]
        text = report.to_markdown(images="svg") + report.to_markdown()
        return subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout.decode()

    def tags(page):
        return [tag for tag in re.findall(r"<(\w+)", page) if not tag.startswith("col")]

    page = html(hostile)
    assert tags(page) == tags(html(hostile_report("plain")))
    assert f"Use {SHOWN}1" in unescape(page)


def test_hostile_text_stays_text_in_json_images_and_the_terminal(hostile, tmp_path):
    assert json.loads(hostile.save(tmp_path / "r.json").read_bytes())["title"] == " ".join(HOSTILE)
    assert repr(hostile).startswith(SHOWN)
    assert repr(hostile).count("\n") == len(hostile.findings) + 1
    hostile.save(tmp_path / "r.md")
    tags = {
        node.tag.rpartition("}")[2] for path in tmp_path.glob("r_files/*") for node in ElementTree.parse(path).iter()
    }
    assert "text" in tags
    assert not tags & {"script", "b"}


def test_templates_override_a_block_or_a_file(report, tmp_path):
    (tmp_path / "report.html.j2").write_text(
        '{% extends "default/report.html.j2" %}{% block footer %}<p>By {{ "R&D" }}</p>{% endblock %}'
    )
    (tmp_path / "report.css").write_text("body { color: teal }")
    page = report.to_html(templates=tmp_path)
    assert all(part in page for part in ("<p>By R&amp;D</p>", "color: teal", 'id="findings"'))
    (tmp_path / "summary.md.j2").write_text("{{ report.absent }}")
    with pytest.raises(EvalError, match="absent"):
        report.to_markdown(templates=tmp_path)
    with pytest.raises(EvalError, match="not a folder"):
        report.to_html(templates=tmp_path / "absent")


def test_a_failed_save_leaves_the_old_files_and_no_litter(report, tmp_path, monkeypatch):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(EvalError, match=r"\.html, \.md or \.json"):
        report.save(tmp_path / "report.pdf")
    with pytest.raises(EvalError, match="Only HTML"):
        report.save(tmp_path / "report.md", interactive=True)
    with pytest.raises(EvalError, match="Cannot write"):
        report.save(path / "inside.html")

    def fill_the_disk(draft, content):
        draft.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(EvalError, match="No space left"):
        report.save(path)
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"report.html": "old"}


def test_an_added_section_stands_before_the_method_and_brings_its_findings(report):
    finding = Finding("experiment", "warning", "It fails", "p = 0.010", size=1)
    extended = report.with_section(Section("extra", "Extra", [Text("More.")], [finding]), without={"nothing"})
    assert [section.name for section in extended.sections][-2:] == ["extra", "method"]
    assert extended.findings[0].text == "It fails (p = 0.010)."
    assert {each.kind for each in report.findings} - {each.kind for each in extended.findings} == {"nothing"}


def test_the_call_in_the_method_section_reproduces_the_report():
    df = two_models()
    report = df.eval.report(score=pl.col("new"), segments=["region"], costs={(1, 0): 3}, seed=5)
    assert eval(report.sections[-1].blocks[-1].text, {"df": df, "pl": pl}).to_dict() == report.to_dict()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.81234, "0.812"),
        (-0.0, "0.000"),
        (0.00042, "0.00042"),
        (0.99996, "0.999960"),
        (1234.5, "1,234"),
        (None, "n/a"),
    ],
)
def test_numbers_are_never_passed_off_as_zero_or_one(value, text):
    assert words.number(value) == text


@pytest.mark.parametrize(
    ("value", "text"), [(2 / 3, "0.6666"), (0.699999988079071, "0.7"), (0.99991237, "0.99991237"), (-1.23456, "-1.235")]
)
def test_a_printed_threshold_still_flags_its_own_score(value, text):
    assert words.threshold(value) == text
