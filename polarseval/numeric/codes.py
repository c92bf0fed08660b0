"""Columns of any dtype as small whole numbers."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from polarseval.numeric.blocks import BLOCK, Reader, map_blocks
from polarseval.numeric.groups import Groups, compact
from polarseval.numeric.traced import Array

# Below this many rows a general method beats the set-up of a special one.
FEW_ROWS = 20_000
WIDE = (pl.Int128, pl.UInt128)


def to_array(series: pl.Series) -> Array:
    """The values in numpy. Joining chunks there is faster than having polars do it."""
    if series.n_chunks() == 1 or series.dtype == pl.Boolean:
        return series.to_numpy()
    return np.concatenate([chunk.to_numpy() for chunk in series.get_chunks()])


def nan_as_null(series: pl.Series) -> pl.Series:
    return series.fill_nan(None) if series.dtype.is_float() else series


def as_scores(values: Array, dtype: pl.DataType) -> Array:
    """Limits as scores of this dtype would hold them: a Float32 0.7 is on the limit 0.7, though as a Float64 below."""
    return pl.Series(values).cast(dtype).cast(pl.Float64).to_numpy() if dtype in (pl.Float16, pl.Float32) else values


def largest_unsigned(series: pl.Series) -> int:
    """The largest value with its bits read as unsigned: one pass that also exposes negatives and NaN."""
    values = Reader(series)
    unsigned = f"u{values.chunks[0].itemsize}"
    if len(values.chunks) > 1:
        return max(int(chunk.view(unsigned).max(initial=0)) for chunk in values.chunks)
    return int(max(map_blocks(lambda rows: values[rows].view(unsigned).max(initial=0), len(series), 8 * BLOCK)))


def distinct(series: pl.Series) -> pl.Series:
    """The values of a column without nulls, in no particular order."""
    if series.dtype == pl.Boolean:
        return _of_flags(series.any(), series.all(), series)
    if series.dtype.is_integer() and series.dtype not in WIDE and largest_unsigned(series) <= 1:
        head = series.to_numpy() if len(series) < FEW_ROWS else series.head(FEW_ROWS).to_numpy()
        mixed = 0 < int(np.count_nonzero(head)) < len(head)
        return _of_flags(mixed or series.max() == 1, not mixed and series.min() != 0, series)
    if len(series) > FEW_ROWS:
        guess = series.gather_every(len(series) // 512).unique()
        if len(guess) <= 2 and sum((series == guess[i : i + 1]).sum() for i in range(len(guess))) == len(series):
            return guess
    return series.unique()


def _of_flags(some: bool, every: bool, like: pl.Series) -> pl.Series:
    values = [False] * (not every) + [True] * some
    return pl.Series(values if like.dtype == pl.Boolean else [int(value) for value in values], dtype=like.dtype)


def encode(series: pl.Series) -> tuple[pl.Series, Array]:
    """The distinct values in order, nulls last, and each row's position among them."""
    physical = series.to_physical() if series.dtype in (pl.Enum, pl.Date) else series
    if series.dtype == pl.Boolean:
        physical = series.cast(pl.UInt8)
    if physical.dtype.is_integer() and physical.dtype not in WIDE and len(series) and not series.has_nulls():
        numbers = to_array(physical)
        low, high = int(numbers.min()), int(numbers.max())
        if high - low < 8 * len(series) and high < 2**63:
            used, codes = compact(np.subtract(numbers, low, dtype=np.intp, casting="unsafe"), high - low + 1)
            values = pl.Series(series.name, used + low).cast(physical.dtype)
            if isinstance(series.dtype, pl.Enum):
                return series.dtype.categories.gather(values).cast(series.dtype).alias(series.name), codes
            return values.cast(series.dtype), codes
    keys = series.alias("key").to_frame().lazy()
    engine: pl._typing.EngineType = "in-memory" if len(series) < FEW_ROWS else "streaming"
    found = keys.unique().sort("key", nulls_last=True).collect(engine=engine)
    joined = keys.join(found.lazy().with_row_index(), "key", "left", nulls_equal=True, maintain_order="left")
    codes = to_array(joined.select("index").collect(engine=engine).to_series()).astype(np.intp)
    return found.to_series().alias(series.name), codes


def group_rows(columns: Sequence[pl.Series]) -> tuple[list[pl.Series], Groups]:
    """The distinct rows of some columns in order, nulls last, and the group of each row."""
    values, ids = encode(columns[0])
    keys = [values]
    for column in columns[1:]:
        values, codes = encode(column)
        used, ids = compact(ids * len(values) + codes, len(keys[0]) * len(values))
        keys = [key.gather(used // max(len(values), 1)) for key in keys] + [values.gather(used % max(len(values), 1))]
    return keys, Groups.of(ids, len(keys[0]))
