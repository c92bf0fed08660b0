"""The options that `report` and `metrics` share. Each is named after the library's keyword."""

from collections.abc import Callable
from typing import Any, TypeVar, get_args

import click

from polarseval.inputs.options import Missing, Weighting

F = TypeVar("F", bound=Callable[..., Any])


def column(*names: str, help: str, **details: Any) -> Callable[[F], F]:
    return click.option(*names, metavar="COLUMN", help=help, **details)


def _together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


columns = _together(
    click.argument("files", nargs=-1, required=True, metavar="FILE..."),
    column("--label", default="label", show_default=True, help="The true class."),
    column("--prediction", multiple=True, help="The predicted class. Repeat for several models."),
    column("--score", multiple=True, help="Higher for the positive class. Repeat for several models."),
    click.option("--class-score", multiple=True, metavar="CLASS=COLUMN", help="One class's score. Repeat for each."),
    click.option("--positive", metavar="CLASS", help="The positive class.  [default: 1 or true]"),
    click.option("--class", "classes", multiple=True, metavar="CLASS", help="Repeat to list all classes in order."),
    click.option("--threshold", type=float, help="Predict positive from this score up.  [default: 0.5]"),
    column("--weight", help="Importance or sampling weight."),
    column("--count", help="How many rows each row stands for."),
    column("--cluster", help="Rows that share a value here are not independent."),
    click.option("--missing", type=click.Choice(get_args(Missing)), help="Rows with gaps.  [default: error]"),
)

measures = _together(
    click.option(
        "--require",
        multiple=True,
        metavar="CONDITION",
        help="Exit with 1 unless it holds: 'auc>=0.8', 'auc.lower>=0.8', 'MODEL:brier<0.2'. Repeatable.",
    ),
    click.option(
        "--cost", "costs", multiple=True, metavar="ERROR=COST", help="fn=4, fp=1 or LABEL:PREDICTION=4. Repeatable."
    ),
    click.option("--ci", type=float, metavar="LEVEL", help="The level of confidence intervals, such as 0.95."),
    click.option("--resamples", type=int, help="Bootstrap resamples.  [default: 2000; in a report, 500]"),
    click.option("--seed", type=int, help="Seed of the bootstrap.  [default: 0]"),
    click.option("--beta", type=float, help="For fbeta."),
    click.option("--k", type=int, help="For precision_at_k, recall_at_k, ndcg and top_k_accuracy."),
    click.option("--weighting", type=click.Choice(get_args(Weighting)), help="For kappa on ordered classes."),
    click.option("--fpr-range", type=float, nargs=2, metavar="FROM TO", help="For partial_auc."),
    click.option("--tpr-range", type=float, nargs=2, metavar="FROM TO", help="For partial_auc."),
)

spelling = _together(
    click.option("--separator", metavar="CHARACTER", help="Between cells, or 'tab'.  [default: detected]"),
    click.option("--encoding", help="Of text files, such as cp1250.  [default: detected]"),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where 1,234 is ambiguous."),
    click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy", "ymd", "serial"]),
        help="Where 01/02/2024 or 45322 is ambiguous.",
    ),
    click.option("--na", multiple=True, metavar="TEXT", help="Also means a missing value, in any column. Repeatable."),
    click.option("--sheet", metavar="NAME", help="Of a workbook.  [default: the one with the columns]"),
)
