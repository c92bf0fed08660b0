"""The commands. The library imports what is heavy only when it is used, so that --help is quick."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import polars as pl

import polarseval
from polarseval.cli import options, terminal
from polarseval.cli.call import Call
from polarseval.cli.reading import sources
from polarseval.errors import require_choice

FILES = """FILE is CSV or TSV, Parquet, Arrow, JSON Lines, a workbook, ARFF or Weka's predictions; a glob; a folder of
Parquet; or - for standard input. Any may be gzipped. Exit status: 0 done, 1 a requirement failed, 2 bad input."""


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120}, epilog=FILES)
@click.version_option(polarseval.__version__)
def command() -> None:
    """Evaluate classifiers from files of predictions.

    \b
      polarseval metrics scores.csv --label churned --score new --require 'auc>=0.8'
      polarseval compare old.csv new.csv --id customer --label churned --require 'new-old:auc.lower>=-0.005'
      polarseval report scores.csv --label churned --score old --score new -o report.html
    """


@command.command(params=[*options.COLUMNS, *options.METRICS, *options.MEASURES, *options.READING], epilog=FILES)
def metrics(files: Sequence[str], names: Sequence[str], form: str, **given: Any) -> int:
    """Print metrics, and check them against requirements.

    \b
      polarseval metrics scores.csv --label churned --score new --ci 0.95 --require 'auc.lower>=0.8'
    """
    call = Call(given)
    rows = call.read(sources.find(files))
    result = call.measure(rows, _split(names))
    failures = [*call.failures(rows, result)]
    call.note_dropped(rows, result["metric"].unique().to_list())
    wide = form == "table" and len(call.models) > 1 and result.height
    terminal.show(terminal.side_by_side(result, given["by"]) if wide else result, form)
    return _status(failures)


@command.command(params=[*options.COLUMNS, *options.COMPARE, *options.MEASURES, *options.READING], epilog=FILES)
def compare(files: Sequence[str], names: Sequence[str], form: str, **given: Any) -> int:
    """Print paired differences between models, and check them against requirements.

    \b
      polarseval compare scores.csv --label churned --score old --score new --baseline old --metric auc,f1
      polarseval compare old.csv new.csv --id customer --label churned --require 'new-old:auc.lower>=-0.005'
    """
    call = Call(given)
    rows = call.read(sources.find(files))
    result = call.compare(rows, _split(names))
    failures = [*call.failures(rows)]
    call.note_dropped(rows, result["metric"].unique().to_list())
    terminal.show(result, form)
    return _status(failures)


@command.command(params=[*options.COLUMNS, *options.REPORT, *options.MEASURES, *options.READING], epilog=FILES)
def report(files: Sequence[str], output: str, fail_on: Sequence[str], **given: Any) -> int:
    """Write a report, and print its verdict and findings.

    \b
      polarseval report scores.csv --label churned --score old --score new --segment region -o report.html
    """
    from polarseval.report import evidence
    from polarseval.report.document import format_of

    kinds = _split(fail_on)
    for kind in kinds:
        require_choice("fail_on", kind, ("any", *evidence.KINDS))
    saving = {name: value for name in ("interactive", "images", "templates") if (value := given.pop(name))}
    if saving.get("images") == "none":
        saving["images"] = None
    call, paths = Call(given), sources.find(files)
    sources.protect(paths, Path(output))
    format_of(Path(output))
    rows = call.read(paths)
    # Gates first, so that a mistake in one is found before anything is written.
    intervals = () if any(gate.column != "value" for gate in call.gates) else ("ci", "cluster")
    unused = ("segments", "time", "group", "title", "seed", "margin", "at_least", "at_most", "examples", *intervals)
    failures = [*call.failures(rows, call.measure(rows, [], without=unused))] if call.gates else []
    made = polarseval.Eval(rows).report(**call.for_report())
    made.save(output, **saving)
    call.note_dropped(rows)
    for line in [str(made.verdict), *(f"- {finding}" for finding in made.findings), f"Wrote {output}"]:
        terminal.say(line)
    # The report opens with only some of the findings. The sections have them all.
    warnings = [each for section in made.sections for each in section.findings if each.tone == "warning"]
    for kind in kinds:
        if found := [each for each in warnings if kind in ("any", each.kind)]:
            failures.append(f"--fail-on {kind}: {found[0]}" + f" And {len(found) - 1:,} more." * (len(found) > 1))
    return _status(failures)


@command.command(params=[options.FORMAT])
def catalog(form: str) -> None:
    """List the metrics."""
    listed = polarseval.catalog()
    if form != "json":
        listed = listed.with_columns(pl.col("options", "averages").list.join(" "))
    terminal.show(listed.select("metric", "inputs", "direction", "question") if form == "table" else listed, form)


def _split(names: Sequence[str]) -> list[str]:
    return [name.strip().lower() for each in names for name in each.split(",")]


def _status(failures: Sequence[str]) -> int:
    for line in failures:
        terminal.say(f"Failed {line}")
    return 1 if failures else 0
