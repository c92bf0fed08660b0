"""The commands. They import what is heavy only when they run, so that --help is quick."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import click
import polars as pl

import polarseval
from polarseval.cli import options
from polarseval.cli.call import Call
from polarseval.cli.reading import read
from polarseval.cli.reading.sources import find, protect
from polarseval.cli.terminal import say, show, side_by_side
from polarseval.inputs.options import IntervalMethod, MetricOptions

FILES = """FILE is CSV or TSV, Parquet, Arrow, JSON Lines, a workbook or ARFF; a glob; a folder of Parquet; or - for
standard input. Text may be gzipped. Exit status: 0 done, 1 a requirement failed, 2 bad input."""

form_option = click.option(
    "--format", "form", type=click.Choice(["table", "json", "csv"]), default="table", show_default=True
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120}, epilog=FILES)
@click.version_option(polarseval.__version__)
def command() -> None:
    """Evaluate classifiers from files of predictions.

    \b
      polarseval metrics scores.csv --label churned --score new --require 'auc>=0.8'
      polarseval report scores.csv --label churned --score old --score new -o report.html
    """


@command.command(epilog=FILES)
@options.columns
@options.column("--by", multiple=True, help="Measure each value of this column apart. Repeatable.")
@click.option("--metric", "names", multiple=True, metavar="NAME", help="From `polarseval catalog`. Repeatable.")
@form_option
@options.measures
@click.option("--ci-method", type=click.Choice(get_args(IntervalMethod)), help="[default: auto]")
@click.option("--bins", type=int, help="For ece and mce.  [default: 10]")
@click.option("--binning", type=click.Choice(["uniform", "quantile"]), help="For ece and mce.  [default: uniform]")
@options.spelling
def metrics(files: Sequence[str], names: Sequence[str], form: str, **given: Any) -> int:
    """Print metrics, and check them against requirements.

    \b
      polarseval metrics scores.csv --label churned --score new --ci 0.95 --require 'auc.lower>=0.8'
    """
    call = Call(given)
    rows = read(find(files), call.wanted, call.spelling)
    result = call.measure(rows, [name.strip().lower() for each in names for name in each.split(",")], **call.keywords)
    wide = form == "table" and call.several and result.height
    show(side_by_side(result, given["by"]) if wide else result, form)
    return _verdict(call, result, given["by"])


@command.command(epilog=FILES)
@options.columns
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="The report: .html, .md or .json.",
)
@options.column("--segment", "segments", multiple=True, help="Look for weak segments here. Repeatable.")
@options.column("--time", help="Dates or numbers, to follow the models over time.")
@options.column("--group", help="Measure fairness between these groups.")
@click.option("--metric", metavar="NAME", help="The metric that ranks the models.")
@click.option("--title", help="The report's heading.")
@click.option("--interactive", is_flag=True, help="HTML with tooltips and a threshold slider.")
@click.option("--images", type=click.Choice(["svg", "png", "none"]), default="svg", help="Of Markdown.  [default: svg]")
@click.option("--templates", type=click.Path(exists=True, file_okay=False), help="Templates that override the usual.")
@options.measures
@options.spelling
def report(
    files: Sequence[str], output: Path, interactive: bool, images: Any, templates: str | None, **given: Any
) -> int:
    """Write a report, and print its findings.

    \b
      polarseval report scores.csv --label churned --score old --score new --segment region -o report.html
    """
    from polarseval.report.document import format_of

    call = Call(given)
    sources = find(files)
    protect(sources, output)
    format_of(output)
    rows = read(sources, call.wanted, call.spelling)
    # Gates first, so that a mistake in one is found before anything is written.
    known = {"label", "prediction", *MetricOptions.__optional_keys__}
    shared = {name: value for name, value in call.keywords.items() if name in known}
    result = call.measure(rows, [gate.metric for gate in call.gates], **shared) if call.gates else pl.DataFrame()
    made = polarseval.Eval(rows).report(**call.keywords)
    made.save(output, interactive=interactive, images=None if images == "none" else images, templates=templates)
    for finding in made.findings:
        say(f"- {finding}")
    say(f"Wrote {output}")
    return _verdict(call, result, ())


@command.command()
@form_option
def catalog(form: str) -> None:
    """List the metrics."""
    listed = polarseval.catalog()
    if form != "json":
        listed = listed.with_columns(pl.col("options", "averages").list.join(" "))
    show(listed.select("metric", "inputs", "direction", "question") if form == "table" else listed, form)


def _verdict(call: Call, result: pl.DataFrame, by: Sequence[str]) -> int:
    failures = [line for gate in call.gates for line in gate.failures(result, by, call.several)]
    for line in failures:
        say(f"Failed {line}")
    return 1 if failures else 0
