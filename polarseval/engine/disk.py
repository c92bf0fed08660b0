"""Scores on more rows than memory holds, once polars has been given a memory budget.

The plan runs once, into temporary files. Checks, intervals and thinned curves then use a tally with nearly equal
scores merged. Estimates stay exact: they are added up over the files, sorted a range of scores at a time.
polars can spill a sort by itself, but with the sweep's running sums behind it, memory goes far past the budget.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import mul

import numpy as np
import polars as pl

from polarseval.counts.losses import BinaryForecast
from polarseval.counts.model import ModelCounts
from polarseval.counts.ranking.steps import Formula, Steps, in_blocks
from polarseval.engine.coarsening import coarse_tally
from polarseval.engine.query import Query
from polarseval.engine.snapshot import BatchFiles, memory_budget, read_batch
from polarseval.inputs.checks import check_rows
from polarseval.inputs.sample import Sample
from polarseval.inputs.tally import Tally
from polarseval.metrics.declare import Reads
from polarseval.metrics.statistic import bound
from polarseval.numeric.groups import Runs
from polarseval.numeric.traced import Array

# What a row takes while its range of scores is grouped and sorted.
BYTES_A_ROW = 200
FEWEST_ROWS = 10_000
# Scores sampled for each range, to place its limits.
SAMPLED = 1000


def disk_tallies(query: Query, batches: Iterable[pl.DataFrame]) -> Iterator[Tally]:
    files = BatchFiles(batches)
    for model in query.task.models:
        tally = replace(coarse_tally(query.task, files, model.scores), model=model)
        yield replace(tally, exact=_exact_values(query, ModelCounts(Sample(query.task, tally), model), files))


def _exact_values(query: Query, counts: ModelCounts, files: BatchFiles) -> dict[str, Array]:
    sample = counts.sample
    ranking, losses = (
        {each.name: bound(each.metric, counts) for each in query.metrics if each.metric.reads is reads}
        for reads in (Reads.STEPS, Reads.FORECAST)
    )
    # With no positive class, the query will refuse in its own words.
    if not (sample.height and sample.classes.has_positive):
        return {}
    positive = sample.classes.positive
    hit = pl.col("label") == pl.lit(positive) if positive in sample.classes.in_label else pl.lit(False)
    amounts = (pl.col(role).cast(pl.Float64) for role in ("count", "weight") if role in query.task.titles)
    mass = reduce(mul, amounts, pl.lit(1 / sample.unit, pl.Float64))

    def rows() -> Iterator[pl.DataFrame]:
        for batch in files:
            usable = check_rows(query.task, Tally(batch)).tally.rows
            yield usable.select(score=counts.model.scores[0], pos=mass * hit, neg=mass * ~hit)

    found: dict[str, Array] = {}
    if losses and not sample.probability_fault(counts.model):
        sums = np.sum([[_summed_loss(formula, batch) for formula in losses.values()] for batch in rows()], axis=0)
        found |= dict(zip(losses, sums[:, None] / sample.groups.total(sample.mass), strict=True))
    if ranking:
        found |= dict(zip(ranking, _swept([*ranking.values()], rows, 1 / sample.unit), strict=True))
    return found


def _summed_loss(formula: Callable[[BinaryForecast], Array], rows: pl.DataFrame) -> float:
    scores = rows["score"].cast(pl.Float64).to_numpy()
    sides = ((True, "pos"), (False, "neg"))
    return sum(float(formula(BinaryForecast(np.array([hit]), scores)) @ rows[side].to_numpy()) for hit, side in sides)


def _swept(formulas: Sequence[Formula], rows: Callable[[], Iterator[pl.DataFrame]], row: float) -> list[Array]:
    """Deal the rows into files by range of score, then sweep over the ranges from the highest down."""
    size = max((memory_budget() or 0) // BYTES_A_ROW, FEWEST_ROWS)
    sampled = pl.concat(batch["score"].gather_every(max(size // SAMPLED, 1)) for batch in rows()).sort()
    limits = sampled.gather_every(min(size, SAMPLED), min(size, SAMPLED)).unique(maintain_order=True)
    files, paths, totals = BatchFiles(), defaultdict(list), defaultdict[int, Array](lambda: np.zeros(2))
    for batch in rows():
        # Equal scores fall in the same range, however many they are.
        keyed = batch.with_columns(range=limits.search_sorted(batch["score"]))
        for (at,), part in keyed.partition_by("range", as_dict=True, include_key=False).items():
            paths[at].append(files.write(part))
            totals[at] += part.select("pos", "neg").sum().row(0)
    ranges = sorted(paths, reverse=True)

    def steps(i: int) -> Steps:
        part = pl.concat(map(read_batch, paths[ranges[i]])).lazy()
        sums = part.group_by("score").sum().sort("score", descending=True).collect()
        return Steps(sums["pos"].to_numpy(), sums["neg"].to_numpy(), Runs.single(sums.height), row)

    return in_blocks(formulas, np.array([totals[at] for at in ranges]), steps, row)
