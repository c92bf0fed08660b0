"""The one sort: rows by group, then from the highest score down, negatives first among equal scores.

Sorting one 64-bit column is several times faster than sorting a frame, so what must travel with a score is packed into
its sort key. The bits of a float's magnitude sort as the magnitude does.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from polarseval.errors import EvalError
from polarseval.numeric.blocks import map_blocks
from polarseval.numeric.codes import to_array
from polarseval.numeric.groups import Groups
from polarseval.numeric.sorting import sort_in_place
from polarseval.numeric.traced import Array

# Up to here a general sort finishes before the keys are packed.
SMALL = 1024
MAX_ROWS = 2**31


class Ordering(NamedTuple):
    hits: Array
    ends: Array  # whether a row is the last with its score in its group
    stops: Array  # where each group ends
    rows: Array | None  # where each row came from
    scores: Callable[[], Array]


def order(scores: pl.Series, hits: pl.Series, groups: Groups, with_rows: bool) -> Ordering:
    """Sort. `rows` may be left out unless `with_rows`."""
    if len(scores) >= MAX_ROWS:
        raise EvalError(f"{len(scores):,} scores are past the limit of {MAX_ROWS:,} for one sort. Use tally.")
    floats = to_array(scores.cast(pl.Float64))
    exact = scores.dtype.is_float() or (scores.dtype.is_integer() and np.abs(floats).max(initial=0) < 2**53)
    keys, flags = floats if exact else to_array(scores.rank("dense")).astype(float), hits.to_numpy()
    if len(scores) <= SMALL:
        rows, ends = _order_plainly(keys, flags, groups.ids)
        found = flags[rows], ends, groups.lengths.cumsum(), rows
    elif groups.size == 1 and exact and not with_rows:
        return _order_scores(keys, flags)
    else:
        found = _order_rows(keys, flags, groups)
    return Ordering(*found, lambda: gather(floats, found[3]) + 0.0)


def gather(values: Array, rows: Array) -> Array:
    """`values[rows]`, on all threads."""
    taken = np.empty(len(rows), values.dtype)
    map_blocks(lambda block: values.take(rows[block], out=taken[block], mode="wrap"), len(rows))
    return taken


def _order_plainly(scores: Array, hits: Array, groups: Array) -> tuple[Array, Array]:
    rows = np.lexsort((hits, -scores, groups))
    scores, groups = scores[rows], groups[rows]
    ends = np.ones(len(rows), bool)
    ends[:-1] = (scores[:-1] != scores[1:]) | (groups[:-1] != groups[1:])
    return rows, ends


def _order_scores(scores: Array, hits: Array) -> Ordering:
    """Keys of magnitude (63 bits) and label (1). There is no room for the sign, so negative scores are sorted apart."""
    keys, negative = np.empty(len(scores), np.uint64), np.empty(len(scores), bool)

    def pack(rows: slice) -> bool:
        # Shifting drops the sign bit, so -0.0 and 0.0 tie. Inverting puts the highest first.
        key = np.left_shift(scores[rows].view(np.uint64), 1, out=keys[rows])
        key |= hits[rows]
        signed = np.less(scores[rows], 0, out=negative[rows]).any()
        key ^= ~negative[rows] * ~np.uint64(1) if signed else ~np.uint64(1)
        return bool(signed)

    ordered, upper = keys, len(keys)
    if any(map_blocks(pack, len(scores))):
        below = pl.Series(negative)
        ordered = np.concatenate([pl.Series(keys).filter(side).to_numpy() for side in (~below, below)])
        upper -= int(below.sum())
    sort_in_place(ordered[:upper])
    sort_in_place(ordered[upper:])
    sorted_hits, ends = _unpack(ordered, 0)
    ends[upper - 1] = True

    def sorted_scores() -> Array:
        values = np.empty(len(scores))

        def unpack(rows: slice) -> None:
            bits = np.right_shift(ordered[rows], 1, out=values[rows].view(np.uint64))
            split = max(upper - rows.start, 0)
            bits[:split] ^= np.uint64(2**63 - 1)
            bits[split:] |= np.uint64(2**63)

        map_blocks(unpack, len(scores))
        return values

    return Ordering(sorted_hits, ends, np.array([len(scores)]), None, sorted_scores)


def _order_rows(scores: Array, hits: Array, groups: Groups) -> tuple[Array, Array, Array, Array]:
    """Keys of group, as many of the score's leading bits as fit, label and row. Ties are then settled."""
    row_bits, group_bits = (len(scores) - 1).bit_length(), (groups.size - 1).bit_length()
    score_bits = 63 - row_bits - group_bits
    lowest, highest = (int(_ranks(np.array([end]))[0]) for end in (scores.min(), scores.max()))
    dropped = max((highest - lowest).bit_length() - score_bits, 0)
    keys = np.empty(len(scores), np.uint64)

    def pack(rows: slice) -> None:
        key = np.subtract(highest, _ranks(scores[rows]), out=keys[rows].view(np.int64)).view(np.uint64)
        key >>= dropped
        if group_bits:
            key |= groups.ids[rows].view(np.uint64) << score_bits
        key <<= 1
        key |= hits[rows]
        key <<= row_bits
        key |= np.arange(rows.start, rows.stop, dtype=np.uint64)

    map_blocks(pack, len(scores))
    sort_in_place(keys)
    origins = np.empty(len(scores), np.uint32)
    sorted_hits, ends = _unpack(keys, row_bits, origins)
    if dropped and not ends.all():
        _settle_ties(scores, hits, sorted_hits, ends, origins)
    firsts = np.arange(1, groups.size, dtype=np.uint64) << 64 - group_bits
    stops = np.append(keys.searchsorted(firsts), len(scores))
    return sorted_hits, ends, stops, origins


def _ranks(scores: Array) -> Array:
    """Integers in the order of the floats."""
    bits = scores.view(np.int64)
    sign = bits >> 63
    return ((bits & 2**63 - 1) ^ sign) - sign


def _settle_ties(scores: Array, hits: Array, sorted_hits: Array, ends: Array, origins: Array) -> None:
    """Put in order, in place, the runs of rows whose keys tied though their scores do not."""
    tied = ~ends
    tied[1:] |= ~ends[:-1]
    at = tied.nonzero()[0]
    own, last = gather(scores, origins[at]), ends[at]
    differs = ((own[:-1] != own[1:]) & ~last[:-1]).nonzero()[0]
    if len(differs):
        run = last.cumsum() - last
        unsettled = np.zeros(run[-1] + 1, bool)
        unsettled[run[differs]] = True
        chosen = unsettled[run]
        at, rows = at[chosen], origins[at[chosen]]
        again, ends[at] = _order_plainly(own[chosen], hits[rows], run[chosen])
        origins[at], sorted_hits[at] = rows[again], hits[rows[again]]


def _unpack(keys: Array, row_bits: int, origins: Array | None = None) -> tuple[Array, Array]:
    """The label bit of each sorted key, and whether the bits above it differ in the next. Fills `origins`."""
    hits, ends = np.empty(len(keys), bool), np.empty(len(keys), bool)
    ends[-1] = True

    def unpack(rows: slice) -> None:
        ahead = keys[rows.start : rows.stop + 1]
        own = ahead[: rows.stop - rows.start]
        np.greater_equal(ahead[:-1] ^ ahead[1:], 2 << row_bits, out=ends[rows.start : rows.start + len(ahead) - 1])
        low = own.astype(np.uint32)
        np.not_equal(low & 1 << row_bits, 0, out=hits[rows])
        if origins is not None:
            np.bitwise_and(low, (1 << row_bits) - 1, out=origins[rows])

    map_blocks(unpack, len(keys))
    return hits, ends
