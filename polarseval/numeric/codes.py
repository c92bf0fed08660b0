"""Columns of any dtype as small whole numbers."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from polarseval.numeric.blocks import BLOCK, Reader, fill, map_blocks, to_array
from polarseval.numeric.groups import Groups, compact
from polarseval.numeric.traced import Array

# Below this many rows a general method beats the set-up of a special one.
FEW_ROWS = 20_000
WIDE = (pl.Int128, pl.UInt128)


def nan_as_null(series: pl.Series) -> pl.Series:
    return series.fill_nan(None) if series.dtype.is_float() else series


def is_text(dtype: pl.DataType) -> bool:
    # Not by ==, which is false for a Categorical with named categories.
    return isinstance(dtype, pl.String | pl.Categorical | pl.Enum)


def largest_unsigned(values: Array) -> int:
    """The largest value with its bits read as unsigned: one pass that also exposes negatives and NaN."""
    return int(values.view(f"u{values.itemsize}").max(initial=0))


def extremes(series: pl.Series) -> tuple[Array, Array]:
    """The lowest and the highest of some numbers without nulls, in one read from memory. NaN if any is."""
    values = Reader(series)
    lows, highs = np.array(map_blocks(lambda rows: (values[rows].min(), values[rows].max()), series)).T
    return lows.min(), highs.max()


def encode(series: pl.Series) -> tuple[pl.Series, Array]:
    """The distinct values in order, nulls last, and each row's position among them."""
    values, codes = encode_range(series) or encode_bytes(series) or _of_text(series) or _by_join(series)
    return values.alias(series.name), codes.astype(np.intp, copy=False)


def encode_bytes(series: pl.Series) -> tuple[pl.Series, Array] | None:
    """The same with a byte for each row, if one quick pass does it: for small whole numbers, or any two values."""
    if series.has_nulls() or not len(series) or series.dtype.is_nested():
        return None
    if (numbers := _whole_numbers(series)) is not None:
        reader, codes = Reader(numbers), np.empty(len(series), np.uint8)

        def narrow(rows: slice) -> int:
            highest = largest_unsigned(block := reader[rows])
            codes[rows] = block
            return highest

        # A look at the start spares most of the passes that would be wasted.
        if (
            narrow(slice(0, min(len(series), 100))) < 128
            and (high := max(map_blocks(narrow, numbers, 2 * BLOCK))) < 128
        ):
            used, codes = compact(codes, high + 1)
            return _values(series, numbers, used), codes.astype(np.uint8, copy=False)
    if (pair := likely_pair(series)) is not None:
        codes = np.empty(len(series), bool)

        def match(rows: slice) -> bool:
            if (second := _is_second(series[rows], pair)) is not None:
                codes[rows] = to_array(second)
            return second is not None

        if all(map_blocks(match, series, 4 * BLOCK)):
            return pair, codes.view(np.uint8)
    return None


def likely_pair(series: pl.Series) -> pl.Series | None:
    """The two values of a long column, in order, if a sample of it has just two."""
    return seen if len(series) > FEW_ROWS and len(seen := _sampled(series, 512)) == 2 else None


def _sampled(series: pl.Series, rows: int) -> pl.Series:
    """The values of about so many rows, in order."""
    return series[np.arange(0, len(series), len(series) // rows)].unique().sort()


def _is_second(series: pl.Series, pair: pl.Series) -> pl.Series | None:
    """Whether each value is the second of the pair, provided that the others are the first."""
    first, second = (~series, series) if pair.dtype == pl.Boolean else (series == pair[i : i + 1] for i in range(2))
    return second if (first | second).all() else None


def _whole_numbers(series: pl.Series) -> pl.Series | None:
    """Integers in the order of the values, if the dtype stores them so."""
    if series.dtype == pl.Boolean:
        return pl.Series(to_array(series).view(np.uint8))
    physical = series.to_physical() if series.dtype in (pl.Enum, pl.Date) else series
    return physical if physical.dtype.is_integer() and physical.dtype not in WIDE else None


def _values(series: pl.Series, numbers: pl.Series, used: Array) -> pl.Series:
    if isinstance(series.dtype, pl.Enum):
        return series.dtype.categories.gather(used).cast(series.dtype)
    values = pl.Series(used.tolist(), dtype=numbers.dtype) if len(used) < 100 else pl.Series(used).cast(numbers.dtype)
    return values if series.dtype == numbers.dtype else values.cast(series.dtype)


def encode_range(series: pl.Series) -> tuple[pl.Series, Array] | None:
    """The same for whole numbers that lie close together."""
    if series.has_nulls() or not len(series) or (numbers := _whole_numbers(series)) is None:
        return None
    low, high = map(int, extremes(numbers))
    if high - low >= 8 * len(series) or high >= 2**63:
        return None
    if low == 0 and numbers.dtype == pl.Int64:
        offsets = to_array(numbers)
    else:
        reader = Reader(numbers)
        offsets = fill(lambda rows: reader[rows].astype(np.intp, copy=False) - low, numbers, dtype=np.intp)
    used, codes = compact(offsets, high - low + 1)
    return _values(series, numbers, used + low), codes


def _of_text(series: pl.Series) -> tuple[pl.Series, Array] | None:
    """Where a sample shows every value, a cast finds the positions."""
    if not is_text(series.dtype) or series.has_nulls() or len(series) <= 10 * FEW_ROWS:
        return None
    if len(seen := _sampled(series, FEW_ROWS)) > FEW_ROWS // 20:
        return None
    known = pl.Enum(seen.cast(pl.String))
    codes = pl.concat(map_blocks(lambda rows: series[rows].cast(known, strict=False).to_physical(), series))
    return None if codes.has_nulls() else (seen, fill(Reader(codes).__getitem__, codes, dtype=np.intp))


def _by_join(series: pl.Series) -> tuple[pl.Series, Array]:
    keys = series.alias("key").to_frame().lazy()
    engine: pl._typing.EngineType = "in-memory" if len(series) < FEW_ROWS else "streaming"
    found = keys.unique().sort("key", nulls_last=True).collect(engine=engine)
    joined = keys.join(found.lazy().with_row_index(), "key", "left", nulls_equal=True, maintain_order="left")
    return found.to_series(), to_array(joined.select("index").collect(engine=engine).to_series())


def group_rows(columns: Sequence[pl.Series]) -> tuple[list[pl.Series], Groups]:
    """The distinct rows of some columns in order, nulls last, and the group of each row."""
    values, ids = encode(columns[0])
    keys = [values]
    for column in columns[1:]:
        values, codes = encode(column)
        used, ids = compact(ids * len(values) + codes, len(keys[0]) * len(values))
        keys = [key.gather(used // max(len(values), 1)) for key in keys] + [values.gather(used % max(len(values), 1))]
    return keys, Groups.of(ids, len(keys[0]))
