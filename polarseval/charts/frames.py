"""What charts ask of a frame before they draw it."""

from collections.abc import Sequence

import polars as pl

from polarseval.charts import style
from polarseval.errors import EvalError, listing

MOST_CLASSES = 30
# Beyond this a value counts as infinite, since the length of its axis could overflow.
LARGEST = 1e300


def worst(merits: pl.DataFrame, key: str) -> pl.DataFrame:
    """The values of `key` with the lowest `merit` anywhere."""
    lowest = merits.group_by(key, maintain_order=True).agg(pl.col("merit").fill_nan(None).min())
    return lowest.sort("merit", nulls_last=True, maintain_order=True).head(MOST_CLASSES).select(key)


def extent(rows: pl.DataFrame, *columns: str, including: Sequence[float] = (), pad: float = 0.0) -> style.Domain:
    """The range of the finite values in those of the columns that exist. It is never empty."""
    present = [rows[name].cast(pl.Float64) for name in columns if name in rows]
    values = pl.concat([pl.Series(including, dtype=pl.Float64), *present])
    finite = values.filter(values.abs() < LARGEST).to_numpy()
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else style.UNIT
    margin = (high - low) * pad if high > low else abs(low) / 10 or 0.5
    return (low - margin, high + margin)


def rounded_out(low: float, high: float) -> style.Domain:
    """0 to 1 for scores that fill most of that range, and otherwise their own."""
    return style.UNIT if 0 <= low < 0.2 and 0.8 < high <= 1 else (low, high)


def require_columns(frame: pl.DataFrame, columns: Sequence[str]) -> None:
    if not isinstance(frame, pl.DataFrame):
        raise EvalError(f"A chart is drawn from a polars DataFrame, not a {type(frame).__name__}. Collect it first.")
    if absent := [name for name in columns if name not in frame]:
        raise EvalError(f"This chart needs the columns {listing(absent)}, but has {listing(frame.columns)}. Add them.")


def finite(rows: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """The rows where these columns have a place on an axis."""
    values = pl.col(columns).cast(pl.Float64)
    return rows.with_columns(values).filter(pl.all_horizontal(values.abs() < LARGEST))


def with_xy(rows: pl.DataFrame, x: str, y: str) -> pl.DataFrame:
    return finite(rows.with_columns(x=x, y=y), "x", "y")
