"""Metrics with a column for each model."""

from collections import Counter

import polars as pl

from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.errors import EvalError
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import Settings
from polarseval.inputs.task import Task
from polarseval.metrics.request import Request

SUFFIXES = {"value": "", "lower": "_lower", "upper": "_upper"}
SHOWN_ROWS = 10  # by polars, in a terminal and in a notebook
# The default metrics that add least to the others, in the order in which they give way.
SPARE = ("balanced_accuracy", "kappa", "specificity", "brier", "mcc")


def shortened(defaults: list[Request], settings: Settings) -> list[Request]:
    """The default metrics, cut to as many as polars shows. Kappa stays if the call gives it an option."""
    names = [each.name for each in defaults]
    spare = [name for name in SPARE if name in names and not (name == "kappa" and settings.weighting)]
    return [each for each in defaults if each.name not in spare[: max(len(names) - SHOWN_ROWS, 0)]]


def by_model(query: Query, rows: FrameT) -> FrameT:
    """The result of a query for `metric, value`, with a row for each group and metric."""
    task: Task = query.task
    models = pl.col("model") if task.several else pl.lit(task.models[0].name)
    cells: list[tuple[str, pl.Expr]] = [
        (f"{model.name}{suffix}", pl.col(column).filter(models == model.name))
        for model in task.models
        for column, suffix in SUFFIXES.items()
        if column in query.columns
    ]
    names = Counter([*(task.titles[name] for name in task.by), "metric", *(name for name, _ in cells)])
    for name in [name for name, times in names.items() if times > 1]:
        raise EvalError(f"wide=True would give two columns the name {name!r}. Rename one with .alias().")
    # By position, since polars would take some names for patterns.
    groups = [pl.nth(i) for i in range(len(task.by))]
    return run(query, rows).group_by(*groups, "metric", maintain_order=True).agg(x.first().alias(n) for n, x in cells)
