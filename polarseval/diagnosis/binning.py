"""A column of any dtype as a few bins: its values, or ranges of them that hold equal numbers of rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polarseval.numeric.blocks import fill, to_array
from polarseval.numeric.codes import encode, nan_as_null
from polarseval.numeric.groups import Groups
from polarseval.numeric.traced import Array

MAX_VALUES = 5000
# A value stands out if it has so many times the rows of the usual one.
CODE = 10


@dataclass
class Binned:
    """`codes` is each row's bin, in the narrowest unsigned dtype, so cast it before arithmetic.

    Bin i holds the values from `lows[i]` to `highs[i]`. Both are null for the bin of nulls and NaN, which follows the
    others. If `pooled`, one more bin holds all the rare values.
    """

    codes: Array
    lows: pl.Series
    highs: pl.Series
    pooled: bool = False

    @property
    def size(self) -> int:
        return len(self.lows) + self.pooled

    @property
    def known(self) -> int:
        """How many bins there are before those of missing and of rare values."""
        return len(self.lows) - self.lows.null_count()


def is_ordered(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype.is_temporal()


def divide(
    column: pl.Series, times: Array | None, bins: int, most_values: int, min_count: int, slack: float = 0.0
) -> Binned:
    """Numbers and dates with over `most_values` values are cut into `bins`. Else rare values are pooled.

    `times` is how many rows each row stands for. A cut may move by `slack` of a bin, to reach a rounder number.
    """
    column, codes = nan_as_null(column), None
    if column.dtype in (pl.Float32, pl.Float64) and times is None and column.head(1000).n_unique() > most_values + 1:
        # Only the cuts need the order of all the values. That spares finding each row's place among them.
        distinct, rows = np.unique(to_array(column.drop_nulls()), return_counts=True)
        values = pl.Series(distinct).extend_constant(None, column.has_nulls())
    else:
        values, codes = encode(column)
        rows = Groups.of(codes, len(values)).total(times)
    known = len(values) - values.null_count()
    if codes is None or (is_ordered(column.dtype) and known > most_values):
        last = np.union1d(_cuts(values.head(known), rows[:known], bins, slack), [known - 1, len(values) - 1])
        lows, highs = values.gather(np.append(0, last[:-1] + 1)), values.gather(last)
        if codes is None:
            return Binned(_between(column, to_array(highs.drop_nulls())), lows, highs)
        return Binned(_narrow(np.repeat(np.arange(len(last)), np.diff(last, prepend=-1)))[codes], lows, highs)
    kept = (rows >= min_count) & (rows > np.sort(rows)[-MAX_VALUES] if len(rows) > MAX_VALUES else True)
    kept |= (~kept).sum() <= 1
    place, values = _narrow(np.where(kept, kept.cumsum() - 1, kept.sum())), values.filter(kept)
    return Binned(place[codes], values, values, not kept.all())


def _cuts(values: pl.Series, rows: Array, bins: int, slack: float) -> Array:
    """The position of the last value of each bin. A value goes to the bin that its middle row falls in."""
    cumulative = rows.cumsum(dtype=float)

    def last_below(places: Array) -> Array:
        at = np.searchsorted(cumulative, places * cumulative[-1] / bins)
        return np.asarray(at - ((cumulative[at] - rows[at] / 2) * bins >= places * cumulative[-1]))

    places = np.arange(1, bins)
    last = last_below(places)
    if slack and values.dtype.is_numeric():
        numbers = to_array(values.cast(pl.Float64))
        low, high = (numbers[last_below(places + step).clip(0)] for step in (-slack, slack))
        cuts = to_array(pl.Series(roundest(low, high)).cast(values.dtype if values.dtype.is_float() else pl.Float64))
        last = np.where(low < high, np.searchsorted(numbers, cuts, "right") - 1, last)
        # Many rows at the very end are often a code, such as -999 for unknown, so they get a bin of their own.
        ends = rows[[0, -1]] >= CODE * np.median(rows)
        last = np.append(last, np.array([0, len(rows) - 2])[ends])
    return np.asarray(last[last >= 0])


def roundest(low: Array, high: Array) -> Array:
    """The number with the fewest digits from each `low` to its `high`, or failing that `low`."""
    found = low
    with np.errstate(all="ignore"):
        middle, top = low / 2 + high / 2, np.ceil(np.log10(np.maximum(np.abs(low), np.abs(high))))
        for digits in range(15, -2, -1):
            scale = 10.0 ** np.abs(digits - top)
            near = np.where(digits > top, np.rint(middle * scale) / scale, np.rint(middle / scale) * scale)
            found = np.where((low <= near) & (near <= high), near + 0.0, found)
    return found


def _between(column: pl.Series, highs: Array) -> Array:
    """Each float's bin. Within a cached block, a comparison with every cut is quicker than a binary search."""
    numbers = column.to_numpy()

    def block(rows: slice) -> Array:
        part = numbers[rows]
        codes = np.full(len(part), len(highs), np.min_scalar_type(len(highs)))
        for high in highs:
            codes -= (part <= high).view(np.uint8)
        return codes

    return fill(block, len(numbers), dtype=np.min_scalar_type(len(highs)).type)


def _narrow(codes: Array) -> Array:
    return codes.astype(np.min_scalar_type(codes.max(initial=0)))
