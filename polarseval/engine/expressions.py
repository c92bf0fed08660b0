"""A metric as an aggregating expression. polars reduces each group, and a last step checks and measures them all."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
import polars as pl

from polarseval.counts.model import ModelCounts
from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.engine.result import ResultRows, each_group, floats
from polarseval.engine.routes import Route, choose_route
from polarseval.engine.sums import NativeSums
from polarseval.errors import EvalError
from polarseval.inputs.columns import ColumnFinder, Named, one_column
from polarseval.inputs.costs import split_costs
from polarseval.inputs.options import Settings
from polarseval.inputs.task import settle
from polarseval.metrics.request import Request, options_used
from polarseval.metrics.statistic import Measure

# Stands for the column `prediction` if there is one, else `score`.
EITHER = pl.struct(pl.selectors.by_name("prediction", "score", require_all=False), none=None)

# polars leaves the keys of a `group_by` or `rolling` out of `pl.all()`, but not out of a selection by position.
# That is the only sign that an expression gets of having groups. No number depends on it.
_WITHOUT_KEYS = pl.struct(pl.all().is_null())
_WITH_KEYS = pl.struct(pl.selectors.by_index(range(1000), require_all=False).is_null())
# The most rows that windows may hold together, if each row is in more than about OVERLAP of them.
MOST_GATHERED = 50_000_000
OVERLAP = 4


def aggregate(name: str, asked: Request, given: Mapping[str, Any], settings: Settings) -> pl.Expr:
    """`given` has the label, the prediction or score, and any weight and count, under those names."""
    expr = _aggregate(name, asked, given, settings, windows=False)
    # `Expr.rolling` has groups but no keys to show them by.
    vars(expr)["rolling"] = lambda *own, **more: _aggregate(name, asked, given, settings, True).rolling(*own, **more)
    return expr


def _aggregate(name: str, asked: Request, given: Mapping[str, Any], settings: Settings, windows: bool) -> pl.Expr:
    classes = list(given["score"]) if isinstance(given.get("score"), Mapping) else []
    roles = [role for role in given if role != "score" or not classes]
    columns = [EITHER if given[role] is EITHER else one_column(given[role], role) for role in roles]
    columns += [one_column(given["score"][each], "score") for each in classes]
    costs, amounts = split_costs(settings.costs)
    columns += [one_column(each, "costs") for each in amounts.values()]
    titles = [each.meta.output_name(raise_if_undetermined=False) or "expression" for each in columns]

    def plan(inputs: Sequence[tuple[pl.Expr, pl.DataType]]) -> pl.Expr:
        without_keys, with_keys = (cast(pl.Struct, dtype).to_schema() for _, dtype in inputs[-2:])
        found = [Named(title, *each) for title, each in zip(titles, inputs[:-2], strict=True)]
        named: dict[str, Any] = dict(zip(roles, found, strict=False))
        if classes:
            named["score"] = dict(zip(classes, found[len(roles) :], strict=False))
        if costs and amounts:
            priced: dict[Any, Named] = dict(zip(amounts, found[-len(amounts) :], strict=True))
            named["costs"] = {key: priced.get(cost, cost) for key, cost in costs.items()}
        if given.get("prediction") is EITHER:
            named |= _first_field(named.pop("prediction"))
        label, prediction = named.pop("label"), named.pop("prediction", None)
        task, used = settle(
            ColumnFinder(pl.DataFrame()), label, prediction, replace(settings, **named), asked.metric.reads.needs
        )
        task.settings.refuse_unused(options_used(task, [asked]))
        query = Query.per_model(task, floats("value"), compute, metrics=[asked])
        exprs = {name: each.expr for name, each in used.items()}
        # A constant or a filtered column takes its length from the others only within a Struct.
        by_row = all(each.meta.is_length_preserving() for each in exprs.values())
        keys = [pl.nth(at) for at, column in enumerate(with_keys) if column not in without_keys]
        if by_row and (windows or keys) and choose_route(query, None) is Route.SUMS:
            return _from_sums(query, NativeSums(task, exprs, asked))
        return _from_rows(query, exprs, keys, windows)

    def compute(counts: ModelCounts) -> list[ResultRows]:
        return [each_group(counts.sample.groups.size, {"value": Measure(counts, asked).value()})]

    return pl.pipe_with_dtype([*columns, _WITHOUT_KEYS, _WITH_KEYS], plan).alias(name)


def _first_field(either: Named) -> dict[str, Named]:
    fields = pl.Schema(cast(pl.Struct, either.dtype).to_schema())
    for role in ("prediction", "score"):
        if role in fields:
            return {role: Named(role, either.expr.struct[role], fields[role])}
    raise EvalError("There is no column 'prediction' or 'score'. Name the predictions, or pass score=.")


def _from_sums(query: Query, sums: NativeSums) -> pl.Expr:
    @np.errstate(all="ignore")
    def values(found: Sequence[pl.Series]) -> pl.Series:
        tally, losses = sums.read(pl.DataFrame(dict(zip(sums.aggregates, found, strict=True))))
        # The tally is checked even where polars has already added the losses up.
        measured = _spread(run(_by_group(query), tally.rows, tally), len(found[0]))
        if losses is None:
            return measured
        # A sliding sum of perfect predictions can end just below 0.
        return pl.Series(losses.clip(*query.metrics[0].metric.range), nan_to_null=True)

    return pl.map_batches(list(sums.aggregates.values()), values, pl.Float64, is_elementwise=True)


def _from_rows(query: Query, columns: Mapping[str, pl.Expr], keys: Sequence[pl.Expr], windows: bool) -> pl.Expr:
    """polars gathers each group's rows in a list, and the frame method's own pipeline runs on them."""

    def values(found: Sequence[pl.Series]) -> pl.Series:
        (lists,) = found
        rows = query.task.from_logits(lists.explode(empty_as_null=False, keep_nulls=False).struct.unnest())
        if len(lists) == 1:
            return run(query, rows)["value"]
        group = np.repeat(np.arange(len(lists)), lists.list.len().fill_null(0).to_numpy())
        return _spread(run(_by_group(query), rows.with_columns(group=group)), len(lists))

    rows = pl.struct(each.alias(name) for name, each in columns.items())
    ends = [end for key in keys for end in (key.first(), key.last())]
    sizes = pl.map_batches([pl.len(), *ends], partial(_affordable, windows), pl.get_index_type(), is_elementwise=True)
    # Taking each group's own size changes nothing, but makes polars call `_affordable` before it gathers.
    rows = rows.head(sizes)
    return pl.map_batches([rows.implode()], values, pl.Float64, is_elementwise=True)


def _affordable(windows: bool, found: Sequence[pl.Series]) -> pl.Series:
    """The sizes of the groups, unless they overlap so much that gathering them would fill memory.

    `found` is the sizes, then each key's first and last value. Windows overlap if a later one starts within this one.
    """
    sizes, *ends = found
    if (total := int(sizes.cast(pl.Int64).sum())) <= MOST_GATHERED:
        return sizes
    overlap = pl.repeat(True, len(sizes), eager=True)
    for first, last in zip(ends[::2], ends[1::2], strict=True):
        later = first.shift(-OVERLAP)
        overlap &= later.eq_missing(first) | (False if first.equals(last) else later.is_between(first, last))
    # With no keys to go by, they may be the groups of `over`. Windows are as many as they are long, and hold far more.
    likely = windows or ends or (total > OVERLAP * MOST_GATHERED and len(sizes) ** 2 >= total)
    if likely and 2 * overlap.sum() > len(sizes):
        raise EvalError(
            f"These windows overlap so much that together they hold at least {total:,} rows; the limit for this "
            f"metric is {MOST_GATHERED:,}. Use shorter windows, or fewer: group_by_dynamic(every=..., period=...). "
            "A loss or a label metric of declared classes has no limit in df.rolling(...).agg(...)."
        )
    return sizes


def _by_group(query: Query) -> Query:
    task, group = query.task, "group"
    titles, dtypes = task.titles | {group: group}, task.dtypes | {group: pl.Int64()}
    return replace(query, task=replace(task, by=[group], titles=titles, dtypes=dtypes))


def _spread(found: pl.DataFrame, groups: int) -> pl.Series:
    """A value for each group, null for those with no rows."""
    values = np.full(groups, np.nan)
    values[found["group"].to_numpy()] = found["value"].to_numpy()
    return pl.Series(values, nan_to_null=True)
