"""What each number means, how it was tested, and how to get it again."""

from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Any

import polars as pl

from polarseval import __version__
from polarseval.errors import OPTION
from polarseval.metrics.request import request
from polarseval.report import words
from polarseval.report.call import as_code
from polarseval.report.context import ReportContext
from polarseval.report.evidence import LEAST_SHARE, SEARCHES, search_alpha
from polarseval.report.model import Block, Code, Section, Table, Text
from polarseval.report.tables import table

PAIRED_TESTS = {"delong": "DeLong's test", "mcnemar": "McNemar's exact test", "wald": "a paired large-sample test"}


def method(context: ReportContext, blocks: Mapping[str, Table], arguments: Mapping[str, Any]) -> Section:
    tables = {name: block.frame for name, block in blocks.items()}
    names = [*context.metrics, *(tables["calibration"]["metric"] if "calibration" in tables else ())]
    metrics = pl.DataFrame(
        {"metric": name, "question": request(name).metric.question, "formula": request(name).metric.formula}
        for name in dict.fromkeys(names)
    )
    columns: dict[str, Any] = {"Metric": lambda row: words.metric_title(row["metric"])}
    versions = ", ".join(f"{package} {version(package)}" for package in ("polars", "altair"))
    call = "".join(f"    {name}={as_code(value)},\n" for name, value in arguments.items() if value is not None)
    parts: list[Block] = [
        Text(" ".join(_tests(context, tables))),
        Text(" ".join(_searches(context, tables))),
        table(
            "definitions", "Metrics used", metrics, columns | {"Answers": "question", "Formula": "formula"}, labels=3
        ),
        Text(f"Made with polarseval {__version__}, {versions} and seed {context.settings.seed}, by this call:"),
    ]
    return Section("method", "Method", [*parts, Code(OPTION.command or f"df.eval.report(\n{call})")])


def _tests(context: ReportContext, tables: Mapping[str, pl.DataFrame]) -> Iterator[str]:
    yield "Intervals are Wilson's for proportions, and gamma intervals for the rest."
    if context.sample.clusters is not None:
        yield f"They and the tests allow for rows that share a value of {context.title('cluster')}."
    if len(context.models) > 1:
        tests = words.series(PAIRED_TESTS[test] for test in tables["comparisons"]["test"].unique(maintain_order=True))
        yield f"Models are compared by {tests} at the {100 * (1 - context.level):g}% level, with Holm's correction."


def _searches(context: ReportContext, tables: Mapping[str, pl.DataFrame]) -> Iterator[str]:
    yield (
        f"A report also searches for trouble. Its searches share that error rate in {SEARCHES} parts of "
        f"{100 * search_alpha(context.level):g}%, each corrected for the number of things looked at. A difference "
        f"under {LEAST_SHARE:.0%} of the model's error is not called a finding."
    )
    if "per_class" in tables and not (context.binary or context.task.multilabel):
        yield "Each class's recall is tested against that of the other classes."
    if "recommended" in tables and context.binary:
        yield "A recommended threshold's interval holds its close rivals, and it is judged on held-out halves."
    if "calibration" in tables:
        yield f"The calibration slope is tested against 1{', as is observed over expected' * context.binary}."
    if "segments" in tables:
        paired = ", and the two best models against each other within it" * (len(context.models) > 1)
        yield f"Each segment is tested against the others{paired}."
        yield "Crossings are found and confirmed on separate halves."
    if "fairness" in tables:
        yield "Gaps between groups have Newcombe's intervals, widened for the number of pairs."
    if "periods" in tables:
        yield "Periods are tested for outages, steps and trends, with a correction for all that could have been found."
