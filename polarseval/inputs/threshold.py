"""The threshold rule: a row is flagged where its score is at least the threshold, in the score's own dtype."""

import math
from decimal import Decimal

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from polarseval.numeric.traced import Array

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
