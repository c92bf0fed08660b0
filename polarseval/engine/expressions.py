"""A metric as an aggregating expression. polars reduces each group, and a last step checks and measures them all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import polars as pl

from polarseval.counts.model import ModelCounts
from polarseval.engine.native import NativeTally, kinds_of
from polarseval.engine.pipeline import run_models
from polarseval.engine.result import ResultRows, each_group, floats
from polarseval.errors import EvalError
from polarseval.inputs.columns import ColumnFinder, Named, one_column
from polarseval.inputs.options import Settings
from polarseval.inputs.task import Needs, Task, settle
from polarseval.metrics.declare import Reads
from polarseval.metrics.request import Request
from polarseval.metrics.statistic import Measure

# Stands for the column `prediction` if there is one, else `score`.
EITHER = pl.struct(pl.selectors.by_name("prediction", "score", require_all=False), none=None)


def aggregate(asked: Request, given: Mapping[str, Any], settings: Settings) -> pl.Expr:
    """`given` has the label, the prediction or score, and any weight and count, under those names."""
    classes = list(given["score"]) if isinstance(given.get("score"), Mapping) else []
    roles = [role for role in given if role != "score" or not classes]
    columns = [EITHER if given[role] is EITHER else one_column(given[role], role) for role in roles]
    columns += [one_column(given["score"][name], "score") for name in classes]
    titles = [each.meta.output_name(raise_if_undetermined=False) or "expression" for each in columns]

    def plan(inputs: Sequence[tuple[pl.Expr, pl.DataType]]) -> pl.Expr:
        found = [Named(title, *each) for title, each in zip(titles, inputs, strict=True)]
        named: dict[str, Any] = dict(zip(roles, found, strict=False))
        if classes:
            named["score"] = dict(zip(classes, found[len(roles) :], strict=True))
        if given.get("prediction") is EITHER:
            named |= _first_field(named.pop("prediction"))
        label, prediction = named.pop("label"), named.pop("prediction", None)
        task, used = settle(
            ColumnFinder(pl.DataFrame()), label, prediction, replace(settings, **named), asked.metric.reads.needs
        )
        task.rules.partial = True
        aggregates, read = _reduction(asked, task, {name: each.expr for name, each in used.items()})

        def finish(found: Sequence[pl.Series]) -> pl.Series:
            return _values(asked, task, read, pl.DataFrame(dict(zip(aggregates, found, strict=True))))

        return pl.map_batches(list(aggregates.values()), finish, pl.Float64, is_elementwise=True)

    return pl.pipe_with_dtype(columns, plan)


def _first_field(either: Named) -> dict[str, Named]:
    fields = pl.Schema(cast(pl.Struct, either.dtype).to_schema())
    for role in ("prediction", "score"):
        if role in fields:
            return {role: Named(role, either.expr.struct[role], fields[role])}
    raise EvalError("There is no column 'prediction' or 'score'. Name the predictions, or pass score=.")


def _reduction(
    asked: Request, task: Task, columns: Mapping[str, pl.Expr]
) -> tuple[dict[str, pl.Expr], Callable[[pl.DataFrame], pl.DataFrame]]:
    """Aggregations, and how to read them as rows: native sums where a few will do, else each group's values."""
    reads = asked.metric.reads
    losses = {asked.name: asked.metric.bound(task.settings)} if reads is Reads.FORECAST else {}
    # A constant or a filtered column takes its length from the others only within a Struct.
    by_row = all(column.meta.is_length_preserving() for column in columns.values())
    summable = by_row and (losses or reads.needs == Needs.DECISIONS)
    if summable and (kinds := kinds_of(task, needs_positive=reads is Reads.ONE_CLASS and not asked.average)):
        tally = NativeTally(task, columns, kinds, losses)
        return tally.aggregates, tally.read
    return {"rows": pl.struct(each.alias(name) for name, each in columns.items()).implode()}, _exploded


def _exploded(found: pl.DataFrame) -> pl.DataFrame:
    lists = found.to_series()
    rows = lists.explode(empty_as_null=False, keep_nulls=False).struct.unnest()
    if len(lists) == 1:
        return rows
    return rows.with_columns(group=np.repeat(np.arange(len(lists)), lists.list.len().fill_null(0).to_numpy()))


def _values(
    asked: Request, task: Task, read: Callable[[pl.DataFrame], pl.DataFrame], groups: pl.DataFrame
) -> pl.Series:
    def compute(counts: ModelCounts) -> list[ResultRows]:
        return [each_group(counts.sample.groups.size, {"value": Measure(counts, asked).value()})]

    if groups.height > 1:
        titles, dtypes = task.titles | {"group": "group"}, task.dtypes | {"group": pl.Int64()}
        task = replace(task, by=["group"], titles=titles, dtypes=dtypes)
    with np.errstate(all="ignore"):
        found = run_models(task, read(groups), floats("value"), compute)
    values = np.full(groups.height, np.nan)
    values[found["group"].to_numpy() if task.by else slice(None)] = found["value"].to_numpy()
    # A sliding sum of perfect predictions can end just below 0.
    return pl.Series(values.clip(*asked.metric.range) if asked.metric.is_row_mean else values, nan_to_null=True)
