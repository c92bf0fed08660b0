"""The commands' options. Each is named after the library's keyword, and has no default, so that the library's holds."""

from typing import Any, get_args

import click

from polarseval.inference.paired import TESTS
from polarseval.inputs.options import IntervalMethod, Missing, Weighting


def _one(names: str, kind: Any, help: str, **details: Any) -> click.Option:
    """`kind` is a type, a tuple of choices, or for text the word that stands for it in --help."""
    details["metavar" if isinstance(kind, str) else "type"] = click.Choice(kind) if isinstance(kind, tuple) else kind
    return click.Option(names.split(), help=help, **details)


def _many(names: str, word: str, help: str) -> click.Option:
    return _one(names, word, f"{help} Repeatable.", multiple=True)


FORMAT = _one("--format form", ("table", "json", "csv"), "[default: table]", default="table")

COLUMNS = [
    click.Argument(["files"], nargs=-1, required=True, metavar="FILE..."),
    _one("--label", "COLUMN", "The true class.  [default: label]", default="label"),
    _many("--prediction", "COLUMN", "A model's predicted class."),
    _many("--score", "COLUMN", "A model's score, higher for the positive class."),
    _many("--confidence", "COLUMN", "The probability of the predicted class, one for each --prediction."),
    _many("--class-score", "CLASS=COLUMN", "One class's score."),
    _many("--id", "COLUMN", "Matches the models' rows of one example. Without --model, each file is a model."),
    _one("--model", "COLUMN", "Names each row's model, in long format."),
    _one("--pool", bool, "The files are parts of one table, though they look alike.", flag_value=True, default=None),
    _one("--positive", "CLASS", "The positive class.  [default: 1 or true]"),
    _many("--class classes", "CLASS", "All the classes, in order."),
    _many("--threshold", "[NAME=]NUMBER", "Flag from this score up, by default 0.5. NAME is a model or class."),
    _one("--logits/--no-logits", bool, "Whether the scores are logits.", default=None),
    _one("--unknown", ("wrong",), "Count a prediction that is no class as an error."),
    _one("--weight", "COLUMN", "Importance or sampling weight."),
    _one("--count", "COLUMN", "How many rows each row stands for."),
    _one("--cluster", "COLUMN", "Rows that share a value here are not independent."),
    _one("--missing", get_args(Missing), "Rows with gaps.  [default: error]"),
]

_TABLE = [
    _many("--by", "COLUMN", "Measure each value of this column apart."),
    _many("--metric names", "NAME", "From `polarseval catalog`."),
    FORMAT,
    _one("--resamples", int, "For the bootstrap.  [default: 2000]"),
    _one("--bins", int, "For ece and mce.  [default: 10]"),
    _one("--binning", ("uniform", "quantile"), "For ece and mce.  [default: uniform]"),
]

METRICS = [*_TABLE, _one("--ci-method", get_args(IntervalMethod), "[default: auto]")]

COMPARE = [
    *_TABLE,
    _one("--baseline", "MODEL", "Give each other model less this one.  [default: all pairs]"),
    _one("--test", TESTS, "The paired test.  [default: auto]"),
]

REPORT = [
    _one("-o --output", "FILE", "The report: .html, .md or .json.", required=True),
    _many("--segment segments", "COLUMN", "Look for weak segments here."),
    _one("--time", "COLUMN", "Dates or numbers, to follow the models over time."),
    _one("--group", "COLUMN", "Measure fairness between these groups."),
    _one("--metric", "NAME", "The metric that ranks the models."),
    _one("--margin", float, "The smallest difference between models that matters."),
    _many("--at-least", "METRIC=NUMBER", "A floor for the recommended threshold, such as precision=0.9."),
    _many("--at-most", "METRIC=NUMBER", "A ceiling for it, such as selection_rate=0.1."),
    _many("--example examples", "COLUMN", "Show this column of the surest errors."),
    _many("--fail-on", "KIND", "Exit with 1 on a warning of this kind, such as segment or drift, or on 'any'."),
    _one("--title", "TEXT", "The report's heading."),
    _one("--interactive", bool, "HTML with tooltips and a threshold slider.", flag_value=True, default=None),
    _one("--images", ("svg", "png", "none"), "Of Markdown.  [default: svg]"),
    _one("--templates", click.Path(exists=True, file_okay=False), "Templates that override the usual."),
]

MEASURES = [
    _many(
        "--require",
        "CONDITION",
        "Exit with 1 unless it holds: 'auc>=0.8', 'NEW:auc.lower>=0.8', 'NEW-OLD:auc.lower>=-0.005'.",
    ),
    _many("--cost costs", "ERROR=COST", "fn=4, fp=1 or LABEL:PREDICTION=4. COST may be a column."),
    _one("--ci", float, "The level of confidence intervals, such as 0.95.", metavar="LEVEL"),
    _one("--seed", int, "Seed of the bootstrap.  [default: 0]"),
    _one("--beta", float, "For fbeta."),
    _one("--k", int, "For precision_at_k, recall_at_k, ndcg and top_k_accuracy."),
    _one("--weighting", get_args(Weighting), "For kappa on ordered classes."),
    _one("--fpr-range", float, "For partial_auc.", nargs=2, metavar="FROM TO"),
    _one("--tpr-range", float, "For partial_auc.", nargs=2, metavar="FROM TO"),
]

READING = [
    _one("--separator", "CHARACTER", "Between cells, or 'tab'.  [default: the header's]"),
    _one("--escape", str, 'Cells write a quote as \\", as Spark does.', flag_value="\\", default=None),
    _one("--skip-rows", click.IntRange(0, 10**9), "Rows below the header to leave out, such as units.", metavar="N"),
    _one("--encoding", "NAME", "Of text files, such as cp1250.  [default: detected]"),
    _one("--decimal", (".", ","), "The decimal mark, where 1,234 is ambiguous."),
    _one("--date-order", ("dmy", "mdy", "ymd", "serial"), "Where 01/02/2024 or 45322 is ambiguous."),
    _many("--na", "VALUE", "Also means a missing value, in any column."),
    _one("--sheet", "NAME", "Of a workbook.  [default: the one with the columns]"),
]
