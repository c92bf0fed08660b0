"""Times as periods."""

import math
import re
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from polarseval.errors import OPTION, EvalError
from polarseval.inputs.options import is_number
from polarseval.numeric.codes import encode
from polarseval.numeric.traced import Array

Every = str | timedelta | float

# The default period is the finest round one that makes no more than so many, of so many rows on average.
USUAL_PERIODS, FEWEST_PERIODS, ROWS_IN_PERIOD = 60, 4, 100
MAX_PERIODS, MAX_PARTS = 5000, 250_000
UNITS = {
    "1s": timedelta(seconds=1),
    "10s": timedelta(seconds=10),
    "1m": timedelta(minutes=1),
    "10m": timedelta(minutes=10),
    "1h": timedelta(hours=1),
    "6h": timedelta(hours=6),
    "1d": timedelta(days=1),
    "1w": timedelta(weeks=1),
    "1mo": timedelta(days=30),
    "1q": timedelta(days=91),
    "1y": timedelta(days=365),
    "10y": timedelta(days=3652),
    "100y": timedelta.max,
}


def period_dtype(title: str, dtype: pl.DataType, every: Every | None) -> pl.DataType:
    """The dtype of the periods of such a column. Refuses one that holds no times, and an `every` that is unfit."""
    if dtype.is_numeric():
        whole = dtype.is_integer()
        length: Any = every
        fits = is_number(length) and 0 < length < 2**62 and not (whole and length % 1)
        wanted = f"a positive {'whole ' * whole}number"
        result: pl.DataType = pl.Int64() if whole else pl.Float64()
    elif dtype in (pl.Date, pl.Datetime):
        fits, result = _is_duration(every, dtype), dtype
        wanted = 'a duration such as "1d", "1w" or "1mo"' + ", of whole days" * (dtype == pl.Date)
    else:
        raise EvalError(
            f"The time column {title!r} holds {dtype}. Give dates, datetimes or numbers: parse text with "
            ".str.to_date() or .str.to_datetime()."
        )
    if every is not None and not fits:
        raise EvalError(f"{OPTION:every=}{every!r} does not suit {title!r}, which holds {dtype}. Give {wanted}.")
    return result


def _is_duration(every: Any, dtype: pl.DataType) -> bool:
    if isinstance(every, timedelta):
        return every > timedelta(0) and not (dtype == pl.Date and every % timedelta(days=1))
    units = "d|w|mo|q|y" + "|ns|us|ms|s|m|h" * (dtype != pl.Date)
    if not isinstance(every, str) or not re.fullmatch(rf"([1-9]\d{{0,5}}({units}))+", every):
        return False
    try:
        pl.Series([0]).cast(dtype).dt.truncate(every)
    except pl.exceptions.PolarsError:
        return False
    return True


def default_every(first: Any, last: Any, rows: float) -> Any:
    """The length of period that suits so many rows between these dates, datetimes or numbers."""
    least = (last - first) / min(max(rows // ROWS_IN_PERIOD, FEWEST_PERIODS), USUAL_PERIODS)
    if isinstance(least, timedelta):
        finest = timedelta(0) if hasattr(first, "hour") else UNITS["1d"]
        return next(unit for unit, length in UNITS.items() if length >= max(least, finest))
    power = 10.0 ** math.floor(math.log10(least or 1))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
    return max(int(step), 1) if isinstance(first, int) else step


def divide(times: pl.Series, every: Every | None, rows: float, groups: int) -> tuple[pl.Series, Array]:
    """The start of each period that has rows, in order, and each row's period."""
    if times.dtype.is_float() and not times.is_finite().all():
        raise EvalError("The time column has infinite values. Filter those rows out.")
    if times.dtype.is_temporal() and not all(0 < year < 10_000 for year in _years(times)):
        raise EvalError("The time column has years outside 1 to 9999. Check its unit, or filter those rows out.")
    length = default_every(times.min(), times.max(), rows / groups) if every is None else every
    if times.dtype == pl.Date or times.head(1000).n_unique() <= USUAL_PERIODS:
        distinct, codes = encode(times)
        starts, merged = encode(truncated(distinct, length))
        # Times that are periods already, such as the first of each month, keep their names.
        starts, codes = distinct if every is None and len(starts) == len(distinct) else starts, merged[codes]
    else:
        starts, codes = encode(truncated(times, length))
    if len(starts) > MAX_PERIODS or len(starts) * groups > MAX_PARTS:
        raise EvalError(
            f"There are {len(starts):,} periods{f' in {groups:,} groups' * (groups > 1)}; the limit is "
            f"{MAX_PERIODS:,}, and {MAX_PARTS:,} over all of {OPTION:by}. Give a longer {OPTION:every}."
        )
    return starts, codes


def _years(times: pl.Series) -> list[int]:
    """The first and the last. One beyond the calendar is 0."""
    ends = times.to_frame().select(first=pl.first().min(), last=pl.first().max())
    return [*ends.select(pl.all().dt.year().fill_null(0)).row(0)]


def truncated(times: pl.Series, every: Any) -> pl.Series:
    """The start of each time's period."""
    if times.dtype.is_integer():
        return times // int(every) * int(every)
    if times.dtype.is_float():
        # 0.3 / 0.1 is just under 3, and 3 * 0.1 just over 0.3.
        return ((times / float(every)).round(9).floor() * float(every)).round_sig_figs(15) + 0.0
    return times.dt.truncate(every)


def elapsed(starts: pl.Series) -> Array:
    """How many periods after the first each one starts, counting those without rows."""
    since = (starts.to_physical() - starts.to_physical()[0]).cast(pl.Float64).to_numpy()
    return np.asarray(since / np.quantile(np.diff(since), 0.25, method="lower") if len(since) > 1 else since)
