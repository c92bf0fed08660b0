"""Metrics with a column for each model."""

from collections import Counter

import polars as pl

from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.errors import EvalError
from polarseval.inputs.columns import FrameT

SUFFIXES = {"value": "", "lower": "_lower", "upper": "_upper"}


def by_model(query: Query, rows: FrameT) -> FrameT:
    """The result of a query for `metric, value`, with a row for each group and metric."""
    task = query.task
    cells = [
        (f"{model.name}{suffix}", pl.col(column).filter(pl.col("model") == model.name if task.several else True))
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
