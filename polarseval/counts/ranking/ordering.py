"""The one sort: rows by group, then from the highest score down.

Sorting one 64-bit column is several times faster than sorting a frame, so what must travel with a score is packed into
its sort key. The bits of a float's magnitude sort as the magnitude does.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from polarseval.errors import EvalError
from polarseval.inputs.checks import FLOATS
from polarseval.numeric.blocks import BLOCK, Reader, fill, map_blocks, map_threads, to_array
from polarseval.numeric.codes import extremes
from polarseval.numeric.groups import Groups
from polarseval.numeric.sorting import sort_in_place
from polarseval.numeric.traced import Array

# Up to here a general sort finishes before the keys are packed.
SMALL = 1024
STRETCH = 2 * BLOCK
MAX_ROWS = 2**31


class Ordering(NamedTuple):
    hits: Array
    ends: Array  # whether a row is the last with its score in its group
    stops: Array  # where each group ends
    origins: Array | slice | None  # where the rows came from, if that was asked for
    scores: Callable[[], Array]

    def arrange(self, values: Array) -> Array:
        """A value for each row, in this order."""
        assert self.origins is not None
        return values[self.origins] if isinstance(self.origins, slice) else gather(values, self.origins)


def order(scores: pl.Series, hits: Array, groups: Groups, with_rows: bool) -> Ordering:
    if len(scores) >= MAX_ROWS:
        raise EvalError(f"{len(scores):,} scores are past the limit of {MAX_ROWS:,} for one sort. Use tally.")
    floats = scores if scores.dtype in FLOATS else scores.cast(pl.Float64)
    exact = scores.dtype.is_float() or (scores.dtype.is_integer() and floats.abs().lt(2**53).all())
    keys = floats if exact else scores.rank("dense").cast(pl.Float64)
    if len(scores) <= SMALL:
        rows, ends = _order_plainly(keys.to_numpy(), groups.ids)
        found = hits[rows], ends, groups.lengths.cumsum(), rows
    elif groups.size == 1 and exact and (ordering := _already_sorted(keys, hits)):
        return ordering
    elif groups.size == 1 and exact and not with_rows:
        return _order_scores(keys, hits)
    else:
        found = _order_rows(keys.cast(pl.Float64), hits, groups)
    return Ordering(*found, lambda: _plain_floats(gather(to_array(floats), found[3])))


def _plain_floats(scores: Array) -> Array:
    """Float64, and 0.0 for -0.0."""
    return np.add(scores, 0.0, dtype=float)


def _already_sorted(scores: pl.Series, hits: Array) -> Ordering | None:
    """The rows as they stand, or backwards, if their scores never rise, or never fall."""
    reader, length = Reader(scores), len(scores)
    backwards = scores[0] < scores[-1]
    falls = np.less_equal if backwards else np.greater_equal
    changes = np.ones(length + 1, bool)

    def in_order(rows: slice) -> bool:
        part = reader[max(rows.start - 1, 0) : rows.stop]
        np.not_equal(part[:-1], part[1:], out=changes[rows.stop - len(part) + 1 : rows.stop])
        return bool(falls(part[:-1], part[1:]).all())

    if not (in_order(slice(0, SMALL)) and all(map_blocks(in_order, scores))):
        return None
    origins = slice(None, None, -1 if backwards else 1)
    hits, ends = (fill(flags.__getitem__, length, dtype=bool) for flags in (hits[origins], changes[origins][1:]))
    return Ordering(hits, ends, np.array([length]), origins, lambda: _plain_floats(to_array(scores)[origins]))


def gather(values: Array, rows: Array) -> Array:
    """`values[rows]`, on all threads."""
    taken = np.empty(len(rows), values.dtype)
    map_blocks(lambda block: values.take(rows[block], out=taken[block], mode="wrap"), len(rows))
    return taken


def _order_plainly(scores: Array, groups: Array) -> tuple[Array, Array]:
    rows = np.lexsort((-scores, groups))
    scores, groups = scores[rows], groups[rows]
    ends = np.ones(len(rows), bool)
    ends[:-1] = (scores[:-1] != scores[1:]) | (groups[:-1] != groups[1:])
    return rows, ends


def _order_scores(scores: pl.Series, hits: Array) -> Ordering:
    """Keys of the magnitude and, for the sign, the label. So negative scores are sorted apart."""
    reader, length = Reader(scores), len(scores)
    unsigned = np.dtype(f"u{reader.dtype.itemsize}").type
    sign, all_but_label = unsigned(1 << 8 * reader.dtype.itemsize - 1), ~unsigned(1)
    keys, negative = np.empty(length, unsigned), np.empty(length, bool)

    def pack(rows: slice) -> bool:
        # Shifting drops the sign bit, so -0.0 and 0.0 tie. Inverting puts the highest first.
        key = np.left_shift((values := reader[rows]).view(unsigned), 1, out=keys[rows])
        key |= hits[rows].view(np.uint8)
        signed = np.less(values, 0, out=negative[rows]).any()
        key ^= ~negative[rows] * all_but_label if signed else all_but_label
        return bool(signed)

    ordered, upper = keys, length
    if any(map_blocks(pack, scores)):
        below = pl.Series(negative)
        ordered = np.concatenate([pl.Series(keys).filter(side).to_numpy() for side in (~below, below)])
        upper -= int(below.sum())
    sort_in_place(ordered[:upper])
    sort_in_place(ordered[upper:])
    sorted_hits, ends = _unpack(ordered, 0)
    ends[upper - 1] = True

    def unpack(rows: slice) -> Array:
        bits: Array = ordered[rows] >> 1
        split = max(upper - rows.start, 0)
        bits[:split] ^= ~sign
        bits[split:] |= sign
        return np.asarray(bits.view(reader.dtype))

    return Ordering(sorted_hits, ends, np.array([length]), None, lambda: fill(unpack, length))


def _order_rows(scores: pl.Series, hits: Array, groups: Groups) -> tuple[Array, Array, Array, Array]:
    """Keys of group, as many of the score's leading bits as fit, label and row. Ties are then settled."""
    row_bits, group_bits = (len(scores) - 1).bit_length(), (groups.size - 1).bit_length()
    score_bits = 63 - row_bits - group_bits
    lowest, highest = (int(_ranks(np.array([end]))[0]) for end in extremes(scores))
    dropped = max((highest - lowest).bit_length() - score_bits, 0)
    reader, keys = Reader(scores), np.empty(len(scores), np.uint64)

    def pack(rows: slice) -> None:
        key = np.subtract(highest, _ranks(reader[rows], lowest > 0), out=keys[rows].view(np.int64)).view(np.uint64)
        key >>= dropped
        if group_bits:
            key |= groups.ids[rows].view(np.uint64) << score_bits
        key <<= 1
        key |= hits[rows].view(np.uint8)
        key <<= row_bits
        key |= np.arange(rows.start, rows.stop, dtype=np.uint64)

    map_blocks(pack, scores)
    sort_in_place(keys)
    origins = np.empty(len(scores), np.uint32)
    sorted_hits, ends = _unpack(keys, row_bits, origins)
    if dropped and not ends.all():
        _settle_ties(scores, hits, sorted_hits, ends, origins)
    firsts = np.arange(1, groups.size, dtype=np.uint64) << 64 - group_bits
    stops = np.append(keys.searchsorted(firsts), len(scores))
    return sorted_hits, ends, stops, origins


def _ranks(scores: Array, positive: bool = False) -> Array:
    """Integers in the order of the floats."""
    bits = scores.view(np.int64)
    if positive:
        return bits
    sign = bits >> 63
    return ((bits & 2**63 - 1) ^ sign) - sign


def _settle_ties(scores: pl.Series, hits: Array, sorted_hits: Array, ends: Array, origins: Array) -> None:
    """Put in order, in place, the runs of rows whose keys tied though their scores do not."""
    few = 100 * np.count_nonzero(ends) > 99 * len(ends)
    lookup = (lambda rows: scores.gather(rows).to_numpy()) if few else to_array(scores).take

    def settle(rows: slice) -> None:
        tied = ~ends[rows]
        tied[1:] |= ~ends[rows][:-1]
        at = tied.nonzero()[0] + rows.start
        own, last = lookup(origins.take(at)), ends.take(at)
        differs = ((own[:-1] != own[1:]) & ~last[:-1]).nonzero()[0]
        if len(differs):
            run = last.cumsum() - last
            unsettled = np.zeros(run[-1] + 1, bool)
            unsettled[run[differs]] = True
            chosen = unsettled[run]
            at, moved = at[chosen], origins[at[chosen]]
            again, ends[at] = _order_plainly(own[chosen], run[chosen])
            origins[at], sorted_hits[at] = moved[again], hits[moved[again]]

    map_threads(settle, whole_runs(ends), len(ends))


def whole_runs(ends: Array, stops: Array | None = None) -> list[slice]:
    """Blocks of sorted rows that divide no run of equal scores, or given the `stops` of groups, no group."""
    marks = range(STRETCH, len(ends), STRETCH)
    if stops is None:
        cuts = [mark + int(ends[mark:].argmax()) + 1 for mark in marks]
    else:
        cuts = stops[stops.searchsorted(marks)].tolist()
    return [slice(*bounds) for bounds in pairwise(sorted({0, *cuts, len(ends)}))]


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
