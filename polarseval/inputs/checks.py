"""The checks of the values in the rows. Every route runs these, on the rows or on a tally of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from polarseval.errors import OPTION, EvalError, listing
from polarseval.inputs.costs import require_finite
from polarseval.inputs.tally import Tally
from polarseval.inputs.task import Model, Task
from polarseval.inputs.threshold import cut
from polarseval.numeric.blocks import BLOCK, Reader, map_blocks
from polarseval.numeric.codes import extremes, largest_unsigned
from polarseval.numeric.traced import Array

SUM_TOLERANCE = 0.01
# Counts are added up in Float64, which is exact to here.
MAX_COUNT = 2**53
# The floats that numpy reads in place.
FLOATS = (pl.Float32, pl.Float64)


class Checked(NamedTuple):
    """The rows that count, and what was learnt while reading them that saves reading them again."""

    tally: Tally
    probabilities: set[str]  # score columns that lie within [0, 1]
    flags: dict[str, Array]  # by score column, whether each row reaches the threshold


def check_rows(task: Task, tally: Tally) -> Checked:
    """Refuse bad weights, counts, costs, lists of scores and missing values, and leave out rows that do not count."""
    complete = set()
    for role in ("weight", "count"):
        if role in task.titles:
            tally, is_complete = usable_amounts(tally, role, task.titles[role])
            complete |= {role} if is_complete else set()
    for name in task.cost_columns:
        require_finite(tally.rows.get_column(name), task.titles[name])
    for model in task.models:
        check_lengths(model, tally.rows, model.name)
    probabilities, flags = _read_scores(task, tally.rows)
    settled = {*task.nullable, *complete, *probabilities}
    needed = (name for name in task.titles if name not in settled)
    gaps = {name: gap for name in needed if (gap := missing_rows(tally.rows.get_column(name))) is not None}
    if not gaps:
        return Checked(tally, probabilities, flags)
    if task.settings.missing == "error":
        name, gap = next(iter(gaps.items()))
        raise missing_values(task.titles[name], int(tally.times().filter(gap).sum()))
    keep = pl.select(~pl.any_horizontal(map(pl.lit, gaps.values()))).to_series()
    return Checked(tally.filter(keep), probabilities, {name: each[keep.to_numpy()] for name, each in flags.items()})


def missing_values(title: str, number: int) -> EvalError:
    return EvalError(
        f"Column {title!r} has {number:,} missing value{'s' * (number != 1)} (null or NaN). "
        f"Fill them in, or pass {OPTION:missing=drop} to leave those rows out."
    )


def check_lengths(model: Model, rows: pl.DataFrame, title: str) -> None:
    if model.length and len(odd := (lengths := rows[model.length]).filter(lengths != len(model.scores))):
        raise EvalError(
            f"Column {title!r} has lists of {listing(odd.unique().sort())} scores, "
            f"but {OPTION:classes} names {len(model.scores)}. Give one score for each class."
        )


def _read_scores(task: Task, rows: pl.DataFrame) -> tuple[set[str], dict[str, Array]]:
    """The columns of floats that are all probabilities, and the decisions of single scores, in one read of each."""
    thresholded = {model.scores[0] for model in task.decided if not model.classes and model.decision not in rows}
    probabilities, flags = set(), {}

    def read(column: pl.Series, flagged: Array | None) -> bool:
        values, limit = Reader(column), cut(task.thresholds[column.name], column.dtype).item()

        def block(rows: slice) -> bool:
            if flagged is not None:
                np.greater_equal(values[rows], limit, out=flagged[rows])
            return _are_probabilities(values[rows])

        return all(map_blocks(block, column, 8 * BLOCK if flagged is None else 2 * BLOCK))

    for name in (name for model in task.models for name in model.scores):
        if (column := rows.get_column(name)).dtype in FLOATS and not column.has_nulls():
            if name in thresholded:
                flags[name] = np.empty(len(column), bool)
            if read(column, flags.get(name)):
                probabilities.add(name)
    return probabilities, flags


def _are_probabilities(values: Array) -> bool:
    """Whether floats surely lie within [0, 1]. Their bits rise with them, and those of negatives and NaN are higher."""
    return largest_unsigned(values) <= largest_unsigned(np.ones(1, values.dtype))


def missing_rows(column: pl.Series) -> pl.Series | None:
    """Which rows are missing, if any are."""
    dtype = column.dtype
    if isinstance(dtype, pl.Struct):
        fields = column.struct.unnest().fill_nan(None)
        gap = fields.select(pl.any_horizontal(pl.all().is_null())).to_series()
    elif isinstance(dtype, pl.List | pl.Array):
        absent = pl.element().is_null() | (pl.element().is_nan() if dtype.inner.is_float() else False)
        gap = column.cast(pl.List(dtype.inner)).list.eval(absent).list.any().fill_null(True)
    elif dtype.is_float():
        gap = column.is_nan().fill_null(True)
    else:
        return column.is_null() if column.has_nulls() else None
    return gap if gap.any() else None


def usable_amounts(tally: Tally, role: str, title: str) -> tuple[Tally, bool]:
    """The rows whose weight or count is not 0, and whether that column is known to have no gaps."""
    column = tally.rows.get_column(role)
    if role == "weight" and column.dtype in FLOATS and len(column) and not column.has_nulls():
        lightest, heaviest = extremes(column)
        if lightest > 0 and heaviest < np.inf:
            return tally, True
    column = column if column.dtype.is_integer() else column.cast(pl.Float64)
    low, high = column.min(), column.max()
    if not isinstance(low, int | float) or not isinstance(high, int | float):
        return tally, False
    if low < 0 or high == np.inf:
        fault = f"negative values, down to {low:g}" if low < 0 else "infinite values"
        raise EvalError(f"The {role} column {title!r} has {fault}. A {role} must be finite and at least 0.")
    if role == "count" and column.dtype.is_float() and len(odd := column.filter(column != column.floor())):
        example = odd.sort()[-1]
        raise EvalError(
            f"The count column {title!r} has fractional values such as {example:g}. Pass it as {OPTION:weight}."
        )
    may_overflow = role == "count" and (tally.sums or high * len(column) > MAX_COUNT)
    if may_overflow and (total := float(tally.times().sum())) > MAX_COUNT:
        raise EvalError(
            f"The count column {title!r} sums to {total:g}; the limit is 2**53. Pass it as {OPTION:weight}."
        )
    return tally.filter((column != 0).fill_null(True)) if low == 0 else tally, False


def weight_unit(rows: pl.DataFrame) -> float:
    """1 for ordinary weights, and for extreme ones a power of two near them, so that their powers stay in range."""
    if "weight" not in rows.columns:
        return 1.0
    weights = rows["weight"]
    # The first rows show the scale, unless they are all 0 or missing.
    for part in (weights.head(1000), weights):
        if isinstance(largest := part.cast(pl.Float64).max(), float) and 0 < largest < np.inf:
            return 1.0 if 1e-20 < largest < 1e20 else float(2.0 ** (np.frexp(largest)[1] - 1))
    return 1.0


def out_of_range(column: pl.Series) -> float | None:
    """A value outside [0, 1], if there is one."""
    numbers = column.cast(pl.Float64)
    return next((x for x in (numbers.min(), numbers.max()) if isinstance(x, float) and not 0 <= x <= 1), None)


def unsummed(columns: Sequence[pl.Series]) -> float | None:
    """A sum of class probabilities that is further from 1 than rounding explains, if there is one."""
    frame = pl.DataFrame(columns).lazy().cast(pl.Float64)
    total = pl.sum_horizontal(pl.all())
    low, high = frame.select(low=total.min(), high=total.max()).collect().row(0)
    if low is None or (gap := max(high - 1, 1 - low)) <= SUM_TOLERANCE + 1e-7:
        return None
    for digits in range(1, 7):
        scaled = pl.all() * 10**digits
        if gap < len(columns) * 0.5 * 10**-digits - 1e-7:
            rounded = ((scaled - scaled.round()).abs() <= 1e-7 * 10**digits).all()
            if frame.select(pl.all_horizontal(rounded)).collect().item():
                return None
    return float(high if high - 1 > 1 - low else low)
