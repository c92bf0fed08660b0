"""The one sort: rows by group, then from the highest score down, negatives first among equal scores.

Sorting a single integer column is several times faster than sorting a frame, so all that must travel with a score is
packed into its sort key. The bits of a float's magnitude sort as the magnitude does.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from polarseval.errors import EvalError
from polarseval.numeric.codes import to_array
from polarseval.numeric.groups import Groups
from polarseval.numeric.traced import Array

# Up to here numpy finishes before a polars query has started.
SMALL = 8192
MAX_ROWS = 2**31


class Ordering(NamedTuple):
    hits: Array
    ends: Array  # whether a row is the last with its score in its group
    rows: Array | None  # where each row came from
    scores: Callable[[], Array]


def order(scores: pl.Series, hits: pl.Series, groups: Groups, with_rows: bool) -> Ordering:
    """Sort. `rows` may be left out unless `with_rows`."""
    if len(scores) >= MAX_ROWS:
        raise EvalError(
            f"{len(scores):,} scores are past the limit of {MAX_ROWS:,} for one sort. Use polarseval.tally."
        )
    floats = scores.cast(pl.Float64)
    exact = scores.dtype.is_float() or (scores.dtype.is_integer() and not (floats.abs() >= 2**53).any())
    keys = floats if exact else scores.rank("dense").cast(pl.Float64)
    if len(scores) <= SMALL:
        rows, sorted_hits, ends = _order_small(keys.to_numpy(), hits.to_numpy(), groups)
    elif groups.size == 1 and exact and not with_rows:
        return _order_narrow(keys, hits)
    else:
        rows, sorted_hits, ends = _order_wide(keys, hits, groups)
    return Ordering(sorted_hits, ends, rows, lambda: to_array(floats.rechunk().gather(rows)) + 0.0)


def _order_small(scores: Array, hits: Array, groups: Groups) -> tuple[Array, Array, Array]:
    rows = np.lexsort((hits, -scores, groups.ids) if groups.size > 1 else (hits, -scores))
    ordered = scores[rows]
    ends = np.ones(len(rows), bool)
    np.not_equal(ordered[:-1], ordered[1:], out=ends[:-1])
    ends[groups.lengths.cumsum()[: len(rows)] - 1] = True
    return rows, hits[rows], ends


_SCORE = pl.col("score")
# Doubling drops the sign bit, so -0.0 and 0.0 tie, and frees the lowest bit for the label.
_MAGNITUDE = _SCORE.reinterpret(dtype=pl.UInt64) * pl.lit(2, pl.UInt64)


def _order_narrow(scores: pl.Series, hits: pl.Series) -> Ordering:
    """64-bit keys. They have no room for the sign, so negative scores are sorted apart."""
    frame = pl.DataFrame({"score": scores, "hit": hits}).lazy()
    falling = frame.select(key=_MAGNITUDE + (~pl.col("hit")).cast(pl.UInt64), negative=_SCORE < 0)
    rising = frame.filter(_SCORE < 0).select(key=_MAGNITUDE + pl.col("hit").cast(pl.UInt64))
    signed = bool(scores.min() < 0)  # type: ignore[operator]
    parts = [(falling.filter(~pl.col("negative")) if signed else falling).select("key").sort("key", descending=True)]
    upper, *lower = (part.collect().to_series() for part in parts + [rising.sort("key")] * signed)
    chunks = [
        (chunk.to_numpy(), part is upper) for part in (upper, *lower) for chunk in part.get_chunks() if len(chunk)
    ]

    sorted_hits, ends = np.empty(len(scores), bool), np.empty(len(scores), bool)
    start = 0
    for (keys, above), (after, still_above) in zip(chunks, [*chunks[1:], (chunks[0][0], None)], strict=True):
        stop = start + len(keys)
        np.not_equal(keys.astype(np.uint8) & 1, above, out=sorted_hits[start:stop])
        np.greater(keys[:-1] ^ keys[1:], 1, out=ends[start : stop - 1])
        ends[stop - 1] = above != still_above or (keys[-1] ^ after[0]) > 1
        start = stop

    def sorted_scores() -> Array:
        bits = np.concatenate([keys for keys, _ in chunks])
        bits >>= 1
        values = bits.view(float)
        values[len(upper) :] *= -1
        return values

    return Ordering(sorted_hits, ends, None, sorted_scores)


def _order_wide(scores: pl.Series, hits: pl.Series, groups: Groups) -> tuple[Array, Array, Array]:
    """128-bit keys: group (31 bits), sign (1), magnitude (63), label (1), row (32)."""
    columns = {"score": scores, "hit": hits} | ({"group": pl.Series(groups.ids)} if groups.size > 1 else {})
    negative = _SCORE < 0
    magnitude = pl.when(negative).then(_MAGNITUDE).otherwise(pl.lit(2**64 - 2, pl.UInt64) - _MAGNITUDE) + pl.col(
        "hit"
    ).cast(pl.UInt64)
    part = pl.col("group") * 2 + negative.cast(pl.Int64) if groups.size > 1 else negative
    shift = pl.lit(2**32, pl.UInt128)
    key = (part.cast(pl.UInt128) * pl.lit(2**64, pl.UInt128) + magnitude) * shift + pl.col("row")
    low = pl.col("key").cast(pl.UInt64, wrap_numerical=True)
    score = pl.col("key") & pl.lit(2**128 - 2**33, pl.UInt128)
    ordered = (
        pl.DataFrame(columns)
        .lazy()
        .with_row_index("row")
        .select(key=key)
        .sort("key")
        .with_columns(score=score)
        .select(
            row=low.cast(pl.UInt32, wrap_numerical=True), hit=(low & 2**32) > 0, end=_SCORE.ne_missing(_SCORE.shift(-1))
        )
        .collect()
    )
    return to_array(ordered["row"]), ordered["hit"].to_numpy(), ordered["end"].to_numpy()
