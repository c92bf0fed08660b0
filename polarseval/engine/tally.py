"""Pre-aggregation: polars merges the rows that a task cannot tell apart, which are rows of one kind."""

from collections.abc import Iterable, Sequence

import polars as pl

from polarseval.inputs.checks import weight_unit
from polarseval.inputs.tally import POWERS, Tally
from polarseval.inputs.task import Needs, Task

# The batches' own tallies are merged whenever they have this many rows more than twice the merged one.
PENDING_ROWS = 1_000_000


def pre_aggregate(task: Task, batches: Iterable[pl.DataFrame]) -> Tally:
    return as_tally(task, *count_kinds(task, batches))


def kind_keys(task: Task, merge_scores: bool = False) -> list[pl.Expr]:
    """What rows of one kind share. Their scores may differ if the task reads only the decisions that those make."""
    merged = _merged(task, merge_scores)
    keys = [pl.col(name) for name in task.titles if name not in merged]
    keys += [task.decision(model).alias(model.decision) for model in task.decided]
    for name in merged:
        # A row that the checks drop or count as missing must not merge with one that they keep.
        value = pl.col(name).cast(pl.Float64).fill_nan(None)
        keys.append((value == 0 if name in ("weight", "count") else value.is_null()).alias(f"{name}:state"))
        if name == "count":
            keys.append((value != value.floor()).alias("count:fractional"))
    return keys


def count_kinds(
    task: Task, batches: Iterable[pl.DataFrame], by_scores: Sequence[str] = ()
) -> tuple[pl.DataFrame, float]:
    """A row for each kind, with `sum:<power>` and each merged column's `:low` and `:high`; and the unit of weight.

    `by_scores` are further columns to tell kinds apart by, which stand in for the scores themselves.
    """
    keys, merged = [*kind_keys(task, bool(by_scores)), *map(pl.col, by_scores)], _merged(task, bool(by_scores))
    ends = [pl.min(name).alias(f"{name}:low") for name in merged]
    ends += [pl.max(name).alias(f"{name}:high") for name in merged]
    again = pl.sum("^sum:.*$"), pl.min("^.*:low$"), pl.max("^.*:high$")

    def merge(parts: list[pl.DataFrame]) -> pl.DataFrame:
        return parts[0] if len(parts) == 1 else pl.concat(parts).group_by(parts[0].columns[: len(keys)]).agg(again)

    parts, unit, weighed = list[pl.DataFrame](), 1.0, "weight" not in task.titles
    for batch in batches:
        if not weighed:
            unit, weighed = weight_unit(batch), batch["weight"].cast(pl.Float64).fill_nan(0).gt(0).any()
        parts.append(batch.lazy().group_by(keys).agg(*_sums(task, unit), *ends).collect())
        if sum(map(len, parts)) > 2 * len(parts[0]) + PENDING_ROWS:
            parts = [merge(parts)]
    return merge(parts), unit


def as_tally(task: Task, kinds: pl.DataFrame, unit: float) -> Tally:
    def extreme(name: str) -> pl.Expr:
        return pl.when(pl.col(f"{name}:low") < 0).then(f"{name}:low").otherwise(f"{name}:high").alias(name)

    def merged(name: str) -> pl.Expr:
        if name not in task.cost_columns:
            return extreme(name)
        mean = pl.col(f"sum:{name}") / pl.col("sum:1" if "sum:1" in kinds else "sum:0")
        low, high = pl.col(f"{name}:low"), pl.col(f"{name}:high")
        bounded = low.is_finite() & high.is_finite() & mean.is_finite()
        return pl.when(bounded).then(mean).when(high.is_infinite()).then(high).otherwise(low).alias(name)

    columns = [pl.col(name) if name in kinds else merged(name) for name in task.titles]
    sums = {power: kinds[f"sum:{power}"].to_numpy() for power in POWERS if f"sum:{power}" in kinds}
    return Tally(kinds.select(*columns, *(model.decision for model in task.decided)), sums, unit)


def _merged(task: Task, merge_scores: bool) -> list[str]:
    merge_scores |= not task.needs & Needs.SCORES
    scores = [name for model in task.models for name in model.scores if merge_scores]
    # Where each cost is kept so is its weight, since an interval looks at the two together.
    summed = ["weight", "count", *task.cost_columns] if task.mean_costs or not task.cost_columns else ["count"]
    return scores + [name for name in summed if name in task.titles]


def _sums(task: Task, unit: float) -> list[pl.Expr]:
    counted = "count" in task.titles
    count = pl.col("count").cast(pl.Float64).fill_nan(None).fill_null(1)
    sums: dict[int | str, pl.Expr] = {0: count.sum() if counted else pl.len().cast(pl.Float64)}
    if "weight" in task.titles:
        # Only intervals need the higher powers.
        for power in POWERS[1:] if task.settings.ci else (1,):
            term = (pl.col("weight").cast(pl.Float64) / unit) ** power
            sums[power] = (term * count if counted else term).sum()
    for name in task.cost_columns if task.mean_costs else ():
        term = pl.col(name) * (pl.col("weight").cast(pl.Float64) / unit if "weight" in task.titles else 1)
        sums[name] = (term * count if counted else term).sum()
    return [each.alias(f"sum:{power}") for power, each in sums.items()]
