"""Refusals that depend on the values in the rows. They work alike on rows and on a tally of them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from polarseval.errors import EvalError, listing
from polarseval.inputs.task import Task
from polarseval.numeric.blocks import BLOCK, Reader, map_blocks
from polarseval.numeric.codes import extremes, largest_unsigned
from polarseval.numeric.traced import Array

SUM_TOLERANCE = 0.01
# Counts are added up in Float64, which is exact to here.
MAX_COUNT = 2**53
# The floats that numpy reads in place.
FLOATS = (pl.Float32, pl.Float64)


def usable_rows(task: Task, rows: pl.DataFrame) -> tuple[pl.DataFrame, set[str]]:
    """The rows that count, and the score columns already known to lie within [0, 1]."""
    ordinary = _has_ordinary_weights(rows)
    for role in ("count",) if ordinary else ("weight", "count"):
        if role in task.titles:
            rows = _without_zeros(rows, role, task.titles[role])
    for model in task.models:
        if model.length and len(odd := (lengths := rows[model.length]).filter(lengths != len(model.scores))):
            raise EvalError(
                f"Column {task.titles[model.length]!r} has lists of {listing(odd.unique().sort())} scores, "
                f"but classes= names {len(model.scores)}. Give one score for each class."
            )
    scores = {name for model in task.models for name in model.scores}
    probabilities = set()
    gaps = {}
    for name in task.titles:
        if name in task.by or name in task.segments or (name in task.raters and task.settings.missing == "drop"):
            continue
        column = rows.get_column(name)
        if name == "weight" and ordinary:
            continue
        if name in scores and _is_clean_probability(column):
            probabilities.add(name)
        elif (gap := _gaps(column)) is not None:
            gaps[name] = gap
    if gaps and task.settings.missing == "error":
        name, gap = next(iter(gaps.items()))
        times = next((each for each in ("moment:0", "count") if each in rows.columns), None)
        number = int(
            rows[times].cast(pl.Float64).fill_nan(None).filter(gap).fill_null(1).clip(1).sum() if times else gap.sum()
        )
        raise EvalError(
            f"Column {task.titles[name]!r} has {number:,} missing value{'s' * (number != 1)} (null or NaN). "
            'Fill them in, or pass missing="drop" to leave those rows out.'
        )
    return rows.filter(~pl.any_horizontal(map(pl.lit, gaps.values()))) if gaps else rows, probabilities


def are_probabilities(values: Array) -> bool:
    """Whether floats surely lie within [0, 1]. Their bits rise with them, and those of negatives and NaN are higher."""
    return largest_unsigned(values) <= largest_unsigned(np.ones(1, values.dtype))


def _is_clean_probability(column: pl.Series) -> bool:
    if column.dtype not in FLOATS or column.has_nulls():
        return False
    values = Reader(column)
    return all(map_blocks(lambda rows: are_probabilities(values[rows]), column, 8 * BLOCK))


def _has_ordinary_weights(rows: pl.DataFrame) -> bool:
    """Whether one read shows every weight to be positive and finite."""
    weights = rows.get_column("weight", default=None)
    if weights is None or weights.dtype not in FLOATS or weights.has_nulls() or not rows.height:
        return False
    low, high = extremes(weights)
    return bool(low > 0 and high < np.inf)


def _gaps(column: pl.Series) -> pl.Series | None:
    """Which rows are missing, if any are."""
    dtype = column.dtype
    if isinstance(dtype, pl.Struct):
        gap = column.struct.unnest().select(pl.any_horizontal(pl.all().is_null())).to_series()
    elif isinstance(dtype, pl.List | pl.Array):
        absent = pl.element().is_null() | (pl.element().is_nan() if dtype.inner.is_float() else False)
        gap = column.cast(pl.List(dtype.inner)).list.eval(absent).list.any().fill_null(True)
    elif dtype.is_float():
        gap = column.is_nan().fill_null(True)
    else:
        return column.is_null() if column.has_nulls() else None
    return gap if gap.any() else None


def _without_zeros(rows: pl.DataFrame, role: str, title: str) -> pl.DataFrame:
    column = rows[role] if rows[role].dtype.is_integer() else rows[role].cast(pl.Float64)
    low, high = column.min(), column.max()
    if not isinstance(low, int | float) or not isinstance(high, int | float):
        return rows
    if low < 0 or high == np.inf:
        fault = f"negative values, down to {low:g}" if low < 0 else "infinite values"
        raise EvalError(f"The {role} column {title!r} has {fault}. A {role} must be finite and at least 0.")
    if role == "count" and column.dtype.is_float() and len(odd := column.filter(column != column.floor())):
        raise EvalError(f"The count column {title!r} has fractional values such as {odd[0]:g}. Pass it as weight=.")
    if role == "count" and ("moment:0" in rows.columns or high * len(column) > MAX_COUNT):
        total = float(rows.get_column("moment:0", default=column).cast(pl.Float64).fill_nan(None).sum())
        if total > MAX_COUNT:
            raise EvalError(f"The count column {title!r} sums to {total:g}; the limit is 2**53. Pass it as weight=.")
    return rows.filter((column != 0).fill_null(True)) if low == 0 else rows


def weight_unit(rows: pl.DataFrame) -> float:
    """1 for ordinary weights, and for extreme ones a power of two near them."""
    if "weight" not in rows.columns:
        return 1.0
    largest = rows["weight"].head(1000).cast(pl.Float64).max()
    if not isinstance(largest, float) or largest == 0 or 1e-20 < largest < 1e20:
        return 1.0
    return float(2.0 ** (np.frexp(largest)[1] - 1))


def out_of_range(column: pl.Series) -> float | None:
    """A value outside [0, 1], if there is one."""
    numbers = column.cast(pl.Float64)
    return next((x for x in (numbers.max(), numbers.min()) if isinstance(x, float) and not 0 <= x <= 1), None)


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
