"""Scores on more rows than memory holds, once polars has been given a budget past which to spill to disk.

Estimates stay exact: each is a sum over blocks of the rows, which polars sorts if a ranking metric is among them.
Checks, intervals and thinned curves run as usual, on a tally of the rows in narrow buckets of score.
"""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from polarseval.counts.losses import BinaryForecast
from polarseval.counts.shrink import shrink
from polarseval.counts.steps import Steps, from_shares, share_of
from polarseval.errors import EvalError
from polarseval.inputs.task import Model, Needs, Task
from polarseval.metrics.declare import Metric, Reads
from polarseval.metrics.request import Request
from polarseval.numeric.groups import Runs
from polarseval.numeric.traced import Array

BUDGET = "POLARS_OOC_MEMORY_BUDGET_MB"
# A bucket is 2**-13 of its score wide, and no more than that of one less the score.
DROPPED_BITS = 52 - 13
FULLEST_BUCKET = 0.01
TOTALS = ("positives", "negatives", "rows")


def can_stream(task: Task, requests: Sequence[Request]) -> bool:
    scored = [request for request in requests if request.metric.reads.needs != Needs.DECISIONS]
    return (
        BUDGET in os.environ
        and bool(task.needs & Needs.SCORES)
        and not (task.by or task.multilabel or "cluster" in task.titles or any(model.classes for model in task.models))
        and all(request.metric.reads in (Reads.STEPS, Reads.FORECAST) and not request.average for request in scored)
    )


def streamed_tally(task: Task, rows: pl.LazyFrame, model: Model, requests: Sequence[Request]) -> pl.LazyFrame:
    """The tally for one model, with a column `exact:<name>` for each of its score metrics."""
    name, score = model.scores[0], pl.col(model.scores[0]).cast(pl.Float64) + 0.0
    metrics = [request.metric for request in requests if request.metric.reads.needs != Needs.DECISIONS]
    if metrics and not task.settings.ci:
        tally = shrink(task, rows, merge_scores=True)
    else:
        edges = [
            (x.reinterpret(dtype=pl.UInt64) // 2**DROPPED_BITS).alias(f"bucket:{i}")
            for i, x in enumerate((score, 1 - score))
        ]
        tally = shrink(
            task,
            rows,
            merge_scores=True,
            keys=edges,
            sums=[pl.col(name).min().alias("low"), pl.col(name).max().alias("high")],
        )
        schema = tally.collect_schema()
        tally = tally.map_batches(
            partial(_bucket_floors, name, task.titles[name]),
            schema=schema,
            predicate_pushdown=False,
            projection_pushdown=False,
        )
    return tally.join(_exact(task, rows, model, metrics), how="cross", maintain_order="left") if metrics else tally


def _bucket_floors(name: str, title: str, tally: pl.DataFrame) -> pl.DataFrame:
    """Give each bucket its lowest score, which makes it a real threshold."""
    bucket = ("bucket:0", "bucket:1")
    low, rows = pl.col("low").min().over(bucket), pl.col("rows").sum().over(bucket)
    blurred = (pl.col("high") > low) & (rows > 1000) & (rows > FULLEST_BUCKET * pl.col("rows").sum())
    if tally.select(blurred.any()).item():
        raise EvalError(
            f"The scores in {title!r} lie too close together to stream a curve or an interval. "
            f"Subtract their mean, or unset {BUDGET} to work in memory."
        )
    return tally.with_columns(pl.when(pl.col(name).is_not_null()).then(low).alias(name))


def _exact(task: Task, rows: pl.LazyFrame, model: Model, metrics: Sequence[Metric]) -> pl.LazyFrame:
    """One row of exact values. Faulty rows are passed over here, since the checks on the tally refuse or drop them."""
    positive = task.rules.positive
    hit = pl.col("label") == positive if positive is not None else pl.col("label").cast(pl.Float64, strict=False) == 1
    columns = {"score": pl.col(model.scores[0]), "hit": hit}
    factors = [pl.col(role).cast(pl.Float64) for role in ("count", "weight") if role in task.titles]
    if factors:
        columns["mass"] = factors[0] * factors[1] if len(factors) == 2 else factors[0]
    present = [
        pl.col(name).is_not_nan() if dtype.is_float() else pl.col(name).is_not_null()
        for name, dtype in task.dtypes.items()
    ]
    used = rows.filter(*present, *(factor > 0 for factor in factors))
    mass = pl.col("mass") if factors else pl.lit(1.0, pl.Float64)
    pos, neg = mass * pl.col("hit"), mass * ~pl.col("hit")
    number = pl.col("count").cast(pl.Float64).sum() if "count" in task.titles else pl.len().cast(pl.Float64)
    totals = used.with_columns(**columns).select(positives=pos.sum(), negatives=neg.sum(), rows=number)

    blocks = used.select(**columns)
    if any(metric.reads is Reads.STEPS for metric in metrics):
        tp, fp = pl.col("tp"), pl.col("fp")
        blocks = (
            blocks.sort("score", descending=True)
            .select("score", tp=pos.cum_sum(), fp=neg.cum_sum())
            .filter(pl.col("score").ne_missing(pl.col("score").shift(-1)))
            .with_columns(pos=tp - tp.shift(fill_value=0), neg=fp - fp.shift(fill_value=0))
        )
    else:
        blocks = blocks.select("score", pos=pos, neg=neg)
    names = [f"exact:{metric.name}" for metric in metrics]

    def formula(metric: Metric) -> Any:
        return partial(metric.compute, **{option: getattr(task.settings, option) for option in metric.options})

    def add_up(block: pl.DataFrame) -> pl.DataFrame:
        column = {name: block[name].cast(pl.Float64).to_numpy() for name in block.columns}
        with np.errstate(all="ignore"):
            parts = (
                [_part(metric, formula(metric), column) for metric in metrics] if block.height else [0.0] * len(metrics)
            )
        return pl.DataFrame([parts], schema=dict.fromkeys(names, pl.Float64), orient="row")

    def combine(parts: pl.DataFrame) -> pl.DataFrame:
        column = {name: parts[name].to_numpy() for name in parts.columns}
        with np.errstate(all="ignore"):
            values = [
                _whole(metric, formula(metric), column, column[name])
                for metric, name in zip(metrics, names, strict=True)
            ]
        return pl.DataFrame([values], schema=dict.fromkeys(names, pl.Float64), orient="row")

    opaque: dict[str, Any] = {
        "schema": dict.fromkeys(names, pl.Float64),
        "predicate_pushdown": False,
        "projection_pushdown": False,
    }
    parts = blocks.join(totals, how="cross", maintain_order="left").map_batches(add_up, streamable=True, **opaque)
    return parts.join(totals, how="cross", maintain_order="left").map_batches(combine, **opaque)


def _totals(column: dict[str, Array]) -> Steps:
    positives, negatives, rows = (column[name][:1] for name in TOTALS)
    whole: Steps = Steps(positives, negatives, Runs(np.array([1])), (positives + negatives) / rows, lambda: whole)
    return whole


def _part(metric: Metric, formula: Any, column: dict[str, Array]) -> float:
    pos, neg = column["pos"], column["neg"]
    if metric.reads is Reads.STEPS:
        return share_of(formula, _totals(column), pos, neg, (column["tp"][0] - pos[0], column["fp"][0] - neg[0]))
    hit, missed = (formula(BinaryForecast(np.array([hit]), column["score"])) for hit in (True, False))
    return float((hit * pos + missed * neg).sum())


def _whole(metric: Metric, formula: Any, column: dict[str, Array], parts: Array) -> float:
    if not len(parts):
        return np.nan
    whole = _totals(column)
    return float(
        (from_shares(formula, whole, parts) if metric.reads is Reads.STEPS else parts.sum() / (whole.pos + whole.neg))[
            0
        ]
    )
