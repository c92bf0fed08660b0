"""Merge rows that a task cannot tell apart, so that checks and counting run on a small tally.

The tally has the columns of the rows. Where values are merged it keeps the one most likely to be refused, and adds
`rows` and the sums of the powers of the weight.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from polarseval.counts.losses import Losses
from polarseval.engine.binary import binary_tally
from polarseval.inputs.checks import weight_unit
from polarseval.inputs.sample import POWERS
from polarseval.inputs.task import Needs, Task
from polarseval.numeric.codes import likely_pair

WORTHWHILE_ROWS = 200_000
PROBE_ROWS = 2048


def shrunk(task: Task, rows: pl.DataFrame, losses: Losses | None = None) -> pl.DataFrame:
    """The tally where a probe of the rows says that it pays, else the rows. `losses` are all that is asked for."""
    if rows.height < WORTHWHILE_ROWS or "moment:0" in rows.columns:
        return rows
    decisions = task.needs == Needs.DECISIONS and not task.raters
    if (decisions or losses) and (tally := binary_tally(task, rows, losses or {})) is not None:
        return tally
    if task.multilabel or task.needs == Needs.VALUES or weight_unit(rows) != 1:
        return rows
    if decisions and _counted_directly(task, rows):
        return rows
    kinds = rows[np.arange(0, rows.height, rows.height // PROBE_ROWS)].select(_keys(task)).hash_rows().n_unique()
    return rows if kinds > 0.95 * PROBE_ROWS else shrink(task, rows.lazy()).collect()


def _counted_directly(task: Task, rows: pl.DataFrame) -> bool:
    """Whether the cells take one pass over quickly coded columns, which beats a `group_by`."""
    roles = {name.partition(":")[0] for name in rows.columns} - {"label", "decision", "score"}
    return roles <= (set() if task.settings.ci else {"by"}) and all(
        column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Enum) or likely_pair(column) is not None
        for column in rows
    )


def shrink(
    task: Task,
    rows: pl.LazyFrame,
    merge_scores: bool = False,
    keys: Sequence[pl.Expr] = (),
    sums: Sequence[pl.Expr] = (),
) -> pl.LazyFrame:
    """The tally, as a plan that streams. Scores are merged if the task reads only the decisions that they make."""
    sums = [*sums, pl.len().cast(pl.Int64).alias("rows")]
    count = pl.col("count").cast(pl.Float64) if "count" in task.titles else None
    sums.append((pl.len().cast(pl.Float64) if count is None else count.sum()).alias("moment:0"))
    if "weight" in task.titles:
        # Intervals need the higher powers.
        for power in POWERS[1:] if task.settings.ci else (1,):
            term = pl.col("weight").cast(pl.Float64) ** power
            sums.append((term if count is None else term * count).sum().alias(f"moment:{power}"))
    kept = [_extreme(name) for name in _merged(task, merge_scores)]
    return rows.group_by(*_keys(task, merge_scores), *keys).agg(*sums, *kept)


def _merged(task: Task, merge_scores: bool) -> list[str]:
    scores = (
        []
        if task.needs & Needs.SCORES and not merge_scores
        else [name for model in task.models for name in model.scores]
    )
    return scores + [name for name in ("weight", "count") if name in task.titles]


def _keys(task: Task, merge_scores: bool = False) -> list[pl.Expr]:
    merged = _merged(task, merge_scores)
    keys = [pl.col(name) for name in task.titles if name not in merged]
    keys += [task.decision(model).alias(model.decision) for model in task.decided]
    for name in merged:
        value = pl.col(name).cast(pl.Float64)
        # Null for a missing value, and apart from the rest whatever is dropped or refused.
        state = value.fill_nan(None) == 0 if name in ("weight", "count") else value.is_nan().fill_null(True)
        keys.append(state.alias(f"{name}:state"))
        if name == "count":
            keys.append((value != value.floor()).alias("count:fractional"))
    return keys


def _extreme(name: str) -> pl.Expr:
    low, high = pl.col(name).min(), pl.col(name).max()
    return pl.when(low < 0).then(low).otherwise(high).alias(name)
