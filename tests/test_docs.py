"""The examples in the docs run, their links lead somewhere, and the generated reference is current."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run -->\s*)?```(\w*)\n(.*?)```", re.DOTALL)


def examples(page):
    return [
        (language, dedent(code)) for skipped, language, code in BLOCK.findall(page.read_text("utf-8")) if not skipped
    ]


def commands(page):
    lines = [
        line for language, code in examples(page) if language == "sh" for line in code.replace("\\\n", "").splitlines()
    ]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("polarseval ")]


def scripts(page):
    return [code for language, code in examples(page) if language == "python"]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if scripts(page) or commands(page)], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path):
    (tmp_path / "reports").mkdir()
    shutil.copy(ROOT / "reports" / "predictions.csv", tmp_path / "reports")
    (tmp_path / "example.py").write_text("\n".join(scripts(page)), "utf-8")
    for arguments in (["example.py"], *(["-m", "polarseval.cli", *command] for command in commands(page))):
        done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_metric_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs" / "reference.py"))
    assert reference["PAGE"].read_text("utf-8") == reference["page"]()
