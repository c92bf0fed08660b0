"""Run the examples of the manual, and write what they print into it: `python docs/examples.py [PAGE ...]`.

An example is a `python` block, or the `polarseval` commands of a `sh` block. A `text` block right after it shows what
it prints. The examples of one page share their variables and a temporary folder that holds the sample predictions.
"""

import io
import re
import shlex
import shutil
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent

import polars as pl

from polarseval import cli

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"(?P<skipped><!-- not run -->\s*)?```(?P<language>\w*)\n(?P<code>.*?)```(?:\n\n```text\n(?P<shown>.*?)```)?",
    re.DOTALL,
)
ROUNDED = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?)")


def run(page):
    """Each example that has a text block, as a match of BLOCK, with what it prints now."""
    text, variables, results = page.read_text("utf-8"), {"__name__": "example"}, []
    # The width is fixed, or else polars would fit its tables to the terminal.
    with TemporaryDirectory() as folder, chdir(folder), pl.Config(tbl_width_chars=100):
        Path("reports").mkdir()
        shutil.copy(ROOT / "reports" / "predictions.csv", "reports")
        for block in BLOCK.finditer(text):
            if block["skipped"]:
                continue
            before = "\n" * text.count("\n", 0, block.start("code"))  # so that a traceback names the page's line
            assert block["language"] != "text", f"{page.name}:{len(before)}: this text block follows no example"
            printed = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="\n", write_through=True)
            with redirect_stdout(printed), redirect_stderr(printed):
                if block["language"] == "python":
                    exec(compile(before + dedent(block["code"]), page, "exec"), variables)
                elif block["language"] == "sh":
                    run_commands(block["code"], printed.buffer)
            if block["shown"] is not None:
                results.append((block, printed.buffer.getvalue().decode()))
    return results


def run_commands(code, printed):
    """A command must succeed, unless it ends in the comment `# exit status 1`."""
    for line in code.replace("\\\n", "").splitlines():
        if line.startswith("polarseval "):
            expected = 1 if line.endswith("# exit status 1") else 0
            status = cli.main(shlex.split(line, comments=True)[1:])
            assert status == expected, f"Exit status {status} from {line}\n{printed.getvalue().decode()}"


def alike(shown, printed):
    """Whether two outputs are the same, but for a last digit that another processor may round the other way."""
    ours, theirs = ([part.strip() for part in ROUNDED.split(text)] for text in (shown, printed))
    numbers = zip(map(Decimal, ours[1::2]), map(Decimal, theirs[1::2]), strict=True)
    return ours[::2] == theirs[::2] and all(abs(a - b) <= min(last_digit(a), last_digit(b)) for a, b in numbers)


def last_digit(number):
    return Decimal(10) ** number.as_tuple().exponent


def refresh(page):
    text = page.read_text("utf-8")
    for block, printed in reversed(run(page)):
        text = text[: block.start("shown")] + printed + text[block.end("shown") :]
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    for each in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        refresh(each)
