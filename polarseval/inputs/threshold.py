"""The threshold rule: a row is flagged where its score is at least the threshold, in the score's own dtype."""

import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias, cast

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from polarseval.errors import OPTION, EvalError, listing
from polarseval.numeric.traced import Array

Thresholds: TypeAlias = float | Mapping[Any, float | Mapping[Any, float]]

DEFAULT = 0.5


def cut(thresholds: ArrayLike, dtype: pl.DataType) -> Array:
    """Thresholds as scores of this dtype would hold them. A Float32 0.7 meets 0.7, though as a Float64 it is less."""
    limits = np.asarray(thresholds, float)
    if dtype in (pl.Float16, pl.Float32):
        return pl.Series(limits.ravel()).cast(dtype).cast(pl.Float64).to_numpy().reshape(limits.shape)
    return limits


def reaches(score: pl.Expr, dtype: pl.DataType, threshold: float) -> pl.Expr:
    """Whether each score is flagged. Integers and Decimals can have more digits than a float, so they are not cast."""
    if dtype.is_integer() and abs(threshold) < 2**126:
        return score >= math.ceil(threshold)
    if dtype.is_decimal() and (threshold == 0 or 1e-20 < abs(threshold) < 1e20):
        return score >= Decimal(f"{Decimal(str(threshold)):f}")
    score, dtype = (score, dtype) if dtype.is_float() else (score.cast(pl.Float64), pl.Float64())
    return score >= pl.lit(cut(threshold, dtype).item(), dtype)


def read_thresholds(given: Any, depth: int = 2) -> Thresholds:
    """A number, or dicts of them by model or class, from a mapping or from the result of `best_threshold`."""
    if isinstance(given, pl.DataFrame | pl.LazyFrame):
        return read_thresholds(_frame_of_thresholds(given))
    if isinstance(given, Mapping) and given and depth:
        return {key: cast(Any, read_thresholds(each, depth - 1)) for key, each in given.items()}
    number = given.item() if isinstance(given, np.generic) else given
    if not isinstance(number, Real) or isinstance(number, bool) or math.isnan(number):
        raise EvalError(f"{OPTION:threshold} holds {given!r}. Give a number for each model or class.")
    return cast(float, number)


def _frame_of_thresholds(frame: pl.DataFrame | pl.LazyFrame) -> Any:
    if isinstance(frame, pl.LazyFrame):
        raise EvalError("threshold= is a LazyFrame, but the thresholds are needed at the call. Collect it first.")
    if "threshold" not in frame.columns or frame.is_empty():
        raise EvalError("The frame in threshold= needs rows and a column 'threshold', as best_threshold returns.")
    if {"coverage", "risk"} <= {*frame.columns}:
        raise EvalError(
            "The frame in threshold= comes from abstention, whose threshold is a confidence in either class and not a "
            "cut between them. Filter the rows by their confidence instead."
        )
    keys: list[str] = [name for name in ("model", "class") if name in frame.columns]
    if frame.height > (frame.n_unique(keys) if keys else 1):
        raise EvalError(
            f"The frame in threshold= has several rows for one {' and '.join(keys) or 'model'}, as best_threshold "
            "gives with by=. Filter it to one group, or join it to the rows and pass score >= threshold as the "
            "prediction."
        )
    if (lacking := frame.filter(pl.col("threshold").is_null())).height:
        whose = f" for {listing(lacking[keys[-1]].unique(maintain_order=True))}" if keys else ""
        raise EvalError(
            f"The frame in threshold= has a null threshold{whose}, since none qualified. Loosen the limits, or flag "
            'nobody there with .fill_null(float("inf")).'
        )

    def nested(rows: pl.DataFrame, keys: list[str]) -> Any:
        if not keys:
            return rows["threshold"][0]
        return {key: nested(part, keys[1:]) for (key,), part in rows.partition_by(keys[0], as_dict=True).items()}

    return nested(frame.select(*keys, "threshold"), keys)


def every_threshold(given: Thresholds) -> Iterator[float]:
    if isinstance(given, Mapping):
        for each in given.values():
            yield from every_threshold(each)
    else:
        yield given


def one_each(given: Any, names: Sequence[Any], kind: str, spare: bool = False) -> list[Any]:
    """What a mapping gives each of these models or classes. A number serves all. `spare` allows further keys."""
    if not isinstance(given, Mapping):
        return [given] * len(names)
    wanted = set(names)
    if not spare and (strange := [key for key in given if key not in wanted]):
        raise EvalError(
            f"{OPTION:threshold} names {listing(strange)}, but there is no such {kind}. Choose from {listing(names)}."
        )
    if lacking := [name for name in names if name not in given]:
        raise EvalError(f"{OPTION:threshold} has none for the {kind} {listing(lacking)}. Give one for each {kind}.")
    return [given[name] for name in names]
