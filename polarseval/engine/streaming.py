"""Scores on more rows than memory holds, once polars has been given a memory budget.

The plan tallies the rows in narrow buckets of score, and checks, intervals and thinned curves run on that as usual.
Estimates stay exact: a second pass adds each up over blocks of the rows, sorted through the disk for ranking metrics.
"""

import os
from collections.abc import Sequence
from functools import partial, reduce
from operator import mul

import numpy as np
import polars as pl

from polarseval.counts.losses import BinaryForecast
from polarseval.counts.model import ModelCounts
from polarseval.counts.ranking.steps import Steps, from_shares, share_of
from polarseval.engine.spill import sorted_sums
from polarseval.engine.tally import shrink
from polarseval.errors import EvalError
from polarseval.inputs.task import Model, Needs, Task
from polarseval.metrics.declare import Metric, Reads
from polarseval.metrics.request import Request
from polarseval.metrics.statistic import bound
from polarseval.numeric.groups import Runs
from polarseval.numeric.traced import Array

BUDGET = "POLARS_OOC_MEMORY_BUDGET_MB"
# A bucket is 2**-13 of its score wide, and no more than that of one less the score.
DROPPED_BITS = 52 - 13
FULLEST_BUCKET = 0.01
# What a row takes while its range of scores is grouped and sorted.
BYTES_A_ROW = 200
FEWEST_ROWS = 10_000


def can_stream(task: Task, requests: Sequence[Request]) -> bool:
    return (
        BUDGET in os.environ
        and bool(task.needs & Needs.SCORES)
        and not (task.by or task.multilabel or "cluster" in task.titles or any(model.classes for model in task.models))
        and all(
            request.metric.reads in (Reads.STEPS, Reads.FORECAST) and not request.average
            for request in _of_scores(requests)
        )
    )


def _of_scores(requests: Sequence[Request]) -> list[Request]:
    return [request for request in requests if request.metric.reads.needs != Needs.DECISIONS]


def streamed_tally(task: Task, rows: pl.LazyFrame, model: Model, requests: Sequence[Request]) -> pl.LazyFrame:
    """The tally for one model. Estimates alone need no buckets."""
    if requests and not task.settings.ci:
        return shrink(task, rows, merge_scores=True)
    name = model.scores[0]
    score = pl.col(name).cast(pl.Float64) + 0.0
    keys = [
        (x.reinterpret(dtype=pl.UInt64) // 2**DROPPED_BITS).alias(f"bucket:{i}")
        for i, x in enumerate((score, 1 - score))
    ]
    tally = shrink(task, rows, True, keys, [pl.col(name).min().alias("low"), pl.col(name).max().alias("high")])
    return tally.map_batches(
        partial(_bucket_floors, name, task.titles[name]), predicate_pushdown=False, projection_pushdown=False
    )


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


def exact_values(counts: ModelCounts, rows: pl.LazyFrame, requests: Sequence[Request]) -> dict[str, Array]:
    """The score metrics of the rows whose tally has passed the checks."""
    sample, metrics = counts.sample, [request.metric for request in _of_scores(requests)]
    if not (metrics and sample.height):
        return {}
    # The tally gives the totals, as one step.
    sweep = counts.target().ranked.corners
    whole = sweep.only(sweep.runs.stops - 1).own
    formulas = {metric: bound(metric, counts) for metric in metrics}
    shares: dict[Metric, list[float]] = {metric: [] for metric in metrics}
    blocks, before = _steps(counts, rows), np.zeros(2)
    ordered = any(metric.reads is Reads.STEPS for metric in metrics)
    size = max(int(os.environ[BUDGET]) * 1_000_000 // BYTES_A_ROW, FEWEST_ROWS)
    for block in sorted_sums(blocks, int(sample.rows["rows"].sum()), size) if ordered else blocks.collect_batches():
        pos, neg = block["pos"].to_numpy(), block["neg"].to_numpy()
        part = Steps(pos, neg, Runs.single(len(pos)), whole.mean_weight)
        if ordered:
            part.reaching(part.tp + before[0], part.fp + before[1])
        for metric, formula in formulas.items() if block.height else ():
            if metric.reads is Reads.STEPS:
                share = share_of(formula, whole, part)[0]
            else:
                scores = block["score"].cast(pl.Float64).to_numpy()
                hit, missed = (formula(BinaryForecast(np.array([outcome]), scores)) for outcome in (True, False))
                share = (hit * pos + missed * neg).sum()
            shares[metric].append(share)
        before = before + np.array([pos.sum(), neg.sum()])
    return {
        metric.name: from_shares(formulas[metric], whole, np.array(each))
        if metric.reads is Reads.STEPS
        else np.sum(each) / (whole.pos + whole.neg)
        for metric, each in shares.items()
    }


def _steps(counts: ModelCounts, rows: pl.LazyFrame) -> pl.LazyFrame:
    """`score, pos, neg` of each row that counts."""
    sample, task = counts.sample, counts.sample.task
    positive = sample.classes.positive
    amounts = {role: pl.col(role).cast(pl.Float64) for role in ("count", "weight") if role in task.titles}
    present = [
        pl.col(name).is_not_nan() if dtype.is_float() else pl.col(name).is_not_null()
        for name, dtype in task.dtypes.items()
    ]
    hit = pl.col("label") == positive if positive in sample.classes.in_label else pl.lit(False)
    rows = rows.filter(*present, *(amount > 0 for amount in amounts.values()))
    mass = reduce(mul, amounts.values(), pl.lit(1 / sample.unit, pl.Float64))
    return rows.select(score=counts.model.scores[0], pos=mass * hit, neg=mass * ~hit)
