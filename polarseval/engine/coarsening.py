"""Merging nearly equal scores into cells, so that a tally of rows beyond memory stays small."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import chain
from operator import add

import narwhals as nw
import numpy as np
import polars as pl

from polarseval.engine.tally import as_tally, count_kinds
from polarseval.inputs.tally import Tally
from polarseval.inputs.task import Task
from polarseval.inputs.threshold import cut

# The most blur that is allowed by default. It moves an AUC or an average precision by at most half as much.
TOLERANCE = 5e-4
# Past this many steps to a unit a logarithm has too few digits, so no scores are merged.
FINEST = 1e13


def score_cell(name: str, steps: float | nw.Expr, cuts: Iterable[float] = ()) -> dict[str, nw.Expr]:
    """Two keys that together name a run of neighbouring scores. No run crosses 0, 1 or a cut.

    There are `steps` runs to a unit of log odds within (0, 1), which keeps both tails, and elsewhere to a unit of the
    log of the score's size. This is narwhals, so that other engines can run it too.
    """
    score = nw.col(name).cast(nw.Float64)
    sides = [score > -np.inf, score > 0, score > 1, *(score >= limit for limit in (0, 1, np.inf, *cuts))]
    side = reduce(add, (each.cast(nw.Int32) for each in sides))
    # Engines disagree on how NaN compares, and some raise on 1 / 0 or log(0).
    size = nw.when(score.is_finite() & (score != 0)).then(score.abs()).otherwise(1.0)
    rest = nw.when((score > 0) & (score < 1)).then(1 - score).otherwise(1.0)
    return {
        f"{name}_side": nw.when(score.is_null() | score.is_nan()).then(-1).otherwise(side),
        f"{name}_step": ((size / rest).log() * steps).floor(),
    }


def coarse_tally(
    task: Task,
    batches: Iterable[pl.DataFrame],
    scores: Sequence[str],
    tolerance: float = TOLERANCE,
    thresholds: Sequence[float] = (),
    also_by: Sequence[str] = (),
) -> Tally:
    """A tally in which each of `scores` is the lowest of its cell, so that it is a real threshold with exact counts.

    Each segment gets cells fine enough for its own scores: where the blur is too great, the batches are read again.
    Counts at each score's own threshold and at `thresholds` stay exact. Rows that differ in `also_by` are not merged.
    """
    groups, first = ["everyone", *task.by, *task.segments], 1.25 / tolerance
    cells = {name: [f"{name}_{key}" for key in ("side", "step", "cuts", "itself")] for name in scores}
    refined: dict[str, pl.DataFrame] = {}

    def with_cells(batch: pl.DataFrame) -> pl.DataFrame:
        batch = batch.with_columns(everyone=True)
        for name in scores:
            if name in refined:
                batch = batch.join(refined[name].select(*groups, "steps"), groups, "left", nulls_equal=True)
            else:
                batch = batch.with_columns(steps=first)
            limits = pl.Series(np.unique(cut([task.thresholds[name], *thresholds], task.dtypes[name])))
            keys: dict[str, pl.Expr | pl.Series] = {
                f"{name}_cuts": limits.search_sorted(batch[name].cast(pl.Float64), "right"),
                f"{name}_itself": pl.when(pl.col("steps") > FINEST).then(name),
            }
            batch = (
                nw.from_native(batch.with_columns(**keys)).with_columns(**score_cell(name, nw.col("steps"))).to_native()
            )
            batch = batch.drop("steps")
        return batch

    while True:
        kinds, unit = count_kinds(task, map(with_cells, batches), ["everyone", *also_by, *chain(*cells.values())])
        blurs = {name: _blur(kinds, name, groups, [*groups, *cells[name]]) for name in scores}
        if not any((blur["blur"] > tolerance).any() for blur in blurs.values()):
            break
        for name, blur in blurs.items():
            steps = (
                blur.join(refined[name], groups, nulls_equal=True)
                if name in refined
                else blur.with_columns(steps=first)
            )
            factor = pl.when(pl.col("blur") > tolerance).then(2 * pl.col("blur") / tolerance).otherwise(1)
            refined[name] = steps.select(*groups, steps=pl.col("steps") * factor)
    lowest = {name: pl.min(f"{name}:low").over(*groups, *cells[name]) for name in scores}
    return as_tally(task, kinds.with_columns(**lowest), unit)


def _blur(kinds: pl.DataFrame, score: str, groups: list[str], cell: list[str]) -> pl.DataFrame:
    """For each group, how far the order lost within cells could move the AUC or average precision of any class."""
    # In each cell, `own` is the mass of one class and `both` that of all. `above` is the mass down to the cell.
    own, low, high = pl.col("own"), pl.col("low"), pl.col("high")
    classes = kinds.group_by(*cell, "label").agg(
        own=pl.col("sum:1" if "sum:1" in kinds else "sum:0").fill_nan(0).sum().abs(),
        low=pl.min(f"{score}:low"),
        high=pl.max(f"{score}:high"),
    )
    classes = classes.with_columns(low.min().over(cell), high.max().over(cell), both=own.sum().over(cell))
    classes = classes.sort("low", descending=True).with_columns(above=own.cum_sum().over(groups))
    both, above, total = pl.col("both"), pl.max("above").over(cell), own.sum().over(*groups, "label")
    # For a row of the class: the share of the other classes that now ties with it, and how far its precision can move.
    tied = (both - own) / (own.sum().over(groups) - total)
    moved = both * (above - own.cum_sum().over(*groups, "label")) / above**2
    terms = classes.with_columns(blur=(own / total * pl.max_horizontal(tied, moved) * (high > low)).fill_nan(0))
    return terms.group_by(*groups, "label").agg(pl.sum("blur")).group_by(groups).agg(pl.max("blur"))
